"""Builds a core cfg without the fields that the core does not have yet."""

from typing import Any


def known(cls: Any, /, **values: Any) -> Any:
    return cls(**{name: value for name, value in values.items() if name in cls.__dataclass_fields__})
