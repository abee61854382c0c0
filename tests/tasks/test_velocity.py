"""The velocity tasks' observations and rewards, computed again in torch from their published numbers."""

import gymnasium as gym
import pytest
import torch

import isogym
from isogym.math import quat_apply_inverse, wrap_to_pi, yaw_quat
from isogym.model import Compliance, contact_surface
from isogym.usd.inspection import load_robot

COUNT = 48


def make(task, edit=lambda cfg: None):
    cfg = isogym.load_task_cfg(task)
    cfg.observations["policy"].enable_corruption = False
    edit(cfg)
    return gym.make(task, cfg=cfg, num_envs=COUNT, device="cpu", seed=0)


def squares(values):
    return values.square().sum(1)


def shared_rewards(data, change):
    return -0.05 * squares(data.root_ang_vel_b.torch[:, :2]) - 0.005 * squares(change)


def go1_rewards(env, data, contact, command):
    velocity, feet = data.root_lin_vel_b.torch, env.scene["contact_forces"].find_bodies(".*_foot")[0]
    down = contact.current_contact_time.torch[:, feet]
    flights = ((down > 0) & (down < 0.021)) * (contact.last_air_time.torch[:, feet] - 0.5)
    return (
        1.5 * torch.exp(-squares(command[:, :2] - velocity[:, :2]) / 0.25)
        + 0.75 * torch.exp(-((command[:, 2] - data.root_ang_vel_b.torch[:, 2]) ** 2) / 0.25)
        - 2 * velocity[:, 2] ** 2
        - 2e-4 * squares(data.applied_effort.torch)
        - 2.5e-7 * squares(data.joint_acc.torch)
        + 0.25 * flights.sum(1) * (command[:, :2].norm(dim=1) > 0.1)
        - 2.5 * squares(data.projected_gravity_b.torch[:, :2])
        - 30 * (data.root_pos_w.torch[:, 2] - 0.33) ** 2
    )


def g1_rewards(env, data, contact, command):
    robot, feet = env.scene["robot"], env.scene["contact_forces"].find_bodies(".*_ankle_roll_link")[0]
    legs, ankles = robot.find_joints(".*_(hip|knee)_.*")[0], robot.find_joints(".*_ankle_.*")[0]
    held = robot.find_joints([".*_hip_(yaw|roll)_joint", ".*_(shoulder|elbow|wrist)_.*", "waist_.*"])[0]
    velocity = quat_apply_inverse(yaw_quat(data.root_quat_w.torch), data.root_lin_vel_w.torch)
    down, up = contact.current_contact_time.torch[:, feet], contact.current_air_time.torch[:, feet]
    stance = ((down > 0).sum(1) == 1) * torch.where(down > 0, down, up).amin(1).clamp(max=0.4)
    touches = contact.net_normal_forces_w_history.torch[:, :, feet].norm(dim=-1).amax(1) > 1
    sliding = data.body_lin_vel_w.torch[:, robot.find_bodies(".*_ankle_roll_link")[0], :2].norm(dim=-1)
    position = data.joint_pos.torch
    return (
        torch.exp(-squares(command[:, :2] - velocity[:, :2]) / 0.25)
        + torch.exp(-((command[:, 2] - data.root_ang_vel_w.torch[:, 2]) ** 2) / 0.25)
        - 0.2 * data.root_lin_vel_b.torch[:, 2] ** 2
        - 2e-6 * squares(data.applied_effort.torch[:, legs])
        - 1e-7 * squares(data.joint_acc.torch[:, legs])
        + 0.75 * stance * (command[:, :2].norm(dim=1) > 0.1)
        - squares(data.projected_gravity_b.torch[:, :2])
        - 0.1 * (touches * sliding).sum(1)
        - (position - position.clamp(*data.soft_joint_pos_limits.torch.unbind(-1)))[:, ankles].abs().sum(1)
        - 0.1 * (position - data.default_joint_pos.torch)[:, held].abs().sum(1)
    )


