import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
import warp as wp

import isogym
from isogym.backends.fused import FusedCfg
from isogym.errors import ConfigError, LifecycleError

CARTPOLE = "Cartpole-Direct-v0"


def make(seconds=5.0, task=CARTPOLE, device="cpu", **options):
    cfg = isogym.load_task_cfg(task)
    cfg.episode_length_s = seconds
    return gym.make(task, cfg=cfg, **{"num_envs": 8, "device": device, "seed": 0} | options)


@pytest.mark.parametrize("factory", [gym.make, gym.make_vec])
@pytest.mark.parametrize("task", [CARTPOLE, f"isogym:{CARTPOLE}"])
def test_gymnasium_makes_a_vector_env_without_warnings(factory, task):
    with warnings.catch_warnings(action="error", category=UserWarning), factory(task, num_envs=3, device="cpu") as env:
        assert isinstance(env, gym.vector.VectorEnv)
        assert env.metadata["autoreset_mode"] is gym.vector.AutoresetMode.SAME_STEP
        assert (env.single_action_space.shape, env.action_space.shape) == ((1,), (3, 1))
        observations, _ = env.reset(seed=0)
        assert {"policy": observations["policy"].numpy()} in env.observation_space
        _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        assert (reward.shape, terminated.dtype, truncated.dtype) == ((3,), torch.bool, torch.bool)


@pytest.mark.parametrize("task", [CARTPOLE, "Ant-Direct-v0"])
def test_final_obs_is_what_an_env_that_did_not_reset_sees(task, device):
    with make(0.1, task, device) as short, make(5.0, task, device) as long:
        short.reset(), long.reset()
        total = 0
        for _ in range(6):
            actions = torch.full_like(short.actions, 0.3)
            observations, reward, terminated, truncated, info = short.step(actions)
            total += reward.clone()
            assert torch.equal(info["final_obs"]["policy"], long.step(actions)[0]["policy"])
            assert torch.equal(info["_final_obs"], terminated | truncated)
        assert truncated.all() and not torch.equal(observations["policy"], info["final_obs"]["policy"])
        assert torch.equal(info["episode"]["r"], total) and (info["episode"]["l"] == 6).all()
        terms = sum(value for key, value in info["log"].items() if key.startswith("Episode_Reward/"))
        assert (
            terms
            == pytest.approx(info["log"]["Episode/return"], abs=1e-6)
            == pytest.approx(total.mean().item(), abs=1e-6)
        )


def test_observations_last_one_more_step_and_copies_for_ever():
    with make() as viewed, make(copy=True) as copied:
        views, copies = [viewed.reset()[0]], [copied.reset()[0]]
        for _ in range(2):
            views.append(viewed.step(np.ones((8, 1)))[0])
            copies.append(copied.step(np.ones((8, 1)))[0])
            torch.testing.assert_close(views[-2:], copies[-2:])
        assert views[0]["policy"].data_ptr() == views[2]["policy"].data_ptr()
        assert not torch.equal(copies[0]["policy"], copies[2]["policy"])


def test_a_reset_mask_restarts_only_its_envs(device):
    with make(device=device) as env:
        env.reset()
        before = env.step(np.ones((8, 1)))[0]["policy"].clone()
        mask = np.arange(8) % 2 == 0
        after = env.reset(options={"reset_mask": mask})[0]["policy"]
        assert (after != before).all(1).tolist() == mask.tolist() and torch.equal(after[1::2], before[1::2])
        assert env.episode_length_buf.tolist() == [0, 1] * 4


def test_a_reset_seed_repeats_the_episodes():
    with make() as env:
        first, second, again = (env.reset(seed=seed)[0]["policy"].clone() for seed in (3, None, 3))
        assert torch.equal(first, again) and not torch.equal(first, second)


VALUES = np.linspace(-2, 1.5, 8)[:, None]
ACTIONS = {
    "float64": lambda: VALUES.copy(),
    "float16": lambda: torch.tensor(VALUES).half(),
    "bfloat16": lambda: torch.tensor(VALUES).bfloat16(),
    "reversed": lambda: VALUES[::-1].copy()[::-1],
    "strided": lambda: torch.tensor(np.hstack([VALUES, VALUES]))[:, 1:],
    "read-only": lambda: np.broadcast_to(VALUES, (8, 1)),
    "with gradient": lambda: torch.tensor(VALUES, requires_grad=True),
    "warp": lambda: wp.array(VALUES, dtype=wp.float64, device="cpu"),
    "list": VALUES.tolist,
}


