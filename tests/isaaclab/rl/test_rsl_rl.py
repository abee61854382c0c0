"""The layer's wrapper and runner for rsl_rl, with the settings and checkpoints of its old versions."""

import logging
from pathlib import Path

import git
import gymnasium as gym
import onnxruntime
import pytest
import torch
from rsl_rl.runners import OnPolicyRunner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensordict import TensorDict
from torch import nn

from isogym.agents import CapturedRunner
from isogym.errors import ConfigError


def wrap(env, **options):
    from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

    return RslRlVecEnvWrapper(env, **options)


def old_runner(env, log_dir=None, policy=(), algorithm=(), **changes):
    from balance.agents import OldRunnerCfg

    settings = OldRunnerCfg().to_dict() | changes
    settings["policy"].update(policy)
    settings["algorithm"].update(algorithm)
    torch.manual_seed(0)
    return OnPolicyRunner(wrap(env), settings, log_dir, env.unwrapped.device)


@pytest.mark.parametrize("version", ["2.1", "2.x", "3.0"])
def test_observations_have_the_versions_form(project, make_env, version):
    project(version)
    env = wrap(make_env(), clip_actions=0.5)
    stepped, _, dones, extras = env.step(torch.full((8, 1), 3.0))
    assert dones.dtype == torch.long
    if version != "3.0":
        policy, others = env.get_observations()
        assert torch.equal(policy, stepped)
        assert type(stepped * 2) is torch.Tensor
        assert others["observations"]["critic"][:, -1].tolist() == [0.5] * 8
        assert torch.equal(extras["observations"]["critic"][:, :4], stepped)
    if version != "2.1":
        assert stepped["critic"][:, -1].tolist() == [0.5] * 8
        assert torch.equal(env.get_observations()["policy"], stepped["policy"])
        assert list(env.get_observations().keys()) == ["policy", "critic"]
    assert isinstance(stepped, TensorDict) == (version == "3.0")
    env.unwrapped.scene["robot"].write_joint_state_to_sim(torch.zeros(8, 2), torch.zeros(8, 2))
    assert env.get_observations()["policy" if version == "3.0" else 0].any() == (version == "3.0")


def test_an_env_that_falls_at_its_time_limit_is_a_time_out(project, make_env):
    project("3.0")
    env = wrap(make_env())
    env.episode_length_buf = torch.tensor([19] * 4 + [0] * 4)
    env.unwrapped.scene["robot"].write_joint_state_to_sim(torch.ones(8, 2), torch.zeros(8, 2))
    _, _, dones, extras = env.step(torch.zeros(8, 1))
    assert dones.all()
    assert extras["time_outs"].tolist() == [True] * 4 + [False] * 4


def test_old_settings_keep_their_meaning(project, make_env, device, tmp_path):
    project("2.x")
    runner = old_runner(make_env(device), str(tmp_path))
    policy = runner.alg.policy
    assert isinstance(runner.trainer, CapturedRunner)
    assert [tuple(layer.weight.shape) for layer in policy.actor[::2]] == [(16, 4), (8, 16), (1, 8)]
    assert policy.critic[0].weight.shape == (12, 5)
    assert policy.std.tolist() == pytest.approx([0.7])
    runner.learn(4, init_at_random_ep_len=True)
    assert runner.obs_normalizer.count == runner.privileged_obs_normalizer.count == 4 * 12 * 8
    assert nn.utils.get_total_norm([each.grad for each in policy.parameters()]).item() == pytest.approx(0.1, rel=1e-3)

    runner.writer.flush()
    logged = EventAccumulator(str(tmp_path)).Reload()
    assert {"Episode_Reward/alive", "Episode_Termination/fallen"} <= set(logged.Tags()["scalars"])
    assert len({each.value for each in logged.Scalars("Episode_Reward/alive")}) == 4

    runner.obs_normalizer.count.fill_(10**8)
    settled, critics = runner.obs_normalizer.mean, runner.privileged_obs_normalizer.mean
    runner.learn(1)
    assert torch.equal(runner.obs_normalizer.mean, settled)
    assert not torch.equal(runner.privileged_obs_normalizer.mean, critics)


