"""Gymnasium's MuJoCo tasks, against Gymnasium's own envs."""

import copy
import inspect
import shutil

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from scipy import stats

import isogym
from benchmarks.gymnasium_scores import trial
from isogym.errors import ConfigError
from isogym.scene import file_options
from isogym.tasks.goal import Condition
from isogym.tasks.gymnasium.cfg import simulation
from isogym.tasks.launch import Launch
from isogym.testing.oracle.twins import Twin

COUNT = 48
CHANGED = {
    "Hopper": {"ctrl_cost_weight": 0.2, "healthy_state_range": (-4.0, 4.0), "forward_reward_weight": 2.0},
    "Walker2d": {"terminate_when_unhealthy": False, "healthy_angle_range": (-0.3, 0.2), "frame_skip": 2},
    "HalfCheetah": {"exclude_current_positions_from_observation": False},
    "Swimmer": {"reset_noise_scale": 0.3},
    "Ant": {"main_body": "aux_1", "contact_force_range": (-30.0, 40.0), "healthy_z_range": (0.45, 0.8)},
    "Humanoid": {"contact_cost_weight": 1e-5, "contact_cost_range": (0.1, 2.0)},
    "HumanoidStandup": {"include_cinert_in_observation": False, "include_qfrc_actuator_in_observation": False},
    "InvertedPendulum": {},
    "InvertedDoublePendulum": {"healthy_reward": 3.0},
    "Reacher": {"reward_dist_weight": 3.0},
    "Pusher": {"reward_near_weight": 2.0},
}
"""Arguments that both envs get. The defaults are compared apart."""
QUICK = ("Hopper", "Ant")


@pytest.mark.parametrize("name", CHANGED)
def test_the_settings_are_gymnasiums(name):
    cfg, theirs = isogym.load_task_cfg(f"Gymnasium-{name}-v5"), gym.make(f"{name}-v5")
    defaults = {key: each.default for key, each in inspect.signature(type(theirs.unwrapped)).parameters.items()}
    del defaults["default_camera_config"], defaults["kwargs"]
    assert {key: getattr(cfg, key.replace("frame_skip", "decimation")) for key in cfg.argument_names()} == defaults
    assert cfg.max_episode_length() == theirs.spec.max_episode_steps
    fused = cfg.sim.physics.default
    stated = simulation(file_options(cfg.model_path()), fused.iterations, fused.tolerance)
    assert (cfg.sim.dt, vars(cfg.sim.physics)) == (theirs.unwrapped.model.opt.timestep, vars(stated.physics))
    assert cfg.sim.gravity == tuple(theirs.unwrapped.model.opt.gravity)
    assert isogym.load_agent_cfg(f"Gymnasium-{name}-v5").clip_actions == pytest.approx(theirs.action_space.high[0])


def visited(env, rng):
    """A state that random actions lead to, with the poses brought up to date."""
    env.reset(seed=int(rng.integers(2**31)))
    if type(env).__name__ == "InvertedDoublePendulumEnv":  # so that some carts meet the rail's end
        env.data.qpos[0] = rng.choice([0.0, 0.98])
    for _ in range(rng.integers(1, 40)):
        if env.step(rng.uniform(env.action_space.low, env.action_space.high))[2] and rng.random() < 0.7:
            break
    mujoco.mj_forward(env.model, env.data)
    return copy.copy(env.data)


