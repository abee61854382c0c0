"""Telling the compiler the shapes and strides of a kernel's arrays.

Loops over joints and terms then unroll, and most index arithmetic folds away. Nothing that follows from the number of
envs is told, so one compilation serves every batch.
"""

from collections.abc import Iterator
from typing import Any

import warp as wp

from isogym.sim.arrays import struct_fields

_MOST_UNROLLED = 64
_MOST_STRIDE = 1024
"""Bytes."""


def layout_statements(value: Any, name: str, num_envs: int) -> Iterator[str]:
    """C++ that sets each field of an array, or of a struct's arrays, to the value that it has anyway."""
    if isinstance(value, wp.array) and value.size:
        for axis, (size, stride) in enumerate(zip(value.shape, value.strides, strict=True)):
            if size <= _MOST_UNROLLED and (axis or size != num_envs):
                yield f"{name}.shape.dims[{axis}] = {size};"
            if stride <= min(value.strides[0], _MOST_STRIDE):  # a larger one steps over all the envs
                yield f"{name}.strides[{axis}] = {stride};"
    elif hasattr(value, "_cls"):
        for field, kind in struct_fields(value._cls).items():
            if getattr(value, field) is None and isinstance(kind, wp.array):
                yield f"{name}.{field}.shape.dims[0] = 0;"
            yield from layout_statements(getattr(value, field), f"{name}.{field}", num_envs)
