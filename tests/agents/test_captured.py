"""The captured runner against rsl_rl's own."""

import copy

import gymnasium as gym
import pytest
import torch
from rsl_rl.runners import DistillationRunner, OnPolicyRunner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.nn.utils import parameters_to_vector
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from isogym.agents import CapturedRunner, RslRlVecEnvWrapper
from isogym.errors import ConfigError, UnsupportedError
from isogym.sim import PhysicsEvent
from isogym.sim.dispatch.programs import CpuProgram
from isogym.tasks.launch import Launch
from isogym.tasks.rsl_rl_cfg import MlpCfg, RslRlDistillationCfg
from tests.agents.runners import MIRRORED, NORMALISED, assert_same_state, runner_maker
from tests.agents.stamped import stamped

make_runner = pytest.fixture(runner_maker)
RECURRENT = ["actor.rnn_type=lstm", "actor.rnn_num_layers=2", "actor.rnn_hidden_dim=8", "critic.rnn_type=gru"]


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        [*NORMALISED, "num_steps_per_env=7", "algorithm.num_mini_batches=3", "algorithm.entropy_coef=0"],
        ["algorithm.schedule=fixed", "algorithm.use_clipped_value_loss=false", "algorithm.value_loss_coef=2"],
        ["algorithm.normalize_advantage_per_mini_batch=true", "algorithm.desired_kl=1e-4"],
        [*MIRRORED, *NORMALISED, "algorithm.normalize_advantage_per_mini_batch=true"],
        [*MIRRORED, "algorithm.symmetry_cfg.use_mirror_loss=true"],
        [MIRRORED[1], "algorithm.symmetry_cfg.use_mirror_loss=true", "algorithm.symmetry_cfg.mirror_loss_coeff=9"],
        [*RECURRENT, *NORMALISED],
        ["critic.rnn_type=gru", "algorithm.num_mini_batches=3"],
    ],
)
def test_from_one_seed_it_takes_the_steps_of_the_stock_runner(make_runner, overrides):
    runners, reports = [], []
    for kind in (CapturedRunner, OnPolicyRunner):
        runners.append(runner := make_runner(kind, *overrides))
        runner.iteration_callbacks.append(lambda _, __, losses, statistics: reports.append(losses | statistics))
        runner.learn(2, init_at_random_ep_len=True)
        runner.learn(1)
    assert runners[1].alg.storage.dones.any()
    assert_same_state(*runners)
    for each in reports[3:] * ("symmetry" not in reports[0]):
        each.pop("symmetry", None)  # the stock runner also logs the mirror loss that it does not use
    assert reports[:3] == [pytest.approx(each, rel=1e-3, abs=1e-5) for each in reports[3:]]


def test_from_the_same_weights_and_batch_an_update_equals_the_stock_one(make_runner, device):
    captured, stock = (make_runner(kind, *NORMALISED, device=device) for kind in (CapturedRunner, OnPolicyRunner))
    captured.learn(3)  # on CUDA, the next is a replay
    stock.alg.load(copy.deepcopy(captured.alg.save()), None, strict=True)
    order = captured.alg.draw_order()
    captured.alg.draw_order = lambda: order
    captured.learn(1)
    stock.alg.storage = captured.alg.storage
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "randperm", lambda *_, **__: order)
        stock.alg.update()
    assert_same_state(captured, stock, tolerance=2e-5)


