"""Derived mirrors against the engine: a mirrored robot under mirrored actions makes the mirrored observations."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import isogym
from isogym.agents.symmetry import TaskMirror
from isogym.assets.mirror import joint_mirror
from isogym.errors import ConfigError


def make(task, change=lambda cfg: None):
    cfg = isogym.load_task_cfg(task)
    cfg.play_mode()
    change(cfg)
    return gym.make(task, cfg=cfg, num_envs=2, device="cpu", seed=0)


def test_a_mirrored_go1_moves_as_the_mirror_image():
    with make("Velocity-Flat-Go1-v0") as env:
        env.reset()
        env.set_state(env.get_state([0]))
        mirror, robot, rng = TaskMirror(env), env.scene["robot"], np.random.default_rng(0)
        joints, command = joint_mirror(robot), env.command_manager.get_term("base_velocity")
        robot.data.body_com_pos_b.torch[:, 0, 1] = 0
        pose = robot.data.default_joint_pos.numpy()[0] + rng.uniform(-0.3, 0.3, 12)
        robot.write_joint_state_to_sim_index(position=np.stack([pose, joints(pose)]), velocity=0.0)
        robot.data.root_pose.torch[:] = torch.tensor([0, 0, 1, 0, 0, 0, 1.0])  # a touchdown magnifies asymmetries
        robot.write_root_velocity_to_sim_index(root_velocity=[[0.3, 0.2, 0, 1, 0.5, 2], [0.3, -0.2, 0, -1, 0.5, -2]])
        command.hold_velocity(0, (0.5, 0.3, 0.2))
        command.hold_velocity(1, (0.5, -0.3, -0.2))
        for actions in rng.normal(size=(5, 12)):
            seen = env.step(np.stack([actions, mirror.actions(actions)]))[0]["policy"].numpy()
        assert np.abs(seen[0] - seen[1]).max() > 1
        assert mirror.observations["policy"](seen[0]) == pytest.approx(seen[1], abs=0.05)


def test_g1s_joints_pair_up_by_side_and_its_scan_flips():
    with make(
        "Velocity-Rough-G1-v0",
        lambda cfg: vars(cfg.scene.entities["terrain"].terrain_generator).update(num_rows=1, num_cols=1),
    ) as env:
        names, mirror = env.scene["robot"].joint_names, TaskMirror(env)
        starts = env.scene["height_scanner"].state.starts.numpy()
    sides = {"left": "right", "right": "left", "waist": "waist"}
    assert [names[index] for index in mirror.actions.order] == [
        "_".join([sides[side], *rest]) for side, *rest in (name.split("_") for name in names)
    ]
    assert list(mirror.actions.signs) == [-1 if "roll" in name or "yaw" in name else 1 for name in names]
    observed = np.concatenate([np.zeros(99), starts[:, 0] + 10 * starts[:, 1]])
    assert mirror.observations["policy"](observed)[99:] == pytest.approx(starts[:, 0] - 10 * starts[:, 1], abs=1e-4)


def test_a_robot_whose_sides_differ_is_refused_by_name():
    with make("Velocity-Flat-Go1-v0") as env:
        robot = env.scene["robot"]
        robot.model.bodies[robot.body_names.index("FL_calf")].mass *= 2
        with pytest.raises(ConfigError, match=r"The inertia at F[LR]_\w+ differs"):
            joint_mirror(robot)
        robot.model.joints[0].limits = (-0.1, 0.9)
        with pytest.raises(ConfigError, match="differ in limits"):
            joint_mirror(robot)


def test_a_term_without_a_known_mirror_is_named():
    def add_term(cfg):
        cfg.observations["policy"].terms["base_ang_vel"].func = lambda env: torch.zeros(2, 3)

    with make("Velocity-Flat-Go1-v0", add_term) as env, pytest.raises(ConfigError, match="'base_ang_vel' has no known"):
        TaskMirror(env)
