"""Jacobians, the mass matrix, gravity forces, and links' accelerations and own velocities, against C MuJoCo."""

import mujoco
import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing.mechanisms import LINKAGE, robot_from
from isogym.testing.reference import Twin, scramble
from isogym.testing.rig import NUM_ENVS, Contract
from isogym.testing.trees import random_tree


def jacobian(twin, body, point):
    rows = np.zeros((6, twin.model.nv))
    mujoco.mj_jac(twin.model, twin.data, rows[:3], rows[3:], point, body)
    return rows


@pytest.fixture(params=["balls", 0, 1])
def robot(request, tmp_path):
    """The trees of the contract's first seeds: one floats, and one is fixed."""
    if request.param == "balls":
        return robot_from(LINKAGE, tmp_path), mujoco.MjSpec.from_string(LINKAGE)
    return random_tree(request.param, tmp_path)


class TestBodyDynamics(Contract):
    physics = FusedCfg()

    def test_jacobians_and_link_velocities_are_mujocos(self, robot):
        with self.rig(robot[0]) as rig:
            data, origins = rig.data, rig.scene.env_origins.cpu().numpy()
            of_coms, of_links = data.body_com_jacobian_w, data.body_link_jacobian_w
            limits = data.joint_pos_limits.numpy().copy()
            for seed in range(3):  # each is a new direction for the Jacobians to be right in
                rig.robot.write_joint_position_limit_to_sim_index(limits=limits)
                scramble(rig, seed)
                rates = data.joint_vel.numpy()
                rates = rates if rig.robot.is_fixed_base else np.hstack([data.root_velocity.numpy(), rates])
                for env in range(NUM_ENVS):
                    twin = Twin(robot[1], rig, env)
                    for ours, points in ((of_coms, twin.data.xipos), (of_links, twin.data.xpos)):
                        expected = np.array(
                            [jacobian(twin, body, points[body]) @ twin.data.qvel for body in range(1, len(points))]
                        )
                        assert ours.numpy()[env] @ rates[env] == pytest.approx(expected, abs=1e-4)
                    assert data.body_link_vel_w.numpy()[env] == pytest.approx(expected, abs=1e-4)
                    assert data.root_link_vel_w.numpy()[env] == pytest.approx(expected[0], abs=1e-4)
                    in_root = expected[0, :3] @ twin.data.xmat[1].reshape(3, 3)
                    assert data.root_link_lin_vel_b.numpy()[env] == pytest.approx(in_root, abs=1e-4)
                    assert data.body_com_pos_w.numpy()[env] - origins[env] == pytest.approx(
                        twin.data.xipos[1:], abs=1e-4
                    )
                    assert data.root_com_pos_w.numpy()[env] - origins[env] == pytest.approx(
                        twin.data.xipos[1], abs=1e-4
                    )

    def test_the_mass_matrix_and_gravity_forces_are_mujocos_and_follow_a_write(self, robot):
        with self.rig(robot[0]) as rig:
            data = rig.data
            matrices, forces, of_last = data.mass_matrix, data.gravity_compensation_forces, rig.robot.body_names[-1]
            scramble(rig, seed=0)
            rig.sim.set_gravity([1.0, -2.0, -9.0])
            rig.robot.write_joint_armature_to_sim_index(armature=0.07)
            of_links = data.body_link_jacobian_w.numpy()
            assert data.frame_jacobian_w(of_last).numpy() == pytest.approx(of_links[:, -1], abs=1e-6)  # float32
            for env in range(NUM_ENVS):
                twin = Twin(robot[1], rig, env)
                model, bodies = twin.model, range(1, twin.model.nbody)
                theirs = np.vstack([jacobian(twin, body, twin.data.xipos[body]) for body in bodies])
                ours = data.body_com_jacobian_w.numpy()[env].reshape(len(theirs), -1)
                to_dofs, expected = np.linalg.lstsq(theirs, ours)[0], np.zeros((model.nv, model.nv))
                for column, row in zip(to_dofs.T.copy(), expected, strict=True):
                    mujoco.mj_mulM(model, twin.data, row, column)
                assert matrices.numpy()[env] == pytest.approx(expected @ to_dofs, abs=1e-4)
                twin.data.qvel = 0
                mujoco.mj_forward(model, twin.data)
                assert forces.numpy()[env] == pytest.approx(twin.data.qfrc_bias @ to_dofs, abs=1e-3)

    def test_accelerations_are_mujocos_and_a_reset_forgets_the_roots(self, robot):
        with self.rig(robot[0], dt=1e-4) as rig:
            accelerations = rig.data.body_acc_w
            scramble(rig, seed=0)
            rig.robot.set_joint_effort_target_index(target=0.1)  # so that velocity's share shows
            twins = [Twin(robot[1], rig, env) for env in range(NUM_ENVS)]
            rig.step()
            for twin, ours in zip(twins, accelerations.numpy(), strict=True):
                mujoco.mj_rnePostConstraint(twin.model, twin.data)
                expected = np.zeros_like(ours, dtype=float)
                for body, row in enumerate(expected, start=1):
                    mujoco.mj_objectAcceleration(twin.model, twin.data, mujoco.mjtObj.mjOBJ_BODY, body, row, 0)
                linear, angular = expected[:, 3:] + twin.model.opt.gravity, expected[:, :3]
                first = int(rig.robot.is_fixed_base)  # MuJoCo gives a body that cannot move no gravity
                assert np.abs(ours[first:, :3] - linear[first:]).max() < 0.01 * np.abs(linear).max()
                assert np.abs(ours[:, 3:] - angular).max() < 0.01 * np.abs(angular).max()
            rig.scene.reset()
            rig.sim.forward()
            assert not accelerations.numpy()[:, 0].any()


@pytest.mark.cuda
class TestBodyDynamicsOnCuda(TestBodyDynamics):
    device = "cuda"
