"""Joints, against closed forms. The robot is the Cartpole, its pole hanging down."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np
import pytest

from isogym.tasks.robots import ANT_CFG, CARTPOLE_CFG
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig

CART, POLE = [0], [1]
MASS = 2.0
POLE_ARM, POLE_INERTIA = 0.47, (0.06**2 + 1.0) / 12


class JointContract(Contract):
    """A joint's limits, dry friction, spring and drive, against closed forms."""

    @contextlib.contextmanager
    def _hanging(self) -> Iterator[Rig]:
        with self.rig(CARTPOLE_CFG) as rig:
            rig.robot.write_joint_damping_to_sim_index(damping=0.0)
            rig.robot.write_joint_position_to_sim_index(position=math.pi, joint_ids=POLE)
            yield rig

    def test_a_pendulum_on_a_free_cart_has_its_period(self) -> None:
        with self._hanging() as rig:
            rig.robot.write_joint_position_to_sim_index(position=math.pi + 0.05, joint_ids=POLE)
            angles = []
            for _ in range(round(3 / rig.dt)):
                rig.step()
                angles.append(float(rig.data.joint_pos.torch[0, 1]) - math.pi)
        swing = np.array(angles)
        before = np.flatnonzero(swing[:-1] * swing[1:] < 0)
        crossings = (before + swing[before] / (swing[before] - swing[before + 1])) * rig.dt
        inertia = POLE_INERTIA + POLE_ARM**2 * (1 - 1 / MASS)  # the cart recoils
        assert 2 * np.diff(crossings).mean() == pytest.approx(
            math.tau * math.sqrt(inertia / (GRAVITY * POLE_ARM)), 2e-3
        )
        assert np.abs(swing[-len(swing) // 2 :]).max() == pytest.approx(0.05, rel=0.02)

    def test_a_hinge_without_limits_never_wraps(self) -> None:
        with self._hanging() as rig:
            rig.sim.set_gravity((0.0, 0.0, 0.0))
            rig.robot.write_joint_armature_to_sim_index(armature=1e4, joint_ids=CART)
            rig.robot.write_joint_velocity_to_sim_index(velocity=10.0, joint_ids=POLE)
            rig.run(1.5)
            assert rig.data.joint_pos.numpy()[:, 1] == pytest.approx(math.pi + 15.0, rel=0.01)

    def test_limits_hold_where_each_env_puts_them(self) -> None:
        with self._hanging() as rig:
            rig.step()
            reach, side = np.linspace(0.1, 0.4, NUM_ENVS), np.resize([1.0, -1.0], NUM_ENVS)
            rig.robot.write_joint_position_limit_to_sim_index(limits=reach[:, None, None] * [-1, 1], joint_ids=CART)
            rig.robot.write_joint_damping_to_sim_index(damping=1.0)
            rig.robot.set_joint_effort_target_index(target=10 * side[:, None], joint_ids=CART)
            rig.run(2)
            assert rig.data.joint_pos.numpy()[:, 0] == pytest.approx(side * reach, abs=1e-3)

    def test_dry_friction_holds_below_its_value_and_subtracts_above(self) -> None:
        with self._hanging() as rig:
            rig.step()
            force = np.array([-8, -6, -3.5, -1, 1, 3.5, 6, 8])
            rig.robot.write_joint_friction_to_sim_index(friction=4.0)
            rig.robot.set_joint_effort_target_index(target=force[:, None], joint_ids=CART)
            rig.run(0.5)
            expected = np.sign(force) * np.maximum(np.abs(force) - 4, 0) / MASS * 0.5
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(expected, rel=0.02, abs=5e-3)

    def test_a_drive_keeps_within_its_effort_and_velocity_limits(self) -> None:
        with self._hanging() as rig:
            top_speed = np.linspace(1.0, 2.0, NUM_ENVS)
            rig.robot.write_joint_armature_to_sim_index(armature=1e4, joint_ids=POLE)
            rig.robot.write_joint_effort_limit_to_sim_index(limits=10.0, joint_ids=CART)
            rig.robot.write_joint_velocity_limit_to_sim_index(limits=top_speed[:, None], joint_ids=CART)
            rig.robot.set_joint_effort_target_index(target=100.0, joint_ids=CART)
            rig.run(0.1)
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(10 / MASS * 0.1, rel=0.01)
            assert rig.data.joint_acc.numpy()[:, 0] == pytest.approx(10 / MASS, rel=0.01)
            rig.run(0.9)
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(top_speed, rel=0.01)

    def test_a_spring_settles_where_it_balances_the_load(self) -> None:
        with self._hanging() as rig:
            stiffness = np.linspace(200, 900, NUM_ENVS)
            rig.robot.write_joint_stiffness_to_sim_index(stiffness=stiffness[:, None], joint_ids=CART)
            rig.robot.write_joint_damping_to_sim_index(damping=[[60.0, 2.0]])
            rig.robot.set_joint_position_target_index(target=0.2, joint_ids=CART)
            rig.robot.set_joint_effort_target_index(target=20.0, joint_ids=CART)
            rig.run(4)
            assert rig.data.joint_pos.numpy()[:, 0] == pytest.approx(0.2 + 20 / stiffness, abs=1e-3)

    def test_a_one_hot_effort_drives_the_joint_of_that_name(self) -> None:
        with self.rig(ANT_CFG, dt=1 / 120) as rig:
            legs = ("front_left", "front_right", "left_back", "right_back")
            assert rig.robot.joint_names == [f"{leg}_{part}" for leg in legs for part in ("leg", "foot")]
            rig.robot.set_joint_effort_target_index(target=np.eye(8))
            rig.step()
            assert rig.data.joint_vel.torch.argmax(1).tolist() == list(range(8))
