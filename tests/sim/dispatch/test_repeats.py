"""A standalone call that follows itself shares one launch, with the results of several."""

import pytest
import torch
import warp as wp

from isogym.sim.arrays import zeros
from isogym.sim.device import resolve_device
from isogym.sim.dispatch.dispatcher import Dispatcher

NUM_ENVS = 5


@wp.func
def double_and_add(env: int, values: wp.array[float], amounts: wp.array[float]) -> float:
    values[env] = 2.0 * values[env] + amounts[env]
    return values[env]


class Rig:
    def __init__(self, device):
        self.dispatcher = Dispatcher(resolve_device(device), True, 1)
        self.dispatcher.num_envs = NUM_ENVS
        self.values, self.small, self.large = (zeros([NUM_ENVS], wp.float32, device) for _ in range(3))
        self.small.torch.copy_(torch.arange(NUM_ENVS))
        self.large.torch.fill_(100.0)

    def call(self, amounts, repeats=True, **options):
        self.dispatcher.run(double_and_add, self.values, amounts, standalone=True, repeats=repeats, **options)


@pytest.mark.parametrize(("repeats", "launches"), [(True, 3), (False, 6)])
def test_neighbours_with_the_same_arguments_share_a_launch(repeats, launches, device):
    rig = Rig(device)
    sequence, expected = [rig.small] * 3 + [rig.large] + [rig.small] * 2, 0.0

    def issue():
        for amounts in sequence:
            rig.call(amounts, repeats)

    for _ in range(2):
        rig.dispatcher.replay(issue)
        for amounts in sequence:
            expected = 2 * expected + amounts.torch
        assert torch.equal(rig.values.torch, expected)
    kernels = rig.dispatcher.kernels(issue)
    assert len(kernels) == launches
    assert len(set(kernels)) == 1, "the number of rounds is not compiled in"


def test_calls_with_other_masks_or_outputs_keep_them(device):
    rig = Rig(device)
    mask, (first, last) = zeros([NUM_ENVS], wp.bool, device), (zeros([NUM_ENVS], wp.float32, device) for _ in range(2))
    mask.torch[::2] = True

    def issue():
        rig.call(rig.large, outputs=[first])
        rig.call(rig.large, outputs=[last])
        rig.call(rig.large, outputs=[last], where=mask)

    rig.dispatcher.replay(issue)
    assert first.torch.tolist() == [100.0] * NUM_ENVS
    assert last.torch.tolist() == rig.values.torch.tolist() == [700.0, 300.0, 700.0, 300.0, 700.0]