class Tape(TorchDispatchMode):
    """Has a graph's rules: a replay runs no Python, reuses every address, and cannot bring a value to the host."""

    def __init__(self, stage):
        super().__init__()
        self.stage, self.steps, self.calls = stage, [], 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name, options = operation.overloadpacket.__name__, options or {}
        assert name not in {"_local_scalar_dense", "nonzero", "equal", "normal", "lift_fresh", "masked_select"}, name
        result = operation(*arguments, **options)
        if not operation.is_view and operation.namespace == "aten":
            # The detached aliases keep the memory, as a graph's pool does.
            targets = [each.detach() for each in tree_leaves(result) if isinstance(each, torch.Tensor)]
            self.steps.append(
                lambda: list(map(torch.Tensor.copy_, targets, tree_leaves(operation(*arguments, **options))))
            )
        return result

    def __call__(self, *arguments):
        self.calls += 1
        if self.calls == 1:
            return self.stage(*arguments)
        if self.calls == 2:
            launch, self.arguments = CpuProgram.__call__, [each.clone() for each in arguments]

            def record(program):
                self.steps.append(lambda: launch(program))
                launch(program)

            with pytest.MonkeyPatch.context() as patch, self:
                patch.setattr(CpuProgram, "__call__", record)
                self.results = self.stage(*self.arguments)
        else:
            with torch.no_grad():
                list(map(lambda kept, new: kept.copy_(new), self.arguments, arguments))
                for step in self.steps:
                    step()
        return {name: each.clone() for name, each in self.results.items()}


class Taped(CapturedRunner):
    def _graph(self, stage):
        return Tape(stage)


@pytest.mark.parametrize(
    ("steps", "more"),
    [(8, []), (7, []), (4, RECURRENT), (4, [*MIRRORED, "algorithm.symmetry_cfg.use_mirror_loss=true"])],
)
def test_replays_follow_changes_made_after_the_recording(make_runner, steps, more, device):
    class Eager(CapturedRunner):
        def _graph(self, stage):
            return stage

    runners = []
    for kind in (Taped if device == "cpu" else CapturedRunner, Eager):
        runners.append(runner := make_runner(kind, *NORMALISED, *more, f"num_steps_per_env={steps}", device=device))
        runner.learn(4)
        runner.env.cfg.rew_scale_alive = 3.0
        runner.learn(2)
        runner.alg.entropy_coef, runner.alg.learning_rate = 0.1, 1e-4
        speed = runner.env.unwrapped.scene["robot"].data.body_lin_vel_w.torch  # a field that no graph computes yet
        first = speed.clone()
        runner.learn(3)
        assert runner.alg.env_rewards.max() > 2.5 / 60 and not torch.equal(speed, first)
        for name, value in {"desired_kl": 1e-4, "gamma": 0.5}.items():  # of the update alone, and of the rollout
            setattr(runner.alg, name, value)
            runner.learn(3)
        assert runner.env.unwrapped.common_step_counter == 15 * steps
    assert_same_state(*runners, tolerance=0 if device == "cpu" else 1e-4)


def test_recording_ahead_leaves_nothing_learned(make_runner, device):
    runner = make_runner(Taped if device == "cpu" else CapturedRunner, *NORMALISED, device=device)
    before = copy.deepcopy(runner.alg.save())
    runner.record()
    after, stages = runner.alg.save(), dict(runner._stages)
    moments = after["optimizer_state_dict"].pop("state")
    assert not any(each.any() for each in tree_leaves(moments)) and not before["optimizer_state_dict"].pop("state")
    assert after.pop("optimizer_state_dict") == before.pop("optimizer_state_dict")
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    runner.learn(1)
    assert runner._stages == stages and runner.env.unwrapped.common_step_counter == 16


def test_both_buffers_reach_the_storage_in_order(make_runner, device):
    runner = make_runner(Taped if device == "cpu" else CapturedRunner, "num_steps_per_env=5", env=stamped(device))
    for first in range(0, 25, 5):
        runner.learn(1)
        assert runner.alg.storage.observations["policy"][:, 0, 0].tolist() == list(range(first, first + 5))
        assert runner.alg.storage.observations["critic"][:, 0, 0].tolist() == list(range(100 + first, 105 + first))


def test_python_in_the_step_keeps_running(make_runner, device):
    runner, calls = make_runner(Taped if device == "cpu" else CapturedRunner, device=device), []
    runner.learn(3)
    runner.env.unwrapped.sim.physics_manager.register_callback(calls.append, PhysicsEvent.PRE_PHYSICS_STEP, name="spy")
    runner.learn(3)
    assert len(calls) == 3 * 16 * 2 and "spy" in runner.env.capture_obstacle()


