"""A block as kernels. Code that takes `env_ids` runs at every step, and masks decide where it has an effect."""

import torch
import warp as wp

from isogym.sim.arrays import ProxyArray, table
from isogym.sim.capture.fusing.kernels import Kernels, Masks, launch, new_mask
from isogym.sim.capture.trace import Trace
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.fusion import Call
from isogym.sim.faults import Faults


@wp.func
def _clear(env: int, found: wp.array[int]) -> None:
    if env < 2:
        found[env] = 0


@wp.func
def _find(env: int, mask: wp.array[wp.bool], found: wp.array[int]) -> None:
    """Whether any env is left out, and whether any is chosen."""
    found[wp.where(mask[env], 1, 0)] = 1


@wp.func
def _sort(
    env: int,
    mask: wp.array[wp.bool],
    found: wp.array[int],
    sets_whole_apart: int,
    chosen: wp.array[wp.bool],
    anywhere: wp.array[wp.bool],
    everywhere: wp.array[wp.bool],
) -> None:
    is_whole = sets_whole_apart != 0 and found[0] == 0
    chosen[env] = mask[env] and not is_whole
    anywhere[env] = found[1] != 0 and not is_whole
    everywhere[env] = is_whole


class Fused:
    def __init__(
        self,
        dispatcher: Dispatcher,
        faults: Faults,
        mask: ProxyArray | None,
        usual: Trace,
        num_ids: int | None,
        whole: Trace | None,
    ) -> None:
        """`whole` takes the place of `usual` when all envs are chosen. Raises `NotFusable`."""
        self._dispatcher, self._usual = dispatcher, Kernels(usual, dispatcher, faults, mask, num_ids)
        self._whole = None if whole is None else Kernels(whole, dispatcher, faults, mask, None)
        self._all = [self._usual, self._whole] if self._whole else [self._usual]
        self._found = table([0, 0], int, dispatcher.device)
        self._chosen, self._anywhere, self._everywhere = (new_mask(dispatcher) for _ in range(3))

    @property
    def has_draws(self) -> bool:
        return any(each.has_draws for each in self._all)

    def changes(self, mask: ProxyArray) -> bool:
        start = mask.torch.data_ptr()
        spans = (span for each in self._all for span in each.written_spans)
        return any(first < start + self._dispatcher.num_envs and start < last for first, last in spans)

    def take_draws(self, trace: Trace, env_ids: torch.Tensor | None) -> None:
        """Those of an eager run, so that `issue(draws=False)` can be compared with it."""
        is_whole = env_ids is not None and len(env_ids) == self._dispatcher.num_envs
        self._all[-1 if is_whole else 0].take_draws(trace, env_ids)

    def issue(self, where: ProxyArray | None, draws: bool = True, runs_warp: bool = True) -> None:
        if where is None:
            return self._usual.issue(None, draws, runs_warp)
        if self._whole or self._usual.need_anywhere:
            masks = (self._chosen, self._anywhere, self._everywhere)
            launch(self._dispatcher, Call(_clear, (self._found,)))
            launch(self._dispatcher, Call(_find, (where.warp, self._found)))
            launch(self._dispatcher, Call(_sort, (where.warp, self._found, int(bool(self._whole)), *masks)))
        self._usual.issue(Masks(where, self._chosen if self._whole else where.warp, self._anywhere), draws, runs_warp)
        if self._whole:
            self._whole.issue(Masks(where, self._everywhere, self._everywhere), draws, runs_warp)
