"""Isaac Lab 3.0's commands, for the tasks of any version, and two of isogym's: `score` and `stages`."""

import functools
import pkgutil
import sys
from collections.abc import Sequence

from isogym.errors import unknown_name

__all__ = ["run_cli", "run_play_cli", "run_random_agent_cli", "run_train_cli", "run_zero_agent_cli"]

VERBS = {
    "train": "learned:train",
    "play": "learned:play",
    "score": "learned:score",
    "zero_agent": "unlearned:zero_agent",
    "random_agent": "unlearned:random_agent",
    "stages": "unlearned:stages",
    "list_envs": "tasks:list_envs",
}


def run_cli(action: str, argv: Sequence[str] | None = None) -> int:
    """Run one command with these arguments, or with the process's own. Returns its exit status."""
    if action not in VERBS:
        raise unknown_name("command", action, VERBS)
    pkgutil.resolve_name(f"{__name__}.{VERBS[action]}")(list(sys.argv[1:] if argv is None else argv))
    return 0


run_train_cli = functools.partial(run_cli, "train")
run_play_cli = functools.partial(run_cli, "play")
run_zero_agent_cli = functools.partial(run_cli, "zero_agent")
run_random_agent_cli = functools.partial(run_cli, "random_agent")
