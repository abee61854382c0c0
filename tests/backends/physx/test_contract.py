"""ovphysx takes one device in a process, so the classes for a second device are skipped. Select one with -m."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from isogym.backends.physx import OvPhysxCfg
from isogym.errors import CapacityError, UnsupportedError
from isogym.sensors import ContactSensorCfg
from isogym.tasks.robots import FRANKA_CFG, HUMANOID_CFG
from isogym.testing import (
    BackendContract,
    ContactContract,
    JointContract,
    LifeCycleContract,
    SceneryContract,
    TaskContract,
    TerrainContract,
    WholeModelContract,
)
from isogym.testing.contacts import SLAB, body_at
from isogym.testing.oracle.world import open_world
from isogym.testing.reference import mujoco_spec, scramble
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.testing.scenery import SLOPE, groove
from isogym.testing.whole_models import FLOOR, TOUCHING, Part
from isogym.usd import CollisionPropertiesCfg, RigidBodyMaterialCfg, SphereCfg
from tests.backends.physx.machines import (
    FREE,
    HELD,
    JOINED,
    PINCER,
    assert_close_in_time,
    assert_pincer_turns_as_one,
    errors_in_time,
)
from tests.oracle.layouts import CUBE_ON_TRAY, UPRIGHT
from tests.oracle.test_objects import fall_on_tray


class PhysxTerrainContract(TerrainContract):
    def test_a_ball_stops_against_the_vertical_face_of_a_stair(self, request):
        reason = "on the CPU, PhysX misreports the forces of a shape that touches two faces of a mesh"
        request.applymarker(pytest.mark.xfail(self.device == "cpu", strict=True, reason=reason))
        super().test_a_ball_stops_against_the_vertical_face_of_a_stair()


class PhysxModelContract(SceneryContract, WholeModelContract):
    """PhysX's contacts and constraints are not MuJoCo's, so those are compared in time, and not in one step."""

    machines = FREE
    model_tolerance = 1e-2

    @pytest.mark.parametrize(("parts", "on_the_way"), [(HELD, 0.02), (JOINED, 0.04)], ids=["held", "joined"])
    def test_limits_couplings_and_loops_follow_mujoco(self, parts, on_the_way, tmp_path):
        """A loop's joint has MuJoCo's spring and damper, but not its inertia, so it yields more to a jolt."""
        with self._twin(tmp_path, [*parts.values(), PINCER]) as twin:
            assert_close_in_time(errors_in_time(twin, twin.scene.sim.step), on_the_way)
            assert_pincer_turns_as_one(twin)

    def test_a_switch_that_physx_lacks_is_refused(self, tmp_path):
        with self._twin(tmp_path, list(JOINED.values())) as twin:
            twin.scene.sim.step()
            twin.scene.mechanisms.set_equality_active_index(active=1.0, equality_ids=[3], env_ids=[2])
            with pytest.raises(UnsupportedError, match="cannot switch a loop"):
                twin.scene.sim.step()

    def test_pairs_masks_adhesion_and_planes_step_as_in_mujoco(self, tmp_path):
        """Of those, PhysX has masks and planes."""
        ghost = '<body name="ghost" pos="0 2 .1"><freejoint/><geom size=".1" contype="2" conaffinity="2"/></body>'
        with self._twin(tmp_path, [TOUCHING["wall"], Part(set(), ghost)], FLOOR) as twin:
            for _ in range(75):
                twin.scene.sim.step()
            rolled, fallen = (twin.scene[name].data.root_pose.numpy()[:, :3] for name in ("leaning", "ghost"))
            assert fallen[:, 2] == pytest.approx(0.1 - GRAVITY * 0.3**2 / 2, abs=0.01)
            assert (rolled - [-3, 4, 0]) @ [0.6, 0, 0.8] == pytest.approx(0.1, abs=2e-3)
            way = GRAVITY * 0.6 / 1.4 * 0.3**2 / 2
            assert (rolled - [-3.54, 4, 0.529]) @ [0.8, 0, -0.6] == pytest.approx(way, rel=0.03)

    def test_a_concave_mesh_has_its_envs_pose_and_friction_and_is_a_sensors_partner(self, tmp_path):
        touch = ContactSensorCfg("{ENV_REGEX_NS}/robot", filter_prim_paths_expr=["{ENV_REGEX_NS}/groove"])
        with self.rig(body_at(SLAB, 0.0), groove=groove(tmp_path), touch=touch) as rig:
            lifts, frictions = np.linspace(0, 0.7, NUM_ENVS), np.tile([0.3, 0.8], NUM_ENVS // 2)
            places = rig.scene.env_origins.cpu().numpy() + np.outer(lifts, [0, 0, 1])
            rig.scene["groove"].write_root_pose_to_sim_index(root_pose=np.c_[places, [[0, 0, 0, 1]] * NUM_ENVS])
            rig.scene["groove"].data.shape_friction.torch[:, 0] = torch.tensor(frictions)
            rig.data.shape_friction.torch.zero_()
            angle = np.arctan(SLOPE)
            normal, turn = np.array([0, -np.sin(angle), np.cos(angle)]), [np.sin(angle / 2), 0, 0, np.cos(angle / 2)]
            places += [0, 0.6, 0.6 * SLOPE] + normal * SLAB.size[2] / 2
            rig.robot.write_root_pose_to_sim_index(root_pose=np.c_[places, [turn] * NUM_ENVS])
            rig.run(0.3)
            speeds = 0.3 * GRAVITY * np.maximum(np.sin(angle) - frictions * np.cos(angle), 0)
            assert np.linalg.norm(rig.data.root_lin_vel_w.numpy(), axis=1) == pytest.approx(speeds, abs=0.02)
            pressing = rig.scene["touch"].data.normal_force_matrix_w.numpy()[:, 0, 0] @ normal
            assert pressing == pytest.approx(rig.data.body_mass.numpy()[:, 0] * GRAVITY * np.cos(angle), rel=0.05)


class TestTgsOnCpu(
    JointContract, ContactContract, PhysxTerrainContract, PhysxModelContract, LifeCycleContract, TaskContract
):
    """The default solver takes several short steps in one, so its step is not the one that MuJoCo takes."""

    physics = OvPhysxCfg()
    repeat_tolerance = 0.02  # PhysX keeps its contact caches to itself


@pytest.mark.cuda
class TestTgsOnCuda(TestTgsOnCpu):
    device = "cuda"


class TestOnCpu(PhysxTerrainContract, PhysxModelContract, BackendContract):
    physics = OvPhysxCfg(solver_type="PGS")
    step_tolerance = 1e-2
    repeat_tolerance = TestTgsOnCpu.repeat_tolerance
    tree_seeds = (0, 1)
    linkage_dt = 1 / 960  # its root differs as the humanoid's does, below: by 2.7% at 120 Hz
    tumbling_dt = 1 / 480  # and so does the ant's: by 1.7% at 120 Hz, and in proportion to the step

    def test_damping_and_caps_on_speed_drag_each_link(self, tmp_path):
        """Its root differs by 4.9% at 960 Hz, whether PhysX applies the drag or the core does."""
        self.linkage_dt = 1 / 3840
        super().test_damping_and_caps_on_speed_drag_each_link(tmp_path)

    @pytest.mark.parametrize(
        "robot",
        ["cartpole", "ant", pytest.param("humanoid", marks=pytest.mark.xfail(strict=True, reason="see the next test"))],
    )
    def test_a_shipped_robot_steps_as_in_mujoco(self, robot):
        super().test_a_shipped_robot_steps_as_in_mujoco(robot)

    def test_the_humanoid_differs_from_mujoco_only_at_the_root_and_less_with_a_shorter_step(self):
        """PhysX corrects a floating root's velocity to conserve momentum while the limbs move. MuJoCo does not."""
        errors = {}
        for dt in (1 / 120, 1 / 480):
            with self.rig(HUMANOID_CFG, dt=dt) as rig:
                scramble(rig, seed=0)
                twins = self._twins(mujoco_spec(rig.robot.model), rig)
                rig.step()
                whole = max(twin.step_error() for twin in twins)
                joints = max(
                    abs(twin.rig_velocity() - twin.data.qvel)[6:].max() / abs(twin.data.qvel).max() for twin in twins
                )
                errors[dt] = whole, joints
        print(errors)
        assert errors[1 / 120][1] < self.step_tolerance and errors[1 / 480][0] < self.step_tolerance

    @pytest.mark.skip(reason="these expect MuJoCo's soft contacts; TestHardUses has PhysX's margin and torsion")
    def test_each_ball_has_its_own_surface(self):
        super().test_each_ball_has_its_own_surface()

    # test_deformables.py has these three, with the settings that a soft body needs.
    test_a_reset_restores_and_unpins_one_envs_block = None
    test_a_hanging_block_sags_by_its_stiffness_and_a_camera_and_a_ray_see_it = None
    test_a_blocks_weight_reaches_the_body_that_it_stands_on = None

    def test_a_stack_of_three_boxes_stands_for_ten_seconds(self):
        self.physics = self.physics.replace(min_position_iteration_count=48)  # at 16, it stands but trembles
        super().test_a_stack_of_three_boxes_stands_for_ten_seconds()

    def test_many_envs_keep_their_order_and_the_terminal_stays_quiet(self, capfd):
        with self.env("Cartpole-Direct-v0", num_envs=70) as env:
            env.reset()
            robot, force = env.scene["robot"], torch.linspace(-1, 1, 70)[:, None]
            robot.write_joint_state_to_sim_index(position=0.0, velocity=0.0)
            robot.set_masses_index(masses=1 + force.abs(), body_ids=[1])
            speed = env.step(force)[0]["policy"][:, 2].cpu()
            assert (speed.diff() > 0).all() and speed[-1] == pytest.approx(0.7, abs=0.1)
            assert env.sim.physics_manager.get_physics_sim_view() is env.sim.physics_manager.backend.physx
        out, err = capfd.readouterr()
        assert not out and all("Compiling" in line for line in err.split("\r") if line.strip())


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"

    def test_an_overflow_names_its_setting(self):
        with self.env("Cartpole-Direct-v0"):  # skips where ovphysx cannot run
            cramped = OvPhysxCfg(gpu_max_rigid_patch_count=16)
        with gym.make("Ant-Direct-v0", physics=cramped, num_envs=256, device="cuda") as env:
            env.reset()
            with pytest.raises(CapacityError, match="gpu_max_rigid_patch_count above 16"):
                for _ in range(60):
                    env.step(env.actions.clone())


