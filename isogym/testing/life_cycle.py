"""Building, stopping and closing."""

import math

import numpy as np
import pytest

from isogym.errors import LifecycleError
from isogym.sim import PhysicsEvent
from isogym.tasks.robots import ANT_CFG, CARTPOLE_CFG
from isogym.testing.rig import Contract


class LifeCycleContract(Contract):
    """Hard and soft resets, stopping, native views, two simulations at once, and recovery from NaN."""

    def test_a_hard_reset_rebuilds_and_a_soft_one_keeps_the_state(self) -> None:
        with self.rig(CARTPOLE_CFG) as rig:
            events: list[PhysicsEvent] = []
            for event in (PhysicsEvent.STOP, PhysicsEvent.PHYSICS_READY):
                rig.sim.physics_manager.register_callback(lambda _, event=event: events.append(event), event)  # type: ignore[misc]
            position = rig.data.joint_pos.torch

            def pushed() -> np.ndarray:
                rig.robot.set_joint_effort_target_index(target=5.0)
                rig.step(10)
                return position.cpu().numpy().copy()

            first = pushed()
            rig.sim.reset(soft=True)
            assert not events and position.all()
            rig.sim.reset()
            assert events == [PhysicsEvent.STOP, PhysicsEvent.PHYSICS_READY] and not position.any()
            assert pushed() == pytest.approx(first, rel=1e-4)

    def test_a_stopped_simulation_refuses_to_step_until_it_plays(self) -> None:
        with self.rig(CARTPOLE_CFG) as rig:
            rig.robot.set_masses_index(masses=4.0)
            rig.sim.stop()
            with pytest.raises(LifecycleError, match="play"):
                rig.step()
            rig.sim.play()
            rig.robot.write_joint_armature_to_sim_index(armature=1e4, joint_ids=[1])
            rig.robot.set_joint_effort_target_index(target=8.0, joint_ids=[0])
            rig.step()
            assert rig.data.joint_acc.numpy()[:, 0] == pytest.approx(1.0, rel=0.01)  # the new masses outlived the stop
        with pytest.raises(LifecycleError, match="closed"):
            rig.step()

    def test_native_views_and_scene_data_last_from_the_first_reset_to_the_close(self) -> None:
        with self.rig(ANT_CFG, dt=1 / 120, ground=True, wrenches=True) as rig:
            rig.step(3)
            manager = rig.sim.physics_manager
            views = [
                lambda: rig.robot.root_view,
                lambda: rig.scene["contact"].contact_view,
                manager.get_scene_data_backend,
            ]
            assert all(view() is not None for view in views)
            data = manager.get_scene_data_backend()
            torso = data.transforms.transforms.numpy()[data.transform_paths.index("/World/envs/env_3/robot/torso")]  # type: ignore[union-attr]
            assert torso == pytest.approx(rig.data.root_link_pose_w.numpy()[3], abs=1e-6)
        for view in (*views, manager.get_physics_sim_view):
            with pytest.raises(LifecycleError, match="closed"):
                view()

    def test_two_simulations_live_side_by_side(self) -> None:
        with self.rig(CARTPOLE_CFG) as first:
            with self.rig(CARTPOLE_CFG) as second:
                second.robot.set_joint_effort_target_index(target=5.0)
                second.step(5)
                first.step(5)
                assert first.data.joint_pos.torch.abs().max() < 1e-6 and second.data.joint_pos.torch.all()
                expected = second.data.joint_pos.numpy().copy()
            first.robot.set_joint_effort_target_index(target=5.0)
            first.step(5)
            assert first.data.joint_pos.numpy() == pytest.approx(expected, rel=1e-3)

    def test_an_env_that_went_nan_comes_back_clean(self) -> None:
        with self.rig(ANT_CFG, dt=1 / 120, ground=True, wrenches=True) as rig:
            rig.robot.write_joint_velocity_to_sim_index(velocity=math.nan, env_ids=[0])
            rig.step(3)
            assert rig.data.joint_pos.torch[1:].isfinite().all()
            rig.scene.reset(env_ids=[0])
            for field in ("root_pose", "root_velocity", "joint_pos", "joint_vel"):
                getattr(rig.data, field).torch[0] = getattr(rig.data, field).torch[1]
            rig.step(3)
            assert rig.data.joint_pos.numpy()[0] == pytest.approx(rig.data.joint_pos.numpy()[1], abs=0.01)
