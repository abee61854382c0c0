"""Terrains and convex hulls, against closed forms."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg
from isogym.scene import SlopeTerrainCfg, StairsTerrainCfg, TerrainGeneratorCfg, TerrainImporterCfg
from isogym.sensors import ContactSensorCfg
from isogym.testing.contacts import MASS, body_at
from isogym.testing.mechanisms import robot_from
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig
from isogym.usd import CapsuleCfg, CuboidCfg, CylinderCfg, MassPropertiesCfg, SphereCfg
from isogym.usd.spawners import ShapeCfg

RADIUS, THIN, RISE, TREAD, SLOPE = 0.05, 0.01, 0.15, 0.3, 0.3
BALL = SphereCfg(RADIUS, mass_props=MassPropertiesCfg(mass=MASS))
PIT_AND_HILL = TerrainGeneratorCfg(
    {
        "pit": StairsTerrainCfg(step_height_range=(RISE, RISE), step_width=TREAD, inverted=True),
        "hill": SlopeTerrainCfg(slope_range=(SLOPE, SLOPE)),
    },
    num_rows=1,
    num_cols=2,
)
PIT, HILL = np.array([0.0, -4.0, -5 * RISE]), np.array([0.0, 4.0, 2.75 * SLOPE])
"""The middle of each one's platform."""
PIT_WALL = 1.8
"""From the pit's middle to its first riser."""
_TURNS = Rotation.from_euler("z", np.arange(NUM_ENVS)[:, None] * math.pi / 2)
OUTWARD, UP = _TURNS.apply([1, 0, 0]), np.array([0.0, 0.0, 1.0])

FRUSTUM = f"""
<mujoco>
  <asset>
    <mesh name="frustum" vertex="-.2 -.2 0  .2 -.2 0  .2 .2 0  -.2 .2 0  -.1 -.1 .1  .1 -.1 .1  .1 .1 .1  -.1 .1 .1"/>
  </asset>
  <worldbody><body name="frustum"><freejoint/><geom type="mesh" mesh="frustum" mass="{MASS}"/></body></worldbody>
</mujoco>"""


def place(rig: Rig, positions: np.ndarray, turns: Rotation = _TURNS) -> None:
    rig.robot.write_root_pose_to_sim_index(
        root_pose=np.hstack([positions + rig.sim.env_origins.cpu().numpy(), turns.as_quat()])
    )


