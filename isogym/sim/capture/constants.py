"""Tensors that never change, which a trace can fold into its code."""

import functools
import weakref
from typing import Any

import numpy as np
import torch

_constants: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()


def constant(values: Any, device: str | torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """Nested sequences of numbers as a shared, cached tensor: int64, bool or float32 by default. Never write to it."""
    array = np.asarray(values)
    default = {"f": torch.float32, "b": torch.bool}.get(array.dtype.kind, torch.int64) if array.size else torch.int64
    return _cached(array.tobytes(), array.dtype.str, array.shape, str(device), dtype or default)


@functools.lru_cache(maxsize=4096)
def _cached(data: bytes, kind: str, shape: tuple[int, ...], device: str, dtype: torch.dtype) -> torch.Tensor:
    with torch.inference_mode(False), torch.utils._python_dispatch._disable_current_modes():
        tensor = torch.tensor(np.frombuffer(data, kind).reshape(shape), dtype=dtype, device=device)
    _constants[tensor.untyped_storage()._cdata] = tensor
    return tensor


def constant_behind(tensor: torch.Tensor) -> torch.Tensor | None:
    """The result of `constant` that this is, or is a view of."""
    return _constants.get(tensor.untyped_storage()._cdata)
