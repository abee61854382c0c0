"""rsl_rl's PPO for plain MLPs in a few Triton kernels, with float16 products."""

import importlib.util
import shutil

LEAST_CAPABILITY = (8, 0)
"""The oldest compute capability that Triton supports."""


def missing_tools() -> str | None:
    """What this machine lacks to compile the kernels, if anything."""
    if importlib.util.find_spec("triton") is None:
        return "Triton, which comes with torch for CUDA on Linux"
    return None if shutil.which("gcc") or shutil.which("clang") else "a C compiler for Triton"
