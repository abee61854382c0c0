"""The controllers, on an arm that C MuJoCo simulates."""

import mujoco
import numpy as np
import pytest
import torch

LINK = '<body pos=".05 0 .2"><joint axis="{}"/><geom size=".05" pos="0 .02 .1" mass="1" contype="0"/>'
AXES = ["0 0 1", "0 1 0"] * 3 + ["1 0 0"]
ARM = f"<mujoco><worldbody>{''.join(map(LINK.format, AXES))}{'</body>' * 7}</worldbody></mujoco>"
BENT = np.array([0.2, 0.7, -0.4, 1.1, 0.5, -0.8, 0.3])


def row(values):
    return torch.tensor(np.array(values)[None], dtype=torch.float32)


class Arm:
    def __init__(self, version):
        self.model = mujoco.MjModel.from_xml_string(ARM)
        self.data, self.shift = mujoco.MjData(self.model), 0 if version == "2.x" else -1

    def at(self, joint_pos):
        """The hand's pose and Jacobian."""
        self.data.qpos = joint_pos
        mujoco.mj_forward(self.model, self.data)
        jacobian = np.zeros((6, 7))
        mujoco.mj_jacBody(self.model, self.data, jacobian[:3], jacobian[3:], 7)
        return row([*self.data.xpos[7], *np.roll(self.data.xquat[7], self.shift)]), row(jacobian)

    def dynamics(self):
        """The mass matrix, and the efforts that hold the arm still."""
        mass = np.zeros((7, 7))
        for column, unit in zip(mass, np.eye(7), strict=True):
            mujoco.mj_mulM(self.model, self.data, column, unit)
        return row(mass), row(self.data.qfrc_bias)

    def acceleration(self, efforts):
        self.data.qfrc_applied = efforts[0].numpy()
        mujoco.mj_forward(self.model, self.data)
        return row(self.data.qacc)


@pytest.mark.parametrize("method", ["dls", "adaptive_dls", "pinv", "svd"])
def test_differential_ik_reaches_a_pose(lab, method):
    from isaaclab.controllers import DifferentialIKController, DifferentialIKControllerCfg

    arm, joint_pos = Arm(lab), row(BENT)
    controller = DifferentialIKController(DifferentialIKControllerCfg(command_type="pose", ik_method=method), 1, "cpu")
    target, _ = arm.at(BENT + 0.2)
    controller.set_command(target)
    for _ in range(30):
        pose, jacobian = arm.at(joint_pos[0].numpy())
        joint_pos = controller.compute(pose[:, :3], pose[:, 3:], jacobian, joint_pos)
    torch.testing.assert_close(pose, target, atol=1e-4, rtol=0)


def test_operational_space_control_accelerates_the_hand_by_its_gains_alone(lab):
    from isaaclab.controllers import OperationalSpaceController, OperationalSpaceControllerCfg

    cfg = OperationalSpaceControllerCfg(
        target_types=["pose_rel"],
        inertial_dynamics_decoupling=True,
        gravity_compensation=True,
        nullspace_control="position",
    )
    arm, controller, move = Arm(lab), OperationalSpaceController(cfg, 1, "cpu"), row([0.01, -0.02, 0.03, 0.1, 0, -0.1])
    pose, jacobian = arm.at(BENT)
    controller.set_command(move, pose)
    efforts = controller.compute(jacobian, pose, torch.zeros(1, 6), None, *arm.dynamics(), row(BENT), torch.zeros(1, 7))
    torch.testing.assert_close(jacobian[0] @ arm.acceleration(efforts)[0], 100 * move[0], atol=2e-3, rtol=0)


def test_joint_impedance_accelerates_each_joint_by_its_stiffness(lab3):
    from isaaclab.controllers import JointImpedanceController, JointImpedanceControllerCfg

    cfg = JointImpedanceControllerCfg(
        impedance_mode="variable_kp", stiffness=1.0, inertial_compensation=True, gravity_compensation=True
    )
    arm, stiffness = Arm(lab3), np.arange(1.0, 8.0)
    controller = JointImpedanceController(cfg, 1, row([(-0.5, 0.5)] * 7), "cpu")
    arm.at(BENT)
    controller.set_command(row([*np.ones(7), *stiffness]))
    efforts = controller.compute(row(BENT), torch.zeros(1, 7), *arm.dynamics())
    torch.testing.assert_close(arm.acceleration(efforts), row(stiffness * (0.5 - BENT)), atol=1e-3, rtol=0)
