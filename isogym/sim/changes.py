"""Noticing which envs' values were written, by any code, so that a backend sends its engine only those."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
import warp as wp

from isogym.sim.arrays import ProxyArray
from isogym.sim.simulation import Simulation


@wp.func(inline=True)
def _fold(env: int, values: wp.array3d[wp.int32], fingerprint: wp.array[wp.int64]) -> wp.int64:
    # With an odd multiplier, a change to any one value always changes the result.
    total = wp.uint64(fingerprint[env])
    for row in range(values.shape[1]):
        for column in range(values.shape[2]):
            total = (total + wp.uint64(values[env, row, column])) * wp.uint64(0x9E3779B97F4A7C15)
            total = total ^ (total >> wp.uint64(29))
    return wp.int64(total)


@wp.func(inline=True)
def _accept(env: int, fingerprint: wp.array[wp.int64], seen: wp.array[wp.int64]) -> bool:
    changed = fingerprint[env] != seen[env]
    seen[env] = fingerprint[env]
    fingerprint[env] = wp.int64(1)
    return changed


@wp.func(inline=True)
def _raise_flag(env: int, flag: wp.array[wp.int32]) -> None:
    flag[0] = 1


class ChangeWatch:
    """Watches named groups of arrays, joined over all `watched`. At first, every env counts as changed."""

    def __init__(self, sim: Simulation, *watched: Mapping[str, Sequence[ProxyArray]]) -> None:
        self._run = sim.dispatcher.run
        self._arrays = groups = defaultdict[str, list[wp.array]](list)
        for name, arrays in itertools.chain.from_iterable(each.items() for each in watched):
            groups[name] += [_bits(array.torch) for array in arrays if array.torch.numel()]
        self._fingerprint = sim.zeros(dtype=wp.int64)
        self._fingerprint.torch.fill_(1)
        self._seen = {name: sim.zeros(dtype=wp.int64) for name in groups}
        self.envs = {name: sim.zeros(dtype=wp.bool) for name in groups}
        """The envs in which the last `issue_check` found each group changed."""
        with torch.inference_mode(False):
            self.flags = ProxyArray.from_torch(torch.zeros(len(groups), dtype=torch.int32, device=sim.device))
        """One for each group, set when any env changed. The backend clears them."""
        self.flag = {name: self.flags.warp[index : index + 1] for index, name in enumerate(groups)}

    def issue_check(self, group: str) -> None:
        """Finds the envs in which a group has changed since it was last seen, and raises its flag if there are any."""
        self.issue_accept(group)
        self._run(_raise_flag, self.flag[group], where=self.envs[group])

    def issue_accept(self, group: str) -> None:
        """Take the present values as known to the engine, as after reading them from it."""
        for array in self._arrays[group]:
            self._run(_fold, array, self._fingerprint, outputs=[self._fingerprint])
        self._run(_accept, self._fingerprint, self._seen[group], outputs=[self.envs[group]])

    def forget(self) -> None:
        """Count every env as changed at the next check. Call it if a step fails before it has sent what it found."""
        for seen in self._seen.values():
            seen.torch.zero_()


def _bits(values: torch.Tensor) -> wp.array:
    return wp.from_torch(values.view(torch.int32)[(..., *[None] * (3 - values.ndim))])
