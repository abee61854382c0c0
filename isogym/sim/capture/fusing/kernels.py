"""A lowered trace as Warp kernels that a dispatcher runs."""

import functools
import hashlib
from collections.abc import Hashable
from typing import Any

import torch
import warp as wp

from isogym.math.device import RandomStream, reserve_draws, reserved_normal, reserved_uniform
from isogym.sim.arrays import ProxyArray, table
from isogym.sim.capture.fusing.code import NotFusable
from isogym.sim.capture.fusing.indexing import POSITION
from isogym.sim.capture.fusing.lowering import NORMAL, WHOLE, Lowering
from isogym.sim.capture.trace import Trace, WarpSequence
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


@functools.cache
def _function(text: str, types: tuple[Any, ...]) -> wp.Function:
    name = f"torch_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return wp.func_native(text)(compile_source(name, "env", ["..."], [], types))


class Kernels:
    """Random numbers come from each env's own stream, and not from torch's generator."""

    def __init__(
        self, trace: Trace, dispatcher: Dispatcher, faults: Faults, mask: ProxyArray | None, num_ids: int | None
    ) -> None:
        """`mask` selected the trace's `num_ids` envs. Raises `NotFusable`."""
        self._dispatcher, self._mask, device, count = dispatcher, mask, dispatcher.device, dispatcher.num_envs
        lowering = Lowering(trace, count, num_ids)
        address = None if mask is None else mask.torch.data_ptr()
        lowering.memories.require_envs_apart(None if address is None else (address, address + count))
        self._bodies, self._last = lowering.code.texts(lowering.stores, lowering.shared_stores)
        if any(POSITION in each for each in self._bodies):
            raise NotFusable("it uses each env's position among its env_ids")
        self._sequences, self._draws = lowering.sequences, lowering.draws
        if mask is not None:
            self._require_masked(mask)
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
        self._no_mask = wp.empty(0, dtype=wp.bool, device=device)

    @property
    def has_draws(self) -> bool:
        return bool(self._draws)

    def _require_masked(self, mask: ProxyArray) -> None:
        for sequence in self._sequences:
            calls = self._dispatcher.record(sequence.issue, *sequence.arguments)
            # An engine's own call keeps a mask of its own, which the masked calls before it fill.
            if any(isinstance(call, Call) and call.where is None for call in calls):
                raise NotFusable("it calls Warp code for envs other than those of its env_ids")

    def take_draws(self, trace: Trace, env_ids: torch.Tensor | None) -> None:
        """Those of an eager run of the same code, so that `issue(draws=False)` can be compared with it."""
        first = 0
        for draw in self._draws:
            numbers = trace.steps[draw.step].drawn.movedim(draw.axis, 0).reshape(-1, len(draw.kinds))  # type: ignore[union-attr]
            envs = slice(None) if len(numbers) == self._dispatcher.num_envs else env_ids
            self._drawn.torch[first : first + len(draw.kinds), envs] = numbers.T.float()
            first += len(draw.kinds)

    def issue(self, where: ProxyArray | None, draws: bool = True) -> None:
        mask = None if where is None else where.warp
        if draws and self._kinds is not None:
            self._launch(Call(_draw, (self._dispatcher.rng, self._kinds, self._drawn.warp), where=mask))
        sequences: list[WarpSequence | None] = [*self._sequences, None]
        for body, sequence in zip(self._bodies, sequences, strict=True):
            self._launch_text(body, mask, is_masked=True)
            if sequence is not None:
                sequence.issue(*(self._with_mask(each, where) for each in sequence.arguments))
        self._launch_text(self._last, mask, is_masked=False)

    def _with_mask(self, argument: Hashable, where: ProxyArray | None) -> Hashable:
        return where if argument is not None and argument is self._mask else argument

    def _launch_text(self, body: str, mask: wp.array | None, is_masked: bool) -> None:
        if body:
            arguments = (*self._arguments, self._no_mask if mask is None else mask)
            text = _PREAMBLE.format(*range(len(self._memories), len(arguments))) + body
            function = _function(text, tuple(map(type_of, arguments)))
            self._launch(Call(function, arguments, where=mask if is_masked else None))

    def _launch(self, call: Call) -> None:
        """In a kernel of its own, so that the one that was checked is the one that runs, whatever is around it."""
        self._dispatcher.issue(next(fuse([call])))
