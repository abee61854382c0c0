"""Compiling kernels side by side, with a progress line. Warp caches the results on disk."""

import os
import threading
from collections.abc import Iterable

import warp as wp
from tqdm import tqdm

BLOCK_DIM = 32
"""One warp a block spreads a few thousand envs over every multiprocessor."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def load_kernels(kernels: Iterable[wp.Kernel], device: str) -> None:
    modules = list(dict.fromkeys(kernel.module for kernel in kernels))
    done = threading.Event()

    def show_progress() -> None:
        if done.wait(1.0):  # cached kernels load sooner, in silence
            return
        text = f"Compiling {len(modules)} kernel(s) for {device}, once"
        with tqdm(desc=text, bar_format="{desc} [{elapsed}]", leave=False) as line:
            while not done.wait(1.0):
                line.refresh()

    progress = threading.Thread(target=show_progress, daemon=True)
    progress.start()
    try:
        block_dim = 1 if device == "cpu" else BLOCK_DIM
        wp.force_load(device, modules, block_dim=block_dim, max_workers=min(len(modules), core_count()))
    finally:
        done.set()
        progress.join()
