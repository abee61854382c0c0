"""`self.x = new_tensor` as a copy into the old tensor, whose address graphs can hold."""

from collections.abc import Sequence
from typing import Any

import torch

from isogym.sim.capture.guards import is_private
from isogym.sim.capture.watching import Place, read_or_none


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
    return all(is_private(place, held.count(id(place.read()))) for place in places)
