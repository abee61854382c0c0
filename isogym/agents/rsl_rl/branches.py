"""Work that a GPU may do side by side. A graph records each stream as a branch."""

import contextlib
from collections.abc import Iterator

import torch

from isogym.agents.graphs import own_stream


class Branches:
    """A small kernel leaves a GPU mostly idle. Until `join`, no branch may use another's results or free its inputs."""

    def __init__(self, device: str, is_parallel: bool) -> None:
        self._device, self._is_parallel = device, is_parallel and device != "cpu"
        self._streams: dict[str, torch.cuda.Stream] = {}
        self._open: list[torch.cuda.Stream] = []

    @contextlib.contextmanager
    def beside(self, name: str) -> Iterator[None]:
        if not self._is_parallel:
            yield
            return
        if name not in self._streams:
            self._streams[name] = own_stream(self._device)
        self._open.append(stream := self._streams[name])
        stream.wait_stream(torch.cuda.current_stream(self._device))
        with torch.cuda.stream(stream):
            yield

    def join(self) -> None:
        while self._open:
            torch.cuda.current_stream(self._device).wait_stream(self._open.pop())
