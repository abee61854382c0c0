"""Testing, before a replay, that Python would still do what was recorded."""

import operator
import sys
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from isogym.sim.capture.places import UNREADABLE, Identity, Place, RenewedDict, is_same, read_or_none
from isogym.sim.capture.step_counts import Comparison


class Guard:
    """Places with their values. It holds tensors weakly, so that it never counts among their holders."""

    def __init__(
        self,
        places: Iterable[tuple[Identity, Place]],
        private: Sequence[Place] = (),
        comparisons: Sequence[Comparison] = (),
    ) -> None:
        self.comparisons = list(comparisons)
        """Of the step count. `holds` leaves them out, as one that turns for a step changes nothing for later ones."""
        self.places, self.private = dict(places), list(private)
        """`private` are the places whose value a replay overwrites, where Python would have made a new one."""
        self._plain, self._computed, self._weak = _Column(), _Column(), _Column()
        for place in self.places.values():
            if isinstance(value := read_or_none(place), torch.Tensor | RenewedDict):
                self._weak.add(place, weakref.ref(value))
            else:
                (self._computed if place.is_computed else self._plain).add(place, value)
        self._tensors = [each for each in self._weak.expected if isinstance(each(), torch.Tensor)]
        self._addresses = self._present_addresses()

    @staticmethod
    def joined(guards: Sequence["Guard"]) -> "Guard":
        """For guards that all hold now. They share most of their places."""
        places = (item for guard in guards for item in guard.places.items())
        private = {(id(place.holder), place.key): place for guard in guards for place in guard.private}
        return Guard(places, list(private.values()), [each for guard in guards for each in guard.comparisons])

    def holds(self) -> bool:
        try:
            is_intact = (
                all(map(operator.is_, self._plain.read(), self._plain.expected))
                and list(self._computed.read()) == self._computed.expected
                and all(map(operator.is_, self._weak.read(), map(operator.call, self._weak.expected)))
                and self._present_addresses() == self._addresses
            )
        except (*UNREADABLE, TypeError):  # the last is for a tensor that is gone, with None in its place
            is_intact = False
        return all(map(is_private, self.private)) if is_intact else self.broken_at() is None

    def _present_addresses(self) -> list[int]:
        return list(map(torch.Tensor.data_ptr, map(operator.call, self._tensors)))

    def broken_at(self) -> str | None:
        """The label of a place that has changed."""
        for column in (self._plain, self._computed):
            for index, place in enumerate(column.places):
                if not is_same(column.expected[index], value := read_or_none(place)):
                    return place.label
                column.expected[index] = value  # so that the quick test passes next time
        addresses = iter(self._addresses)
        for place, reference in zip(self._weak.places, self._weak.expected, strict=True):
            if reference() is None or read_or_none(place) is not reference():
                return place.label
            if isinstance(reference(), torch.Tensor) and reference().data_ptr() != next(addresses):
                return place.label
        return next((place.label for place in self.private if not is_private(place)), None)


class _Column:
    def __init__(self) -> None:
        self.places: list[Place] = []
        self.expected: list[Any] = []
        self._getters: list[Any] = []
        self._keys: list[Any] = []

    def add(self, place: Place, expected: Any) -> None:
        self.places.append(place)
        self.expected.append(expected)
        self._getters.append(place.get)
        self._keys.append(place.key)

    def read(self) -> Iterable[Any]:
        return map(operator.call, self._getters, self._keys)


def _holders(place: Place) -> tuple[int, int, int]:
    """Of the value in a place and, if that is a tensor, of the tensor that it views and of their memory."""
    value = place.read()
    if not isinstance(value, torch.Tensor):
        return sys.getrefcount(value), -1, 0
    base = 0 if value._base is None else sys.getrefcount(value._base)
    return sys.getrefcount(value), base, torch._C._storage_Use_Count(value.untyped_storage()._cdata)


def _holders_when_alone() -> set[tuple[int, int, int]]:
    with torch.inference_mode(False):
        holder: list[Any] = [{}, torch.empty(2), torch.empty(2)[:]]
    return {_holders(Place(holder.__getitem__, index, "")) for index in range(len(holder))}


_ALONE = _holders_when_alone()


def is_private(place: Place, own_references: int = 0) -> bool:
    """Whether its value can be reached only through it, so that nobody can tell a rebinding from a copy."""
    value, base, memory = _holders(place)
    return (value - own_references, base, memory) in _ALONE
