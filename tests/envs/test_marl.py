import math

import gymnasium as gym
import pytest
import torch
import warp as wp

from isogym.envs import DirectMARLEnv, WarpTask
from isogym.errors import ConfigError
from isogym.tasks.pendulum import env as pendulum
from isogym.tasks.pendulum.cfg import PendulumEnvCfg

TASK = "Pendulum-MARL-Direct-v0"


def wrapped(angle):
    return torch.remainder(angle + math.pi, math.tau) - math.pi


class TorchPendulum(DirectMARLEnv):
    """The task as its specification reads, with hooks that exchange dicts."""

    warp_task = WarpTask(reset=pendulum.reset)

    def _setup_scene(self):
        self.robot, self.upright_steps = self.scene["robot"], self.sim.zeros(dtype=wp.int32)

    def _pre_physics_step(self, actions):
        self.actions = actions

    def _apply_action(self):
        self.robot.set_joint_effort_target_index(target=100 * self.actions["cart"], joint_ids=[0])
        self.robot.set_joint_effort_target_index(target=50 * self.actions["pendulum"], joint_ids=[2])

    def _get_dones(self):
        x, pole, _ = self.robot.data.joint_pos.torch.T
        fallen, late = (x.abs() > 3) | (pole.abs() > math.pi / 2), self.episode_length_buf >= self.max_episode_length
        return dict.fromkeys(self.agents, fallen), dict.fromkeys(self.agents, late)

    def _get_rewards(self):
        (_, pole, hinge), (v, spin, turn) = self.robot.data.joint_pos.torch.T, self.robot.data.joint_vel.torch.T
        upright = (wrapped(pole).abs() <= math.pi / 12) & (wrapped(pole + hinge).abs() <= math.pi / 12)
        costs = v.abs() + spin.abs() + (spin + turn).abs() + sum(each[:, 0] ** 2 for each in self.actions.values())
        rate = torch.where(self.reset_terminated, -2, 1) + pole.cos() + (pole + hinge).cos() + upright - 0.01 * costs
        return dict.fromkeys(self.agents, rate * self.step_dt)

    def _get_observations(self):
        (x, pole, hinge), (v, spin, turn) = self.robot.data.joint_pos.torch.T, self.robot.data.joint_vel.torch.T
        return {
            "cart": torch.stack([x, v, wrapped(pole), spin], 1),
            "pendulum": torch.stack([wrapped(pole + hinge), wrapped(hinge), turn], 1),
        }

    def _get_states(self):
        return self.robot.data.joint_pos.torch


def random_actions(env, generator):
    return {agent: 0.3 * torch.randn(env.num_envs, 1, generator=generator) for agent in env.agents}


def test_torch_hooks_and_the_shipped_task_agree(device):
    options = {"num_envs": 32, "device": device, "seed": 0}
    with gym.make(TASK, **options) as shipped, TorchPendulum(PendulumEnvCfg(), **options) as ported:
        assert shipped.scene["robot"].data.body_mass.torch[0].tolist() == [1, 1, 1, 1]
        torch.testing.assert_close(shipped.reset()[0], ported.reset()[0])
        generator = torch.Generator().manual_seed(0)
        for _ in range(80):
            actions = random_actions(shipped, generator)
            (*own, own_info), (*theirs, their_info) = shipped.step(actions), ported.step(actions)
            torch.testing.assert_close(own, theirs, rtol=1e-4, atol=1e-4)
            torch.testing.assert_close(own_info["final_state"], their_info["final_state"], rtol=1e-4, atol=1e-4)
            assert torch.equal(shipped.state(), torch.cat([own[0]["cart"], own[0]["pendulum"]], dim=1))
        shared, summed = shipped.episodes.collect(), ported.episodes.collect()
        assert shared.episodes > 10 and summed.mean_return == pytest.approx(2 * shared.mean_return, rel=1e-4)


def test_success_is_a_last_second_upright():
    cfg = PendulumEnvCfg(episode_length_s=1.5, initial_pole_angle_range=(0, 0), initial_pendulum_angle_range=(0, 0))
    with gym.make(TASK, cfg=cfg, num_envs=3, device="cpu") as env:
        env.reset()
        robot = env.scene["robot"]
        for step in range(90):
            robot.write_joint_state_to_sim_index(position=0.0, velocity=0.0)
            robot.data.joint_pos.torch[:, 2] = torch.tensor([0.0, step == 29, step == 30])
            *_, info = env.step(torch.zeros(3, 2))
        assert info["_episode"].all() and info["episode"]["success"].tolist() == [True, True, False]


def test_an_episode_ends_when_every_agent_is_done_and_a_task_may_have_its_own_state():
    class Staggered(TorchPendulum):
        def _get_dones(self):
            steps = self.episode_length_buf
            return {"cart": steps >= 2, "pendulum": steps < 0}, {"cart": steps < 0, "pendulum": steps >= 4}

    with Staggered(PendulumEnvCfg(state_space=3), num_envs=2, device="cpu") as env:
        observations, _ = env.reset()
        assert list(observations) == env.possible_agents == list(env.single_action_space)
        ended = [env.step(torch.zeros(2, 2))[2]["cart"][0].item() for _ in range(4)]
        assert ended == [False, False, False, True] and torch.equal(env.state(), env.robot.data.joint_pos.torch)


@wp.struct
class OwnRewards:
    pendulum: float
    cart: float


@wp.func
def own_rewards(env: int, actions: wp.array2d[float]) -> OwnRewards:
    return OwnRewards(actions[env, 1], actions[env, 0])


def test_a_struct_of_the_agents_gives_each_its_own_reward_and_bad_actions_are_named():
    class Rivals(DirectMARLEnv):
        observers = {"cart": pendulum.observe_cart, "pendulum": pendulum.observe_pendulum}
        warp_task = WarpTask(rewards=own_rewards, observations=observers)

    with Rivals(PendulumEnvCfg(), num_envs=1, device="cpu", copy=True) as env:
        env.reset()
        _, rewards, *_ = env.step({"cart": [[1.0]], "pendulum": [[2.0]]})
        env.step(env.action_space.sample())
        assert {agent: each.item() for agent, each in rewards.items()} == {"cart": 1, "pendulum": 2}
        with pytest.raises(ConfigError, match="keys ..cart., .pendulum.., got ..cart"):
            env.step({"cart": [[1.0]]})
        with pytest.raises(ConfigError, match="actions of 'pendulum' must have shape"):
            env.step({"cart": [[1.0]], "pendulum": [1.0]})
    with pytest.raises(ConfigError, match="action_spaces must be a dict"):
        Rivals(PendulumEnvCfg(action_spaces={"cart": 1}))
