"""`isaaclab.utils.array`: between NumPy, torch and Warp."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
import warp as wp
from torch import Tensor

from isogym.errors import unknown_name
from isogym.sim.arrays import ProxyArray
from isogym.sim.capture import constant

__all__ = ["TENSOR_TYPES", "TensorData", "convert_dict_to_backend", "convert_to_torch", "index_fill_"]

TensorData = Any
"""A NumPy array, a tensor or a Warp array."""
TENSOR_TYPES = {"numpy": np.ndarray, "torch": Tensor, "warp": wp.array}
Ids = Sequence[int] | Tensor | slice | None


def convert_to_torch(array: Any, dtype: torch.dtype | None = None, device: torch.device | str | None = None) -> Tensor:
    """A view where it can be one. uint32 becomes int32, and a list becomes float32."""
    if isinstance(array, ProxyArray):
        array = array.torch
    elif isinstance(array, wp.array):
        array = wp.to_torch(array.view(wp.int32) if array.dtype == wp.uint32 else array)
    elif isinstance(array, np.ndarray):
        array = torch.from_numpy(array.view(np.int32) if array.dtype == np.uint32 else array)
    elif not isinstance(array, Tensor):
        array = torch.tensor(array, dtype=torch.float32)
    return array.to(device=device, dtype=dtype)


def convert_dict_to_backend(
    data: dict[Any, Any], backend: str = "numpy", array_types: Iterable[str] = ("numpy", "torch", "warp")
) -> dict[Any, Any]:
    """Nested dicts, with each array of one of `array_types` converted to `backend`."""
    for name in [backend, *(array_types := list(array_types))]:
        if name not in TENSOR_TYPES:
            raise unknown_name("array type", name, TENSOR_TYPES)

    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(each) for key, each in value.items()}
        if not any(isinstance(value, TENSOR_TYPES[name]) for name in array_types if name != backend):
            return value
        tensor = convert_to_torch(value).detach()
        return tensor if backend == "torch" else wp.from_torch(tensor) if backend == "warp" else tensor.cpu().numpy()

    return convert(data)


def index_fill_(data: Tensor, indices: Ids, value: float, dim: int = 0) -> None:
    """Fill the entries along `dim` that ids, a mask or a slice select, or all for None. Nothing is read on the host."""
    rows = data if dim == 0 else data.movedim(dim, 0)
    if indices is None or isinstance(indices, slice):
        (rows if indices is None else rows[indices]).fill_(value)
        return
    chosen = indices if isinstance(indices, Tensor) else constant([*map(_plain, indices)], str(data.device))
    if chosen.dtype == torch.bool:
        rows.masked_fill_(chosen.reshape(-1, *[1] * (data.ndim - 1)), value)
    else:
        rows.index_fill_(0, chosen.to(data.device, torch.long), value)


def _plain(index: Any) -> int:
    return index.item() if isinstance(index, np.generic) else index
