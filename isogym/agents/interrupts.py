"""Putting off Ctrl-C and SIGTERM until the end of an iteration, when there is a whole state to save."""

import signal
import threading
from typing import Any, Self


class Interrupts:
    """A second signal acts at once."""

    def __init__(self) -> None:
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

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
