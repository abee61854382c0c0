"""How much memory is left, and knowing an error that means there is none."""

import re

import psutil
import torch
import warp as wp

_LARGE = 2**24


def free_memory(device: str) -> int:
    """Bytes."""
    if device != "cpu":
        try:
            torch.cuda.empty_cache()
            return torch.cuda.mem_get_info(device)[0]
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            return 0  # other processes have left no room even for CUDA's context
    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(process, "rlimit") else -1
    available = psutil.virtual_memory().available
    return available if limit < 0 else min(available, limit - process.memory_info().vms)


def require_memory(size: int, device: str) -> None:
    """Linux would grant host memory that it lacks, and then kill the process."""
    if device == "cpu" and size > _LARGE and size > 0.8 * free_memory(device):
        raise MemoryError(f"Cannot allocate {size:,} bytes.")


def is_out_of_memory(error: BaseException) -> bool:
    """Warp and torch's CPU allocator raise plain `RuntimeError`s."""
    said = isinstance(error, RuntimeError) and re.search("Failed to allocate|can't allocate|out of memory", str(error))
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(said)


def bytes_within(*owners: object, depth: int = 3) -> int:
    """Of the Warp arrays among these objects' attributes, and theirs."""
    for _ in range(depth):
        found = (each for owner in owners for each in getattr(owner, "__dict__", {}).values())
        owners = tuple({id(each): each for each in (*owners, *found)}.values())
    return sum(each.capacity for each in owners if isinstance(each, wp.array))