def test_replayed_rollouts_follow_a_curriculum_and_keep_the_env_current(project, make_env, device):
    project("3.0")
    from isaaclab.envs import mdp
    from isaaclab.managers import CurriculumTermCfg

    params = {"term_name": "alive", "weight": 3.0, "num_steps": 70}
    env = make_env(device, curriculum={"richer": CurriculumTermCfg(func=mdp.modify_reward_weight, params=params)})
    runner, bare, best = old_runner(env), env.unwrapped, []
    runner.iteration_callbacks.append(lambda *_: best.append(runner.alg.env_rewards.max().item() / bare.step_dt))
    runner.learn(8, init_at_random_ep_len=True)
    assert best[:5] + best[6:] == pytest.approx([1.0] * 5 + [3.0] * 2)
    assert bare.common_step_counter == 8 * 12
    assert device == "cpu" or runner.trainer.env.capture_obstacle() is None
    torch.testing.assert_close(bare.obs_buf, bare.observation_manager.compute())


def test_a_repository_that_git_cannot_diff_does_not_end_training(project, make_env, tmp_path, caplog):
    project("2.x")
    repository = git.Repo.init(tmp_path / "partial")
    (script := tmp_path / "partial" / "train.py").write_text("first")
    (entry,) = repository.index.add([script])
    repository.index.commit("Add a script")
    script.unlink()
    (Path(repository.git_dir) / "objects" / entry.hexsha[:2] / entry.hexsha[2:]).unlink()
    runner = old_runner(make_env(), str(tmp_path / "run"))
    runner.git_status_repos = [str(script.parent)]
    runner.learn(1)
    assert "has no diff" in caplog.text and (tmp_path / "run" / "model_0.pt").is_file()


def test_groups_that_are_dicts_or_empty_reach_the_script_and_not_the_trainer(project, make_env):
    project("3.0")
    from balance.env_cfg import ObservationsCfg
    from isaaclab.managers import ObservationGroupCfg

    groups = vars(ObservationsCfg()) | {"cameras": ObservationGroupCfg(concatenate_terms=False)}
    groups["critic"].concatenate_terms = False
    env = make_env(observations=groups)
    runner = old_runner(env)
    runner.learn(1)
    assert list(runner.alg.storage.observations.keys()) == ["policy"]
    for observed in (env.step(torch.zeros(8, 1))[0], env.unwrapped.observation_manager.compute()):
        assert observed["cameras"] == {} and list(observed["critic"]) == ["positions", "velocities", "action"]


def test_a_wrapper_with_behaviour_is_called_at_every_step(project, make_env):
    project("3.0")
    env = make_env()
    assert isinstance(env, gym.wrappers.OrderEnforcing)
    plain = old_runner(env)
    plain.learn(1)
    assert plain.trainer.env.capture_obstacle() == env.unwrapped.core_env.stepper.capture_obstacle()

    runner = old_runner(gym.wrappers.TransformReward(env, lambda rewards: torch.full_like(rewards, 7.0)))
    runner.learn(2)
    assert "TransformReward" in runner.trainer.env.capture_obstacle()
    assert (runner.alg.env_rewards == 7).all()


@pytest.mark.parametrize("power", [1, 3])
def test_a_symmetry_function_for_rsl_rl_2_gets_one_group_at_a_time(project, make_env, tmp_path, caplog, device, power):
    project("2.x")
    seen = set()

    def mirror(env, obs=None, actions=None, obs_type="policy"):
        seen.add((type(env).__name__, obs_type, None if obs is None else obs.shape[1]))
        return tuple(None if each is None else torch.cat([each, -(each**power)]) for each in (obs, actions))

    symmetry = {"use_data_augmentation": True, "use_mirror_loss": True, "data_augmentation_func": mirror}
    with caplog.at_level(logging.WARNING):
        old_runner(make_env(device), str(tmp_path), algorithm={"symmetry_cfg": symmetry}).learn(3)
    assert ("stock runner" in caplog.text) == ("not linear" in caplog.text) == (power == 3)
    assert seen == {("RslRlVecEnvWrapper", *each) for each in [("policy", 4), ("critic", 5), ("policy", None)]}


class OldActorCritic(nn.Module):
    """The parameters of rsl_rl 2's recurrent policy, in its order."""

    def __init__(self):
        super().__init__()
        self.actor = nn.Sequential(nn.Linear(6, 16), nn.ELU(), nn.Linear(16, 8), nn.ELU(), nn.Linear(8, 1))
        self.critic = nn.Sequential(nn.Linear(6, 12), nn.ELU(), nn.Linear(12, 1))
        self.std = nn.Parameter(torch.tensor([0.3]))
        self.memory_a, self.memory_c = (nn.ModuleDict({"rnn": nn.LSTM(size, 6)}) for size in (4, 5))


