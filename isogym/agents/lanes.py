"""What lets runs share a process: each has its own random numbers, and on a GPU its own stream."""

import contextlib
from collections.abc import Iterator

import torch

MOST_LANES = 8
"""Each run's graphs take three of the 32 streams that `graphs.own_stream` has."""


class Lane:
    def __init__(self, device: str) -> None:
        self._cpu_state, self._stream = torch.get_rng_state(), None
        if device != "cpu":
            self._stream = torch.cuda.Stream(device)
            self._generator = torch.cuda.default_generators[self._stream.device.index]
            self._cuda_state = self._generator.clone_state()

    @contextlib.contextmanager
    def drawing(self) -> Iterator[None]:
        """torch's generators are this lane's. A graph that is recorded meanwhile keeps them."""
        with contextlib.ExitStack() as undo:
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.set_rng_state(self._cpu_state)
            if self._stream:
                undo.callback(self._generator.graphsafe_set_state, self._generator.graphsafe_get_state())
                self._generator.graphsafe_set_state(self._cuda_state)
            yield
            self._cpu_state = torch.get_rng_state()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Also its stream. Work on another stream must have ended, if this lane's depends on it."""
        with self.drawing(), torch.cuda.stream(self._stream):
            yield
