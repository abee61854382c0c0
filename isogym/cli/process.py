"""What a command may do to its process when that is its own, to start, to run and to end sooner."""

import atexit
import gc
import os
import sys
from pathlib import Path

_is_own = False


def take_process() -> None:
    """Set up a process that exists only to run one command."""
    global _is_own
    _is_own = True
    # For `--task module:Id` with a module in this folder. It comes last, so that no file there hides a library.
    sys.path.append(str(Path.cwd()))
    # Python would walk all of torch's objects again and again as they are imported.
    gc.set_threshold(200_000, 10, 100)
    # torch's idle threads would spin for milliseconds, on the cores that the env's threads or another program need.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    atexit.register(_silence_leak_reports)


def allow_many_streams() -> None:
    """Before CUDA starts. Its usual eight queues would make runs that go side by side wait for each other."""
    if _is_own:
        os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")


def keep_imports() -> None:
    """Collecting the libraries' objects at exit would take over a second. What is made from now on is collected."""
    if _is_own:
        gc.freeze()


def _silence_leak_reports() -> None:
    """Once Python has ended, Triton's bindings would list those of the kept objects that are theirs."""
    if gc.get_freeze_count() and sys.stderr:
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
