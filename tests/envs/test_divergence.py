import math

import gymnasium as gym
import numpy as np
import pytest
import torch
from rsl_rl.runners import OnPolicyRunner

import isogym
from isogym.agents import RslRlVecEnvWrapper
from isogym.envs import EnvState
from isogym.sim import PhysicsEvent

TORCH_CARTPOLE = "examples.cartpole_torch:Cartpole-Torch-v0"


def poisoned_rollout(task, device, field, value):
    with gym.make(task, num_envs=4, device=device, seed=0) as env:
        env.reset()
        rows, data = [], env.sim.articulations[0].data
        for step in range(12):
            actions = torch.from_numpy(np.random.default_rng(step).uniform(-1, 1, env.action_shape))
            if step == 6 and field:
                (actions if field == "actions" else getattr(data, field).torch)[1] = value
            *results, info = env.step(actions)
            leaves = torch.utils._pytree.tree_leaves([results, info["final_obs"], info["episode"]])
            rows.append(torch.cat([each.reshape(4, -1).float() for each in leaves], dim=1))
            if info["diverged"].any():
                assert step == 6 and not env.reward_buf[1] and env.reset_terminated[1]
        assert info["divergences"].tolist() == [0, bool(field), 0, 0]
        assert all(math.isfinite(each) for each in info["log"].values())
        return torch.stack(rows, dim=1)


@pytest.mark.parametrize(
    "task", ["Ant-Direct-v0", "Velocity-Rough-Go1-v0", "Pendulum-MARL-Direct-v0", "Reach-Franka-v0", TORCH_CARTPOLE]
)
def test_a_diverged_env_comes_back_clean_and_its_neighbours_keep_their_bits(task, device):
    healthy = poisoned_rollout(task, device, None, 0)[[0, 2, 3]]
    causes = [("actions", math.nan), ("actions", -math.inf), ("actions", 1e30), ("joint_pos", math.nan)]
    for field, value in [*causes, ("joint_vel", 1e25), ("root_pose", math.inf)]:
        rows = poisoned_rollout(task, device, field, value)
        assert rows.isfinite().all() and torch.equal(rows[[0, 2, 3]], healthy)


def test_rsl_rl_trains_on_through_divergences():
    with gym.make("Cartpole-Direct-v0", num_envs=32, device="cpu", seed=0) as env:
        speeds = env.scene["robot"].data.joint_vel.torch
        env.sim.physics_manager.register_callback(lambda _: speeds[3].fill_(math.nan), PhysicsEvent.PRE_PHYSICS_STEP)
        runner = OnPolicyRunner(RslRlVecEnvWrapper(env), isogym.load_agent_cfg("Cartpole-Direct-v0").runner_dict())
        runner.learn(3)
        assert env.episodes.divergences.torch.sum() == 3 * 16
        assert all(each.isfinite().all() for each in runner.alg.actor.parameters())


def test_the_steps_that_led_there_replay(tmp_path):
    cfg = isogym.load_task_cfg("Ant-Direct-v0").replace(divergence_dir=str(tmp_path / "faults"), divergence_steps=5)
    with gym.make("Ant-Direct-v0", cfg=cfg, num_envs=4, device="cpu", seed=0) as env:
        env.reset()
        for step in range(20):
            actions = np.random.default_rng(step).uniform(-1, 1, env.action_shape)
            actions[2, 0] = math.nan if step == 12 else 0.0
            env.step(actions)
    (path,) = (tmp_path / "faults").iterdir()
    trace = EnvState.load(path)
    with gym.make("Ant-Direct-v0", num_envs=1, device="cpu") as env:
        observations, diverged = env.set_state(trace[0]), []
        for step, actions in enumerate(trace.next_actions):
            assert torch.equal(observations["policy"][0], trace.arrays["observations/policy"][step])
            observations, *_, info = env.step(actions[None])
            diverged.append(bool(info["diverged"]))
    assert diverged == [False] * 4 + [True]
