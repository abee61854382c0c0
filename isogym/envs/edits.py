"""Noticing edits to a running env's cfg that the env does not follow."""

import itertools
import operator
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NoReturn

import numpy as np

from isogym.configs.base import children, is_cfg, walk
from isogym.errors import ConfigError

Reader = Callable[[], object]
"""Gives some of the cfg's values, which the step takes anew each time."""

_SECONDS_BETWEEN_CHECKS = 0.25
"""A large cfg takes longer to compare than a small task takes to step."""
_BOUND_ONCE = ("func", "class_type", "asset_name")


class LateEditWarning(UserWarning):
    """A field of `env.cfg` was changed after the env was made, and the env does not follow it."""


class _Probe:
    """Stands in for a value for a moment. Whatever reads the value then returns this, or fails on it."""

    def __bool__(self) -> NoReturn:
        raise TypeError


_ABSENT = object()


@dataclass(frozen=True)
class _Branch:
    """The record of a cfg, a dict, or a list of cfgs."""

    kind: object
    items: dict[Any, object]


@dataclass(frozen=True)
class _Edit:
    path: str
    holder: Any
    """The cfg or dict that has the changed value under `key`."""
    key: Any

    def is_read_by(self, readers: Iterable[Reader]) -> bool:
        values = self.holder if isinstance(self.holder, dict) else vars(self.holder)
        present, probe = values.get(self.key, _ABSENT), _Probe()
        dict.__setitem__(values, self.key, probe)  # also where it is frozen
        try:
            return any(each is probe for read in readers for _, each in walk(read()))
        except (TypeError, AttributeError, ValueError):
            return True
        finally:
            if present is _ABSENT:
                dict.__delitem__(values, self.key)
            else:
                dict.__setitem__(values, self.key, present)


class EditWatch:
    """Compares a cfg with a record of it, and warns once of each change that nothing reads.

    Which fields are read is not listed anywhere: a changed value is replaced by a probe, and the `readers` are called.
    So the numbers of a user's own terms count too. A cfg class may also name fields in a `live_fields` tuple.
    """

    def __init__(self, cfg: Callable[[], object], readers: Callable[[], Sequence[Reader]]) -> None:
        self._cfg, self._readers = cfg, readers
        self.accept()

    def accept(self) -> None:
        """Take the cfg as it is now for the one that the env was made from."""
        cfg = self._cfg()
        self._recorded, self._next_check = _record_of(cfg), 0.0
        holders = [vars(each) if is_cfg(each) else each for _, each in walk(cfg)]
        self._contents: list[Iterable[object]] = [each for each in holders if isinstance(each, list | dict)]
        self._contents += [each.values() for each in holders if isinstance(each, dict)]
        self._seen = [cfg, *itertools.chain.from_iterable(self._contents)]

    def check_at_times(self) -> None:
        """For each step. It passes over those that follow the last check closely."""
        if time.monotonic() > self._next_check:
            self.check()

    def check(self) -> None:
        now = [self._cfg(), *itertools.chain.from_iterable(self._contents)]
        lost = []
        if len(now) != len(self._seen) or any(map(operator.is_not, now, self._seen)):
            edits, readers = list(_edits(self._recorded, self._cfg(), "env.cfg")), self._readers()
            lost = [each.path for each in edits if not _is_followed(each, readers)]
            self.accept()
        self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        if lost:
            warnings.warn(
                f"Changed after the env was made, which may go on as before: {', '.join(lost)}. Set that in the cfg "
                "that you make the env from. A running env follows only the numbers of its task and of its terms.",
                LateEditWarning,
                stacklevel=3,
            )


def _is_followed(edit: _Edit, readers: Sequence[Reader]) -> bool:
    return edit.key not in _BOUND_ONCE and edit.is_read_by(readers)


def _kind_of(node: object) -> object:
    """What must stay the same for a node to be compared item by item. None for a plain value."""
    if isinstance(node, list | tuple):
        return tuple(map(type, node)) if node and all(map(is_cfg, node)) else None
    return dict if isinstance(node, dict) else type(node) if is_cfg(node) else None


def _record_of(node: object) -> object:
    """Something that compares with `==`, and that no later edit of `node` changes."""
    if kind := _kind_of(node):
        return _Branch(kind, {key: _record_of(each) for key, each in children(node).items()})
    if isinstance(node, np.ndarray | np.number):
        node = node.tolist()
    if isinstance(node, list | tuple):
        return [_record_of(each) for each in node]
    return node if isinstance(node, int | float | str | PurePath | None) else (id(node), node)


def _edits(recorded: Any, node: object, path: str) -> Iterator[_Edit]:
    """Those outside the `live_fields`."""
    present, live = children(node), {name for kind in type(node).__mro__ for name in vars(kind).get("live_fields", ())}
    for key in itertools.filterfalse(live.__contains__, recorded.items | present):
        was, value = recorded.items.get(key), present.get(key)
        if isinstance(was, _Branch) and was.kind == _kind_of(value):
            yield from _edits(was, value, f"{path}.{key}")
        elif [was] != [_record_of(value)] and not str(key).startswith("_"):  # in a list, a NaN equals itself
            yield _Edit(f"{path}.{key}", node, key)


class Fixed:
    """What a step's code has built in, for an env that refuses late edits in place of warning of them.

    `objects()` is cheap and holds no number that may change. Only when one is replaced is `meaning()` compared.
    """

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
