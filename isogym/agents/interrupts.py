"""Putting off Ctrl-C and SIGTERM until the end of an iteration, when there is a whole state to save."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self


class Interrupts:
    """The first signal is noted, and calls `on_first`. A second acts at once."""

    def __init__(self, on_first: Callable[[], None] = lambda: None) -> None:
        self._on_first = on_first
        self.received = 0
        """The signal's number."""
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def _note(self, number: int, _: object) -> None:
        self.received = number
        self.__exit__()
        self._on_first()

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
