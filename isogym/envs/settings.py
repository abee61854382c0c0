"""A cfg's numbers on the device, where a change reaches a captured step."""

import abc
import copy
import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.configs.base import walk
from isogym.envs.cfg import BaseEnvCfg
from isogym.errors import ConfigError
from isogym.sim.dispatch import Shared

_VECTORS = {2: wp.vec2, 3: wp.vec3, 4: wp.vec4}


class DeviceCopy(abc.ABC):
    """Memory on the device that follows some Python values. A subclass reads them, and lays them out in `_host`."""

    def __init__(self, host: np.ndarray, device: str) -> None:
        self._host = host
        with torch.inference_mode(False):
            self._memory = torch.from_numpy(host).to(device, copy=True)
        self._uploaded: Sequence[Any] = []
        self._versions: list[tuple[torch.Tensor, int]] = []

    @abc.abstractmethod
    def read(self) -> Sequence[Any]:
        """The values as they are now."""

    @abc.abstractmethod
    def _lay_out(self, values: Sequence[Any], host: np.ndarray) -> None: ...

    def sync(self) -> None:
        """Upload the values, if one was set since the last call."""
        values = self.read()
        try:
            if values == self._uploaded and not (self._versions and self._has_edited_tensor()):
                return
        except (ValueError, RuntimeError):  # an array among them, which `==` does not sum up
            pass
        self._lay_out(values, self._host)
        self._memory.copy_(torch.from_numpy(self._host))
        # A list or a dict may be edited in place. So may a tensor, but comparing it would wait for the device.
        tensors = [each for _, each in walk(values) if isinstance(each, torch.Tensor) and not each.is_inference()]
        self._uploaded = copy.deepcopy(values, {id(each): each for each in tensors})
        self._versions = [(each, each._version) for each in tensors]

    def _has_edited_tensor(self) -> bool:
        return any(tensor._version != version for tensor, version in self._versions)


def _device_type(value: object, declared: object) -> Any:
    if isinstance(value, bool):
        return wp.bool
    if isinstance(value, int | float | np.number):
        return int if declared in (int, "int") else float
    if isinstance(value, tuple | list) and all(isinstance(item, int | float | np.number) for item in value):
        return _VECTORS.get(len(value))
    return None


@functools.cache
def _struct(fields: tuple[tuple[str, Any], ...]) -> Any:
    return wp.struct(type("Settings", (), {"__annotations__": dict(fields)}))


def own_numbers(cfg: BaseEnvCfg) -> dict[str, Any]:
    """The Warp type of each field that a task adds to its env cfg, if it is a bool, a number, or two to four numbers.

    A number is a float unless its field is annotated `int`.
    """
    declared = {name: field.type for name, field in cfg.__dataclass_fields__.items()}
    own = [name for name in declared if name not in BaseEnvCfg.__dataclass_fields__ and not name.endswith("_space")]
    return {name: kind for name in own if (kind := _device_type(getattr(cfg, name), declared[name]))}


class DeviceSettings(DeviceCopy):
    """The cfg's `own_numbers` as one struct, which a task's Warp functions take as `cfg`."""

    def __init__(self, cfg: BaseEnvCfg, device: str) -> None:
        if not (fields := own_numbers(cfg)):
            raise ConfigError(f"A Warp function takes `cfg`, but {type(cfg).__name__} adds no numbers of its own.")
        struct = _struct(tuple(fields.items()))
        self._cfg, self._names, self._dtype = cfg, list(fields), np.dtype(struct.numpy_dtype())
        self._get = operator.attrgetter(*fields, "decimation")  # with one name, it would give no tuple
        super().__init__(np.zeros(self._dtype.itemsize, np.uint8), device)
        self.shared = Shared(wp.array(ptr=self._memory.data_ptr(), dtype=struct, shape=1, device=device))
        self.sync()

    def read(self) -> Sequence[Any]:
        return self._get(self._cfg)

    def _lay_out(self, values: Sequence[Any], host: np.ndarray) -> None:
        for name, value in zip(self._names, values, strict=False):
            try:
                host.view(self._dtype)[name] = value
            except (TypeError, ValueError):
                raise ConfigError(f"cfg.{name} cannot change its type to {value!r}.") from None
