"""The evaluation of each command axis alone."""

import gymnasium as gym
import pytest
import torch

from isogym.agents import evaluate
from isogym.agents.axes import describe_axes, follow_axes
from isogym.tasks.launch import Launch


def test_a_robot_that_is_carried_along_shows_its_dead_direction(device):
    overrides = ["commands.base_velocity.ranges.lin_vel_y=(0.0,0.5)", "sim.gravity=(0,0,0)", "episode_length_s=2"]
    with Launch("Velocity-Flat-Go1-v0", num_envs=20, device=device, seed=0, env_overrides=overrides).make_env() as env:
        robot = env.scene["robot"]

        def carry(observations):
            """As commanded, in the air, but never to the right."""
            command, velocity = env.command_manager.get_command("base_velocity"), torch.zeros(20, 6, device=device)
            velocity[:, :2], velocity[:, 5] = command[:, :2], command[:, 2].clamp(min=0)
            robot.write_root_pose_to_sim_index(root_pose=torch.tensor([0, 0, 2.0, 0, 0, 0, 1]).repeat(20, 1))
            robot.write_root_velocity_to_sim_index(root_velocity=velocity)
            return torch.zeros(env.action_shape, device=device)

        responses = follow_axes(env, carry)
    asked = {"lin_vel_x": [-1, -0.2, 0.2, 1], "lin_vel_y": [0.1, 0.5], "ang_vel_z": [-1, -0.2, 0.2, 1]}
    assert [(each.axis, each.command) for each in responses] == [(a, c) for a in asked for c in asked[a]]
    done = [-1, -0.2, 0.2, 1, 0.1, 0.5, 0, 0, 0.2, 1]
    assert [each.velocity for each in responses] == pytest.approx(done, abs=0.05)
    assert all(each.upright == 1 for each in responses) and "ang_vel_z: -1.00 -> " in describe_axes(responses)


def test_a_task_without_a_velocity_command_has_no_axes():
    with gym.make("Cartpole-Direct-v0", num_envs=20, device="cpu") as env:
        assert follow_axes(env, lambda observations: observations["policy"][:, :1]) == []


@pytest.mark.cuda
def test_a_replayed_evaluation_equals_one_in_python():
    def policy(observations):
        return observations["policy"][:, :1] * 3

    with gym.make("Cartpole-Direct-v0", num_envs=99, device="cuda") as env:
        plain, policy.is_replayable = evaluate(env, policy, seed=1), True
        assert evaluate(env, policy, seed=1) == plain
