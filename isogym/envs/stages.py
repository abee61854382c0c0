"""A step is a list of named stages."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from isogym.sim import ProxyArray
from isogym.sim.capture import TorchBlock


@dataclass(frozen=True, eq=False)
class Stage:
    """One part of a step, which `isogym stages` lists by its `name`. Neighbouring Warp stages fuse into one kernel."""

    name: str
    issue: Callable[[], object]
    """Sends the stage's work to the dispatcher. It is recorded and then replayed, so it must do nothing else."""
    reads: tuple[str, ...] = ()
    """The names of what it reads, for people to see. A user's torch code may touch more."""
    writes: tuple[str, ...] = ()
    """The names of what it writes, likewise."""
    block: TorchBlock | None = None
    """The torch code that it issues, if any."""

    @classmethod
    def of(
        cls,
        block: TorchBlock,
        reads: tuple[str, ...] = (),
        writes: tuple[str, ...] = (),
        *,
        where: ProxyArray | None = None,
        when: ProxyArray | None = None,
    ) -> Self:
        """The stage that issues a block, with the masks that `TorchBlock.issue` takes."""
        return cls(block.name, functools.partial(block.issue, where=where, when=when), reads, writes, block)

    @property
    def kind(self) -> str:
        """Either "warp" or the state of its block: "checking", "fused", "captured" or "eager"."""
        return self.block.state if self.block else "warp"

    @property
    def why(self) -> str:
        """Why its block is in that state."""
        return (self.block and self.block.reason) or ""


def issue_each(stages: Iterable[Stage]) -> None:
    """Send these stages to the dispatcher, in order."""
    for stage in stages:
        stage.issue()
