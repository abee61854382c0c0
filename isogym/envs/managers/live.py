"""The terms' numbers, in one device array that follows their cfgs."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.configs.base import walk
from isogym.errors import ConfigError
from isogym.sim.capture import constant

_CAPACITY = 2**14


class LiveValues:
    def __init__(self, device: str, capacity: int = _CAPACITY) -> None:
        self._host = np.zeros(capacity, np.float32)
        with torch.inference_mode(False):
            self._memory = torch.zeros(capacity, device=device)
        self.array = wp.from_torch(self._memory)
        self._getters: list[Callable[[], Any]] = []
        self._places: list[tuple[str, slice, Callable[[Any], Any]]] = []
        self._uploaded: list[Any] = []
        self._versions: list[tuple[torch.Tensor, int]] = []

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

    def send(self) -> None:
        """Upload the values by a copy on the device, which a graph can hold."""
        host = np.zeros_like(self._host)
        for index, get in enumerate(self._getters):
            self._store(index, get(), host)
        self._memory.copy_(constant(host, self._memory.device))

    def sync(self) -> None:
        """Upload the values, if one was set since the last call."""
        values = [get() for get in self._getters]
        try:
            if values == self._uploaded and not (self._versions and self._has_edited_tensor()):
                return
        except (ValueError, RuntimeError):  # an array among them, which `==` does not sum up
            pass
        for index, value in enumerate(values):
            self._store(index, value, self._host)
        self._memory.copy_(torch.from_numpy(self._host))
        # A list or a dict may be edited in place. So may a tensor, but comparing it would wait for the device.
        tensors = [each for _, each in walk(values) if isinstance(each, torch.Tensor) and not each.is_inference()]
        self._uploaded = copy.deepcopy(values, {id(each): each for each in tensors})
        self._versions = [(each, each._version) for each in tensors]

    def _has_edited_tensor(self) -> bool:
        return any(tensor._version != version for tensor, version in self._versions)
