"""`self.x = new_tensor` as a copy into the old tensor, whose address graphs can hold; and the same for a dict."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from isogym.sim.capture.guards import is_private
from isogym.sim.capture.places import Place, RenewedDict, read_or_none


@dataclass
class Rebound:
    """The places in which a block puts a new value at each call, like the one before."""

    tensors: list[Place] = field(default_factory=list)
    dicts: list[Place] = field(default_factory=list)

    @contextlib.contextmanager
    def keeping_addresses(self) -> Iterator[None]:
        """Around a call in Python, so that captured code which reads those tensors goes on finding them."""
        olds, old_dicts = list(map(read_or_none, self.tensors)), list(map(read_or_none, self.dicts))
        yield
        for index, place in enumerate(self.dicts):
            renew(place, old_dicts, index)
        is_moved = [
            is_rebinding(place, old) and not undo_if_same_view(place, old)
            for place, old in zip(self.tensors, olds, strict=True)
        ]
        olds[:] = itertools.compress(olds, is_moved)
        if olds and (news := take_back(list(itertools.compress(self.tensors, is_moved)), olds)) is not None:
            copy_back(olds, news)


def renew(place: Place, olds: Any, key: Any) -> bool:
    """If a new dict has the keys of the one that it replaced, give that one its values, and put it back.

    Nobody else may hold either. `olds[key]` must be the caller's only reference to the old one.
    """
    if place.holder is None or type(read_or_none(place)) is not dict or place.read() is olds[key]:
        return False
    if not isinstance(olds[key], dict) or list(olds[key]) != list(place.read()) or not is_private(place):
        return False
    new, place.holder[place.key] = place.read(), olds[key]
    if type(olds[key]) is RenewedDict and is_private(place, 1):
        olds[key].update(new)
        return True
    place.holder[place.key] = RenewedDict(new)  # for the next call
    return False


def is_rebinding(place: Place, old: Any) -> bool:
    """Whether a tensor was replaced by another that the old one could stand for."""
    new = read_or_none(place)
    if place.holder is None or not (type(old) is type(new) is torch.Tensor):
        return False
    is_alike = (old.shape, old.dtype, old.device) == (new.shape, new.dtype, new.device)
    return is_alike and 0 not in (stride for stride, size in zip(old.stride(), old.shape, strict=True) if size > 1)


def undo_if_same_view(place: Place, old: Any) -> bool:
    """`self.x = data[:, :3]` makes a new object at each call, for the same memory. The old object serves as well."""
    is_same = is_rebinding(place, old) and (old.data_ptr(), old.stride()) == (
        place.read().data_ptr(),
        place.read().stride(),
    )
    if is_same:
        place.holder[place.key] = old
    return is_same


def take_back(places: Sequence[Place], olds: list[torch.Tensor]) -> list[torch.Tensor] | None:
    """Put the old tensors back in their places, and return the new ones, whose values they are to take.

    If any of them is held elsewhere too, its holder would notice. Then nothing is done, and the result is None.
    `olds` must be the caller's only reference to those tensors.
    """
    if not _are_private(places, olds):
        return None
    news = [place.read() for place in places]
    _assign(places, olds)
    if _are_private(places, olds, news):
        return news
    _assign(places, news)
    return None


def copy_back(olds: Sequence[torch.Tensor], news: Sequence[torch.Tensor]) -> None:
    # A new tensor may be another place's old one, as in `self.before, self.now = self.now, new`.
    values = [new.clone() if any(new is old for old in olds) else new for new in news]
    for old, value in zip(olds, values, strict=True):
        with torch.inference_mode(old.is_inference() or torch.is_inference_mode_enabled()), torch.no_grad():
            old.copy_(value)


def _assign(places: Sequence[Place], tensors: Sequence[torch.Tensor]) -> None:
    for place, tensor in zip(places, tensors, strict=True):
        place.holder[place.key] = tensor


def _are_private(places: Sequence[Place], *own: list[torch.Tensor]) -> bool:
    held = [id(tensor) for tensors in own for tensor in tensors]
    # Memory that torch cannot resize is another library's, as that of `wp.to_torch` is, and its holders go uncounted.
    is_torchs = all(place.read().untyped_storage().resizable() for place in places)
    return is_torchs and all(is_private(place, held.count(id(place.read()))) for place in places)
