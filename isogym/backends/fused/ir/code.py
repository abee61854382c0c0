"""A function being written: its branches, its loops, and the work that an env's lanes share."""

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isogym.backends.fused.ir.values import Node, Type, Value, minimum, vector

_CPU_PACK = 8


@dataclass(frozen=True)
class Target:
    """How the generated function runs."""

    is_cuda: bool
    lanes: int = 1
    """Neighbouring GPU threads that step one env together: a power of two, up to 32. A CPU runs them in turns."""
    unrolls: bool = False
    """Whether loops over tables are written out. Only with one lane."""
    near_size: int = 1 << 16
    """The floats of fast memory that an env should keep within: shared memory for lanes, or else the stack."""
    near_share: float = 1e6
    """The most items of any records that fast memory holds, as a multiple of their usual count."""
    gang: int = 1
    """Neighbouring envs that a CPU steps together. Only with one lane, and of use only if it `unrolls`."""

    @property
    def threads(self) -> int:
        """The real threads that step one env."""
        return self.lanes if self.is_cuda else 1

    @property
    def pack_width(self) -> int:
        """The floats in a pack: one for each lane, or a CPU's SIMD register."""
        return self.lanes if self.is_cuda or self.lanes > 1 else _CPU_PACK

    def padded(self, length: int) -> int:
        """The room that a run of packs needs. A lane past its end sits out, but a SIMD register is stored whole."""
        return length if self.pack_width == self.lanes else length + -length % _CPU_PACK


@dataclass(eq=False)
class _Scope:
    body: list[Node]
    loops: int = 0
    """The number of loops around it, itself included."""
    is_dead: bool = False
    is_open: bool = True
    computed: dict[Hashable, Node] = field(default_factory=dict)


