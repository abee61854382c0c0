"""Objects and robots whose size differs from env to env, against closed forms."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg, RigidObjectCfg, SurfaceGripperCfg
from isogym.scene import TerrainImporterCfg
from isogym.testing.mechanisms import robot_from
from isogym.testing.objects import CUBE, SIDE, VICE, cube_at
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.testing.terrain import BALL, FRUSTUM, OUTWARD, PIT, PIT_AND_HILL, PIT_WALL, RADIUS, UP, place
from isogym.usd import FileCfg, MultiAssetCfg

SCALES = (0.5, 2.0, 1.25)
EACH = np.resize(SCALES, NUM_ENVS)
OFF_CENTRE_BALL = f"""
<mujoco>
  <worldbody><body name="ball"><freejoint/><geom size="{RADIUS}" pos="0 .1 0" mass="1"/></body></worldbody>
</mujoco>"""


def scaled_object(mjcf: str, file: Path, scales: tuple[float, ...] = SCALES) -> RigidObjectCfg:
    file.write_text(mjcf)
    return RigidObjectCfg(spawn=FileCfg(file), scales=scales)


PENDULUM = """
<mujoco>
  <worldbody><body name="post" pos="0 0 2"><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
    <body name="bob" pos="{0} 0 0"><joint axis="0 1 0" pos="-{0} 0 0"/><geom size="{1}"/></body>
  </body></worldbody>
</mujoco>"""
ARMS_AND_RADII = ((0.3, 0.05), (0.7, 0.2))


def pendulums(folder: Path) -> ArticulationCfg:
    """Two pendulums that start level, which the envs take in turn."""
    paths = [folder / f"pendulum_{index}.xml" for index in range(2)]
    for path, sizes in zip(paths, ARMS_AND_RADII, strict=True):
        path.write_text(PENDULUM.format(*sizes), encoding="utf-8")
    return ArticulationCfg(spawn=MultiAssetCfg(assets=[FileCfg(path) for path in paths]))


class SizeContract(Contract):
    """A rigid object's `scales`, and a `MultiAssetCfg`'s link lengths."""

    def test_each_envs_own_pendulum_starts_to_fall_as_its_length_says(self, tmp_path: Path) -> None:
        with self.rig(pendulums(tmp_path)) as rig:
            rig.step()
            arm, radius = np.resize(ARMS_AND_RADII, (NUM_ENVS, 2)).T
            expected = GRAVITY * arm / (arm**2 + 0.4 * radius**2)
            assert rig.data.joint_acc.numpy()[:, 0] == pytest.approx(expected, rel=1e-3)

    def test_a_scaled_cube_rests_on_a_scaled_hull(self, tmp_path: Path) -> None:
        frustum = scaled_object(FRUSTUM, tmp_path / "frustum.xml")
        with self.rig(RigidObjectCfg(spawn=CUBE, scales=(1.6, 0.7)), ground=True, frustum=frustum) as rig:
            heights = 0.1 * EACH + 0.5 * SIDE * np.resize([1.6, 0.7], NUM_ENVS)
            place(rig, np.outer(heights + 0.01, UP), Rotation.from_euler("z", np.linspace(0, 1, NUM_ENVS)[:, None]))
            rig.run(1)
            assert rig.scene["frustum"].data.root_pose.numpy()[:, 2] == pytest.approx(0, abs=2e-3)
            assert rig.data.root_pose.numpy()[:, 2] == pytest.approx(heights, abs=3e-3)

    def test_a_ball_of_any_size_rolls_as_a_solid_one_does(self, tmp_path: Path) -> None:
        with self.rig(scaled_object(OFF_CENTRE_BALL, tmp_path / "ball.xml"), ground=True) as rig:
            rig.robot.set_frictions_index(frictions=1.0)
            rig.sim.set_gravity((1.4, 0.0, -GRAVITY))
            place(rig, np.outer(RADIUS * EACH, UP), Rotation.identity(NUM_ENVS))
            rig.run(1)
            assert rig.data.root_lin_vel_w.numpy() == pytest.approx(np.tile([1.0, 0, 0], (NUM_ENVS, 1)), abs=0.03)
            assert rig.data.root_ang_vel_w.numpy()[:, 1] == pytest.approx(1 / (RADIUS * EACH), rel=0.04)

    def test_a_scaled_ball_stops_its_own_radius_from_a_stair(self) -> None:
        terrain = TerrainImporterCfg(terrain_generator=PIT_AND_HILL)
        with self.rig(RigidObjectCfg(spawn=BALL, scales=SCALES), terrain=terrain) as rig:
            radii = RADIUS * EACH[:, None]
            rig.sim.set_gravity(GRAVITY * (0.3 * OUTWARD - UP))
            rig.robot.set_frictions_index(frictions=0.05)
            place(rig, PIT + OUTWARD * (PIT_WALL - 2 * radii) + UP * radii)
            rig.run(2)
            corner = PIT + OUTWARD * (PIT_WALL - radii) + UP * radii
            assert rig.data.root_pos_w.numpy() == pytest.approx(corner, abs=2e-3)

    def test_suction_reaches_only_the_cubes_that_are_large_enough(self, tmp_path: Path) -> None:
        vice = robot_from(VICE, tmp_path)
        vice.actuators = {"all": ImplicitActuatorCfg([".*"], stiffness=2000.0, damping=100.0)}
        cup = SurfaceGripperCfg("{ENV_REGEX_NS}/robot/left", (0, 0, -0.03), (0, 0, -1), max_grip_distance=0.02)
        cube = cube_at(-0.06, 0, 0.9)  # at a scale of 1, it lies just at that reach
        cube.scales = (0.95, 1.05)
        with self.rig(vice, cube=cube, cup=cup) as rig:
            rig.scene["cup"].set_grippers_command(1.0)
            rig.run(0.3)
            assert np.array_equal(rig.scene["cube"].data.root_pose.numpy()[:, 2] > 0.89, np.arange(NUM_ENVS) % 2)
