"""The core's arrays in the installed version's form: the same memory where the layout is alike, else live copies."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState, BaseArticulation
from isogym.isaaclab import versions
from isogym.sim import ProxyArray
from isogym.sim.arrays import as_tensor, table

QUAT = (3, 0, 1, 2) if versions.is_2x() else (0, 1, 2, 3)
"""Where each component of a quaternion lies in the core's."""
POSE = (0, 1, 2, *(3 + each for each in QUAT))
TWIST = tuple(range(6))

Part = tuple[torch.Tensor, Sequence[int]]
"""An `[N, K]` or `[N, M, K]` tensor, and which of its last dimension's entries to take."""

_DTYPES = {3: wp.vec3, 4: wp.quat, 6: wp.spatial_vector, 7: wp.transform, 13: wp.types.vector(13, wp.float32)}


def tensor(value: Any) -> torch.Tensor:
    """A field of any version's `data`, as a tensor."""
    return as_tensor(value)


def public(array: ProxyArray | None) -> Any:
    """A plain tensor in 2.x, and the `ProxyArray` itself in 3.0."""
    return array.torch if array is not None and versions.is_2x() else array


def vectors(values: torch.Tensor) -> Any:
    """`public`, for a tensor whose last dimension is a vector, a quaternion, a twist, a pose or a whole state."""
    return values if versions.is_2x() else ProxyArray.from_torch(values, _DTYPES[values.shape[-1]])


def scalars(values: torch.Tensor) -> Any:
    """`public`, for a tensor of plain numbers."""
    return values if versions.is_2x() else ProxyArray.from_torch(values)


@wp.func(inline=True)
def _copy(
    env: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    source: wp.array3d[float],
    picks: wp.array[int],
    target: wp.array3d[float],
) -> None:
    for item in range(source.shape[1]):
        for column in range(picks.shape[0]):
            target[env, item, column] = source[env, item, picks[column]]


@wp.func(inline=True)
def _exchange(
    env: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    source: wp.array3d[float],
    picks: wp.array[int],
    target: wp.array3d[float],
    agreed: wp.array3d[float],
) -> None:
    """Whichever side has changed since they last agreed gives its value to the other."""
    for item in range(source.shape[1]):
        for column in range(picks.shape[0]):
            value = target[env, item, column]
            if value == agreed[env, item, column]:
                value = source[env, item, picks[column]]
            source[env, item, picks[column]] = value
            target[env, item, column] = value
            agreed[env, item, column] = value


def _rows(values: torch.Tensor) -> wp.array:
    return wp.from_torch(values if values.ndim == 3 else values[:, None])


def _join(asset: BaseArticulation, parts: Sequence[Part], follow: Callable[..., None]) -> torch.Tensor:
    with torch.inference_mode(False):
        widths = [len(picks) for _, picks in parts]
        joined = asset.sim.zeros(*parts[0][0].shape[1:-1], sum(widths), contiguous=True).torch
        for (source, picks), target in zip(parts, joined.split(widths, -1), strict=True):
            target.copy_(source[..., list(picks)])
            follow(_rows(source), table(picks, int, asset.device), _rows(target), target)
    return joined


def live_copy(assets: Sequence[BaseArticulation], *parts: Part) -> torch.Tensor:
    """The parts side by side. It is rewritten whenever the data of one of these assets are."""

    def follow(source: wp.array, picks: wp.array, target: wp.array, _: torch.Tensor) -> None:
        for asset in assets:
            asset.data.keep_fresh(_copy, source, picks, target)

    return _join(assets[0], parts, follow)


def linked_copy(asset: BaseArticulation, *parts: Part) -> torch.Tensor:
    """The same, and what is written to it reaches the core at the next refresh or physics step."""
    sim = asset.sim

    def follow(source: wp.array, picks: wp.array, target: wp.array, values: torch.Tensor) -> None:
        arguments = (source, picks, target, _rows(values.clone()))
        asset.data.keep_fresh(_exchange, *arguments)
        sim.before_step.insert(0, lambda: sim.dispatcher.run(_exchange, asset.state, sim.origins, *arguments))

    return _join(asset, parts, follow)


def rotations(assets: Sequence[BaseArticulation], array: ProxyArray) -> Any:
    """`public`, for an array of quaternions or of poses."""
    if not versions.is_2x():
        return array
    return live_copy(assets, (array.torch, QUAT if array.torch.shape[-1] == 4 else POSE))
