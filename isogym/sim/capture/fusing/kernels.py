"""A lowered trace as Warp kernels that a dispatcher runs."""

import dataclasses
import functools
import hashlib
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp

from isogym.math.device import RandomStream, reserve_draws, reserved_normal, reserved_uniform
from isogym.sim.arrays import ProxyArray, table
from isogym.sim.capture.fusing.code import NeedsAllEnvs, NotFusable
from isogym.sim.capture.fusing.indexing import POSITION
from isogym.sim.capture.fusing.lowering import NORMAL, WHOLE, Lowering
from isogym.sim.capture.trace import OWN_MASK, Trace, WarpSequence, issue_all
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.fusion import Call, compile_source, fuse, type_of
from isogym.sim.faults import Faults

_PREAMBLE = """
const long long N = argument_{0};
const float* numbers = argument_{1}.data;
const float* draws = argument_{2}.data;
long long* scratch = (long long*)argument_{3}.data;
int* fault = argument_{4}.data;
const bool* mask = argument_{5}.data;
"""


@wp.func
def _draw(env: int, rng: RandomStream, kinds: wp.array[wp.vec3], draws: wp.array2d[float]) -> None:
    reserved = reserve_draws(env, rng, 2 * kinds.shape[0])
    for row in range(kinds.shape[0]):
        kind, bounds = int(kinds[row][0]), wp.vec2(kinds[row][1], kinds[row][2])
        value = reserved_uniform(reserved, 2 * row, bounds)
        if kind == NORMAL:
            value = reserved_normal(reserved, row, bounds)
        elif kind == WHOLE:
            value = wp.min(wp.floor(value), bounds[1] - 1.0)
        draws[row, env] = value


@wp.func(inline=True)
def _is_in_both(env: int, first: wp.array[wp.bool], second: wp.array[wp.bool]) -> wp.bool:
    return first[env] and second[env]


@functools.cache
def _function(text: str, types: tuple[Any, ...]) -> wp.Function:
    name = f"torch_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return wp.func_native(text)(compile_source(name, "env", ["..."], [], types))


@dataclass(frozen=True)
class Masks:
    given: ProxyArray
    """The one that the block was issued with."""
    chosen: wp.array
    """That, or none of its envs where other kernels stand for their number."""
    anywhere: wp.array
    """All envs if any is chosen, and else none. It is filled only for kernels that `need_anywhere`."""


