"""`isogym isaaclab`."""

import argparse
import functools
import importlib.util
import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from isogym.errors import ConfigError, IsogymError


@dataclass
class Isaaclab:
    """Run a script or a command of Isaac Lab's on isogym. See `isogym isaaclab --help`."""

    def run(self, tokens: list[str]) -> None:
        raise ConfigError(f"Put {' '.join(tokens)} after the script or the command.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "isogym isaaclab",
        usage="%(prog)s [options] (SCRIPT | -m MODULE | COMMAND) [arguments]",
        description="Run a script as Python would, with Isaac Lab's packages served by isogym.",
        epilog="Commands: train, play, score, zero_agent, random_agent, stages and list_envs. Each has a --help.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", default="3.0", help="Isaac Lab's: 3.0 (the default), 2.x, or one of 2.0 to 2.3.")
    parser.add_argument("--assets", metavar="MAP", help="A file that says which local files stand for the cloud's.")
    parser.add_argument("--physics", metavar="NAME", help="The backend. By default, fused.")
    parser.add_argument("--max_steps", type=int, metavar="N", help="End a script's `while app.is_running()` after N.")
    parser.add_argument("-m", dest="is_module", action="store_true", help="Run a module, as `python -m` does.")
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def run(arguments: list[str]) -> int:
    """Everything after the script's name is the script's own."""
    parser = _parser()
    flags = parser.parse_args(arguments)
    if not flags.program:
        parser.error("name a script, a module or a command")
    if flags.max_steps is not None and flags.max_steps < 0:
        parser.error("--max_steps must not be negative")
    target, *rest = flags.program
    named = [each.removeprefix("physics=") for each in rest if each.startswith("physics=")]

    from isogym.isaaclab import install

    install(flags.version, flags.assets, physics=flags.physics or next(reversed(named), None))

    from isogym.isaaclab.app import launcher
    from isogym.isaaclab.rl import verbs

    if flags.max_steps is not None:
        launcher.frame_limit = flags.max_steps
    if flags.is_module:
        sys.path.insert(0, str(Path.cwd()))
        if not target[:1].isidentifier() or importlib.util.find_spec(target.partition(".")[0]) is None:
            raise ConfigError(f"There is no module named {target!r}.")
        return _as_main(functools.partial(runpy.run_module, alter_sys=True), target, rest)
    if target in verbs.VERBS:
        sys.path.insert(0, str(Path.cwd()))
        return verbs.run_cli(target, rest)
    if not Path(target).is_file():
        raise ConfigError(f"{target!r} is neither a file nor one of the commands: {', '.join(verbs.VERBS)}.")
    sys.path.insert(0, str(Path(target).resolve().parent))
    return _as_main(runpy.run_path, target, rest)


def _as_main(runner: Callable[..., object], target: str, arguments: list[str]) -> int:
    sys.argv[:] = [target, *arguments]
    try:
        runner(target, run_name="__main__")
    except IsogymError:  # its author needs to see which line led there
        traceback.print_exc()
        return 1
    return 0
