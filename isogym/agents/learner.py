"""What `isogym train`, `play` and `export` need of a trainer's library."""

import abc
import contextlib
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

import torch

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.configs.base import walk
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError

Report = Callable[[dict[str, float]], None]
"""Takes an iteration's losses and statistics, which are empty if the trainer did not stop to read them."""


class Learner(abc.ABC):
    """One library's models and optimisers, on one env."""

    description: str
    """Which algorithm and runner these are, for the log."""
    takes_turns = False
    """Whether `turns` ever pauses."""

    @abc.abstractmethod
    def __init__(self, env: DirectRLEnv, cfg: Any, source: Checkpoint | None = None, resume: bool = False) -> None:
        """Takes the weights of `source`, and to `resume`, its optimisers too."""

    @abc.abstractmethod
    def learn(self, iterations: int, report: Report) -> None: ...

    def turns(self, iterations: int, report: Report) -> Iterator[None]:
        """`learn`, which pauses when it has given the GPU an iteration, if it can."""
        self.learn(iterations, report)
        yield from ()

    @abc.abstractmethod
    def state(self) -> dict[str, Any]:
        """In the layout of the library's own checkpoints."""

    @staticmethod
    @abc.abstractmethod
    def actors(checkpoint: Checkpoint, env: DirectRLEnv) -> dict[str, Actor]:
        """By the observation group that each reads. The layers are the checkpoint's, whatever the task says now."""


def learner_type(rl_library: str | None) -> type[Learner]:
    return pkgutil.resolve_name(f"isogym.agents.{rl_library}.learner:LibraryLearner")


@contextlib.contextmanager
def tensor_cores(device: str) -> Iterator[None]:
    """TF32 matrix products, for as long as training lasts."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(before if device == "cpu" else "high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def require_samples(mini_batches: int, samples: int) -> None:
    if mini_batches > samples:
        raise ConfigError(f"A rollout cannot fill {mini_batches} mini-batches: it has {samples} samples. Add envs.")


def is_finite(state: dict[str, Any]) -> bool:
    """Whether every number in a learner's tensors is."""
    by_device: dict[torch.device, list[torch.Tensor]] = {}
    for _, each in walk(state):
        if isinstance(each, torch.Tensor) and each.is_floating_point():
            by_device.setdefault(each.device, []).append(each.flatten())
    return all(torch.cat(tensors).isfinite().all() for tensors in by_device.values())