class Kernels:
    """Random numbers come from each env's own stream, and not from torch's generator."""

    def __init__(
        self, trace: Trace, dispatcher: Dispatcher, faults: Faults, mask: ProxyArray | None, num_ids: int | None
    ) -> None:
        """`mask` selected the trace's `num_ids` envs; without a number, all. Raises `NotFusable`."""
        self._dispatcher, device, count = dispatcher, dispatcher.device, dispatcher.num_envs
        try:
            lowering = Lowering(trace, count, num_ids, device != "cpu")
        except NeedsAllEnvs:
            lowering = Lowering(trace, count, num_ids, device != "cpu", is_wide=True)
        lowering.memories.require_envs_apart()
        self._is_wide, self.written_spans = lowering.memories.is_wide, lowering.memories.written_spans()
        self._bodies, self._sequences, self._draws = (
            lowering.code.texts(lowering.stores),
            lowering.sequences,
            lowering.draws,
        )
        if any(POSITION in own for own, _ in self._bodies):
            raise NotFusable("it uses each env's position among its env_ids")
        kinds = [kind for draw in self._draws for kind in draw.kinds]
        self._kinds = table(kinds, wp.vec3, device) if kinds else None
        with torch.inference_mode(False):
            self._drawn = ProxyArray.from_torch(torch.zeros(len(kinds) or 1, count if kinds else 1, device=device))
            scratch = torch.zeros(len(lowering.code.slots) * count or 1, dtype=torch.int64, device=device)
        self._memories = [trace.memories[index] for index in lowering.memories.pointers]
        self._arguments = (
            *(wp.array(ptr=each.address, dtype=wp.uint8, shape=1, device=device) for each in self._memories),
            *(count, table(lowering.code.numbers or [0], float, device), self._drawn.warp, wp.from_torch(scratch)),
            faults.counts,
        )
        self._no_mask, self._both = wp.empty(0, dtype=wp.bool, device=device), new_mask(dispatcher)
        self.need_anywhere = self._is_wide
        if mask is not None:
            trying = Masks(mask, mask.warp, self._no_mask)
            calls = [call for each in self._sequences if each for call in self._masked_calls(each, trying)]
            self.need_anywhere |= any(getattr(call, "where", None) is self._no_mask for call in calls)
            self.need_anywhere |= any(getattr(call, "function", None) is _is_in_both for call in calls)

    @property
    def has_draws(self) -> bool:
        return bool(self._draws)

    def take_draws(self, trace: Trace, env_ids: torch.Tensor | None) -> None:
        """Those of an eager run of the same code, so that `issue(draws=False)` can be compared with it."""
        first, drawn = 0, [each.drawn for each in trace.operations() if each.drawn is not None]
        for draw in self._draws:
            numbers = drawn[draw.ordinal].movedim(draw.axis, 0).reshape(-1, len(draw.kinds))
            envs = slice(None) if len(numbers) == self._dispatcher.num_envs else env_ids
            self._drawn.torch[first : first + len(draw.kinds), envs] = numbers.T.float()
            first += len(draw.kinds)

    def issue(self, masks: Masks | None, draws: bool, runs_warp: bool) -> None:
        dispatcher, chosen = self._dispatcher, None if masks is None else masks.chosen
        if draws and self._kinds is not None:
            launch(dispatcher, Call(_draw, (dispatcher.rng, self._kinds, self._drawn.warp), where=chosen))
        for (own, shared), sequence in zip(self._bodies, self._sequences, strict=True):
            self._launch_text(own, chosen, masks.anywhere if masks and self._is_wide else chosen)
            self._launch_text(shared, chosen, None)
            if sequence is not None and runs_warp:
                issue_all(dispatcher, self._masked_calls(sequence, masks) if masks else sequence.calls(dispatcher))

    def _masked_calls(self, sequence: WarpSequence, masks: Masks) -> list[Any]:
        """With no env chosen, Python would not have run, so then they must do nothing."""
        calls, given, masked = sequence.calls(self._dispatcher, masks.given), masks.given.warp, []
        is_told_mask = any(each is OWN_MASK for each in sequence.arguments)
        for call in calls:
            if not isinstance(call, Call):  # an engine keeps a mask of its own, which the calls before it fill
                if not is_told_mask:
                    raise NotFusable("it calls an engine for envs other than those of its env_ids")
                masked.append(call)
                continue
            arguments = tuple(masks.chosen if each is given else each for each in call.arguments)
            where = masks.chosen if call.where is given else call.where
            if where is None and not any(each is given for each in call.arguments):
                where = masks.anywhere
            elif where is not None and call.where is not given and not is_told_mask:
                masked.append(Call(_is_in_both, (where, masks.anywhere), (self._both,)))
                where = self._both
            masked.append(dataclasses.replace(call, arguments=arguments, where=where))
        return masked

    def _launch_text(self, body: str, chosen: wp.array | None, where: wp.array | None) -> None:
        if body:
            arguments = (*self._arguments, self._no_mask if chosen is None else chosen)
            text = _PREAMBLE.format(*range(len(self._memories), len(arguments))) + body
            launch(self._dispatcher, Call(_function(text, tuple(map(type_of, arguments))), arguments, where=where))


def new_mask(dispatcher: Dispatcher) -> wp.array:
    with torch.inference_mode(False):
        return wp.from_torch(torch.zeros(dispatcher.num_envs, dtype=torch.bool, device=dispatcher.device))


def launch(dispatcher: Dispatcher, call: Call) -> None:
    """In a kernel of its own, so that the one that was checked is the one that runs, whatever is around it."""
    dispatcher.issue(next(fuse([call])))
