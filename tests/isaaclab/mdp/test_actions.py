"""The stock actions, against their formulas and against where the robot goes."""

from contextlib import closing

import pytest
import torch

from isogym.errors import ConfigError
from tests.isaaclab.carts import CART, ENVS, POLE, joint_pos, pushes, tensor, term_cfg


def make(robot=None, **actions):
    from isaaclab.envs import ManagerBasedRLEnv

    return closing(ManagerBasedRLEnv(term_cfg(robot, actions=actions, terminations=None)))


def bent_cartpole():
    from isogym.isaaclab.robots import CARTPOLE_CFG

    robot = CARTPOLE_CFG.copy()
    robot.init_state.joint_pos = {CART: 0.5, POLE: -0.25}
    return robot


def test_joint_actions_set_their_targets(lab):
    from isaaclab.envs import mdp

    both = {"asset_name": "robot", "joint_names": [POLE, CART], "preserve_order": True}
    with make(
        bent_cartpole(),
        position=mdp.JointPositionActionCfg(**both, scale={CART: 2.0}, offset=9.0, clip={POLE: (-0.5, 0.0)}),
        velocity=mdp.JointVelocityActionCfg(**both, offset={POLE: 3.0}, use_default_offset=False),
        effort=mdp.JointEffortActionCfg(asset_name="robot", joint_names=".*", scale=4.0),
    ) as env:
        position, action, data = env.action_manager.get_term("position"), pushes(1, 6)[0], env.scene["robot"].data
        position._offset[3, 1] = 7.0
        env.step(action)
        cart = 2 * action[:, 1] + torch.where(torch.arange(ENVS) == 3, 7.0, 0.5)
        expected = torch.stack([cart, (action[:, 0] - 0.25).clamp(-0.5, 0.0)], dim=1)
        torch.testing.assert_close(tensor(data.joint_pos_target), expected)
        torch.testing.assert_close(tensor(data.joint_vel_target), action[:, [3, 2]] + torch.tensor([0.0, 3.0]))
        torch.testing.assert_close(tensor(data.joint_effort_target), 4 * action[:, 4:])
        assert list(position._joint_ids) == [1, 0] and env.action_manager._terms["effort"]._joint_ids == slice(None)
        layout = env.core_env.action_layout()[0]
        assert (layout.offset, layout.scale, layout.parameters["target_clip"][0]) == ([-0.25, 0.5], [1, 2], [-0.5, 0])


def test_actions_that_follow_limits_the_joint_or_a_switch(lab2):
    from isaaclab.envs import mdp

    cart, pole = ({"asset_name": "robot", "joint_names": [name]} for name in (CART, POLE))
    switch = {"open_command_expr": {POLE: 1.0}, "close_command_expr": {".*": -2.0}}
    with make(
        bent_cartpole(),
        eased=mdp.EMAJointPositionToLimitsActionCfg(**cart, scale=2.0, alpha=0.25),
        switch=mdp.BinaryJointVelocityActionCfg(**pole, **switch),
        relative=mdp.RelativeJointPositionActionCfg(**pole, scale=3.0, offset=9.0),
    ) as env:
        env.reset()
        data, target = env.scene["robot"].data, torch.full((ENVS,), 0.5)
        for action in pushes(3, 3):
            env.step(action)
            target = 0.75 * target + 0.25 * 4 * (2 * action[:, 0]).clamp(-1, 1)  # the slider's limits are at 4 m
            torch.testing.assert_close(data.joint_pos_target[:, 0], target)
            assert data.joint_vel_target[:, 1].equal(torch.where(action[:, 1] < 0, -2.0, 1.0))
            before = joint_pos(env)[:, 1] - env.physics_dt * data.joint_vel[:, 1]
            torch.testing.assert_close(data.joint_pos_target[:, 1], before + 3 * action[:, 2])
        for cfg, text in [
            (mdp.EMAJointPositionToLimitsActionCfg(**cart, alpha={CART: 1.5}), "alpha"),
            (mdp.JointPositionActionCfg(**cart, clip=(-1, 1)), "clip"),
            (mdp.BinaryJointPositionActionCfg(asset_name="robot", joint_names=".*", **switch), CART),
        ]:
            with pytest.raises(ConfigError, match=text):
                cfg.class_type(cfg, env)


