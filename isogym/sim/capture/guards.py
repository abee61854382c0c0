"""Testing, before a replay, that Python would still do what was recorded."""

import operator
import sys
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from isogym.sim.capture.watching import UNREADABLE, Place, is_same, read_or_none

Identity = tuple[int, Any]


class Guard:
    """Places with their values. It holds tensors weakly, so that it never counts among their holders."""

    def __init__(self, places: Iterable[tuple[Identity, Place]], private: Sequence[Place] = ()) -> None:
        self.places, self.private = dict(places), list(private)
        """`private` are the places whose tensor a replay overwrites, where Python would have made a new one."""
        values = [(place, read_or_none(place)) for place in self.places.values()]
        self._plain = _Column([(place, value) for place, value in values if not isinstance(value, torch.Tensor)])
        tensors = [(place, value) for place, value in values if isinstance(value, torch.Tensor)]
        self._tensors = _Column([(place, weakref.ref(tensor)) for place, tensor in tensors])
        self._addresses = [tensor.data_ptr() for _, tensor in tensors]

    @staticmethod
    def joined(guards: Sequence["Guard"]) -> "Guard":
        """For guards that all hold now. They share most of their places."""
        places = (item for guard in guards for item in guard.places.items())
        return Guard(places, [place for guard in guards for place in guard.private])

    def holds(self) -> bool:
        try:
            is_intact = all(map(operator.is_, self._plain.read(), self._plain.expected)) and self._has_its_tensors()
        except UNREADABLE:
            return False
        return all(map(is_private, self.private)) if is_intact else self.broken_at() is None

    def _has_its_tensors(self) -> bool:
        tensors = list(self._tensors.read())
        is_identical = all(map(operator.is_, tensors, map(operator.call, self._tensors.expected)))
        return is_identical and list(map(_address, tensors)) == self._addresses

    def broken_at(self) -> str | None:
        """The label of a place that has changed."""
        plain, tensors = self._plain, self._tensors
        for index, place in enumerate(plain.places):
            if not is_same(plain.expected[index], value := read_or_none(place)):
                return place.label
            plain.expected[index] = value  # so that the quick test passes next time
        for place, reference, address in zip(tensors.places, tensors.expected, self._addresses, strict=True):
            if reference() is None or read_or_none(place) is not reference() or reference().data_ptr() != address:
                return place.label
        return next((place.label for place in self.private if not is_private(place)), None)


class _Column:
    def __init__(self, items: list[tuple[Place, Any]]) -> None:
        self.places, self.expected = [place for place, _ in items], [value for _, value in items]
        self._getters, self._keys = [place.get for place in self.places], [place.key for place in self.places]

    def read(self) -> Iterable[Any]:
        return map(operator.call, self._getters, self._keys)


def _address(tensor: torch.Tensor | None) -> int | None:
    return None if tensor is None else tensor.data_ptr()


def _holders(place: Place) -> tuple[int, int, int]:
    """Of the tensor in a place, of the tensor that it views, and of their memory."""
    tensor = place.read()
    base = 0 if tensor._base is None else sys.getrefcount(tensor._base)
    return sys.getrefcount(tensor), base, torch._C._storage_Use_Count(tensor.untyped_storage()._cdata)


def _holders_when_alone(is_view: bool) -> tuple[int, int, int]:
    with torch.inference_mode(False):
        holder = {0: torch.empty(2)[:] if is_view else torch.empty(2)}
    return _holders(Place(holder.get, 0, ""))


_ALONE = {is_view: _holders_when_alone(is_view) for is_view in (False, True)}


def is_private(place: Place, own_references: int = 0) -> bool:
    """Whether its tensor can be reached only through it, so that nobody can tell a rebinding from a copy."""
    tensor, base, memory = _holders(place)
    return (tensor - own_references, base, memory) == _ALONE[bool(base)]
