"""Where an env's observations lie."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import warp as wp

from isogym.errors import ConfigError
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import store

WIDE = 1024
"""Past this many numbers for each env, as in an image, several threads share an env's row."""


def unbounded(shape: tuple[int, ...]) -> gym.spaces.Box:
    return gym.spaces.Box(-np.inf, np.inf, shape, np.float32)


def lanes_for(size: int, device: str) -> int:
    return 256 if size > WIDE and device != "cpu" else 0


@wp.func(inline=True)
def _copy_row(env: int, source: wp.array2d[float], target: wp.array2d[float]) -> None:
    for index in range(source.shape[1]):
        target[env, index] = source[env, index]


@wp.func(inline=True)
def _copy_lane(env: int, lane: int, lanes: int, source: wp.array2d[float], target: wp.array2d[float]) -> None:
    for index in range(lane, source.shape[1], lanes):
        target[env, index] = source[env, index]


class Groups:
    """One float32 value of every observation group. A group that is a dict has an array for each of its terms."""

    def __init__(self, sim: SimulationContext, spaces: Mapping[str, Any]) -> None:
        self._sim = sim
        self.arrays: dict[str, ProxyArray] = {}
        """`[N, size]`, by "group" or "group/term"."""
        self.tensors: dict[str, torch.Tensor] = {}
        """The same, in their spaces' shapes."""
        self._tree = self._allocate(spaces, "")
        is_nested = any(isinstance(each, gym.spaces.Dict) for each in spaces.values())
        self.views: Callable[[], dict[str, Any]] = (
            functools.partial(_copied, self._tree) if is_nested else self._tree.copy
        )
        """Gives the tensors by group, in new dicts."""

    def _allocate(self, spaces: Any, prefix: str) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for name, space in spaces.items():
            if isinstance(space, gym.spaces.Dict):
                tree[name] = self._allocate(space, f"{prefix}{name}/")
                continue
            array = self.arrays[prefix + name] = self._sim.zeros(math.prod(space.shape), contiguous=True)
            with torch.inference_mode(False):
                tree[name] = self.tensors[prefix + name] = array.torch.view(len(array), *space.shape)
        return tree

    def store(self, groups: object) -> None:
        """Copy what a torch hook returned."""
        _store(self._tree, groups)

    def issue_copy(self, target: "Groups", where: ProxyArray | None) -> None:
        for name, source in self.arrays.items():
            if lanes := lanes_for(source.shape[1], self._sim.device):
                self._sim.dispatcher.run(_copy_lane, lanes, source, target.arrays[name], where=where, lanes=lanes)
            else:
                self._sim.dispatcher.run(_copy_row, source, target.arrays[name], where=where)


def cloned(value: Any) -> Any:
    """With copies of the tensors in its dicts and tuples."""
    if isinstance(value, dict):
        return {key: cloned(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(cloned, value))
    return value.clone() if isinstance(value, torch.Tensor) else value


def _copied(tree: dict[str, Any]) -> dict[str, Any]:
    return {name: _copied(each) if isinstance(each, dict) else each for name, each in tree.items()}


def _store(targets: dict[str, Any], groups: object) -> None:
    if not isinstance(groups, Mapping) or groups.keys() != targets.keys():
        got = list(groups) if isinstance(groups, Mapping) else type(groups).__name__
        raise ConfigError(
            f"_get_observations must return a dict with the keys {list(targets)}, got {got}. "
            'A "critic" group needs cfg.state_space.'
        )
    for name, target in targets.items():
        if isinstance(target, dict):
            _store(target, groups[name])
        else:
            store(target, groups[name], f"The observation {name!r}")


class ObservationBuffers:
    """Trainers read the previous observation after `step`, so two buffers take turns."""

    def __init__(self, sim: SimulationContext, spaces: Mapping[str, Any]) -> None:
        self._sim, self._spaces = sim, spaces
        self.slots, self.final, self.slot = (self.new(), self.new()), self.new(), 0

    def new(self) -> Groups:
        return Groups(self._sim, self._spaces)

    @property
    def current(self) -> Groups:
        return self.slots[self.slot]

    @contextlib.contextmanager
    def at(self, slot: int) -> Iterator[None]:
        """Stages that are recorded meanwhile write to this slot."""
        before, self.slot = self.slot, slot
        try:
            yield
        finally:
            self.slot = before

    def turn(self) -> None:
        """Go on in the other buffer with the same values, so that those last handed out stay as they are."""
        previous = self.current
        self.slot ^= 1
        for name, tensor in self.current.tensors.items():
            tensor.copy_(previous.tensors[name])
