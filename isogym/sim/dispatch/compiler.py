"""Compiling kernels side by side, with a progress line. Warp caches the results on disk."""

import contextlib
import glob
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import warp as wp
from tqdm import tqdm

from isogym.sim.dispatch.cache import checked_cache
from isogym.sim.dispatch.fusion import FusedKernel


def block_dim(kernel: FusedKernel, device: str) -> int:
    """One warp a block spreads a few thousand envs over every multiprocessor. With lanes, there are threads enough."""
    if device == "cpu":
        return 1
    return kernel.block_size or (32 if not kernel.lanes else 64 if kernel.across_envs else 256)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def progress_line(text: str, after_seconds: float = 1.0) -> Iterator[None]:
    """Shows the text and a clock while the block runs, unless it ends sooner, as it does with cached kernels."""
    done = threading.Event()

    def show() -> None:
        if not done.wait(after_seconds):
            with tqdm(desc=text, bar_format="{desc} [{elapsed}]", leave=False) as line:
                while not done.wait(1.0 if sys.stderr.isatty() else 30.0):
                    line.refresh()

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def load_kernels(kernels: Iterable[FusedKernel], device: str) -> None:
    sizes = {each.kernel.module: block_dim(each, device) for each in kernels}
    if not sizes:
        return
    folders = [glob.escape(module.get_module_identifier(size)) for module, size in sizes.items()]
    progress = progress_line(f"Compiling {len(sizes)} kernel(s) for {device}, once")
    with progress, checked_cache(*folders), ThreadPoolExecutor(min(len(sizes), core_count())) as pool:
        list(pool.map(lambda module: wp.force_load(device, [module], block_dim=sizes[module]), sizes))
