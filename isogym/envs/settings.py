"""A task cfg's numbers on the device, where a change reaches a captured step."""

import copy
import functools
import operator
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.envs.cfg import BaseEnvCfg
from isogym.errors import ConfigError
from isogym.sim.dispatch import Shared

_VECTORS = {2: wp.vec2, 3: wp.vec3, 4: wp.vec4}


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


class DeviceSettings:
    """The fields that a task adds to its env cfg: bools, numbers, and tuples of two to four as vectors.

    A number is a float unless its field is annotated `int`.
    """

    def __init__(self, cfg: Any, device: str) -> None:
        declared = {name: field.type for name, field in cfg.__dataclass_fields__.items()}
        own = [name for name in declared if name not in BaseEnvCfg.__dataclass_fields__ and not name.endswith("_space")]
        fields = {name: kind for name in own if (kind := _device_type(getattr(cfg, name), declared[name]))}
        if not fields:
            raise ConfigError(f"A Warp function takes `cfg`, but {type(cfg).__name__} adds no numbers of its own.")
        struct = _struct(tuple(fields.items()))
        self._cfg, self._names = cfg, list(fields)
        self._read = operator.attrgetter(*fields)
        self._host = np.zeros(1, struct.numpy_dtype())
        self._memory = torch.zeros(self._host.nbytes, dtype=torch.uint8, device=device)
        self.shared = Shared(wp.array(ptr=self._memory.data_ptr(), dtype=struct, shape=1, device=device))
        self._uploaded: object = None
        self.sync()

    def sync(self) -> None:
        """Upload the cfg's values, if one was set since the last call."""
        values = self._read(self._cfg)
        if values == self._uploaded:
            return
        for name in self._names:
            try:
                self._host[name] = getattr(self._cfg, name)
            except (TypeError, ValueError):
                raise ConfigError(f"cfg.{name} cannot change its type to {getattr(self._cfg, name)!r}.") from None
        self._memory.copy_(torch.from_numpy(self._host.view(np.uint8)))
        self._uploaded = copy.deepcopy(values)  # a list may be edited in place
