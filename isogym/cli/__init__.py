"""The `isogym` command. Each subcommand imports what it needs when it runs, so `list` and `--help` are quick."""

import errno
import sys
from collections.abc import Sequence
from typing import Protocol

import tyro

from isogym.cli import isaaclab
from isogym.cli.benchmark import Benchmark
from isogym.cli.doctor import Doctor
from isogym.cli.export import Export
from isogym.cli.listing import List
from isogym.cli.parity import Parity
from isogym.cli.play import Play
from isogym.cli.process import take_process
from isogym.cli.robots import Convert, Inspect
from isogym.cli.stages import Stages
from isogym.cli.train import Train
from isogym.errors import IsogymError

__all__ = ["main"]

_TOKENS = ("physics=", "renderer=", "presets=", "env.", "agent.")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Command(Protocol):
    """A subcommand with its flags filled in."""

    def run(self, tokens: list[str]) -> int | None:
        """Run it with these overrides. None stands for the exit status 0."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if arguments is None:
        take_process()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if arguments[:1] == ["isaaclab"]:
            return isaaclab.run(arguments[1:])
        command, tokens = parse(arguments)
        return command.run(tokens) or 0
    except IsogymError as error:
        print(f"isogym: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        print(f"isogym: Cannot write {error.filename or 'a file'}: {error.strerror}.", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError) as error:
        from isogym.sim.memory import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        advice = "isogym: Out of memory. Lower --num_envs, or end other programs that use the device."
        print(advice, *str(error).splitlines()[:1], sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def parse(arguments: Sequence[str]) -> tuple[Command, list[str]]:
    """The subcommand that a command line names, and its overrides, such as `env.sim.dt=0.005`. Nothing is run."""
    # tyro would take these for values of the flag before them, which only those of --sweep are.
    tokens, others, flag = list[str](), list[str](), ""
    for each in arguments:
        flag = each if each.startswith("--") else flag
        (tokens if each.startswith(_TOKENS) and "=" in each and flag != "--sweep" else others).append(each)
    command = tyro.cli(
        Train | Play | Export | List | Inspect | Convert | Benchmark | Stages | Parity | Doctor | isaaclab.Isaaclab,
        prog="isogym",
        description="GPU-vectorized robot RL environments.",
        args=others,
        use_underscores=True,
    )
    return command, tokens