@pytest.mark.parametrize("controller", ["ik", "osc"])
def test_an_end_effector_reaches_its_command(lab, controller):
    from isaaclab import controllers, sim
    from isaaclab.envs import mdp
    from isaaclab.utils import math

    from isogym.isaaclab.robots import FRANKA_PANDA_HIGH_PD_CFG

    robot, reach = FRANKA_PANDA_HIGH_PD_CFG.copy(), 0.1 * (lab == "3.0")  # 2.x's Jacobian of an offset is inexact
    # One goal folds the hand onto the forearm.
    robot.spawn.articulation_props = sim.ArticulationRootPropertiesCfg(enabled_self_collisions=False)
    offset = mdp.DifferentialInverseKinematicsActionCfg.OffsetCfg(pos=(0.0, 0.0, reach))
    arm = {"asset_name": "robot", "joint_names": ["panda_joint.*"], "body_name": "panda_hand", "body_offset": offset}
    if controller == "ik":
        solver = controllers.DifferentialIKControllerCfg(command_type="pose", ik_method="dls")
        action = mdp.DifferentialInverseKinematicsActionCfg(**arm, controller=solver)
    else:
        for drive in robot.actuators.values():
            drive.stiffness = drive.damping = 0.0
        law = controllers.OperationalSpaceControllerCfg(
            target_types=["pose_abs"], inertial_dynamics_decoupling=True, nullspace_control="position"
        )
        action = mdp.OperationalSpaceControllerActionCfg(
            **arm, controller_cfg=law, nullspace_joint_pos_target="default"
        )
    with make(robot, arm=action) as env:
        data, hand = env.scene["robot"].data, env.scene["robot"].find_bodies("panda_hand")[0][0]

        def tip():
            pos, quat = tensor(data.body_pos_w)[:, hand], tensor(data.body_quat_w)[:, hand].clone()
            along = math.quat_apply(quat, torch.tensor([[0.0, 0.0, reach]] * ENVS))
            return pos + along - tensor(data.root_pos_w), quat

        env.reset()
        pos, quat = tip()
        goal = pos + 0.05 * pushes(1, 3)[0], math.quat_mul(math.quat_from_euler_xyz(*0.2 * pushes(3)[..., 0]), quat)
        for _ in range(80):
            env.step(torch.cat(goal, dim=1))
        assert (tip()[0] - goal[0]).abs().max() < 3e-3 and math.quat_error_magnitude(tip()[1], goal[1]).max() < 0.02


@pytest.mark.parametrize("is_relative", [False, True])
def test_newtons_inverse_kinematics_brings_a_frame_to_its_command(lab3, is_relative):
    from isaaclab import sim
    from isaaclab.utils import math
    from isaaclab_newton.controllers import ik
    from isaaclab_newton.envs.mdp.actions import NewtonInverseKinematicsActionCfg

    from isogym.isaaclab.robots import FRANKA_PANDA_HIGH_PD_CFG

    robot = FRANKA_PANDA_HIGH_PD_CFG.copy()
    robot.spawn.articulation_props = sim.ArticulationRootPropertiesCfg(enabled_self_collisions=False)
    robot.init_state.rot = (0.0, 0.0, 0.6, 0.8)
    frame = {"body_name": "panda_hand", "body_offset_pos": (0.0, 0.0, 0.1), "use_relative_mode": is_relative}
    objectives = [
        ik.NewtonIKPoseObjectiveCfg(**frame, scale=0.5 if is_relative else 1.0),
        ik.NewtonIKJointLimitObjectiveCfg(),
    ]
    action = NewtonInverseKinematicsActionCfg(asset_name="robot", joint_names=["panda_joint.*"], objectives=objectives)
    action.clip = {"panda_hand/x": (-1.0, 1.0)}
    with make(robot, arm=action) as env:
        data, hand = env.scene["robot"].data, env.scene["robot"].find_bodies("panda_hand")[0][0]

        def tip():
            pos, quat = data.body_pos_w.torch[:, hand], data.body_quat_w.torch[:, hand]
            along = math.quat_apply(quat, torch.tensor([[0.0, 0.0, 0.1]] * ENVS))
            return math.subtract_frame_transforms(data.root_pos_w.torch, data.root_quat_w.torch, pos + along, quat)

        env.reset()
        pos, quat = tip()
        goal = pos + 0.05 * pushes(1, 3)[0], math.quat_mul(math.quat_from_euler_xyz(*0.2 * pushes(3)[..., 0]), quat)
        for _ in range(80):
            command = [2 * each for each in math.compute_pose_error(*tip(), *goal)] if is_relative else goal
            env.step(torch.cat(command, dim=1))
        assert (tip()[0] - goal[0]).abs().max() < 3e-3 and math.quat_error_magnitude(tip()[1], goal[1]).max() < 0.02


def test_only_an_action_that_may_read_the_state_is_applied_at_each_physics_step(lab3):
    from isaaclab.envs import mdp

    class Own(mdp.JointEffortAction):
        def apply_actions(self):
            super().apply_actions()

    ends, push = [], {"asset_name": "robot", "joint_names": [CART], "scale": 100.0}
    for kind, calls in ((mdp.JointEffortAction, 1), (Own, 2)):
        with make(push=mdp.JointEffortActionCfg(**push, class_type=kind)) as env:
            ends.append([env.step(action)[0]["policy"] for action in pushes(4)])
            assert [stage.name for stage in env.core_env.stepper.stages].count("actions.push.apply") == calls
    torch.testing.assert_close(*ends, rtol=0, atol=0)
