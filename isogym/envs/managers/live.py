"""The terms' numbers, in one device array that follows their cfgs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.envs.settings import DeviceCopy
from isogym.errors import ConfigError
from isogym.sim.capture import constant

_CAPACITY = 2**14


class LiveValues(DeviceCopy):
    """A term adds a function for each of its numbers. All are called before each step, and a change is uploaded."""

    def __init__(self, device: str, capacity: int = _CAPACITY) -> None:
        super().__init__(np.zeros(capacity, np.float32), device)
        self.array = wp.from_torch(self._memory)
        self._getters: list[Callable[[], Any]] = []
        self._places: list[tuple[str, slice, Callable[[Any], Any]]] = []

    def add(self, what: str, size: int, get: Callable[[], Any], convert: Callable[[Any], Any] = np.asarray) -> int:
        """The first of `size` floats that hold `convert(get())`. One number fills them all."""
        first = self._places[-1][1].stop if self._places else 0
        if first + size > len(self._host):
            raise ConfigError(f"{what}: the terms have more than {len(self._host)} numbers.")
        self._getters.append(get)
        self._places.append((what, slice(first, first + size), convert))
        self._store(len(self._places) - 1, get(), self._host)
        return first

    def view(
        self, what: str, size: int, get: Callable[[], Any], convert: Callable[[Any], Any] = np.asarray
    ) -> wp.array:
        """The same, as an array of its own."""
        first = self.add(what, size, get, convert)
        return self.array[first : first + size]

    def _store(self, index: int, value: Any, host: np.ndarray) -> None:
        what, place, convert = self._places[index]
        try:
            numbers = np.ravel(convert(value.detach().cpu() if isinstance(value, torch.Tensor) else value))
            if numbers.dtype.kind not in "biuf" or np.isnan(numbers).any():
                raise TypeError
            host[place] = numbers
        except ConfigError as error:
            raise ConfigError(f"{what}: {error}") from None
        except (TypeError, ValueError, AttributeError):
            raise ConfigError(f"{what} must be {place.stop - place.start} number(s), got {value!r}.") from None

    def read(self) -> list[Any]:
        return [get() for get in self._getters]

    def _lay_out(self, values: Sequence[Any], host: np.ndarray) -> None:
        for index, value in enumerate(values):
            self._store(index, value, host)

    def send(self) -> None:
        """Upload the values by a copy on the device, which a graph can hold."""
        self._lay_out(self.read(), host := np.zeros_like(self._host))
        self._memory.copy_(constant(host, self._memory.device))
