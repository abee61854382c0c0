"""Selecting joints and bodies by regular expression."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from isogym.errors import ConfigError

T = TypeVar("T")


def _matches(pattern: str, names: Sequence[str], kind: str) -> list[int]:
    try:
        ids = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
    except re.error as error:
        raise ConfigError(f"{pattern!r} is not a regular expression: {error}.") from None
    if not ids:
        raise ConfigError(f"{pattern!r} matches no {kind}. Valid choices: {', '.join(names) or 'none'}.")
    return ids


def resolve_matching_names(
    patterns: str | Sequence[str], names: Sequence[str], preserve_order: bool = False, kind: str = "name"
) -> tuple[list[int], list[str]]:
    """The indices and names that fully match a pattern: in the order of `names`, or else of `patterns`."""
    patterns = [patterns] if isinstance(patterns, str) else patterns
    ids = list(dict.fromkeys(index for pattern in patterns for index in _matches(pattern, names, kind)))
    if not preserve_order:
        ids.sort()
    return ids, [names[index] for index in ids]


def resolve_matching_names_values(
    values: Mapping[str, T], names: Sequence[str], kind: str = "name"
) -> tuple[list[int], list[str], list[T]]:
    """The indices, names and values that a dict keyed by patterns selects. The last matching pattern wins."""
    chosen = {index: value for pattern, value in values.items() for index in _matches(pattern, names, kind)}
    ids = sorted(chosen)
    return ids, [names[index] for index in ids], [chosen[index] for index in ids]
