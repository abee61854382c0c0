"""A kernel that is compiled for its arrays' layouts computes the same, and serves any number of envs."""

import ctypes

import pytest
import torch
import warp as wp

from isogym.sim.dispatch.cache import start_warp
from isogym.sim.dispatch.fusion import Call, fuse


@wp.struct
class Joints:
    positions: wp.array2d[float]
    offsets: wp.array[float]


@wp.func
def weighted_sum(env: int, joints: Joints, weights: wp.array[float]) -> float:
    total = joints.positions[env, -1]
    if joints.offsets.shape[0] > 0:
        total += joints.offsets[env]
    for joint in range(weights.shape[0]):
        total += joints.positions[env, joint] * weights[joint]
    return total


def checked_kernel(device, num_envs, num_joints, envs_last=True, has_offsets=False):
    start_warp()
    draws = torch.Generator().manual_seed(0)
    positions, weights, offsets = (
        torch.randint(9, size, generator=draws).float().to(device)
        for size in [(num_joints, num_envs), (num_joints,), (num_envs,)]
    )
    positions = positions.T if envs_last else positions.T.contiguous()
    joints, totals = Joints(), torch.zeros_like(offsets)
    joints.positions = wp.from_torch(positions)
    if has_offsets:
        joints.offsets = wp.from_torch(offsets)
    (fused,) = fuse([Call(weighted_sum, (joints, wp.from_torch(weights)), (wp.from_torch(totals),))], num_envs)
    wp.launch(fused.kernel, num_envs, [0, *fused.arguments], device=device)
    wp.synchronize()
    assert torch.equal(totals, positions[:, -1] + offsets * has_offsets + positions @ weights)
    return fused.kernel


@pytest.mark.parametrize("envs_last", [True, False])
def test_batches_of_any_size_share_a_kernel(envs_last, device):
    assert len({checked_kernel(device, num_envs, 3, envs_last) for num_envs in (2, 5, 64, 4097)}) == 1


@pytest.mark.parametrize("change", [{"num_joints": 4}, {"envs_last": False}, {"has_offsets": True}])
def test_another_layout_gets_its_own(change, device):
    usual = {"num_envs": 7, "num_joints": 3}
    assert checked_kernel(device, **usual) is not checked_kernel(device, **usual | change)


@wp.func
def halved(env: int, values: wp.array[float]) -> float:
    return 0.5 * values[env]


def test_a_run_with_more_arguments_than_cuda_takes_is_split_in_order():
    totals = [wp.zeros(2, float, device="cpu") for _ in range(1200)]
    kernels = list(fuse([Call(halved, (each,), (each,)) for each in totals], 2))
    assert all(sum(ctypes.sizeof(each.__ctype__()) for each in own.arguments) < 32_764 for own in kernels)
    assert [id(each) for own in kernels for each in own.arguments] == [*map(id, totals)]