@pytest.mark.parametrize(
    ("name", "physics"),
    [
        *(pytest.param(name, "fused", marks=() if name in QUICK else pytest.mark.slow) for name in CHANGED),
        *(pytest.param(name, "newton_mjwarp", marks=pytest.mark.slow) for name in ("Ant", "Swimmer")),
    ],
)
def test_steps_and_resets_are_gymnasiums(name, physics, device):
    theirs, rng = gym.make(f"{name}-v5", **CHANGED[name]).unwrapped, np.random.default_rng(0)
    theirs.model.opt.solver, theirs.model.opt.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 1e-12
    their_starts = np.array([theirs.reset(seed=seed)[0] for seed in range(10 * COUNT)])
    states = [visited(theirs, rng) for _ in range(COUNT)]
    actions = 1.2 * rng.uniform(theirs.action_space.low, theirs.action_space.high, (COUNT, theirs.model.nu))
    options = {"physics": physics, "num_envs": COUNT, "device": device, "seed": 0, "copy": True}
    with gym.make(f"Gymnasium-{name}-v5", **options, **CHANGED[name]) as env:
        assert env.single_action_space == theirs.action_space
        starts = np.vstack([env.reset()[0]["policy"].cpu() for _ in range(10)])
        Twin(env.scene, theirs.model).write(states)
        _, rewards, ends, _, info = env.step(actions)
        assert sum(part.size for part in env.observation_layout("policy")) == starts.shape[1]

    outcomes = []
    for theirs.data, action in zip(states, actions, strict=True):
        observation, *outcome = theirs.step(action)[:3]
        if "Humanoid" in name:  # our cvel is that of the step's end, and not of RK4's last stage
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
                stage(theirs.model, theirs.data)
            observation = theirs._get_obs()
        outcomes.append((observation, *outcome))
    observations, their_rewards, their_ends = map(np.array, zip(*outcomes, strict=True))
    errors = np.abs(info["final_obs"]["policy"].cpu().numpy() - observations) / (observations.std(0) + 1e-2)
    # A contact that begins within rounding of a step's end parts a few envs from theirs.
    assert np.quantile(errors.max(1), 0.8) < 5e-3
    assert np.quantile(np.abs(rewards.cpu().numpy() - their_rewards), 0.8) < 0.01 * (their_rewards.std() + 0.1)
    assert (ends.cpu().numpy() != their_ends).sum() <= 1

    if not env.robot.is_fixed_base:  # ours have unit quaternions
        their_starts[:, 1:5] /= np.linalg.norm(their_starts[:, 1:5], axis=1, keepdims=True)
    varies = their_starts.std(0) > 1e-5
    assert starts[:, ~varies].mean(0) == pytest.approx(their_starts[:, ~varies].mean(0), abs=1e-4)
    assert stats.ks_2samp(starts[:, varies], their_starts[:, varies]).pvalue.min() > 1e-5


def test_another_file_brings_its_step_and_episodes_keep_their_length(tmp_path):
    cfg = isogym.load_task_cfg("Gymnasium-Reacher-v5")
    text = cfg.model_path().read_text(encoding="utf-8")
    (path := tmp_path / "slow arm.xml").write_text(text.replace('timestep="0.01"', 'timestep="0.004"'))
    changed = cfg.with_arguments({"xml_file": path, "frame_skip": 3})
    assert (changed.sim.dt, changed.decimation, changed.max_episode_length()) == (0.004, 3, 50)
    standup = isogym.load_task_cfg("Gymnasium-HumanoidStandup-v5").with_arguments({"xml_file": path})
    assert (standup.sim.physics.default.iterations, standup.sim.physics.default.tolerance) == (200, 1e-5)
    shutil.copy(isogym.load_task_cfg("Gymnasium-Hopper-v5").model_path(), path)
    with pytest.warns(match="states a step of 0.002"), pytest.raises(ConfigError, match="needs a robot with a free"):
        gym.make("Gymnasium-Ant-v5", cfg=isogym.load_task_cfg("Gymnasium-Ant-v5").replace(xml_file=str(path)))
    with pytest.raises(ConfigError, match="Unknown argument 'ctrl_cost_wieght'.*ctrl_cost_weight"):
        gym.make("Gymnasium-Hopper-v5", ctrl_cost_wieght=0.0)


@pytest.mark.cuda
@pytest.mark.learning
@pytest.mark.parametrize("name", ["Hopper", "Walker2d", "HalfCheetah", "Swimmer", "Ant", "Humanoid"])
def test_a_default_run_meets_its_goal_in_gymnasiums_own_env(name, tmp_path):
    launch = Launch(f"Gymnasium-{name}-v5", device="cuda:0", seed=0).tuned_for("cuda:0")
    figures = trial(name, launch, tmp_path, episodes=32, scored_envs=256)
    assert figures["ratio"] > 0.9
    assert all(Condition.parse(each).holds(figures["gymnasium"]) for each in launch.agent_cfg().goal)