class Code:
    """Statements keep the order in which they were traced. One that was computed before is shared."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.body: list[Node] = []
        self.constants: dict[str, list[float]] = {"int": [], "float": []}
        """The tables that are looked up when the kernel runs, one after another."""
        self._scopes = [_Scope(self.body)]
        self._unrolls = target.unrolls
        self._stored: dict[Hashable, dict[int, tuple[Value, _Scope]]] = {}

    def emit(self, op: str, kind: Type, *args: Value, detail: Any = None) -> Node:
        """Appends a statement that is never shared with an equal one, as it reads or writes memory."""
        node = Node(self, op, kind, args, detail)
        self._scopes[-1].body.append(node)
        return node

    def pure(self, op: str, kind: Type, *args: Value, detail: Hashable = None) -> Node:
        """An operation whose result depends only on its arguments. An equal one in an enclosing scope is reused."""
        key = (op, kind, detail, *args)
        for scope in self._scopes:
            if key in scope.computed:
                return scope.computed[key]
        node = self._scopes[-1].computed[key] = self.emit(op, kind, *args, detail=detail)
        return node

    def setting(self, name: str, kind: Type = "float") -> Node:
        """A member of one of the function's arguments, which all envs share."""
        return self.pure("setting", kind, detail=name)

    def entry(self, matrix: str, row: Value, column: int) -> Node:
        """One entry of a Warp matrix among the function's arguments."""
        return self.pure("entry", "float", row, column, detail=matrix)

    @property
    def lane(self) -> Value:
        return self.setting("lane", "int") if self.target.lanes > 1 else 0

    def note_store(self, place: Hashable, index: Value, value: Value) -> None:
        """Remembers a store, so that a load from the same known index gets the value itself, and folds with it."""
        if self._scopes[-1].is_dead:
            return
        if isinstance(index, Node):
            self._stored.pop(place, None)
        else:
            self._stored.setdefault(place, {})[index] = value, self._scopes[-1]

    def stored(self, place: Hashable, index: Value) -> Value:
        """What a load would give, or None. Within a loop that began since, an earlier round may have changed it."""
        value, scope = self._stored.get(place, {}).get(index, (None, None))
        return value if scope and scope.is_open and scope.loops == self._scopes[-1].loops else None

    @contextlib.contextmanager
    def _inside(self, node: Node | None, is_loop: bool = False) -> Iterator[None]:
        outer = self._scopes[-1]
        scope = _Scope([], outer.loops + is_loop, outer.is_dead or node is None)
        if node is not None:
            node.body = scope.body
        self._scopes.append(scope)
        yield
        self._scopes.pop().is_open = False

    def when(self, condition: Value) -> contextlib.AbstractContextManager[None]:
        """An `if` in the kernel.

        A condition that is known now writes no branch: the block is inlined, or thrown away.
        """
        if isinstance(condition, Node):
            return self._inside(self.emit("if", "void", condition))
        return contextlib.nullcontext() if condition else self._inside(None)

    def unless_idle(self, has_work: Value) -> contextlib.AbstractContextManager[None]:
        """Skips a block that would do nothing. Lanes go through it anyway, to stay with the rest of their warp."""
        return self.when(has_work | (self.target.lanes > 1))

    def loop(self, start: Value, stop: Value, step: int = 1, *, unroll: bool = True) -> Iterator[Value]:
        """As `range`, in every lane alike."""
        if not isinstance(start, Node) and not isinstance(stop, Node):
            indices = range(start, stop, step)
            if len(indices) <= 1 or (unroll and self._unrolls):
                yield from indices
                return
        index = self.emit("for", "int", start, stop, detail=step)
        with self._inside(index, is_loop=True):
            yield index

    def forever(self) -> contextlib.AbstractContextManager[None]:
        """A loop that only `stop_when` ends."""
        return self._inside(self.emit("forever", "void"), is_loop=True)

    def stop_when(self, condition: Value) -> None:
        """Leave the innermost loop, which must not be one that is unrolled."""
        self.emit("break", "void", condition)

    def sync(self) -> None:
        """Each lane waits for the others, and then sees what they stored."""
        if self.target.lanes > 1:
            self.emit("sync", "void")

    def keep_step(self) -> None:
        """Marks where lanes rely on being in step, as they are on a GPU if all took the same branches since a sync."""
        if self.target.lanes > 1:
            self.emit("keep_step", "void")

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """One lane runs the block."""
        self.sync()
        with self.when(self.lane < 1):
            yield
        self.sync()

    @contextlib.contextmanager
    def unrolled(self) -> Iterator[None]:
        """Loops over tables are written out within the block, whatever the target."""
        before, self._unrolls = self._unrolls, True
        yield
        self._unrolls = before

    def spread(self, start: Value, stop: Value, *, unroll: bool = True) -> Iterator[Value]:
        """As `range`, with the indices dealt to the lanes. The rounds must not depend on each other."""
        if self.target.lanes == 1:
            yield from self.loop(start, stop, unroll=unroll)
        elif isinstance(start, Node) or isinstance(stop, Node) or stop - start > 1:
            self.sync()
            yield from self.loop(self.lane + start, stop, self.target.lanes)
            self.sync()
        elif stop > start:
            with self.alone():
                yield start

    def spread_evenly(self, count: Value, *, unroll: bool = True) -> Iterator[tuple[Value, Value]]:
        """As `spread`, but every lane takes every round, so that they may `tally`.

        It yields an index, and whether that is real. A lane that is past the end repeats the last index.
        """
        if self.target.lanes == 1:
            yield from ((index, True) for index in self.loop(0, count, unroll=unroll))
            return
        self.sync()
        for first in self.loop(0, count, self.target.lanes):
            index = self.lane + first
            yield minimum(index, count - 1), index < count
        self.sync()

    def tally(self, amount: Value) -> tuple[Value, Value]:
        """The sum of a bool or an int over the earlier lanes, and over all."""
        if self.target.lanes == 1:
            return 0, amount
        if not isinstance(amount, Node):
            return self.lane * amount, self.target.lanes * amount
        if amount.type == "bool":
            votes = self.emit("vote", "int", amount)
            return self.pure("earlier_votes", "int", votes), self.pure("all_votes", "int", votes)
        running = self.emit("running_sum", "int", amount)
        return running - amount, self.emit("last_lane", "int", running)

    def totals(self, packs: np.ndarray) -> np.ndarray:
        """The sum of each pack's floats, in every lane. As `keep_step`, it needs them in step."""
        if self.target.lanes == 1:
            return vector(self.emit("total", "float", pack) for pack in packs)
        # A butterfly: each round adds the value of the lane whose number differs in one bit. With one mask for all the
        # packs, a GPU overlaps their exchanges.
        present, apart = self.emit("present", "int"), self.target.lanes
        while apart := apart // 2:
            packs = vector(self.emit("pair_sum", "float", pack, apart, present) for pack in packs)
        return packs
