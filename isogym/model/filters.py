"""Pairs of prims that never touch."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, MutableSequence
from typing import Any


class CollisionFilters(MutableSequence[tuple[str, str]]):
    """A list of pairs of paths, with an index, as a file's masks can give many thousands."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self._pairs = list(pairs)
        self._partners: dict[str, set[str]] | None = None

    def keep_apart(self, first: str, second: str) -> bool:
        """Whether a pair names these two paths, or ancestors of theirs."""
        if self._partners is None:
            self._partners = defaultdict(set)
            for ours, theirs in self._pairs:
                self._partners[ours].add(theirs)
                self._partners[theirs].add(ours)
        return any(not _prefixes(second).isdisjoint(self._partners.get(each, ())) for each in _prefixes(first))

    def __getitem__(self, index: Any) -> Any:
        return self._pairs[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._pairs[index], self._partners = value, None

    def __delitem__(self, index: Any) -> None:
        self._partners = None
        del self._pairs[index]

    def insert(self, index: int, value: tuple[str, str]) -> None:
        self[index:index] = [value]

    def __len__(self) -> int:
        return len(self._pairs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | CollisionFilters) and self._pairs == list(other)

    def __repr__(self) -> str:
        return repr(self._pairs)


@functools.lru_cache(maxsize=4096)
def _prefixes(path: str) -> frozenset[str]:
    """A path and those of its ancestors."""
    return frozenset(itertools.accumulate(path.split("/"), lambda above, name: f"{above}/{name}"))