def test_it_writes_the_logs_and_checkpoints_of_the_stock_runner(make_runner, tmp_path):
    logs = []
    for kind in (CapturedRunner, OnPolicyRunner):
        runner = make_runner(kind, log_dir=str(tmp_path / kind.__name__))
        runner.learn(3)
        runner.logger.writer.close()
        events = EventAccumulator(runner.logger.log_dir).Reload()
        tags = [tag for tag in events.Tags()["scalars"] if not tag.startswith("Performance/")]
        logs.append({tag: events.Scalars(tag)[-1].value for tag in tags})
    assert "Training/mean_reward" in logs[0] and logs[0] == pytest.approx(logs[1], rel=1e-3, abs=1e-5)

    swapped = []
    for kind, other in ((CapturedRunner, OnPolicyRunner), (OnPolicyRunner, CapturedRunner)):
        swapped.append(runner := make_runner(kind))
        runner.load(str(tmp_path / other.__name__ / "model_2.pt"))
        runner.learn(1)
        assert runner.current_learning_iteration == 3
    assert_same_state(*swapped)


def test_a_reward_that_is_not_finite_is_named(make_runner):
    runner = make_runner(CapturedRunner)
    runner.env.cfg.rew_scale_alive = float("nan")
    with pytest.raises(ValueError, match="The rewards returned by the environment"):
        runner.learn(1)


@pytest.mark.parametrize("recurrent", [None, "gru"])
def test_distillation_takes_the_steps_of_the_stock_runner(recurrent, device):
    student, teacher = (MlpCfg([16], obs_normalization=True, rnn_type=recurrent, rnn_hidden_dim=8) for _ in range(2))
    cfg = RslRlDistillationCfg(6, 1, student=student, init_std=1e-6)
    cfg.algorithm.gradient_length = 4
    runners = []
    for kind in (Taped if device == "cpu" else CapturedRunner, DistillationRunner):
        with Launch("Cartpole-Direct-v0", None, (), 50, device, 0, ("episode_length_s=0.15",)).make_env() as env:
            torch.manual_seed(0)
            runners.append(
                runner := kind(RslRlVecEnvWrapper(env), cfg.runner_dict(teacher, "policy"), None, env.device)
            )
            runner.alg.teacher_loaded = True
            runner.learn(4, init_at_random_ep_len=True)
    assert_same_state(*runners, tolerance=1e-4 if device == "cpu" else 2e-3)


def test_products_in_bfloat16_give_nearly_the_same_update(make_runner, device):
    runners = []
    for is_mixed in (True, False):
        settings = f"algorithm.use_mixed_precision={is_mixed}", "algorithm.schedule=fixed"
        runners.append(runner := make_runner(CapturedRunner, *settings, device=device))
        first = parameters_to_vector(runner.alg.critic.parameters()).detach()
        runner.learn(3)
    mixed, plain = (parameters_to_vector(each.alg.critic.parameters()) - first for each in runners)
    assert 0 < (mixed - plain).norm() < 0.2 * plain.norm()


def bent(env, obs, actions):
    return obs, torch.cat([actions, actions.square()])


def test_what_it_cannot_capture_is_refused(make_runner):
    with pytest.raises(UnsupportedError, match="mirror that is not linear"):
        bent = "algorithm.symmetry_cfg.data_augmentation_func=tests.agents.test_captured:bent"
        make_runner(CapturedRunner, bent, "algorithm.symmetry_cfg.use_mirror_loss=true")
    with (
        gym.make("Pendulum-MARL-Direct-v0", num_envs=2, device="cpu") as env,
        pytest.raises(ConfigError, match="MAPPO"),
    ):
        RslRlVecEnvWrapper(env)