@pytest.mark.parametrize(("robot", "scale", "rewards"), [("Go1", 0.25, go1_rewards), ("G1", 0.5, g1_rewards)])
def test_flat_ground_follows_its_specification(robot, scale, rewards):
    with make(f"Velocity-Flat-{robot}-v0") as env:
        env.reset()
        assert (env.physics_dt, env.step_dt, env.max_episode_length) == (0.005, 0.02, 1000)
        data, contact, term = (
            env.scene["robot"].data,
            env.scene["contact_forces"].data,
            env.command_manager.get_term(None),
        )
        generator, previous, falls = torch.Generator().manual_seed(0), torch.zeros(env.action_shape), 0
        for _ in range(100):
            actions, command = 2 * torch.randn(env.action_shape, generator=generator), term.command.torch.clone()
            observations, reward, terminated, _, _ = env.step(actions)
            alive, falls = ~terminated, falls + terminated.sum()
            expected = 0.02 * (rewards(env, data, contact, command) + shared_rewards(data, actions - previous))
            torch.testing.assert_close(reward[alive], expected[alive], atol=1e-5, rtol=1e-4)
            torch.testing.assert_close(
                data.joint_pos_target.torch[alive], (data.default_joint_pos.torch + scale * actions)[alive]
            )
            previous = actions * alive[:, None]
            parts = [data.root_lin_vel_b, data.root_ang_vel_b, data.projected_gravity_b, term.command]
            joints = [data.joint_pos.torch - data.default_joint_pos.torch, data.joint_vel.torch, previous]
            torch.testing.assert_close(observations["policy"], torch.cat([each.torch for each in parts] + joints, 1))
            turn = (0.5 * wrap_to_pi(term.heading.torch - data.heading_w.torch)).clamp(-1, 1)
            torch.testing.assert_close(term.command.torch[:, 2], turn.nan_to_num(0.0), atol=1e-4, rtol=0)
        assert falls > 5


def test_the_curriculum_moves_an_env_by_how_far_it_walked():
    with make("Velocity-Rough-Go1-v0", lambda cfg: setattr(cfg, "episode_length_s", 0.04)) as env:
        observations, _ = env.reset()
        terrain, robot = env.scene["terrain"], env.scene["robot"]
        assert observations["policy"].shape == (COUNT, 235) and terrain.terrain_levels.max() == 5
        for moved, change in ((5.0, 1), (0.0, -1)):
            levels, pose = terrain.terrain_levels.clone(), robot.data.root_link_pose_w.torch.clone()
            pose[:, :3] = env.scene.env_origins + torch.tensor([moved, 0.0, 3.0])
            robot.write_root_pose_to_sim_index(root_pose=pose)
            robot.write_root_velocity_to_sim_index(root_velocity=0.0)
            env.command_manager.get_command("base_velocity")[:, 0] = 1.0
            for _ in range(2):
                observations, *_ = env.step(torch.zeros(env.action_shape))
            assert torch.equal(terrain.terrain_levels, levels + change)
            assert (robot.data.root_pos_w.torch - env.scene.env_origins)[:, :2].abs().max() <= 0.5
            assert observations["policy"][:, 48 + 93].median() == pytest.approx(0.4 - 0.5, abs=0.03)


@pytest.mark.parametrize("name", ["Flat-Go1", "Rough-Go1", "Flat-G1", "Rough-G1"])
def test_self_colliding_links_have_friction_only_at_the_feet(name):
    plain, touching = (
        load_robot(isogym.load_task_cfg(f"Velocity-{name}{suffix}-v0").scene.entities["robot"].spawn)[1]
        for suffix in ("", "-SelfCollision")
    )
    assert not plain.collision_pairs() and not any(shape.frictionless for shape in plain.shapes)
    pairs = [(touching.shapes[a], touching.shapes[b]) for a, b in touching.collision_pairs()]
    assert len(pairs) > 300
    for both in pairs:
        has_foot = any("foot" in shape.path.rpartition("/")[2] for shape in both)
        assert contact_surface(*both, Compliance()).dimension == (3 if has_foot else 1)
