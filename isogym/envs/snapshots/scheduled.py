"""The numbers in a cfg that its curricula have changed."""

import copy
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

from isogym.configs.base import children, is_cfg, to_dict
from isogym.envs.snapshots.attributes import Place


def _is_numeric(value: Any) -> bool:
    return all(isinstance(each, numbers.Real) for each in (value if isinstance(value, tuple | list) else [value]))


def _numbers_in(node: Any, path: str) -> Iterator[tuple[str, Place]]:
    for key, child in children(node).items():
        if is_cfg(child) or isinstance(child, dict):
            yield from _numbers_in(child, f"{path}{key}.")
        elif _is_numeric(child):
            yield f"{path}{key}", Place(node if isinstance(node, dict) else vars(node), key)


class ScheduledNumbers:
    def __init__(self, cfgs: dict[str, Any]) -> None:
        self._cfgs = cfgs
        self._first = {path: copy.copy(place.get()) for path, place in _numbers_in(cfgs, "")}

    def changed(self) -> dict[str, Any]:
        present = {path: place.get() for path, place in _numbers_in(self._cfgs, "")}
        return {path: to_dict(value) for path, value in present.items() if value != self._first.get(path)}

    def restore(self, changed: Mapping[str, Any]) -> None:
        for path, place in _numbers_in(self._cfgs, ""):
            value = changed.get(path, self._first.get(path, place.get()))
            if to_dict(value) != to_dict(place.get()):
                place.set(tuple(value) if isinstance(value, tuple | list) else value)
