"""Code that only compares the count of steps, as `if env.common_step_counter % 1000 == 0:` does.

The count changes at every step, but what the code does changes only when a comparison turns. So those are guarded.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

OTHER_USE = "it uses the step count for more than comparisons with numbers"


@dataclass(frozen=True)
class Comparison:
    test: Callable[[int], Any]
    outcome: bool

    def holds(self, count: int) -> bool:
        try:
            return bool(self.test(count)) == self.outcome
        except ArithmeticError:
            return False


class StepCount:
    """What a rehearsal gets for the count, or for a number computed from it."""

    __array_ufunc__ = None  # NumPy's scalars leave their operators to it

    def __init__(
        self, count: int, noted: list[Comparison], refuse: Callable[[str], None], formula: Callable[[int], Any] = int
    ) -> None:
        self._count, self._noted, self._refuse, self._formula = count, noted, refuse, formula

    def _combined(self, function: Callable[[Any, Any], Any], other: Any) -> "StepCount":
        if not isinstance(other, int | float | StepCount):
            self._escape()
        first, second = self._formula, other._formula if isinstance(other, StepCount) else lambda _: other
        return StepCount(self._count, self._noted, self._refuse, lambda count: function(first(count), second(count)))

    def __bool__(self) -> bool:
        self._noted.append(Comparison(self._formula, outcome := bool(self._formula(self._count))))
        return outcome

    def _escape(self, *_: Any) -> NoReturn:
        self._refuse(OTHER_USE)
        raise TypeError(OTHER_USE)

    __index__ = __int__ = __float__ = __hash__ = __repr__ = __format__ = _escape


def _add_operators(name: str, is_comparison: bool) -> None:
    function = getattr(operator, name)
    if is_comparison:
        setattr(StepCount, f"__{name}__", lambda self, other: bool(self._combined(function, other)))
    else:
        setattr(StepCount, f"__{name}__", lambda self, other: self._combined(function, other))
        setattr(StepCount, f"__r{name}__", lambda self, other: self._combined(lambda a, b: function(b, a), other))


for _name in "add sub mul truediv floordiv mod".split():
    _add_operators(_name, is_comparison=False)
for _name in "eq ne lt le gt ge".split():
    _add_operators(_name, is_comparison=True)
