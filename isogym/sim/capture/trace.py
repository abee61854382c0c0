"""What one call of torch code did: its operations, on views of numbered pieces of memory."""

import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
import warp as wp

from isogym.sim.arrays import ProxyArray
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.blocks import BlockCall

OWN_MASK = object()
"""Stands for the mask of a block's `env_ids`, as one block may be issued with several."""


@dataclass(frozen=True)
class View:
    """A tensor, as a place in one of the trace's memories. The offset and strides count elements."""

    memory: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype

    def of(self, storage: torch.UntypedStorage) -> torch.Tensor:
        empty = torch.empty(0, dtype=self.dtype, device=storage.device)
        return empty.set_(storage, self.offset, self.shape, self.strides)


@dataclass(frozen=True)
class Memory:
    kind: Literal["outer", "constant", "ids", "made"]
    """It was there before the call; or it holds values from Python; or the `env_ids`; or an operation's result."""
    address: int = 0
    size: int = field(default=0, compare=False)
    """In bytes."""
    contents: bytes = b""
    """Of a constant."""
    owner: Any = field(default=None, compare=False)
    """Keeps outer memory alive where no guard does."""

    def storage(self, device: str) -> torch.UntypedStorage:
        if self.kind == "outer":
            return raw_memory(self.address, self.size, device).untyped_storage()
        return torch.tensor(np.frombuffer(self.contents, np.uint8), device=device).untyped_storage()


@dataclass(frozen=True)
class Operation:
    """An ATen call, with a `View` for each tensor. Operations that only make views are left out."""

    function: Any
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    results: tuple[View, ...]
    written: tuple[View, ...]
    """The arguments that it changes."""
    drawn: torch.Tensor | None = field(default=None, compare=False)
    """The numbers that a random operation gave."""

    def views(self) -> list[View]:
        return [each for each in leaves((self.arguments, self.options, self.results)) if isinstance(each, View)]


@dataclass(frozen=True, eq=False)
class WarpSequence:
    """A call of `dispatcher.replay`, or the part of it between two torch blocks."""

    issue: Callable[..., object]
    arguments: tuple[Hashable, ...]
    part: int = 0

    def calls(self, dispatcher: Dispatcher, mask: ProxyArray | None = None) -> list[Any]:
        """What it sends now, for a block that has this mask."""
        arguments = [mask if each is OWN_MASK else each for each in self.arguments]
        return split_at_blocks(dispatcher.record(self.issue, *arguments))[0][self.part]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WarpSequence) and self._identity() == other._identity()

    def _identity(self) -> list[Any]:
        return [self.issue, self.part, *(id(each) if isinstance(each, ProxyArray) else each for each in self.arguments)]


def split_at_blocks(calls: list[Any]) -> tuple[list[list[Any]], list[BlockCall]]:
    """The runs of Warp calls, and the torch block after each one but the last."""
    edges = [index for index, call in enumerate(calls) if isinstance(call, BlockCall)]
    runs = [calls[first + 1 : last] for first, last in itertools.pairwise([-1, *edges, len(calls)])]
    return runs, [calls[index] for index in edges]


def issue_all(dispatcher: Dispatcher, calls: list[Any]) -> None:
    for call in calls:
        dispatcher.issue(call)


@dataclass
class Trace:
    steps: list[Operation | WarpSequence] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)

    def operations(self) -> list[Operation]:
        return [step for step in self.steps if isinstance(step, Operation)]


def raw_memory(address: int, size: int, device: str) -> torch.Tensor:
    """Bytes that someone else owns. The view does not count among their holders."""
    with torch.inference_mode(False):
        if not size:
            return torch.empty(0, dtype=torch.uint8, device=device)
        return wp.to_torch(wp.array(ptr=address, dtype=wp.uint8, shape=size, device=device))


def mapped(value: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    """Nested arguments, with `function` applied to each value of this kind."""
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, list | tuple):
        return tuple(mapped(each, kind, function) for each in value)
    return {name: mapped(each, kind, function) for name, each in value.items()} if isinstance(value, dict) else value


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value