def old_checkpoint(path):
    model = OldActorCritic()
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-4)
    sum(each.square().sum() for each in model.parameters()).backward()
    optimizer.step()
    saved = {"model_state_dict": model.state_dict(), "optimizer_state_dict": optimizer.state_dict(), "iter": 40}
    for key, size in (("obs_norm_state_dict", 4), ("privileged_obs_norm_state_dict", 5)):
        deviation = torch.rand(1, size) + 0.5
        saved[key] = {"_mean": torch.randn(1, size), "_var": deviation**2, "_std": deviation, "count": torch.tensor(9)}
    torch.save(saved | {"infos": None}, path)
    return model, optimizer, saved["obs_norm_state_dict"]


def test_an_old_checkpoint_acts_resumes_and_exports(project, make_env, tmp_path):
    project("2.x")
    from isaaclab_rl.rsl_rl import export_policy_as_jit, export_policy_as_onnx

    model, optimizer, statistics = old_checkpoint(tmp_path / "old.pt")
    env = make_env()
    with pytest.raises(ConfigError, match="does not fit"):
        old_runner(env).load(tmp_path / "old.pt")
    runner = old_runner(env, policy={"class_name": "ActorCriticRecurrent", "rnn_type": "lstm", "rnn_hidden_dim": 6})
    runner.load(tmp_path / "old.pt")
    assert runner.alg.learning_rate == torch.tensor(3e-4).item()
    for name, parameter in runner.alg.policy.named_parameters():
        expected = optimizer.state[model.get_parameter(name)]["exp_avg"]
        assert torch.equal(runner.alg.optimizer.state[parameter]["exp_avg"], expected)

    export_policy_as_jit(runner.alg.policy, runner.obs_normalizer, str(tmp_path))
    export_policy_as_onnx(runner.alg.policy, str(tmp_path), runner.obs_normalizer)
    scripted, session = torch.jit.load(tmp_path / "policy.pt"), onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    sequence, policy = torch.randn(3, 1, 4), runner.get_inference_policy()
    with torch.no_grad():
        normalised = (sequence - statistics["_mean"]) / (statistics["_std"] + 0.01)
        expected = model.actor(model.memory_a.rnn(normalised)[0])
        h = c = torch.zeros(1, 1, 6).numpy()
        for observations, actions in zip(sequence, expected, strict=True):
            from_onnx, h, c = session.run(None, {"obs": observations.numpy(), "h_in": h, "c_in": c})
            for actual in (policy(observations), scripted(observations), torch.tensor(from_onnx)):
                torch.testing.assert_close(actual, actions)
        scripted.reset()
        torch.testing.assert_close(scripted(sequence[0]), expected[0])

    policy.reset()
    runner.learn(1)
    runner.save(tmp_path / "new.pt")
    saved = torch.load(tmp_path / "new.pt")
    assert saved["iter"] == 41
    assert saved["obs_norm_state_dict"]["count"] == 9 + 12 * 8
    model.load_state_dict(saved["model_state_dict"])


def test_an_old_distillation_takes_its_teacher_from_a_ppo_run(project, make_env, tmp_path):
    project("2.x")
    env = make_env()
    teacher = old_runner(env, policy={"noise_std_type": "log"})
    teacher.learn(1)
    teacher.save(tmp_path / "teacher.pt")
    settings = teacher.cfg | {
        "policy": {"class_name": "StudentTeacher", "student_hidden_dims": [8], "teacher_hidden_dims": [16, 8]},
        "algorithm": {"class_name": "Distillation", "gradient_length": 4},
    }
    runner = OnPolicyRunner(teacher.env, settings, None, "cpu")
    runner.load(tmp_path / "teacher.pt")
    runner.learn(1)
    observations = teacher.env.get_observations()
    torch.testing.assert_close(runner.alg.policy.evaluate(observations), teacher.get_inference_policy()(observations))


def test_a_deprecated_cfg_becomes_the_current_one(project):
    project("3.0")
    from balance.agents import OldRunnerCfg
    from isaaclab_rl.rsl_rl import handle_deprecated_rsl_rl_cfg

    cfg = handle_deprecated_rsl_rl_cfg(OldRunnerCfg(), "5.5.1")
    assert (cfg.actor.hidden_dims, cfg.critic.hidden_dims) == ([16, 8], [12])
    assert cfg.actor.obs_normalization and cfg.critic.obs_normalization
    assert (cfg.actor.distribution_cfg.init_std, cfg.critic.distribution_cfg) == (0.7, None)
    assert "policy" not in cfg.runner_dict()
