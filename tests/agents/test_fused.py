"""The Triton kernels against rsl_rl's own runner, with its autograd and Adam. On a CPU, Triton interprets them."""

import copy

import pytest
import torch
from rsl_rl.runners import OnPolicyRunner

from isogym.agents.learner import is_finite
from isogym.agents.rsl_rl.captured_runner import FusedRunner
from isogym.agents.rsl_rl.fused.ppo import FusedPPO
from isogym.errors import UnsupportedError
from tests.agents.runners import MIRRORED, NORMALISED, assert_same_state, runner_maker

make_runner = pytest.fixture(runner_maker)

SHORT = ["num_steps_per_env=3", "algorithm.num_learning_epochs=1", "algorithm.num_mini_batches=2"]
SETTINGS = [
    [*NORMALISED, *MIRRORED, "actor.hidden_dims=[130,20]", "critic.hidden_dims=[24]", "algorithm.clip_param=0.002"],
    [
        "actor.activation=tanh",
        "critic.activation=tanh",
        "algorithm.use_clipped_value_loss=false",
        "algorithm.max_grad_norm=100",
    ],
    ["actor.activation=relu", "critic.activation=relu", "algorithm.schedule=fixed", "algorithm.value_loss_coef=2"],
]
interpreted = pytest.mark.skipif(torch.cuda.is_available(), reason="Triton compiles for the GPU here")


@interpreted
@pytest.mark.parametrize("overrides", SETTINGS)
def test_in_float32_it_takes_the_steps_of_the_stock_runner(make_runner, overrides):
    runners, reports = [], []
    for kind in (FusedRunner, OnPolicyRunner):
        runners.append(runner := make_runner(kind, *SHORT, *overrides))
        runner.iteration_callbacks.append(lambda _, __, losses, statistics: reports.append(losses | statistics))
        runner.learn(2, init_at_random_ep_len=True)
    assert_same_state(*runners)
    for own, stock in zip(reports[:2], reports[2:], strict=True):
        assert own.pop("Model/mean_policy_std") == pytest.approx(stock["Model/mean_policy_std"], abs=0.011)  # a step on
        assert own == pytest.approx({name: stock[name] for name in own}, rel=1e-3, abs=1e-5)


@interpreted
def test_it_and_the_stock_runner_resume_each_other(make_runner):
    resumed = []
    for first, second in ((FusedRunner, OnPolicyRunner), (OnPolicyRunner, FusedRunner)):
        (runner := make_runner(first, *SHORT)).learn(1)
        resumed.append(other := make_runner(second, *SHORT))
        other.alg.load(runner.alg.save(), None, strict=True)
        other.learn(1)
    assert_same_state(*resumed)


def test_it_takes_up_the_learning_rate_of_a_checkpoint_as_a_resume_sets_it(make_runner, device):
    if device == "cpu" and torch.cuda.is_available():
        pytest.skip("Triton's interpreter is not used beside a GPU")
    runner = make_runner(FusedRunner, *SHORT, "algorithm.schedule=fixed", device=device)
    state = copy.deepcopy(runner.alg.save())
    state["optimizer_state_dict"]["param_groups"][0]["lr"] = 1e-5
    runner.alg.load(copy.deepcopy(state), None, strict=True)
    runner.learn(1)
    after = runner.alg.save()["actor_state_dict"]
    moved = max((after[name] - each).abs().max() for name, each in state["actor_state_dict"].items())
    assert moved.item() == pytest.approx(2e-5, rel=0.1)  # each of Adam's two steps moves a weight by the rate at most


@pytest.mark.parametrize("overrides", SETTINGS)
def test_in_float16_its_gradient_is_the_stock_one(make_runner, overrides, device, monkeypatch):
    if device == "cpu" and (torch.cuda.is_available() or overrides is not SETTINGS[1]):
        pytest.skip("Triton's interpreter is slow, and is not used beside a GPU")
    monkeypatch.setattr(FusedPPO, "half_type", torch.float16)
    one_step = [
        "num_steps_per_env=3",
        "algorithm.num_learning_epochs=1",
        "algorithm.num_mini_batches=1",
        *overrides,
        "algorithm.clip_param=0.2",
    ]
    fused, stock = (make_runner(kind, *one_step, device=device) for kind in (FusedRunner, OnPolicyRunner))
    fused.learn(3)  # the next is a replay
    before = fused.alg.save()
    stock.alg.load(copy.deepcopy(before), None, strict=True)
    fused.learn(1)
    stock.alg.storage = fused.alg.storage
    stock.alg.update()
    moments = [
        [each["exp_avg"] for each in state["optimizer_state_dict"]["state"].values()]
        for state in (before, fused.alg.save(), stock.alg.save())
    ]
    old, own, expected = (torch.cat([each.flatten() for each in tensors]) for tensors in moments)
    assert (own - expected).norm() < 0.01 * (expected - 0.9 * old).norm()


def test_an_outlier_past_float16s_range_leaves_the_weights_finite(make_runner, device, monkeypatch):
    if device == "cpu" and torch.cuda.is_available():
        pytest.skip("Triton's interpreter is not used beside a GPU")
    monkeypatch.setattr(FusedPPO, "half_type", torch.float16)
    runner = make_runner(FusedRunner, *SHORT, device=device)
    observations = runner.env.get_observations().clone()
    observations["policy"][0] = observations["critic"][0] = 1e6
    runner.env.keep_observations(observations)
    runner.learn(1)
    assert runner.alg.storage.observations["policy"].max() == 1e6 and is_finite(runner.alg.save())


def test_what_the_kernels_lack_is_refused(make_runner):
    with pytest.raises(UnsupportedError, match="an activation other than"):
        make_runner(FusedRunner, "actor.activation=gelu")
