"""The conditions that make up a task's goal."""

import operator
import re
from dataclasses import dataclass

from isogym.errors import ConfigError

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    name: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = re.fullmatch(r"\s*([^<>\s]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", text)
        if match is None:
            raise ConfigError(
                f"A goal's condition is a figure, < or >, and a number, as 'success_rate>0.9'; got {text!r}."
            )
        return cls(match[1], match[2], float(match[3]))

    def holds(self, value: float) -> bool:
        return _COMPARISONS[self.comparison](value, self.bound)
