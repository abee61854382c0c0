"""The commands as functions, each of which takes its flags in one object and returns an exit status."""

import dataclasses
from typing import Any

from isogym.isaaclab.rl.verbs import run_cli

__all__ = [
    "BackendName",
    "PlaybackRequest",
    "SimpleAgentRequest",
    "TrainingRequest",
    "play",
    "random_agent",
    "train",
    "zero_agent",
]

BackendName = str
"""A trainer: "rsl_rl", "skrl" or "sb3"."""


@dataclasses.dataclass(frozen=True)
class _Request:
    _: dataclasses.KW_ONLY
    num_envs: int | None = None
    device: str | None = None
    video: bool = False
    hydra_args: tuple[str, ...] = ()
    """Presets and overrides, as on the command line."""

    def arguments(self) -> list[str]:
        words: list[str] = []
        for name, value in vars(self).items():
            flag = "--rl_library" if name == "backend" else f"--{name}"
            if name.endswith("_args"):
                words += value
            elif value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
        return words


@dataclasses.dataclass(frozen=True)
class SimpleAgentRequest(_Request):
    """For `zero_agent` and `random_agent`."""

    task: str
    max_steps: int | None = dataclasses.field(default=None, kw_only=True)


@dataclasses.dataclass(frozen=True)
class PlaybackRequest(_Request):
    """For `play`. `backend_args` are any other flags."""

    backend: BackendName
    task: str
    checkpoint: str | None = None
    agent: str | None = None
    _: dataclasses.KW_ONLY
    seed: int | None = None
    backend_args: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingRequest(PlaybackRequest):
    """For `train`."""

    max_iterations: int | None = None
    distributed: bool = False


def _command(name: str) -> Any:
    return lambda request: run_cli(name, request.arguments())


train, play, zero_agent, random_agent = map(_command, ("train", "play", "zero_agent", "random_agent"))
