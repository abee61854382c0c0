"""Showing that code which takes `env_ids` does the same for any number of them, so that a mask can stand for them."""

import dataclasses
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from isogym.sim.capture.fusing.code import NotFusable
from isogym.sim.capture.guards import Guard
from isogym.sim.capture.observing import Observation
from isogym.sim.capture.trace import Operation, Trace, View, mapped

_PRIMES = (7, 11, 13, 5, 17, 19, 23, 29, 31, 3, 2)


@dataclass(frozen=True)
class Traces:
    """All that a block does."""

    usual: Trace
    num_ids: int | None = None
    """For code that takes `env_ids`, their number in `usual`: a prime that divides no other length."""
    whole: Trace | None = None
    """What it does for all envs at once, if that differs."""
    guards: tuple[Guard, ...] = ()
    """Of the rehearsals."""

    def cover(self, trace: Trace, count: int | None, num_envs: int) -> bool:
        """Whether they stand for a call with so many ids."""
        if self.num_ids is None or count is None:
            return trace == self.usual
        if self.whole is not None and count == num_envs:
            return trace == self.whole
        return is_same_but_for_count(self.usual, self.num_ids, trace, count)


def trace_for_any_count(rehearse: Callable[[int], Observation], num_envs: int) -> Traces:
    """`rehearse(count)` runs the code for so many envs, and undoes that. Raises `NotFusable`."""
    guards, counts = [], {2, num_envs - 1}

    def trace_of(count: int) -> Trace:
        seen = rehearse(count)
        if seen.obstacle or seen.side_effect:
            raise NotFusable(f"for {count} env(s) {seen.obstacle or seen.side_effect}")
        guards.append(seen.guard)
        counts.update(each + step for each in seen.thresholds for step in (-1, 0, 1) if 1 < each + step < num_envs)
        return seen.trace

    one = trace_of(1)
    lengths = {num_envs, *(size for view in _views(one) for size in view.shape if size)}
    prime = next((each for each in _PRIMES if each < num_envs and all(size % each for size in lengths)), None)
    if prime is None:
        raise NotFusable("there are too few envs to tell their axis from the others")
    usual, whole = trace_of(prime), trace_of(num_envs)
    others = {1: one} | {count: trace_of(count) for count in sorted(counts)}
    if not all(is_same_but_for_count(usual, prime, other, count) for count, other in others.items()):
        raise NotFusable("what it does depends on their number")
    return Traces(usual, prime, None if is_same_but_for_count(usual, prime, whole, num_envs) else whole, tuple(guards))


def is_same_but_for_count(first: Trace, first_count: int, second: Trace, second_count: int) -> bool:
    """Whether two traces of code that takes `env_ids` differ only in the lengths that follow their number."""

    def is_same_length(one: Any, other: Any) -> bool:
        return one == other or (type(one) is type(other) is int and one * second_count == other * first_count)

    def is_same_view(one: View, other: View) -> bool:
        if first.memories[one.memory].kind == "outer" and one.offset != other.offset:
            return False
        is_alike = (one.memory, one.dtype, len(one.shape)) == (other.memory, other.dtype, len(other.shape))
        return is_alike and all(map(is_same_length, one.shape, other.shape))

    if 1 in (first_count, second_count):  # torch drops axes of length 1, and copies less often
        outlines = ([_outline(step) for step in each.steps if not _is_copy(step)] for each in (first, second))
        memories = ([memory for memory in each.memories if memory.kind != "made"] for each in (first, second))
        return operator.eq(*outlines) and operator.eq(*memories)
    if first.memories != second.memories or list(map(_outline, first.steps)) != list(map(_outline, second.steps)):
        return False
    return all(map(is_same_view, _views(first), _views(second)))


def _views(trace: Trace) -> list[View]:
    return [view for operation in trace.operations() for view in operation.views()]


_LENGTHS = frozenset(("size", "repeats", "stride", "end"))
"""Arguments whose effect shows in the result's shape."""


def _outline(step: Any) -> Any:
    if not isinstance(step, Operation):
        return step
    names = (each.name for each in step.function._schema.arguments)
    given = dict(zip(names, step.arguments, strict=False)) | step.options
    kept = {
        name: value
        for name, value in given.items()
        if name not in _LENGTHS or step.function.__name__.startswith("lerp")
    }
    return dataclasses.replace(step, arguments=(), options=mapped(kept, View, lambda _: View), results=(), written=())


def _is_copy(step: Any) -> bool:
    return isinstance(step, Operation) and step.function is torch.ops.aten.clone.default
