"""Device arrays that Warp and torch share."""

import dis
import functools
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.errors import ConfigError

Tensor = torch.Tensor
ArrayLike = Any
"""A torch, NumPy or Warp array, a `ProxyArray`, or nested sequences of numbers."""
_PLAIN_TYPES = {float: wp.float32, int: wp.int32, bool: wp.bool}
_WARP_ONLY = ("ptr", "strides", "assign")


class ProxyArray:
    """One piece of memory, as `.warp` and as `.torch`.

    It also stands for its tensor: in indexing, operators, torch functions, and the tensor's methods and attributes.
    Only `shape`, `dtype`, `device`, `numpy()`, its hash and its truth (it has rows) are not the tensor's.
    """

    __array_priority__ = 1000  # NumPy leaves `number * proxy` to it

    def __init__(self, array: wp.array, tensor: Tensor | None = None) -> None:
        self.warp = array
        self._tensor = tensor
        self._dtype = array.dtype

    @classmethod
    def from_torch(cls, tensor: Tensor, dtype: Any = None) -> "ProxyArray":
        """A vector or matrix `dtype` takes up the tensor's last dimensions. No address is read until `.warp` is."""
        proxy = cls.__new__(cls)
        proxy._tensor = tensor
        proxy._dtype = wp.dtype_from_torch(tensor.dtype) if dtype is None else _PLAIN_TYPES.get(dtype, dtype)
        return proxy

    @functools.cached_property
    def warp(self) -> wp.array:
        """The memory as a Warp array. A vector or a pose is one element of it."""
        return wp.from_torch(self._tensor, dtype=self._dtype)

    @property
    def torch(self) -> Tensor:
        """The memory as a tensor, in which a vector or a pose takes up a last dimension.

        Writing to it writes the array.
        """
        if self._tensor is None:
            with torch.inference_mode(False):
                self._tensor = wp.to_torch(self.warp)
        return self._tensor

    @property
    def shape(self) -> tuple[int, ...]:
        """The Warp array's shape, which leaves out the dimensions of a vector dtype."""
        if "warp" in vars(self):
            return self.warp.shape
        return tuple(self.torch.shape[: self.torch.ndim - len(getattr(self._dtype, "_shape_", ()))]) or (1,)

    @property
    def dtype(self) -> Any:
        """The Warp dtype."""
        return self._dtype

    @property
    def device(self) -> Any:
        """The Warp device."""
        return self.warp.device if "warp" in vars(self) else wp.device_from_torch(self.torch.device)

    def components(self, first: int, dtype: Any) -> "ProxyArray":
        """A view of some components of each vector, such as the position in a pose."""
        with torch.inference_mode(False):
            return ProxyArray.from_torch(self.torch[..., first : first + dtype._length_], dtype)

    def numpy(self) -> np.ndarray:
        """The values on the host, in the tensor's shape. On CUDA this copies and waits, and on the CPU it is a view."""
        return self.torch.cpu().numpy()

    def __len__(self) -> int:
        # In `tensor[proxy]`, torch takes a sequence of under 32 rows for a tuple of indices, unless it has no length.
        caller = sys._getframe(1)
        if dis.opname[caller.f_code.co_code[caller.f_lasti]] in ("BINARY_SUBSCR", "STORE_SUBSCR", "BINARY_OP"):
            raise TypeError("As an index, a ProxyArray is one tensor.")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"ProxyArray({self.torch!r})"

    @property
    def requires_grad(self) -> bool:
        """Always False.

        It is the first thing that `wp.to_torch` asks of its argument, so reading it warns of that use.
        """
        warnings.warn("wp.to_torch(proxy) is deprecated: use proxy.torch.", DeprecationWarning, stacklevel=3)
        return False

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self.warp.__array_interface__

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.warp.__cuda_array_interface__

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if hasattr(Tensor, name):
                return getattr(self.torch, name)
            if name in _WARP_ONLY:
                return getattr(self.warp, name)
        raise AttributeError(f"Neither a ProxyArray nor its tensor has {name!r}.", name=name, obj=self)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*tensors_in(args), **tensors_in(kwargs or {}))

    def __getitem__(self, index: Any) -> Tensor:
        return self.torch[tensors_in(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.torch[tensors_in(index)] = tensors_in(value)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.torch)


def tensors_in(value: Any) -> Any:
    """The value with each `ProxyArray` in it, however deep in lists, tuples and dicts, replaced by its tensor."""
    if isinstance(value, ProxyArray):
        return value.torch
    if type(value) in (list, tuple):
        return type(value)(map(tensors_in, value))
    return {key: tensors_in(each) for key, each in value.items()} if type(value) is dict else value


def _forward(name: str, in_place: bool = False) -> None:
    def method(self: ProxyArray, *others: Any, **options: Any) -> Any:
        result = getattr(self.torch, f"__{name}__")(*tensors_in(others), **options)
        return self if in_place and result is not NotImplemented else result

    setattr(ProxyArray, f"__{name}__", method)  # set after the class is made, `__eq__` leaves the hash alone


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"):
    _forward(_name)
    _forward(f"r{_name}")
    _forward(f"i{_name}", in_place=True)
for _name in ("matmul", "rmatmul", "eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"):
    _forward(_name)
for _name in ("float", "int", "contains", "dlpack", "dlpack_device"):
    _forward(_name)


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


def records(struct: Any, rows: Sequence[tuple[Any, ...]], device: str) -> wp.array:
    """Constants that all envs share. A row has the struct's fields in order."""
    return uploaded(np.array(list(rows), dtype=struct.numpy_dtype()), struct, device)


def uploaded(values: Any, dtype: Any, device: str) -> wp.array:
    """An array that is ready for work on any stream."""
    array = wp.array(values, dtype=dtype, device=device)
    wp.synchronize_device(device)
    return array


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
