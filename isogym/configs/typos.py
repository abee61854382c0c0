"""Warnings for a name that a cfg does not have, which would otherwise look like a setting and change nothing."""

import difflib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Any

_LIKELY, _POSSIBLE = 0.9, 0.7
"""How alike two names are. At the first, one letter is missing, extra or misplaced."""


class UnknownFieldWarning(UserWarning):
    """A cfg was given a field that its class does not declare."""


def check_assignment(cfg: Any, name: str, value: object) -> None:
    """Of a name that is no field. New entities and terms are meant, and so is what a cfg's own methods keep on it."""
    kind = type(cfg)
    if name.startswith("_") or name in vars(cfg) or hasattr(kind, name):
        return
    caller, depth = _first_frame_outside({"__setattr__", "set_field", "check_assignment"})
    if _is_library(caller.f_globals.get("__name__", "")):
        return
    code, ours = caller.f_code, _library_fields(kind)
    is_own = code.co_argcount > 0 and code.co_varnames[0] == "self" and caller.f_locals.get("self") is cfg
    is_member = hasattr(value, "__dataclass_fields__") and (not ours or getattr(kind, "__takes_members__", False))
    if is_member:
        _warn_if_mistyped(kind, name, ours, depth)
    elif is_own:
        _warn_if_mistyped(kind, name, [each for each in vars(cfg) if not _is_sibling(name, each)], depth)
    else:
        _warn(kind, name, _nearest(name, vars(cfg), _POSSIBLE), depth)


def check_declarations(kind: type, fields: dict[str, Any]) -> None:
    """A subclass that misspells an override declares a new field. One with an annotation is taken to mean that."""
    if not _is_library(kind.__module__):
        inherited = getattr(kind, "__dataclass_fields__", {})
        unset = [name for name in _library_fields(kind) if name not in fields]
        for name, annotation in fields.items():
            if annotation is Any and name not in inherited:
                _warn_if_mistyped(kind, name, unset, _first_frame_outside({"configclass", "check_declarations"})[1])


def _first_frame_outside(functions: set[str]) -> tuple[FrameType, int]:
    """And its `stacklevel` for the caller of this."""
    frame, depth = sys._getframe(1), 1
    while frame.f_code.co_name in functions and frame.f_back:
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def _is_library(module: str) -> bool:
    """The shipped tasks are held to a user's rules."""
    return module.startswith("isogym.") and not module.startswith("isogym.tasks.")


def _library_fields(kind: type) -> list[str]:
    bases = [each for each in kind.__mro__ if each.__module__.startswith("isogym.")]
    return [name for each in bases for name in vars(each).get("__dataclass_fields__", ())]


def _is_sibling(name: str, other: str) -> bool:
    """As `gain_1` and `gain_2` are, or `range_x` and `range_y`."""
    return name[:-1] == other[:-1] or name.rstrip("_0123456789") == other.rstrip("_0123456789")


def _nearest(name: str, fields: Iterable[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(name, list(fields), 1, cutoff)), None)


def _warn_if_mistyped(kind: type, name: str, fields: Iterable[str], depth: int) -> None:
    if meant := _nearest(name, fields, _LIKELY):
        _warn(kind, name, meant, depth + 1)


def _warn(kind: type, name: str, meant: str | None, depth: int) -> None:
    advice = f"Did you mean {meant!r}?" if meant else "If your own code reads it, declare it in a subclass."
    warnings.warn(f"{name!r} is not a setting of {kind.__name__}. {advice}", UnknownFieldWarning, stacklevel=depth + 1)
