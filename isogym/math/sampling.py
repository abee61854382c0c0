"""Random tensors from torch's generator, which an env with torch hooks seeds."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from isogym.math.poses import make_pose
from isogym.math.rotations import matrix_from_quat, quat_from_euler_xyz
from isogym.math.scalars import normalize

Bound = Tensor | float
Device = str | torch.device
if TYPE_CHECKING:
    Size = int | Sequence[int]
    Keys = Sequence[str]
else:  # TorchScript knows no Sequence, and no tuple of any length
    Size = int | list[int] | tuple[int] | tuple[int, int] | tuple[int, int, int]
    Keys = list[str]


def _shape(size: Size) -> list[int]:
    if isinstance(size, int):
        return [size]
    if not torch.jit.is_scripting():
        return list(size)
    if torch.jit.isinstance(size, tuple[int]):
        return [size[0]]
    if torch.jit.isinstance(size, tuple[int, int]):
        return [size[0], size[1]]
    if torch.jit.isinstance(size, tuple[int, int, int]):
        return [size[0], size[1], size[2]]
    assert isinstance(size, list)
    return size


def _device(device: Device) -> torch.device:
    return torch.device(device) if isinstance(device, str) else device


def _unit(size: Size, device: Device) -> Tensor:
    return torch.rand(_shape(size), device=_device(device))


# Each branch below is compiled for its own type: TorchScript has no arithmetic on a union.
def _times(x: Tensor, factor: Bound) -> Tensor:
    return x * factor if isinstance(factor, Tensor) else x * factor  # noqa: RUF034


def _plus(x: Tensor, term: Bound) -> Tensor:
    return x + term if isinstance(term, Tensor) else x + term  # noqa: RUF034


def _log(x: Bound) -> Bound:
    if isinstance(x, Tensor):
        return x.log()
    return math.log(x)


def _between(lower: Bound, upper: Bound, share: Tensor) -> Tensor:
    if isinstance(lower, Tensor):
        return lower + _plus(-lower, upper) * share
    if isinstance(upper, Tensor):
        return lower + (upper - lower) * share
    return lower + (upper - lower) * share


def sample_uniform(lower: Bound, upper: Bound, size: Size, device: Device) -> Tensor:
    """A tensor of shape `size`, uniform between the bounds, which broadcast against it."""
    return _between(lower, upper, _unit(size, device))


def sample_log_uniform(lower: Bound, upper: Bound, size: Size, device: Device) -> Tensor:
    """A tensor of shape `size` between positive bounds, whose logarithm is uniform."""
    return sample_uniform(_log(lower), _log(upper), size, device).exp()


def sample_gaussian(mean: Bound, std: Bound, size: Size, device: Device) -> Tensor:
    """A tensor of shape `size` from normal distributions, whose parameters broadcast against it."""
    return _plus(_times(torch.randn(_shape(size), device=_device(device)), std), mean)


def sample_triangle(lower: float, upper: float, size: Size, device: Device) -> Tensor:
    """A tensor of shape `size`, whose density grows linearly from zero at the middle to its most at both bounds."""
    signed = 2 * _unit(size, device) - 1
    return _between(lower, upper, (signed.sign() * signed.abs().sqrt() + 1) / 2)


def sample_uniform_from_ranges(
    ranges: dict[str, tuple[float, float]], keys: Keys, size: Size, device: Device
) -> Tensor:
    """`[*size, len(keys)]`, each column within its key's range, or zero if it has none."""
    shares = _unit(_shape(size) + [len(keys)], device).unbind(-1)  # noqa: RUF005
    bounds = [ranges.get(key, (0.0, 0.0)) for key in keys]
    return torch.stack([_between(bounds[i][0], bounds[i][1], shares[i]) for i in range(len(keys))], dim=-1)


def sample_cylinder(radius: float, h_range: tuple[float, float], size: Size, device: Device) -> Tensor:
    """Points `[*size, 3]` on the side of an upright cylinder about the origin."""
    angle = sample_uniform(-math.pi, math.pi, size, device)
    height = sample_uniform(h_range[0], h_range[1], size, device)
    return torch.stack([radius * angle.cos(), radius * angle.sin(), height], dim=-1)


def default_orientation(num: int, device: Device) -> Tensor:
    """`[num, 4]` identity quaternions, (0, 0, 0, 1)."""
    return torch.cat([torch.zeros(num, 3, device=_device(device)), torch.ones(num, 1, device=_device(device))], dim=-1)


def random_orientation(num: int, device: Device) -> Tensor:
    """`[num, 4]` quaternions, uniform over all rotations."""
    return normalize(torch.randn(num, 4, device=_device(device)))


def random_yaw_orientation(num: int, device: Device) -> Tensor:
    """`[num, 4]` quaternions, uniform over the rotations about Z."""
    half = math.pi * _unit(num, device)
    return torch.stack([torch.zeros_like(half), torch.zeros_like(half), half.sin(), half.cos()], dim=-1)


def generate_random_rotation(rot_boundary: float = math.tau) -> Tensor:
    """A rotation matrix on the CPU, whose roll, pitch and yaw are each between zero and the boundary."""
    roll, pitch, yaw = (torch.rand(3) * rot_boundary).unbind(0)
    return matrix_from_quat(quat_from_euler_xyz(roll, pitch, yaw))


def generate_random_translation(pos_boundary: float = 1.0) -> Tensor:
    """A position on the CPU, within ± the boundary on each axis."""
    return sample_uniform(-pos_boundary, pos_boundary, 3, "cpu")


def generate_random_transformation_matrix(pos_boundary: float = 1.0, rot_boundary: float = math.tau) -> Tensor:
    """A `[4, 4]` pose from `generate_random_rotation` and `generate_random_translation`."""
    rotation = generate_random_rotation(rot_boundary)
    return make_pose(generate_random_translation(pos_boundary), rotation)
