"""Running an engine where its crash ends nothing else."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Literal, TypeVar

from isogym.errors import IsogymError, UnavailableError

T = TypeVar("T")


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a fresh Python, and return its result or raise its error. All of these must pickle."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def describe_failure(error: Exception) -> tuple[Literal["failed", "unavailable"], str]:
    """A status, and a message of one line for the user."""
    message = str(error) if isinstance(error, IsogymError) else f"{type(error).__name__}: {error}"
    return "unavailable" if isinstance(error, UnavailableError) else "failed", message
