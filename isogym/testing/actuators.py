"""Explicit actuators, on the Cartpole's cart with its pole locked."""

import contextlib
from collections.abc import Iterator

import numpy as np
import pytest

from isogym.assets import DCMotorCfg, DelayedPDActuatorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg
from isogym.configs import replace
from isogym.tasks.robots import CARTPOLE_CFG
from isogym.testing.joints import CART, MASS
from isogym.testing.rig import NUM_ENVS, Contract, Rig


class ActuatorContract(Contract):
    @contextlib.contextmanager
    def _cart(self, actuator: IdealPDActuatorCfg) -> Iterator[Rig]:
        actuators = {"cart": actuator, "pole": ImplicitActuatorCfg(["cart_to_pole"], armature=1e5)}
        with self.rig(replace(CARTPOLE_CFG, actuators=actuators)) as rig:
            yield rig

    def test_an_ideal_pd_holds_its_effort_through_each_physics_step(self) -> None:
        with self._cart(
            IdealPDActuatorCfg(["slider.*"], stiffness=900.0, damping=200.0, joint_effort_limit=90.0)
        ) as rig:
            target, position, speed = np.linspace(-0.2, 0.2, NUM_ENVS), np.zeros(NUM_ENVS), np.zeros(NUM_ENVS)
            rig.robot.set_joint_position_target_index(target=target[:, None], joint_ids=CART)
            for _ in range(20):
                rig.step()
                speed += rig.dt * np.clip(900 * (target - position) - 200 * speed, -90, 90) / MASS
                position += rig.dt * speed
                assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(speed, rel=0.02)

    def test_a_dc_motor_nears_its_top_speed_exponentially(self) -> None:
        motor = DCMotorCfg(["slider.*"], damping=0.0, saturation_effort=10.0, actuator_velocity_limit=2.0)
        with self._cart(motor) as rig:
            side = np.resize([1.0, -1.0], NUM_ENVS)
            rig.robot.set_joint_effort_target_index(target=100 * side[:, None], joint_ids=CART)
            rig.run(0.4)
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(side * 2 * (1 - np.exp(-1)), rel=0.01)

    def test_a_delayed_pd_acts_late_by_each_envs_own_draw(self) -> None:
        with self._cart(DelayedPDActuatorCfg(["slider.*"], damping=0.0, min_delay=2, max_delay=4)) as rig:
            lags = []
            for _ in range(4):
                rig.scene.reset()
                rig.robot.write_joint_velocity_to_sim_index(velocity=0.0)
                for effort, steps in ((0.0, 1), (6.0, 10)):
                    rig.robot.set_joint_effort_target_index(target=effort, joint_ids=CART)
                    rig.step(steps)
                lags.append(10 - rig.data.joint_vel.numpy()[:, 0] / (6 / MASS * rig.dt))
            assert set(np.round(lags, 1).flat) == {2, 3, 4}
            assert np.ptp(lags, axis=0).max() > 0.5 and np.ptp(lags, axis=1).max() > 0.5
