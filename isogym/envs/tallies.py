"""Logged means whose names are known only once a task's code has run."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from isogym.sim import ProxyArray, SimulationContext


class Tallies:
    """Each env keeps its own sum and count under each name, so adding never waits for the device."""

    def __init__(self, sim: SimulationContext) -> None:
        self._sim, self._arrays = sim, dict[str, tuple[ProxyArray, ProxyArray]]()
        self.latest: dict[str, Any] = {}
        """Numbers from the host, which are logged as they stand."""

    def arrays(self, name: str) -> tuple[ProxyArray, ProxyArray]:
        """The `[N]` sums and counts."""
        if name not in self._arrays:
            self._arrays[name] = self._sim.zeros(), self._sim.zeros()
        return self._arrays[name]

    def add(self, name: str, env_ids: Any, value: torch.Tensor | float) -> None:
        """Count one value for each of these envs: a number for them all, or `[len(env_ids)]`."""
        sums, counts = self.arrays(name)
        sums.torch[env_ids] += value
        counts.torch[env_ids] += 1.0

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """What is added meanwhile is forgotten."""
        before = {array: array.torch.clone() for pair in self._arrays.values() for array in pair}
        try:
            yield
        finally:
            for array in (array for pair in self._arrays.values() for array in pair):
                array.torch[:] = before.get(array, 0.0)

    def collect(self) -> dict[str, float]:
        """The means since the last call. This waits for the device."""
        latest = {name: float(value) for name, value in self.latest.items()}
        if not self._arrays:
            return latest
        tensors = [array.torch for pair in self._arrays.values() for array in pair]
        totals = torch.stack(tensors).sum(1, dtype=torch.float64).view(-1, 2).tolist()
        torch._foreach_zero_(tensors)
        return latest | {
            name: total / count for name, (total, count) in zip(self._arrays, totals, strict=True) if count
        }
