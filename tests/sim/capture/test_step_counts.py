"""Code that compares the step count is captured, and still acts at the very step that it asks for."""

import pytest
import torch

from isogym.sim.capture.step_counts import OTHER_USE
from tests.envs.carts import STILL, Counting
from tests.sim.capture.bench import Bench


def counting(device, function, **options):
    """`function(state, step, *env_ids)`."""
    bench = Bench(device, lambda s, *ids: function(s, clock.read(), *ids), **options)
    clock = bench.clock
    return bench


def widen(s, step, env_ids):
    score = s.x[env_ids, 0].mean()
    if step % 10 == 0 and score > -100:
        s.ranges[:] = (torch.tensor(s.ranges) + (step > 25)).tolist()
    s.out[env_ids] += s.ranges[1]


def test_a_curriculum_runs_in_python_only_at_its_steps(device):
    bench = counting(device, widen, masked=True, ranges=[0.0, 1.0]).step(4)
    revision = bench.sim.dispatcher.revision
    assert bench.block.is_usual_at(lambda: range(4, 10)) and not bench.block.is_usual_at(lambda: range(4, 11))
    assert bench.step(20).block.state == "fused" and bench.sim.dispatcher.revision == revision
    assert bench.step(22).block.state == "fused" and bench.state.ranges == bench.twin.ranges == [2.0, 3.0]


@pytest.mark.parametrize("fuse", [False, True])
def test_a_branch_that_turns_for_good_is_captured_again(device, fuse):
    bench = counting(device, lambda s, step: s.out.copy_(s.x[:, 0] * (2.0 if 4 * step > 40 else 1.0)), fuse=fuse)
    assert bench.step(5).obstacle() is None and not bench.block.is_usual_at(None)
    assert bench.step(20).obstacle() is None


USES = {
    "factor": lambda s, step: s.out.copy_(s.x[:, 0] * (step // 20)),
    "number": lambda s, step: s.out.fill_(int(step > 20) + int(step / 20)),
    "index": lambda s, step: s.out.copy_(s.x[:, step // 20]),
    "key": lambda s, step: s.out.fill_(step in {22}),
    "tensor": lambda s, step: s.out.copy_(s.x[:, 0] + 20 < step),
}


@pytest.mark.parametrize("case", USES)
def test_any_other_use_runs_in_python(device, case):
    bench = counting(device, USES[case], fuse=False).step(24)
    assert (bench.block.state, bench.block.reason) == ("eager", OTHER_USE)


def test_a_trainer_is_told_which_rollouts_have_a_step_that_needs_python():
    class Paying(Counting):
        def _get_rewards(self):
            return torch.full((4,), 5.0 if self.common_step_counter % 20 == 0 else 1.0)

    with Paying() as env:
        env.reset()
        for _ in range(8):
            env.step(STILL)
        assert "_get_rewards runs in Python at some step counts" in env.stepper.capture_obstacle()
        env.stepper.steps_in_a_graph = 6
        assert env.stepper.capture_obstacle() is None
        env.stepper.sync()
        env.episodes.total_steps.torch.add_(6)  # as its graph would
        assert "_get_rewards" in env.stepper.capture_obstacle()
        assert [env.step(STILL)[1][0].item() for _ in range(8)] == [1, 1, 1, 1, 1, 5, 1, 1]
        assert env.stepper.capture_obstacle() is None
