"""How many envs would fit, when there is no memory for those that were asked for."""

import gc
import math
from collections.abc import Callable

from isogym.errors import CapacityError
from isogym.sim.memory import free_memory, is_out_of_memory

_PROBED_ENVS = 256
_SHARE = 0.6
"""The rest is for the kernels' stacks, an engine's scratch and a step's temporaries."""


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
    fitting = max(min(int(_SHARE * free / each), asked // 2), probed)
    rounded = fitting - fitting % 10 ** max(len(str(fitting)) - 2, 0)
    return CapacityError(
        f"{message} Each takes {each / 1024:,.1f} KiB, so num_envs={rounded} would fit. A trainer needs more."
    )
