"""Choosing the device."""

import torch
import warp as wp

from isogym.errors import unknown_name

if wp.config.log_level == wp.LOG_INFO:
    wp.config.log_level = wp.LOG_WARNING  # Warp's default prints a line for each kernel that it loads


def resolve_device(device: str | torch.device | None) -> str:
    """The full name of a device that exists: "cpu" or "cuda:N"."""
    available = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    name = str(device) if device is not None else "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and torch.cuda.is_available():
        name = f"cuda:{torch.cuda.current_device()}"
    if name not in available:
        raise unknown_name("device", name, available)
    return name
