"""The stock commands' draws and metrics."""

import math
from contextlib import closing

import numpy as np
import pytest
import scipy.stats
import torch
from scipy.spatial.transform import Rotation

from isogym.errors import ConfigError
from tests.isaaclab.carts import ENVS, STEP_DT, pushes, tensor, term_cfg

YAW = 0.7
EVERY_STEP = {"asset_name": "robot", "resampling_time_range": (STEP_DT / 2, STEP_DT / 2)}


def make(**commands):
    """The cartpole's root is turned by `YAW`."""
    from isaaclab.envs import ManagerBasedRLEnv

    from isogym.isaaclab.robots import CARTPOLE_CFG
    from isogym.isaaclab.utils.quaternions import from_core

    robot = CARTPOLE_CFG.copy()
    robot.init_state.rot = from_core((0.0, 0.0, math.sin(YAW / 2), math.cos(YAW / 2)))
    return closing(ManagerBasedRLEnv(term_cfg(robot, commands=commands)))


def draws(env, read, steps=100):
    return np.concatenate(
        [(env.step(action.to(env.device)), read().to("cpu", copy=True))[1] for action in pushes(steps)]
    )


def test_velocity_commands_have_their_distributions(lab):
    from isaaclab.envs import mdp

    uniform, normal = mdp.UniformVelocityCommandCfg, mdp.NormalVelocityCommandCfg
    ranges = uniform.Ranges(lin_vel_x=(1.0, 3.0), lin_vel_y=(-1.0, 0.0), ang_vel_z=(-1.0, 1.0), heading=(-3.0, -3.0))
    steering = {"heading_command": True, "heading_control_stiffness": 0.25, "rel_heading_envs": 0.4}
    gaussian = normal.Ranges(mean_vel=(2.0, 0.0, 0.0), std_vel=(0.1, 1.0, 1.0), zero_prob=(0.0, 0.3, 1.0))
    with make(
        uniform=uniform(**EVERY_STEP, **steering, ranges=ranges, rel_standing_envs=0.2, debug_vis=True),
        normal=normal(**EVERY_STEP, ranges=gaussian),
        null=mdp.NullCommandCfg(),
    ) as env:
        commands = env.command_manager
        both = draws(env, lambda: torch.cat([commands.get_command(name) for name in ("uniform", "normal")], dim=1))
        with pytest.raises(ConfigError, match="no command"):
            commands.get_command("null")
    moving, (x, y, yaw) = both[both[:, :3].any(axis=1)], both[:, 3:].T
    is_steered = np.isclose(moving[:, 2], 0.25 * (2 * math.pi - 3 - YAW), atol=1e-5)  # the shorter way round
    shares = [len(moving) / len(both), is_steered.mean(), (x > 0).mean(), (y == 0).mean(), yaw.any()]
    assert shares == pytest.approx([0.8, 0.4, 0.5, 0.3, 0], abs=0.06)
    laws = [("uniform", moving[:, 0], (1, 2)), ("uniform", moving[~is_steered, 2], (-1, 2)), ("norm", abs(x), (2, 0.1))]
    assert all(scipy.stats.kstest(values, law, arguments).pvalue > 1e-3 for law, values, arguments in laws)


def test_pose_commands_are_in_the_roots_frame(lab):
    from isaaclab.envs import mdp

    from isogym.isaaclab.utils.quaternions import to_core

    pose, planar, angles = mdp.UniformPoseCommandCfg, mdp.UniformPose2dCommandCfg, (0.3, -0.4, 2.0)
    fixed = pose.Ranges(*[(value, value) for value in (1.0, 2.0, 3.0, *angles)])
    around = planar.Ranges(pos_x=(-2.0, 2.0), pos_y=(1.0, 3.0), heading=(0.0, 0.0))
    with make(
        pose=pose(**EVERY_STEP, body_name="cart", ranges=fixed),
        place=planar(**EVERY_STEP, simple_heading=True, ranges=around),
    ) as env:
        place = draws(env, lambda: env.command_manager.get_command("place"), steps=12)
        term, data = env.command_manager.get_term("pose"), env.scene["robot"].data
        turn, goal = Rotation.from_euler("z", YAW), Rotation.from_euler("xyz", angles)
        assert (Rotation.from_quat(to_core(term.command[:, 3:])) * goal.inv()).magnitude().max() < 1e-5
        way = turn.apply([1.0, 2.0, 3.0]) + (tensor(data.root_pos_w) - tensor(data.body_pos_w)[:, 1]).numpy()
        np.testing.assert_allclose(term.metrics["position_error"], np.linalg.norm(way, axis=1), atol=1e-5)
        np.testing.assert_allclose(term.metrics["orientation_error"], [goal.magnitude()] * ENVS, atol=1e-5)
        assert f"Metrics/place/error_pos{'_2d' * (lab == '2.x')}" in env.extras["log"]
    x, y, z = turn.apply(place[:, :3]).T
    assert -2 <= x.min() < -1.5 and 2.8 < y.max() <= 3 and y.min() >= 1 and abs(z).max() < 1e-5
    np.testing.assert_allclose(place[:, 3], np.arctan(place[:, 1] / place[:, 0]), atol=1e-4)


def test_resets_alone_get_a_commands_draw_fused_and_it_follows_new_ranges(lab2, device):
    from isaaclab.envs import ManagerBasedRLEnv, mdp

    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(0.0, 1.0), lin_vel_y=(0, 0), ang_vel_z=(0, 0))
    go = mdp.UniformVelocityCommandCfg(asset_name="robot", resampling_time_range=(9.0, 9.0), ranges=ranges)
    with closing(ManagerBasedRLEnv(term_cfg(None, device, commands={"go": go}, fuse_torch=True))) as env:
        term = env.command_manager.get_term("go")
        draws(env, lambda: term.command, steps=21)
        assert env.core_env.stepper.capture_obstacle() is None
        before, term.time_left[:3] = term.command[:, 0].clone(), 0.0
        after = draws(env, lambda: term.command[:, 0], steps=1)
        assert (after != before.cpu().numpy()).tolist() == [True] * 3 + [False] * (ENVS - 3)
        term.cfg.ranges.lin_vel_x = [4.0, 5.0]
        assert (draws(env, lambda: term.command[:, 0], steps=20)[-16 * ENVS :] >= 4).all()
