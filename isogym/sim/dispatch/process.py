"""What all the simulations in a process share, and what a fork does to it."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import torch

from isogym.errors import LifecycleError

turn = threading.RLock()
"""Held while a simulation is built or run. Warp has one recording for the whole process, which would take in another
thread's launches, so simulations in different threads take turns."""

_has_simulated = _is_fork = False


def require_device(device: str) -> None:
    """Note that this process simulates, and refuse CUDA in a child that was forked after that."""
    global _has_simulated
    _has_simulated = True
    if _is_fork and device != "cpu":
        raise LifecycleError(
            "CUDA cannot be used in a process that was forked after an env was made. "
            'Start workers with multiprocessing.get_context("spawn").'
        )


class Workers:
    """A pool of threads. A forked child inherits none of them, so it starts its own."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._start()

    def _start(self) -> None:
        self._pool, self._process = ThreadPoolExecutor(self._count, "isogym"), os.getpid()

    def submit(self, work: Callable[[], None]) -> Future[None]:
        """Run `work()` in one of the threads."""
        if self._process != os.getpid():
            self._start()
        return self._pool.submit(work)

    def close(self) -> None:
        if self._process == os.getpid():
            self._pool.shutdown()


def _enter_child() -> None:
    global _is_fork
    turn.release()
    if _has_simulated:
        _is_fork = True
        torch.set_num_threads(1)  # OpenMP would wait for ever for the parent's threads


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=turn.acquire, after_in_parent=turn.release, after_in_child=_enter_child)
