"""Device arrays that Warp and torch share."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.errors import ConfigError

Tensor = torch.Tensor
ArrayLike = Any
"""A torch, NumPy or Warp array, a `ProxyArray`, or nested sequences of numbers."""


class ProxyArray:
    """One piece of memory, as `.warp` and as `.torch`."""

    def __init__(self, array: wp.array, tensor: Tensor | None = None) -> None:
        self.warp = array
        self._tensor = tensor

    @classmethod
    def from_torch(cls, tensor: Tensor, dtype: Any = None) -> "ProxyArray":
        """A vector or matrix `dtype` takes up the tensor's last dimensions."""
        return cls(wp.from_torch(tensor, dtype=dtype), tensor)

    @property
    def torch(self) -> Tensor:
        if self._tensor is None:
            with torch.inference_mode(False):
                self._tensor = wp.to_torch(self.warp)
        return self._tensor

    @property
    def shape(self) -> tuple[int, ...]:
        """The Warp array's shape, which leaves out the dimensions of a vector dtype."""
        return self.warp.shape

    @property
    def dtype(self) -> Any:
        return self.warp.dtype

    @property
    def device(self) -> Any:
        return self.warp.device

    def components(self, first: int, dtype: Any) -> "ProxyArray":
        """A view of some components of each vector, such as the position in a pose."""
        with torch.inference_mode(False):
            return ProxyArray.from_torch(self.torch[..., first : first + dtype._length_], dtype)

    def numpy(self) -> np.ndarray:
        return self.torch.cpu().numpy()

    def __len__(self) -> int:
        return len(self.warp)

    def __repr__(self) -> str:
        return f"ProxyArray({self.torch!r})"

    @property
    def requires_grad(self) -> bool:
        # The first thing that `wp.to_torch` asks of its argument.
        warnings.warn("wp.to_torch(proxy) is deprecated: use proxy.torch.", DeprecationWarning, stacklevel=3)
        return False

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self.warp.__array_interface__

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.warp.__cuda_array_interface__


def struct_fields(struct: Any) -> dict[str, Any]:
    """The type of each field of a `wp.struct`."""
    return {name: field.type for name, field in struct.vars.items()}


def zeros(shape: Sequence[int], dtype: Any, device: str, *, contiguous: bool = False) -> ProxyArray:
    """An array whose first dimension is the env.

    On CUDA that dimension is stored last, unless `contiguous`, so that neighbouring threads read neighbouring words.
    """
    scalar = wp.dtype_to_torch(getattr(dtype, "_wp_scalar_type_", dtype))
    inner = getattr(dtype, "_shape_", ())
    # Made in inference mode, as a rollout's first read would, the tensor could not be written outside it.
    with torch.inference_mode(False):
        if contiguous or device == "cpu":
            tensor = torch.zeros((*shape, *inner), dtype=scalar, device=device)
        else:
            tensor = torch.zeros((*shape[1:], shape[0], *inner), dtype=scalar, device=device).movedim(len(shape) - 1, 0)
        return ProxyArray.from_torch(tensor, dtype)


def table(values: Any, dtype: Any, device: str) -> wp.array:
    """Constants that all envs share."""
    scalar = {int: torch.int32, bool: torch.bool}.get(dtype, torch.float32)
    tensor = torch.tensor(np.array(values), dtype=scalar, device=device).reshape(-1, *getattr(dtype, "_shape_", ()))
    return wp.from_torch(tensor, dtype=dtype if tensor.ndim > 1 else None)


def as_tensor(value: ArrayLike) -> Tensor:
    """A view where one is possible. The caller must not write to it."""
    if isinstance(value, Tensor):
        return value.detach() if value.requires_grad else value
    if isinstance(value, ProxyArray):
        return value.torch
    if isinstance(value, wp.array):
        return wp.to_torch(value, requires_grad=False)
    try:
        array = np.asarray(value)
        # The copy admits what torch cannot view: negative strides, read-only memory, long doubles.
        return torch.from_numpy(array.astype(np.float32 if array.dtype.kind == "f" else array.dtype, order="C"))
    except (TypeError, ValueError):
        raise ConfigError(f"Expected a torch, NumPy or Warp array of numbers, got {type(value).__name__}.") from None


def store(target: Tensor, value: ArrayLike, what: str) -> None:
    """Copy a value of exactly the target's shape."""
    if value is target:
        return
    tensor = as_tensor(value)
    if tensor.shape != target.shape:
        raise ConfigError(f"{what} must have shape {tuple(target.shape)}, got {tuple(tensor.shape)}.")
    target.copy_(tensor)


Saved = dict[str, Any]
"""Per-env arrays that belong in a snapshot. Their names are part of its file format."""


def saved_fields(struct: Any, *names: str) -> Saved:
    """Those of these fields that have memory."""
    return {name: array for name in names if (array := getattr(struct, name)) is not None}


def under(prefix: str, arrays: Saved) -> Saved:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}
