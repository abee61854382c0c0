"""Ball joints, springs, mimic joints, and contact between a robot's own links."""

from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np
import pytest

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.sensors import ContactSensorCfg
from isogym.testing.reference import Twin, scramble
from isogym.testing.rig import NUM_ENVS, Contract
from isogym.usd import FileCfg, RigidBodyPropertiesCfg

LINKAGE = """
<mujoco>
  <default><geom type="box" size=".1 .06 .04" pos=".05 .02 0" euler="10 20 30"/><joint armature=".01"/></default>
  <worldbody>
    <body name="base">
      <freejoint/><geom/>
      <body name="upper" pos=".2 .1 0" euler="20 -30 40">
        <joint name="shoulder" type="ball" pos="-.05 .02 .03" stiffness="3" damping=".2"/><geom/>
        <body name="lower" pos=".2 0 .1" euler="0 50 10">
          <joint name="reach" type="slide" axis="1 2 0" range="-.2 .3" ref=".1" stiffness="40" springref="-.05"/>
          <joint name="elbow" axis="0 1 1" pos=".03 0 0" ref="25" stiffness="4" springref="-40"/><geom/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>"""

GRIPPER = """
<mujoco>
  <worldbody>
    <body name="palm">
      <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
      <body name="left" pos="-.2 0 0">
        <joint name="left" type="slide" axis="1 0 0"/><geom type="capsule" fromto="0 -.1 0 0 .2 0" size=".03" mass="1"/>
      </body>
      <body name="right" pos=".2 0 0">
        <joint name="right" type="slide" axis="1 0 0"/>
        <geom type="capsule" fromto="0 0 -.2 0 0 .1" size=".02" mass="2"/>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="right" joint2="left" polycoef=".01 -1.5"/></equality>
</mujoco>"""


def robot_from(text: str, folder: Path, **options: Any) -> ArticulationCfg:
    (path := folder / "robot.xml").write_text(text, encoding="utf-8")
    return ArticulationCfg(spawn=FileCfg(path, **options))


class MechanismContract(Contract):
    """Ball joints, joint springs, mimic joints, self-collision, and damping of links."""

    step_tolerance: ClassVar[float] = 1e-3
    linkage_dt: ClassVar[float] = 1 / 120

    def test_damping_and_caps_on_speed_drag_each_link(self, tmp_path: Path) -> None:
        damping, caps = np.array([3.0, 5.0]), np.array([1.5, 2.5])
        drag = RigidBodyPropertiesCfg(
            linear_damping=3.0, angular_damping=5.0, max_linear_velocity=1.5, max_angular_velocity=2.5
        )
        with self.rig(robot_from(LINKAGE, tmp_path, rigid_props=drag), dt=self.linkage_dt) as rig:
            scramble(rig, seed=0)
            twins = [Twin(mujoco.MjSpec.from_string(LINKAGE), rig, env) for env in range(NUM_ENVS)]
            motions = rig.data.body_vel_w.numpy().reshape(NUM_ENVS, -1, 2, 3)
            excess = np.maximum(1 - caps / np.linalg.norm(motions, axis=-1), 0)
            assert ((excess > 0).mean((0, 1)) > 0.1).all() and (excess == 0).any()
            for twin, motion, rates in zip(twins, motions, damping + excess / rig.dt, strict=True):
                axes = twin.data.ximat[1:].reshape(-1, 3, 3)
                inertias = axes * twin.model.body_inertia[1:, None] @ axes.transpose(0, 2, 1)
                momenta = [twin.model.body_mass[1:, None] * motion[:, 0], (inertias @ motion[:, 1, :, None])[..., 0]]
                twin.data.xfrc_applied[1:] = -(np.stack(momenta, 1) * rates[..., None]).reshape(-1, 6)
            rig.step()
            assert max(twin.step_error() for twin in twins) < self.step_tolerance

    def test_balls_springs_and_reference_angles_step_as_in_mujoco(self, tmp_path: Path) -> None:
        cfg = robot_from(LINKAGE, tmp_path)
        cfg.actuators = {"all": ImplicitActuatorCfg([".*"], stiffness=2.0, damping=0.0, joint_effort_limit=3.0)}
        with self.rig(cfg, dt=self.linkage_dt) as rig:
            assert rig.data.joint_pos.numpy()[0] == pytest.approx([0, 0, 0, 0.1, np.radians(25)])
            scramble(rig, seed=0)
            twins = [Twin(mujoco.MjSpec.from_string(LINKAGE), rig, env) for env in range(NUM_ENVS)]
            assert np.max([twin.link_errors() for twin in twins]) < 1e-4
            rig.step()
            assert max(twin.step_error() for twin in twins) < self.step_tolerance
            assert max(twin.link_errors()[0] for twin in twins) < 10 * self.step_tolerance * rig.dt + 1e-5

    def test_a_mimic_joint_follows_and_loads_its_leader_as_a_gear_would(self, tmp_path: Path) -> None:
        with self.rig(robot_from(GRIPPER, tmp_path)) as rig:
            forces = np.random.default_rng(0).uniform(-3, 3, (NUM_ENVS, 2))
            rig.robot.set_joint_effort_target_index(target=forces)
            rig.run(0.5)
            speed = 0.5 * (forces @ [1, -1.5]) / (1 + 2 * 1.5**2)
            left, right = rig.data.joint_pos.numpy().T
            assert rig.data.joint_vel.numpy() == pytest.approx(np.outer(speed, [1, -1.5]), rel=0.01, abs=1e-3)
            assert right == pytest.approx(0.01 - 1.5 * left, abs=1e-4)

    def test_crossed_capsules_of_one_robot_press_on_each_other(self, tmp_path: Path) -> None:
        fingers = "{ENV_REGEX_NS}/robot/(left|right)"
        cfg = robot_from(GRIPPER, tmp_path, ignore=["mimic_joints"], self_collision=True)
        cfg.actuators = {"all": ImplicitActuatorCfg([".*"], viscous_friction=20.0)}
        with self.rig(cfg, touch=ContactSensorCfg(fingers, filter_prim_paths_expr=[fingers])) as rig:
            squeeze = np.linspace(10, 20, NUM_ENVS)
            rig.robot.set_joint_effort_target_index(target=np.outer(squeeze, [1, -1]))
            rig.run(1.5)
            assert rig.data.joint_pos.numpy() @ [1, -1] == pytest.approx(0.4 - 0.05, abs=1e-3)
            sensor, on_left = rig.scene["touch"].data, np.outer(squeeze, [-1, 0, 0])
            assert sensor.net_forces_w.numpy() == pytest.approx(np.stack([on_left, -on_left], 1), abs=0.2)
            by_partner = np.einsum("bp,nk->nbpk", [[0, 1], [-1, 0]], on_left)
            assert sensor.normal_force_matrix_w.numpy() == pytest.approx(by_partner, abs=0.2)
