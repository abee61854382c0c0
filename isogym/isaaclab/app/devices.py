"""Isaac Lab's cfgs and flags name "cuda:0" by default, also on a machine without a GPU."""

import functools
import logging
from typing import Any

logger = logging.getLogger("isogym")


def usable_device(name: Any) -> str:
    """The device's full name. With no GPU, the default one stands for the CPU; any other is an error."""
    import torch  # a script launches the app first, so that --help is quick

    from isogym.sim.device import resolve_device

    if str(name) in ("cuda", "cuda:0") and not torch.cuda.is_available():
        _say_once()
        return "cpu"
    return resolve_device(name)


@functools.cache
def _say_once() -> None:
    logger.warning('There is no GPU, so the CPU stands in for "cuda:0".')
