"""ovphysx takes one device in a process, so the classes for a second device are skipped. Select one with -m."""

import gymnasium as gym
import pytest
import torch

from isogym.backends.physx import OvPhysxCfg
from isogym.errors import CapacityError
from isogym.tasks.robots import FRANKA_CFG, HUMANOID_CFG
from isogym.testing import (
    BackendContract,
    ContactContract,
    JointContract,
    LifeCycleContract,
    TaskContract,
    TerrainContract,
)
from isogym.testing.oracle.world import open_world
from isogym.testing.reference import mujoco_spec, scramble
from isogym.testing.rig import Contract
from tests.oracle.layouts import CUBE_ON_TRAY, UPRIGHT
from tests.oracle.test_objects import fall_on_tray


class PhysxTerrainContract(TerrainContract):
    def test_a_ball_stops_against_the_vertical_face_of_a_stair(self, request):
        reason = "on the CPU, PhysX misreports the forces of a shape that touches two faces of a mesh"
        request.applymarker(pytest.mark.xfail(self.device == "cpu", strict=True, reason=reason))
        super().test_a_ball_stops_against_the_vertical_face_of_a_stair()


class TestTgsOnCpu(JointContract, ContactContract, PhysxTerrainContract, LifeCycleContract, TaskContract):
    """The default solver takes several short steps in one, so its step is not the one that MuJoCo takes."""

    physics = OvPhysxCfg()
    repeat_tolerance = 0.02  # PhysX keeps its contact caches to itself


@pytest.mark.cuda
class TestTgsOnCuda(TestTgsOnCpu):
    device = "cuda"


class TestOnCpu(PhysxTerrainContract, BackendContract):
    physics = OvPhysxCfg(solver_type="PGS")
    step_tolerance = 1e-2
    repeat_tolerance = TestTgsOnCpu.repeat_tolerance
    tree_seeds = (0, 1)
    linkage_dt = 1 / 960  # its root differs as the humanoid's does, below: by 2.7% at 120 Hz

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
        qpos, _ = fall_on_tray(OvPhysxCfg, [(0, 0, 1 + 0.01 * index, *UPRIGHT) for index in range(8)], seconds=2)
        assert qpos[-1, :, 2] == pytest.approx(0.015, abs=0.002)

    def test_a_kinematic_bodys_velocity_is_not_dropped_in_silence(self):
        with open_world(CUBE_ON_TRAY, self.physics, 2, sensors=False) as world:
            world.scene["tray"].write_root_velocity_to_sim_index(root_velocity=[0.3, 0, 0, 0, 0, 0])
            with pytest.warns(UserWarning, match="carries nothing"):
                world.step()