@pytest.mark.parametrize("kind", ACTIONS)
def test_actions_of_any_kind_act_alike_and_stay_unchanged(kind, device):
    with make(1 / 60, device=device) as env:
        env.reset(seed=0)
        expected = env.step(torch.tensor(VALUES, dtype=torch.float32, device=device))[4]["final_obs"]["policy"].clone()
        env.reset(seed=0)
        actions = ACTIONS[kind]()
        assert torch.equal(env.step(actions)[4]["final_obs"]["policy"], expected)
        assert str(actions) == str(ACTIONS[kind]())


def test_a_reward_weight_changes_after_capture(device):
    with make(device=device) as changed, make(device=device) as twin:
        for env in (changed, twin):
            env.reset()
            env.step(env.actions.clone()), env.step(env.actions.clone())
        changed.cfg.rew_scale_alive += 60
        gain = changed.step(np.zeros((8, 1)))[1] - twin.step(np.zeros((8, 1)))[1]
        assert gain.tolist() == pytest.approx([1.0] * 8)
        assert changed.common_step_counter == 3


def test_a_rollout_in_inference_mode_leaves_the_env_usable():
    with make() as env:
        with torch.inference_mode():
            env.reset()
            env.step(np.ones((8, 1)))
            poses = env.scene["robot"].data.body_pos_w.torch
        env.reset()
        env.scene["robot"].write_joint_position_to_sim_index(position=[0.5, 0.0])
        assert (poses[:, 1, 1] - env.scene.env_origins[:, 1]).tolist() == pytest.approx([0.5] * 8)


@pytest.mark.cuda
def test_a_step_records_into_an_outer_graph():
    with make(0.1, device="cuda") as recorded, make(0.1, device="cuda") as eager:
        actions = torch.ones_like(eager.actions)
        for env in (recorded, eager):
            env.reset()
            env.step(actions), env.step(actions)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            recorded.step(actions)
            observations = recorded.step(actions)[0]
        for _ in range(5):
            graph.replay()
            eager.step(actions)
            assert torch.equal(observations["policy"], eager.step(actions)[0]["policy"])


def test_physics_may_be_a_cfg_and_the_callers_cfg_is_untouched():
    cfg = isogym.load_task_cfg(CARTPOLE)
    with gym.make(CARTPOLE, cfg=cfg, physics=FusedCfg(iterations=3), num_envs=2, device="cpu") as env:
        assert env.cfg.sim.physics.iterations == 3
    assert cfg == isogym.load_task_cfg(CARTPOLE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"physics": "fuzed"}, "Unknown physics 'fuzed'. Did you mean 'fused'"),
        ({"presets": "fast"}, "Unknown preset 'fast'.*default"),
        ({"device": "cuda:99"}, "Unknown device 'cuda:99'.*cpu"),
        ({"num_envs": 0}, "num_envs must be a positive integer, got 0"),
        ({"num_envs": 2.5}, "num_envs must be a positive integer"),
        ({"seed": -1}, "seed must be"),
        ({"num_env": 4}, "Did you mean 'num_envs'"),
        ({"seconds": 0.0}, "episode_length_s must be a positive"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ConfigError, match=message):
        make(**options)


def test_calls_out_of_order_or_shape_are_named():
    with make() as env:
        with pytest.raises(LifecycleError, match=r"Call reset\(\)"):
            env.step(np.zeros((8, 1)))
        env.reset()
        with pytest.raises(ConfigError, match=r"actions must have shape \(8, 1\), got \(8,\)"):
            env.step(np.zeros(8))
        with pytest.raises(ConfigError, match="Expected a torch, NumPy or Warp array"):
            env.step(None)
        with pytest.raises(ConfigError, match="mask must be bool"):
            env.reset(options={"reset_mask": [0, 1]})
        assert env.common_step_counter == 0
    env.close()
    with pytest.raises(LifecycleError, match="closed"):
        env.step(np.zeros((8, 1)))
