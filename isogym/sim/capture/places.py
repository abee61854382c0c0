"""Where Python keeps the values that a block reads."""

import enum
import pathlib
import re
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

UNREADABLE = (AttributeError, LookupError, ReferenceError, ValueError)
"""What reading a place raises once it is gone."""

PLAIN = (
    *(type(None), bool, int, float, complex, str, bytes, range, slice, type(...), enum.Enum, np.generic, np.dtype),
    *(pathlib.PurePath, re.Pattern, types.BuiltinFunctionType, types.CodeType, types.GenericAlias, types.UnionType),
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.GetSetDescriptorType, types.MethodWrapperType),
)
"""Values with nothing in them that could change."""

Identity = tuple[int, Any]
"""Of a place: the id of its owner, and which of the owner's places it is."""


@dataclass(frozen=True)
class Place:
    """Somewhere that holds a value: `get(key)` reads it."""

    get: Callable[[Any], Any]
    key: Any
    label: str
    """As the code would spell it."""
    holder: Any = None
    """A dict or a list in which `key` can be assigned."""
    put: Callable[[Any], object] | None = None
    """Assigns it, where there is no holder."""
    is_computed: bool = False
    """Each read makes a new object, as that of a length does."""

    def read(self) -> Any:
        return self.get(self.key)


class RenewedDict(dict[Any, Any]):
    """Stands for a dict that a block makes anew at each call. Places hold it weakly, so its holders can be counted."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def read_or_none(place: Place) -> Any:
    try:
        return place.read()
    except UNREADABLE:
        return None


def is_same(old: Any, new: Any) -> bool:
    """Numbers, strings and tuples of them by value; anything else by identity."""
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    if isinstance(old, tuple):
        return len(old) == len(new) and all(map(is_same, old, new))
    return isinstance(old, (*PLAIN, frozenset)) and bool(old == new)
