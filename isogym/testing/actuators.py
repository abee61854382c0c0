"""Explicit actuators, on the Cartpole's cart with its pole locked."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
import torch

from isogym.assets import (
    ActuatorBaseCfg,
    DCMotor,
    DCMotorCfg,
    DelayedPDActuator,
    DelayedPDActuatorCfg,
    IdealPDActuator,
    IdealPDActuatorCfg,
    ImplicitActuator,
    ImplicitActuatorCfg,
)
from isogym.configs import replace
from isogym.tasks.robots import CARTPOLE_CFG
from isogym.testing.joints import CART, MASS
from isogym.testing.rig import NUM_ENVS, Contract, Rig


class _Mirrored(ImplicitActuator):
    def compute(self, control_action: Any, joint_pos: Any, joint_vel: Any) -> Any:
        control_action.joint_positions *= -1
        return super().compute(control_action, joint_pos, joint_vel)


class ActuatorContract(Contract):
    """Implicit, PD, DC and delayed actuators, with their limits, against closed forms."""

    @contextlib.contextmanager
    def _cart(self, actuator: ActuatorBaseCfg) -> Iterator[Rig]:
        actuators = {"cart": actuator, "pole": ImplicitActuatorCfg(["cart_to_pole"], armature=1e5)}
        with self.rig(replace(CARTPOLE_CFG, actuators=actuators)) as rig:
            yield rig

    def test_the_class_of_an_ideal_pd_does_as_its_cfg(self) -> None:
        self.test_an_ideal_pd_holds_its_effort_through_each_physics_step(IdealPDActuator)

    def test_an_ideal_pd_holds_its_effort_through_each_physics_step(self, class_type: Any = None) -> None:
        with self._cart(
            IdealPDActuatorCfg(["slider.*"], 900.0, 200.0, joint_effort_limit=90.0, class_type=class_type)
        ) as rig:
            target, position, speed = np.linspace(-0.2, 0.2, NUM_ENVS), np.zeros(NUM_ENVS), np.zeros(NUM_ENVS)
            rig.robot.set_joint_position_target_index(target=target[:, None], joint_ids=CART)
            for _ in range(20):
                rig.step()
                speed += rig.dt * np.clip(900 * (target - position) - 200 * speed, -90, 90) / MASS
                position += rig.dt * speed
                assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(speed, rel=0.02)

    def test_an_implicit_class_changes_the_targets_of_the_engines_drive(self) -> None:
        with self._cart(
            ImplicitActuatorCfg(["slider.*"], 2e4, 2e3, joint_effort_limit=1e5, class_type=_Mirrored)
        ) as rig:
            target = np.linspace(-0.2, 0.2, NUM_ENVS)
            rig.robot.set_joint_position_target_index(target=target[:, None], joint_ids=CART)
            rig.run(0.8)  # an explicit drive would blow up with these gains
            assert rig.data.joint_pos.numpy()[:, 0] == pytest.approx(-target, abs=1e-3)
            assert rig.data.joint_pos_target.numpy()[:, 0] == pytest.approx(target)

    def test_a_stabilized_drive_that_is_far_too_strong_for_its_load_moves_at_its_top_speed_and_stops(self) -> None:
        servo = ImplicitActuatorCfg(["slider.*"], 2e7, joint_effort_limit=2e4, joint_velocity_limit=1.0, stabilize=True)
        with self._cart(servo) as rig:
            if rig.sim.physics_manager.has_fixed_damping:
                pytest.skip("this backend cannot stabilize a drive")
            target, damping = np.resize([0.4, -0.5], NUM_ENVS), np.repeat([0, 1e3, 1e5, 1e6], 2)
            rig.robot.write_joint_damping_to_sim_index(damping=damping[:, None], joint_ids=CART)
            rig.robot.set_joint_position_target_index(target=target[:, None], joint_ids=CART)
            rig.run(0.25)  # at full effort, one step would add 42 m/s
            assert rig.data.joint_pos.numpy()[:, 0] == pytest.approx(0.25 * np.sign(target), abs=1e-3)
            rig.run(0.75)
            assert rig.data.joint_pos.numpy()[:, 0] == pytest.approx(target, abs=1e-4)
            assert np.abs(rig.data.joint_vel.numpy()[:, 0]).max() < 1e-3

    def test_a_stabilized_drive_with_armature_enough_saturates_as_any_other(self) -> None:
        servo = ImplicitActuatorCfg(["slider.*"], 900.0, 200.0, 3.0, joint_effort_limit=10.0, stabilize=True)
        with self._cart(servo) as rig:
            rig.robot.set_joint_position_target_index(target=1.0, joint_ids=CART)
            rig.run(0.25)
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(0.25 * 10 / (MASS + 3), rel=1e-3)

    @pytest.mark.parametrize(("mode", "top_speed"), [("fade", 1.0), ("cutoff", 1.1), ("ignore", 3.0 / MASS)])
    def test_a_motors_own_limits_leave_the_joints_velocity_to_its_mode(self, mode: Any, top_speed: float) -> None:
        limits: Any = {"joint_velocity_limit": 1.0, "actuator_velocity_limit": 0.1, "actuator_effort_limit": 3.0}
        motor = IdealPDActuatorCfg(["slider.*"], damping=0.0, separate_limits=True, velocity_limit_mode=mode, **limits)
        with self._cart(motor) as rig:
            rig.robot.set_joint_effort_target_index(target=100.0, joint_ids=CART)
            rig.run(1)
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(top_speed, rel=0.01)

    @pytest.mark.parametrize(
        "options",
        [
            {"class_type": DCMotor},
            {"separate_limits": True, "joint_velocity_limit": 0.5, "velocity_limit_mode": "ignore"},
        ],
    )
    def test_a_dc_motors_class_and_its_separate_limits_do_as_its_cfg(self, options: Any) -> None:
        self.test_a_dc_motor_nears_its_top_speed_exponentially(**options)

    def test_a_dc_motor_nears_its_top_speed_exponentially(self, **options: Any) -> None:
        motor = DCMotorCfg(["slider.*"], damping=0.0, saturation_effort=10.0, actuator_velocity_limit=2.0, **options)
        with self._cart(motor) as rig:
            side = np.resize([1.0, -1.0], NUM_ENVS)
            rig.robot.set_joint_effort_target_index(target=100 * side[:, None], joint_ids=CART)
            rig.run(0.4)
            assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(side * 2 * (1 - np.exp(-1)), rel=0.01)

    @pytest.mark.parametrize("options", [{"class_type": DelayedPDActuator}, {"separate_limits": True}])
    def test_a_delayed_pds_class_and_its_separate_limits_do_as_its_cfg(self, options: Any) -> None:
        self.test_a_delayed_pd_acts_late_by_each_envs_own_draw(**options)

    def test_a_delayed_pd_acts_late_by_each_envs_own_draw(self, **options: Any) -> None:
        torch.manual_seed(0)
        with self._cart(DelayedPDActuatorCfg(["slider.*"], damping=0.0, min_delay=2, max_delay=4, **options)) as rig:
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
