"""Contact with the ground, against closed forms."""

import contextlib
import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pytest
import torch

from isogym.assets import ArticulationCfg
from isogym.tasks.robots import ANT_CFG
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig
from isogym.usd import CuboidCfg, MassPropertiesCfg, RigidBodyMaterialCfg, SpawnerCfg, SphereCfg

MASS = 2.0
SLAB = CuboidCfg((0.4, 0.3, 0.06), mass_props=MassPropertiesCfg(mass=MASS))
_BEARINGS = np.linspace(0, math.tau, NUM_ENVS, endpoint=False) * 7 / 6
_DIRECTIONS = np.stack([np.cos(_BEARINGS), np.sin(_BEARINGS), np.zeros(NUM_ENVS)], axis=1)


def body_at(shape: SpawnerCfg, height: float) -> ArticulationCfg:
    return ArticulationCfg(spawn=shape, init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, height)))


class ContactContract(Contract):
    """Weight, friction, restitution and contact sensors on a ground plane, against closed forms."""

    friction_tolerance: ClassVar[float] = 0.02
    """Of the coefficient that a body shows when it slides down a slope."""

    @contextlib.contextmanager
    def _resting_slab(self) -> Iterator[Rig]:
        with self.rig(body_at(SLAB, 0.03), ground=True) as rig:
            rig.run(0.5)
            yield rig

    def test_a_resting_body_presses_with_its_weight(self) -> None:
        with self._resting_slab() as rig:
            masses = np.linspace(1, 8, NUM_ENVS)
            rig.robot.set_masses_index(masses=masses[:, None])
            rig.robot.set_inertias_index(inertias=rig.data.body_inertia.numpy() * masses[:, None, None] / MASS)
            rig.run(0.5)
            sensor = rig.scene["contact"].data
            assert sensor.net_forces_w.numpy()[:, 0, 2] == pytest.approx(masses * GRAVITY, rel=0.01)
            assert sensor.net_normal_forces_w.numpy()[:, 0, 2] == pytest.approx(masses * GRAVITY, rel=0.01)
            assert rig.data.root_pose.numpy()[:, 2] == pytest.approx(0.03, abs=1e-3)

    def test_a_standing_robots_feet_carry_its_weight(self) -> None:
        with self.rig(ANT_CFG, dt=1 / 120, ground=True, wrenches=True) as rig:
            rig.robot.write_joint_stiffness_to_sim_index(stiffness=30.0)
            rig.robot.write_joint_damping_to_sim_index(damping=2.0)
            rig.robot.set_joint_position_target_index(target=rig.data.default_joint_pos)
            rig.run(2)
            feet, _ = rig.robot.find_bodies(".*_foot")
            masses, ground = rig.data.body_mass.numpy(), rig.scene["contact"].data.net_forces_w.numpy()[:, feet]
            assert ground[..., 2].sum(1) == pytest.approx(masses.sum(1) * GRAVITY, rel=0.01)
            ground[..., 2] -= masses[:, feet] * GRAVITY
            ankles = rig.scene["wrenches"].data.force.numpy()[:, feet]
            assert np.linalg.norm(ankles, axis=-1) == pytest.approx(np.linalg.norm(ground, axis=-1), rel=0.02)

    def test_a_body_sticks_below_the_friction_angle_and_slips_above(self) -> None:
        with self._resting_slab() as rig:
            friction = np.linspace(0.3, 1.0, NUM_ENVS)
            slope = np.arctan(friction * np.resize([0.9, 1.1], NUM_ENVS))
            rig.robot.set_frictions_index(frictions=friction[:, None])
            rig.sim.set_gravity(GRAVITY * (np.sin(slope)[:, None] * _DIRECTIONS - np.outer(np.cos(slope), [0, 0, 1])))
            rig.run(1)
            distance = np.linalg.norm(rig.data.root_pose.numpy()[:, :2], axis=1)
            shown = np.tan(slope) - 2 * distance / (GRAVITY * np.cos(slope))
            assert distance[::2].max() < 0.005
            assert shown[1::2] == pytest.approx(friction[1::2], rel=self.friction_tolerance)

    def test_a_body_slides_as_far_in_any_direction(self) -> None:
        with self._resting_slab() as rig:
            friction, speed = np.linspace(0.3, 0.6, NUM_ENVS), 3.0
            rig.robot.set_frictions_index(frictions=friction[:, None])
            rig.robot.write_root_velocity_to_sim_index(root_velocity=np.hstack([speed * _DIRECTIONS, 0 * _DIRECTIONS]))
            rig.run(1.3)
            distance = speed**2 / (2 * friction * GRAVITY)
            miss = rig.data.root_pose.numpy()[:, :2] - distance[:, None] * _DIRECTIONS[:, :2]
            assert (np.linalg.norm(miss, axis=1) / distance).max() < 0.03

    def test_a_ball_bounces_to_the_square_of_its_restitution(self) -> None:
        ball = SphereCfg(0.1, physics_material=RigidBodyMaterialCfg(restitution=0.5))
        with self.rig(body_at(ball, 1.1), dt=1 / 480, ground=True) as rig:
            restitution = np.linspace(0.4, 0.95, NUM_ENVS)
            rig.robot.set_restitutions_index(restitutions=restitution[:, None])
            rig.run(0.5)
            highest = np.zeros(NUM_ENVS)
            for _ in range(round(0.45 / rig.dt)):
                rig.step()
                highest = np.maximum(highest, rig.data.root_pose.numpy()[:, 2] - 0.1)
            assert highest == pytest.approx(restitution**2, rel=0.03)

    def test_contact_reads_zero_after_a_lift_and_after_a_reset(self) -> None:
        with self._resting_slab() as rig:
            sensor = rig.scene["contact"].data
            rig.scene.reset(env_ids=[0])
            assert not sensor.net_forces_w.torch[0].any() and sensor.net_forces_w.torch[1:, 0, 2].all()
            lifted = rig.data.root_link_pose_w.torch[[1]] + torch.eye(7, device=self.device)[2]
            rig.robot.write_root_pose_to_sim_index(root_pose=lifted, env_ids=[1])
            rig.step()
            assert sensor.net_normal_forces_w_history.numpy()[1, :, 0, 2] == pytest.approx(
                [0, MASS * GRAVITY], rel=0.01
            )
            rig.step(3)
            assert np.flatnonzero(rig.scene["contact"].compute_first_contact(4 * rig.dt).numpy()).tolist() == [0]
            assert sensor.current_air_time.numpy()[1:3, 0] == pytest.approx([4 * rig.dt, 0])
            assert sensor.net_forces_w.numpy()[2:, 0, 2] == pytest.approx(MASS * GRAVITY, rel=0.01)

    def test_a_lift_in_any_substep_reads_zero_though_only_the_last_is_looked_at(self) -> None:
        with self._resting_slab() as rig:
            for phase in range(4):
                rig.data.root_pose.torch[phase, 2] += 1.0
                rig.sim.step()
            rig.scene.update(rig.dt)
            expected = [0.0] * 4 + [MASS * GRAVITY] * (NUM_ENVS - 4)
            assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(expected, rel=0.02)

    def test_envs_never_touch_each_other(self) -> None:
        with self._resting_slab() as rig:
            rig.robot.write_root_pose_to_sim_index(root_pose=rig.data.root_link_pose_w.torch[0].clone())
            before = rig.data.root_pos_w.numpy().copy()
            rig.run(0.2)
            assert rig.data.root_pos_w.numpy() == pytest.approx(before, abs=1e-3)
