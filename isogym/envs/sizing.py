"""How many envs would fit, when there is no memory for those that were asked for."""

import gc
import math
from collections.abc import Callable

import torch

from isogym.errors import CapacityError
from isogym.sim.memory import free_memory, is_out_of_memory

_PROBED_ENVS = 256
_SHARE = 0.6
"""The rest is for an engine's scratch and a step's temporaries."""
_STACK_BYTES = 16 * 1024
"""Of a GPU thread that steps an env alone. At the first step, CUDA reserves one for every thread that it could run."""
_FEW_FOR_A_PROCESSOR = 32
"""Envs. Up to this many, several threads share each env and need no such stack, unless it is a tiny mechanism."""


def count_that_fits(free: int, each: float, processors: int = 0, threads: int = 0) -> int:
    """Of envs of `each` bytes, in `free` bytes. A GPU has `processors`, which each run so many `threads` at once."""
    beside_stacks = free - processors * threads * _STACK_BYTES
    return int(max(_SHARE * beside_stacks / each, min(_SHARE * free / each, processors * _FEW_FOR_A_PROCESSOR)))


def no_room(asked: int, device: str, bytes_of: Callable[[int], int]) -> CapacityError:
    """`bytes_of(count)` builds that many envs, and returns what they took."""
    gc.collect()
    free, probed = free_memory(device), min(_PROBED_ENVS, math.ceil(asked / 2))
    message = f"{asked:,} envs do not fit in the {free / 2**30:.1f} GiB that are free on {device}."
    try:
        each = bytes_of(probed) / probed
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        return CapacityError(f"{message} Nor do {probed}.")
    gpu = None if device == "cpu" else torch.cuda.get_device_properties(device)
    shape = (gpu.multi_processor_count, gpu.max_threads_per_multi_processor) if gpu else ()
    fitting = max(min(count_that_fits(free, each, *shape), asked // 2), probed)
    rounded = fitting - fitting % 10 ** max(len(str(fitting)) - 2, 0)
    return CapacityError(
        f"{message} Each takes {each / 1024:,.1f} KiB, so num_envs={rounded} would fit. A trainer needs more."
    )
