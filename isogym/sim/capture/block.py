"""One piece of torch code in a step."""

import contextlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from isogym.sim.arrays import ProxyArray
from isogym.sim.dispatch import Dispatcher
from isogym.sim.dispatch.blocks import BlockCall


@dataclass(frozen=True)
class Trial:
    """Makes a block a dry run: of all that it writes, only `outputs` stay."""

    outputs: Sequence[torch.Tensor]
    undo: Callable[[], AbstractContextManager[Any]]


class TorchBlock:
    def __init__(
        self,
        dispatcher: Dispatcher,
        name: str,
        function: Callable[..., object],
        *,
        trial: Trial | None = None,
        eager: str | None = None,
    ) -> None:
        self._dispatcher, self.name, self._function, self._trial = dispatcher, name, function, trial
        self.state, self.reason = "eager", eager or "it has not been traced"

    @property
    def is_captured(self) -> bool:
        return self.state in ("fused", "captured")

    def issue(self, where: ProxyArray | None = None, when: ProxyArray | None = None) -> None:
        self._dispatcher.issue(BlockCall(self, where, when))  # type: ignore[arg-type]

    def run(self, where: ProxyArray | None, when: ProxyArray | None, eagerly: bool) -> None:
        ids = None if where is None else where.torch.nonzero()[:, 0]
        if (ids is not None and not len(ids)) or (when is not None and not when.torch.any()):
            return
        outer = self._dispatcher.selection
        self._dispatcher.selection = None if ids is None or where is None else (ids, where)
        try:
            with self._trial.undo() if self._trial else contextlib.nullcontext():
                self._function(*[] if ids is None else [ids])
        finally:
            self._dispatcher.selection = outer
