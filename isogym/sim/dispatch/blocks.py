"""Users' torch code in a recorded sequence, as the dispatcher sees it. `isogym.sim.capture` implements it."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from isogym.sim.arrays import ProxyArray


class Block(Protocol):
    name: str
    reason: str

    @property
    def is_captured(self) -> bool:
        """Whether `issue_captured` may stand for it, for as long as its guard holds."""

    def run(self, where: ProxyArray | None, when: ProxyArray | None, eagerly: bool) -> None:
        """From Python, between graphs."""

    def issue_captured(self, where: ProxyArray | None) -> None: ...

    def joint_guard(self, blocks: Sequence[Any]) -> Callable[[], bool]:
        """Tests that none of the Python values that these captured blocks read has changed."""


@dataclass(frozen=True, eq=False)
class BlockCall:
    block: Block
    where: ProxyArray | None
    when: ProxyArray | None


class Listener(Protocol):
    def around_replay(
        self, issue: Callable[..., object], arguments: tuple[Hashable, ...]
    ) -> AbstractContextManager[bool]:
        """Entered when a block that is being traced calls the dispatcher. It gives whether the sequence should run."""


class GuardedProgram:
    """Replays a graph that holds captured blocks. When one of them is out of date, runs them from Python instead."""

    def __init__(
        self, holds: Callable[[], bool], graph: Callable[[], None], build_fallback: Callable[[], Callable[[], None]]
    ) -> None:
        self.holds, self._graph, self._build_fallback = holds, graph, build_fallback
        self._fallback: Callable[[], None] | None = None

    def __call__(self) -> None:
        if self.holds():
            self._graph()
        else:
            self._fallback = self._fallback or self._build_fallback()
            self._fallback()
