"""What kind of ATen operation a call is."""

import traceback
from typing import Any

import torch

aten = torch.ops.aten

INDEXED_WRITES = (aten.index_put_.default, aten.index_put.default, aten._index_put_impl_.default)


def require_in_range(given: dict[str, Any]) -> None:
    """The code may never meet the envs of a rehearsal, and on a GPU an index out of range would end the process."""
    indices = {given["dim"]: given["index"]} if "index" in given else dict(enumerate(given.get("indices", ())))
    for dim, index in indices.items():
        if index is not None and given["self"].ndim:
            size = given["self"].shape[dim]
            if ((index < (0 if "index" in given else -size)) | (index >= size)).any():
                raise IndexError


def only_views(function: Any) -> bool:
    if torch.Tag.inplace_view in function.tags:
        return not function.__name__.startswith(("resize", "set"))
    return function.is_view or function is aten._unsafe_view.default


def is_called_by_warp() -> bool:
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return any(
        frame.f_code.co_name == "to_torch" and frame.f_globals["__name__"].startswith("warp") for frame in frames
    )


def as_where(target: torch.Tensor, indices: Any, value: torch.Tensor, accumulate: bool = False, *_: Any) -> Any:
    """The arguments of a `where` that does `x[mask] = number`, and needs no list of the mask's entries."""
    masks = [(axis, each) for axis, each in enumerate(indices) if each is not None]
    if len(masks) != 1 or masks[0][1].dtype != torch.bool or value.numel() != 1 or accumulate:
        return None
    axis, mask = masks[0]
    if mask.shape != target.shape[axis : axis + mask.ndim] or mask.device != target.device:
        return None
    return mask[(..., *[None] * (target.ndim - axis - mask.ndim))], value.reshape(()), target


def unrepeatable(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> str | None:
    name = function.overloadpacket.__name__
    if function is aten.index.Tensor or function in INDEXED_WRITES:
        has_mask = any(each is not None and each.dtype in (torch.bool, torch.uint8) for each in arguments[1])
        return "it indexes by a mask, so a shape depends on the data" if has_mask else None
    if torch.Tag.dynamic_output_shape in function.tags:
        return f"it calls {name}, whose shape depends on the data"
    if torch.Tag.inplace_view in function.tags or function.namespace != "aten":
        return f"it calls {name}"
    return "it draws from a generator of its own" if options.get("generator") is not None else None
