"""Tables of structs, which a thread reads with one wait for memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp


def records(struct: Any, rows: Sequence[tuple[Any, ...]], device: str) -> wp.array:
    """Constants that all envs share. A row has the struct's fields in order."""
    return uploaded(np.array(list(rows), dtype=struct.numpy_dtype()), struct, device)


def uploaded(values: Any, dtype: Any, device: str) -> wp.array:
    """An array that is ready for work on any stream."""
    array = wp.array(values, dtype=dtype, device=device)
    wp.synchronize_device(device)
    return array