class TerrainContract(Contract):
    """Stairs, slopes, seams and convex hulls, against closed forms."""

    @contextlib.contextmanager
    def on_terrain(self, robot: ArticulationCfg) -> Iterator[Rig]:
        contact = ContactSensorCfg("{ENV_REGEX_NS}/robot", filter_prim_paths_expr=["/World/ground"])
        with self.rig(robot, terrain=TerrainImporterCfg(terrain_generator=PIT_AND_HILL), contact=contact) as rig:
            yield rig

    def test_a_ball_stops_against_the_vertical_face_of_a_stair(self) -> None:
        with self.on_terrain(body_at(BALL, RADIUS)) as rig:
            gravity = GRAVITY * (OUTWARD * np.linspace(0.3, 1.5, NUM_ENVS)[:, None] - UP)
            rig.sim.set_gravity(gravity)
            rig.robot.set_frictions_index(frictions=0.05)
            place(rig, PIT + OUTWARD * (PIT_WALL - 2 * RADIUS) + UP * RADIUS)
            rig.run(2)
            corner, sensor = PIT + OUTWARD * (PIT_WALL - RADIUS) + UP * RADIUS, rig.scene["contact"].data
            assert rig.data.root_pos_w.numpy() == pytest.approx(corner, abs=2e-3)
            assert sensor.net_forces_w.numpy()[:, 0] == pytest.approx(-MASS * gravity, abs=0.2)
            assert sensor.normal_force_matrix_w.numpy()[:, 0, 0] == pytest.approx(
                sensor.net_normal_forces_w.numpy()[:, 0], abs=1e-3
            )

    def test_a_ball_rolls_down_a_slope_across_its_seams(self) -> None:
        with self.on_terrain(body_at(BALL, RADIUS)) as rig:
            angle = math.atan(SLOPE)
            normal, downhill = OUTWARD * math.sin(angle) + UP * math.cos(angle), OUTWARD - UP * SLOPE
            place(rig, HILL + OUTWARD + 0.4 * downhill + RADIUS * normal + _TURNS.apply([0, 0.03, 0]))
            rig.run(0.25)
            for _ in range(round(0.75 / rig.dt)):
                rig.step()
                assert np.vecdot(rig.data.root_lin_vel_w.numpy(), normal) == pytest.approx(0, abs=0.01)
            velocity = downhill * math.cos(angle) * GRAVITY * math.sin(angle) / 1.4
            assert rig.data.root_lin_vel_w.numpy() == pytest.approx(velocity, abs=0.04)

    def test_a_rod_rests_on_the_edges_of_stairs(self) -> None:
        with self.on_terrain(body_at(CapsuleCfg(0.02, 0.8, "X"), 1.0)) as rig:
            rig.robot.set_frictions_index(frictions=1.0)
            turns = _TURNS * Rotation.from_euler("y", -math.atan2(RISE, TREAD))
            resting = PIT + OUTWARD * (PIT_WALL + 1.5 * TREAD) + UP * 2.5 * RISE + turns.apply([0, 0, 0.02])
            place(rig, resting + 0.002 * UP, turns)
            rig.run(0.5)
            assert rig.data.root_pos_w.numpy() == pytest.approx(resting, abs=5e-3)
            weight = rig.data.body_mass.numpy()[:, 0] * GRAVITY
            assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(weight, rel=0.02)

    @pytest.mark.parametrize(
        "thin",
        [SphereCfg(THIN), CapsuleCfg(THIN, 0.2, "X"), CuboidCfg((0.2, 0.1, 2 * THIN)), CylinderCfg(0.1, 2 * THIN)],
        ids=lambda shape: type(shape).__name__,
    )
    def test_a_thin_collider_that_lands_hard_does_not_fall_through(self, thin: ShapeCfg) -> None:
        with self.on_terrain(body_at(thin, 1.0)) as rig:
            place(rig, PIT + OUTWARD + np.outer(np.linspace(0.05, 0.4, NUM_ENVS), UP))
            rig.run(1)
            assert rig.data.root_pos_w.numpy()[:, 2] == pytest.approx(PIT[2] + THIN, abs=2e-3)

    @pytest.mark.parametrize("start", [PIT - (0.2, 0, 0), (3.1, -8.5, 0)], ids=["platform", "beyond"])
    def test_a_rod_that_lands_on_a_seam_slides_straight_on(self, start: np.ndarray) -> None:
        with self.on_terrain(body_at(CapsuleCfg(THIN, 0.2, "X"), 1.0)) as rig:
            rig.robot.set_frictions_index(frictions=0.0)
            turns = Rotation.from_euler("zy", np.stack([np.arange(NUM_ENVS), np.full(NUM_ENVS, 0.1)], axis=1))
            place(rig, start + np.linspace([0, -0.1, 0.04], [0, 0.1, 0.04], NUM_ENVS), turns)
            rig.robot.write_root_velocity_to_sim_index(root_velocity=[1.0, 0, -1.0, 0, 0, 0])
            rig.run(0.5)
            assert rig.data.root_lin_vel_w.numpy() == pytest.approx(np.tile([1, 0, 0], (NUM_ENVS, 1)), abs=0.01)

    def test_a_hull_rests_on_either_face(self, tmp_path: Path) -> None:
        with self.rig(robot_from(FRUSTUM, tmp_path), ground=True) as rig:
            is_upturned = np.arange(NUM_ENVS) % 2
            turns = _TURNS * Rotation.from_euler("x", math.pi * is_upturned[:, None] + 0.1)
            place(rig, np.outer(0.05 + 0.1 * is_upturned, UP), turns)
            rig.run(1.5)
            assert rig.data.root_pos_w.numpy()[:, 2] == pytest.approx(0.1 * is_upturned, abs=2e-3)
            assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(MASS * GRAVITY, rel=0.01)