class TestHardUses(Contract):
    physics = OvPhysxCfg()

    def test_a_joint_cruises_at_its_velocity_limit(self):
        with self.rig(FRANKA_CFG, dt=1 / 60) as rig:
            rig.robot.set_joint_position_target_index(target=rig.data.joint_pos.numpy().copy())
            rig.robot.set_joint_position_target_index(target=2.5, joint_ids=[0])
            rig.run(0.25)
            for _ in range(30):
                rig.step()
                assert rig.data.joint_vel.numpy()[:, 0] == pytest.approx(2.175, rel=0.1)

    def test_continuous_collision_stops_a_falling_cube_on_a_thin_table(self):
        qpos, _ = fall_on_tray(
            OvPhysxCfg, [(0, 0, 1 + 0.01 * index, *UPRIGHT) for index in range(8)], seconds=2, sensors=False
        )
        assert qpos[-1, :, 2] == pytest.approx(0.015, abs=0.002)

    def test_a_margin_lifts_a_ball_and_torsional_friction_slows_its_spin(self):
        props = CollisionPropertiesCfg(contact_margin=0.02)
        ball = SphereCfg(
            0.1, physics_material=RigidBodyMaterialCfg(1.0, torsional_friction=0.002), collision_props=props
        )
        with self.rig(body_at(ball, 0.12), ground=True) as rig:
            rig.data.root_velocity.torch[:, 5] = 5.0
            rig.run(0.5)
            assert rig.data.root_pose.numpy()[:, 2] == pytest.approx(0.12, abs=5e-4)
            slowing = 0.002 * GRAVITY / (0.4 * 0.1**2) * 0.5
            assert 5 - rig.data.root_velocity.numpy()[:, 5] == pytest.approx(slowing, rel=0.1)

    def test_a_kinematic_bodys_velocity_is_not_dropped_in_silence(self):
        with open_world(CUBE_ON_TRAY, self.physics, 2, sensors=False) as world:
            world.scene["tray"].write_root_velocity_to_sim_index(root_velocity=[0.3, 0, 0, 0, 0, 0])
            with pytest.warns(UserWarning, match="carries nothing"):
                world.step()
