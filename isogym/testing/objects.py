"""Contact between bodies, and suction, against closed forms."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from isogym.assets import ImplicitActuatorCfg, RigidObject, RigidObjectCfg, RigidObjectCollectionCfg, SurfaceGripperCfg
from isogym.configs import replace
from isogym.sensors import ContactSensorCfg
from isogym.testing.mechanisms import robot_from
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig
from isogym.usd import Compliance, CuboidCfg, MassPropertiesCfg, RigidBodyPropertiesCfg

SIDE, MASS = 0.1, 0.5
CUBE = CuboidCfg((SIDE,) * 3, mass_props=MassPropertiesCfg(mass=MASS))
FIRM = Compliance(time_constant=0.01, impedance=0.99)

VICE = """
<mujoco>
  <default><geom type="box" size=".01 .03 .03" mass=".5"/><joint type="slide" axis="1 0 0"/></default>
  <worldbody>
    <body name="palm" pos="0 0 1">
      <inertial pos="0 0 0" mass="1" diaginertia=".01 .01 .01"/>
      <body name="left" pos="-.06 0 0"><joint name="left"/><geom/></body>
      <body name="right" pos=".06 0 0"><joint name="right"/><geom/></body>
    </body>
  </worldbody>
</mujoco>"""


def cube_at(*position: float) -> RigidObjectCfg:
    return RigidObjectCfg(spawn=CUBE, init_state=RigidObjectCfg.InitialStateCfg(pos=position))  # type: ignore[arg-type]


def three_cubes() -> dict[str, Any]:
    """The tests that use these share one compiled step."""
    upper = {"middle": cube_at(0, 0, 1.5 * SIDE), "top": cube_at(0, 0, 2.5 * SIDE)}
    return {"robot": cube_at(0, 0, 0.5 * SIDE), "upper": RigidObjectCollectionCfg(upper)}


def _move_upper(rig: Rig, positions: np.ndarray, yaws: np.ndarray) -> None:
    turns = np.stack([0 * yaws, 0 * yaws, np.sin(yaws / 2), np.cos(yaws / 2)], axis=-1)
    poses = np.concatenate([positions + rig.scene.env_origins.cpu().numpy()[:, None], turns], axis=-1)
    rig.scene["upper"].write_body_pose_to_sim_index(body_poses=poses)


class ObjectContract(Contract):
    """Stacks, collisions, grips, kinematic bodies and suction, against closed forms."""

    most_creep: ClassVar[float] = 1e-3

    def test_a_stack_of_three_boxes_stands_for_ten_seconds(self) -> None:
        with self.rig(ground=True, **three_cubes()) as rig:
            rng, share = np.random.default_rng(0), np.linspace(0, 1, NUM_ENVS)[:, None]  # the first stack is exact
            places = np.dstack(
                [share[..., None] * rng.uniform(-0.015, 0.015, (NUM_ENVS, 2, 2)), np.tile([0.15, 0.25], (NUM_ENVS, 1))]
            )
            _move_upper(rig, places, share * rng.uniform(-1, 1, (NUM_ENVS, 2)))
            rig.run(10)
            data = rig.scene["upper"].data
            assert data.body_pos_w.numpy() - rig.scene.env_origins.cpu().numpy()[:, None] == pytest.approx(
                places, abs=3e-3
            )
            assert np.abs(data.body_vel_w.numpy()).max() < 5e-3 and isinstance(rig.robot, RigidObject)
            assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(MASS * GRAVITY, rel=0.02)

    def test_a_pushed_stack_reports_the_friction_and_the_points_of_each_partner(self) -> None:
        paths = ["/World/ground", "{ENV_REGEX_NS}/upper/middle", "{ENV_REGEX_NS}/upper/top"]
        tracked: Any = dict.fromkeys(("track_friction_forces", "track_contact_points", "track_matrix_history"), True)
        touch = ContactSensorCfg("{ENV_REGEX_NS}/robot", 2, filter_prim_paths_expr=paths, **tracked)
        with self.rig(ground=True, **three_cubes(), touch=touch) as rig:
            data, push = rig.scene["touch"].data, np.outer(np.linspace(-1, 1, NUM_ENVS), [0.8, 0.6, 0])
            rig.scene["upper"]["middle"].permanent_wrench_composer.set_forces_and_torques_index(forces=push[:, None])
            rig.run(0.5)
            frictions = data.friction_force_matrix_w.numpy()[:, 0].copy()
            assert frictions == pytest.approx(np.stack([-push, push, 0 * push], 1), abs=0.03)
            points = data.contact_pos_w.numpy()[:, 0] - rig.scene.env_origins.cpu().numpy()[:, None]
            assert points[:, 0] == pytest.approx(0, abs=3e-3) and np.isnan(points[:, 2]).all()
            assert points[:, 1, 2] == pytest.approx(SIDE, abs=3e-3) and np.abs(points[:, 1, :2]).max() < SIDE / 2
            rig.step()
            assert np.array_equal(data.friction_force_matrix_w_history.numpy()[:, 1, 0], frictions)
            weights = data.normal_force_matrix_w_history.numpy()[:, :, 0, :, 2] / (MASS * GRAVITY)
            assert weights == pytest.approx(np.tile([3, -2, 0], (NUM_ENVS, 2, 1)), abs=0.05)
            rig.scene.reset(env_ids=[0])
            assert not data.friction_force_matrix_w_history.numpy()[0].any()
            assert np.isnan(data.contact_pos_w.numpy()[:2, 0, 0, 0]).tolist() == [True, False]

    def test_a_collision_keeps_its_momentum(self) -> None:
        with self.rig(ground=True, **three_cubes()) as rig:
            rig.sim.set_gravity((0.0, 0.0, 0.0))
            rng, upper = np.random.default_rng(0), rig.scene["upper"]
            masses = np.stack([np.linspace(0.3, 2, NUM_ENVS), np.full(NUM_ENVS, MASS)], axis=1)
            upper["middle"].set_masses_index(masses=masses[:, :1])
            places = np.array([[-0.2, 0, 1], [0, 0, 1]]) + rng.uniform(-0.03, 0.03, (NUM_ENVS, 2, 3))
            _move_upper(rig, places, rng.uniform(-1, 1, (NUM_ENVS, 2)))
            upper.write_body_velocity_to_sim_index(body_velocities=[1.0, 0, 0, 0, 0, 0], body_ids=[0])
            rig.run(0.4)
            velocities = upper.data.body_vel_w.numpy()[..., :3]
            assert (masses[..., None] * velocities).sum(1) == pytest.approx(np.outer(masses[:, 0], [1, 0, 0]), abs=2e-3)
            assert velocities[:, 1, 0].min() > 0.15

    def test_a_gripped_cube_holds_while_friction_can_carry_it(self, tmp_path: Path) -> None:
        vice = robot_from(VICE, tmp_path)
        vice.actuators = {"all": ImplicitActuatorCfg([".*"], stiffness=200.0, damping=20.0)}
        touch = ContactSensorCfg("{ENV_REGEX_NS}/cube", filter_prim_paths_expr=["{ENV_REGEX_NS}/robot/left"])
        with self.rig(vice, wrenches=True, compliance=FIRM, cube=cube_at(0, 0, 1), touch=touch) as rig:
            cube, frictions = rig.scene["cube"], np.linspace(0.4, 1.1, NUM_ENVS)[:, None]
            for asset in (cube, rig.robot):
                asset.set_frictions_index(frictions=frictions)
            needed = MASS * GRAVITY / (2 * frictions)
            rig.robot.set_joint_effort_target_index(target=2 * needed * [1, -1])
            rig.run(0.3)
            start = cube.data.root_pose.numpy()[:, 2].copy()
            rig.run(5)
            assert np.abs(cube.data.root_pose.numpy()[:, 2] - start).max() < self.most_creep
            pressing = rig.scene["touch"].data.normal_force_matrix_w.numpy()[:, 0, 0, 0]
            assert pressing == pytest.approx(2 * needed[:, 0], rel=0.02)
            carried = rig.scene["wrenches"].data.force.numpy()[:, 1:, 2].sum(1)
            assert carried == pytest.approx((1 + MASS) * GRAVITY, rel=0.02)
            is_weak = np.arange(NUM_ENVS) % 2 == 0
            rig.robot.set_joint_effort_target_index(target=np.where(is_weak, 0.9, 1.1)[:, None] * needed * [1, -1])
            rig.run(1)
            assert np.array_equal(cube.data.root_pose.numpy()[:, 2] < start - 0.02, is_weak)

    def test_a_cube_lands_where_a_kinematic_shelf_was_put_unless_they_are_filtered(self) -> None:
        fixed = replace(CUBE, rigid_props=RigidBodyPropertiesCfg(kinematic_enabled=True))
        others: Any = {"shelf": RigidObjectCfg(spawn=fixed), "ghost": cube_at(1, 0, 1)}
        filters = [("{ENV_REGEX_NS}/ghost", f"{{ENV_REGEX_NS}}/{name}") for name in ("shelf", "robot")]
        with self.rig(cube_at(1, 0, 1), filters=filters, **others) as rig:
            heights = np.linspace(0.6, 0.85, NUM_ENVS)
            places = rig.scene.env_origins.cpu().numpy() + np.outer(heights, [0, 0, 1]) + np.array([1, 0, 0])
            rig.scene["shelf"].write_root_pose_to_sim_index(root_pose=np.hstack([places, [[0, 0, 0, 1]] * NUM_ENVS]))
            rig.run(1)
            assert rig.data.root_pose.numpy()[:, 2] == pytest.approx(heights + SIDE, abs=2e-3)
            assert rig.scene["ghost"].data.root_pose.numpy()[:, 2] == pytest.approx(1 - GRAVITY / 2, abs=0.03)

    def test_suction_holds_within_its_reach_and_lets_go_past_its_limits(self, tmp_path: Path) -> None:
        vice = robot_from(VICE, tmp_path)
        vice.actuators = {"all": ImplicitActuatorCfg([".*"], stiffness=2000.0, damping=100.0)}
        cup = SurfaceGripperCfg(
            "{ENV_REGEX_NS}/robot/left", (0, 0, -0.03), (0, 0, -1), 0.02, 10.0, 4.0, retry_interval=10.0
        )
        with self.rig(vice, cube=cube_at(-0.06, 0, 0.91), cup=cup) as rig:
            cube, cup = rig.scene["cube"], rig.scene["cup"]
            pose = cube.data.root_link_pose_w.numpy().copy()
            pose[0, 2] -= 0.015  # out of reach
            cube.write_root_pose_to_sim_index(root_pose=pose)
            cup.set_grippers_command([1, -1, 1, 1, 1, 1, 1, 1])
            rig.step()
            spare, loads = 10 - MASS * GRAVITY, np.zeros((NUM_ENVS, 1, 3))
            loads[2:6, 0] = np.array([[0, 0, -0.9 * spare], [0, 0, -1.1 * spare], [3.6, 0, 0], [0, 4.4, 0]])
            for share in np.linspace(0, 1, 120):
                cube.permanent_wrench_composer.set_forces_and_torques_index(forces=share * loads, is_global=True)
                rig.step()
            rig.run(0.5)
            assert cup.data.state.numpy().tolist() == [0, -1, 1, 0, 1, 0, 1, 1]
            moved = cube.data.root_pos_w.numpy() - pose[:, :3]
            assert np.array_equal(moved[:, 2] < -0.1, cup.data.state.numpy() < 1)
            assert moved[4] == pytest.approx([3.6 / 2000, 0, 0], abs=1e-4)  # the load reaches the carrier's drive
            rig.robot.set_joint_position_target_index(target=-0.002, joint_ids=[0])
            cup.set_grippers_command([-1, 0], env_ids=[6, 7])
            rig.run(0.5)
            moved = cube.data.root_pos_w.numpy() - pose[:, :3]
            assert moved[6, 2] < -0.1 and moved[7] == pytest.approx([-0.002, 0, 0], abs=1e-4)
