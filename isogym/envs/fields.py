"""Fields that leave the positions of a cfg's others as they are."""

import dataclasses
from typing import Any


def by_keyword(default: Any) -> Any:
    """A field that can only be given by name. All instances share the default, so it must not be mutable."""
    return dataclasses.field(default_factory=lambda: default, kw_only=True)
