"""What a step's code has built in, watched so that a later edit of a cfg is refused and not passed over."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from isogym.errors import ConfigError


class Fixed:
    """`objects()` is cheap and holds no number that may change. Only when one is replaced is `meaning()` compared."""

    def __init__(
        self, what: str, objects: Callable[[], Sequence[Any]], meaning: Callable[[], Any] | None = None
    ) -> None:
        self._what, self._objects, self._meaning = what, objects, meaning or objects
        self._seen, self._first = objects(), self._meaning()

    def check(self) -> None:
        now = self._objects()
        if len(now) != len(self._seen) or any(map(operator.is_not, now, self._seen)):
            if self._meaning() != self._first:
                raise ConfigError(f"{self._what} cannot change once the env is made.")
            self._seen = now
