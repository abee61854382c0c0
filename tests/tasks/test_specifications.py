"""Observations and rewards, computed again in torch from the tasks' published numbers."""

import math

import gymnasium as gym
import pytest
import torch

import examples.cartpole_torch  # noqa: F401
from isogym.math import euler_xyz_from_quat, quat_apply, wrap_to_pi

LOCOMOTION = {
    "Ant-Direct-v0": {"scales": (1, 0.2, 0.1), "alive": 0.5, "costs": (0.005, 0.05, 0.1), "reach": 0.99, "death": -2},
    "Humanoid-Direct-v0": {
        "scales": (0.25, 0.1, 0.01),
        "alive": 2,
        "costs": (0.01, 0.005, 0.25),
        "reach": 0.98,
        "death": -1,
    },
}


@pytest.mark.parametrize("task", LOCOMOTION)
def test_locomotion_follows_its_specification(task):
    numbers, generator = LOCOMOTION[task], torch.Generator().manual_seed(0)
    with gym.make(task, num_envs=32, device="cpu", seed=0) as env:
        env.reset()
        env.cfg.termination_height += 0.1  # so that the Ant falls too
        assert (env.step_dt, env.max_episode_length) == (pytest.approx(1 / 60), 960)
        data, feet, falls = env.scene["robot"].data, env.scene["feet"].data, 0
        for _ in range(120):
            actions = 2.4 * torch.rand(env.actions.shape, generator=generator) - 1.2
            before = data.root_pos_w.torch - env.scene.env_origins
            observations, reward, terminated, _, info = env.step(actions)
            position, quat = data.root_pos_w.torch - env.scene.env_origins, data.root_quat_w.torch
            course = torch.nn.functional.normalize((torch.tensor([1000.0, 0, 0]) - position) * torch.tensor([1, 1, 0]))
            roll, _, yaw = euler_xyz_from_quat(quat)
            up = -data.projected_gravity_b.torch[:, 2]
            heading = (quat_apply(quat, torch.tensor([1.0, 0, 0])) * course).sum(1)
            lower, upper = data.joint_pos_limits.torch.unbind(-1)
            reach = 2 * (data.joint_pos.torch - lower) / (upper - lower) - 1
            bearing = wrap_to_pi(torch.atan2(course[:, 1], course[:, 0]) - yaw)
            expected = [
                position[:, 2:],
                data.root_lin_vel_b.torch,
                data.root_ang_vel_b.torch * numbers["scales"][0],
                torch.stack([yaw, roll, bearing, up, heading], dim=1),
                reach,
                data.joint_vel.torch * numbers["scales"][1],
                torch.cat([feet.force.torch, feet.torque.torch], dim=-1).flatten(1) * numbers["scales"][2],
                actions * ~terminated[:, None],
            ]
            torch.testing.assert_close(observations["policy"], torch.cat(expected, dim=1), atol=1e-4, rtol=1e-4)

            share = env.gears / env.gears.max()
            strain = share * (reach.abs() - numbers["reach"]).clamp(min=0) / (1 - numbers["reach"])
            costs = torch.stack([actions.square(), (actions * data.joint_vel.torch * share).abs(), strain]).sum(-1)
            rate = numbers["alive"] + 0.1 * (up > 0.93) + 0.5 * (heading / 0.8).clamp(max=1)
            total = ((position - before) * course).sum(1) + (rate - torch.tensor(numbers["costs"]) @ costs) / 60
            torch.testing.assert_close(reward[~terminated], total[~terminated], atol=1e-4, rtol=1e-4)
            assert torch.equal(terminated, info["final_obs"]["policy"][:, 0] < env.cfg.termination_height)
            assert (reward[terminated] < numbers["death"] + 0.2).all()
            falls += terminated.sum()
        assert falls > 0


def test_the_torch_cartpole_equals_the_warp_one(device):
    options = {"num_envs": 64, "device": device, "seed": 0}
    with gym.make("Cartpole-Direct-v0", **options) as warp, gym.make("Cartpole-Torch-v0", **options) as ported:
        warp.reset()
        ported.reset()
        source, outcomes = warp.scene["robot"].data, torch.zeros(2, device=device)
        push = torch.linspace(-0.3, 0.3, 64, device=device)[:, None]
        for _ in range(310):
            ported.cartpole.write_joint_state_to_sim_index(position=source.joint_pos, velocity=source.joint_vel)
            (_, *expected, expected_info), (_, *got, info) = warp.step(push), ported.step(push)
            torch.testing.assert_close(got, expected)
            torch.testing.assert_close(info["final_obs"], expected_info["final_obs"])
            outcomes += torch.stack(expected[1:]).sum(1)
        assert outcomes.all()


def test_cartpole_starts_within_its_ranges():
    with gym.make("Cartpole-Direct-v0", num_envs=8192, device="cpu", seed=0) as env:
        start = env.reset()[0]["policy"]
    reach = torch.tensor([1, math.pi / 4, 0.5, math.pi / 4])
    torch.testing.assert_close(start.abs().amax(0), reach, rtol=2e-3, atol=0)
    torch.testing.assert_close(start.T.cov(), torch.diag(reach**2 / 3), atol=0.01, rtol=0)
