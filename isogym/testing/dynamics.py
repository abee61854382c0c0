"""Motion without contact."""

from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np
import pytest
import torch

from isogym.tasks.robots import ANT_CFG, CARTPOLE_CFG, HUMANOID_CFG
from isogym.testing.reference import Twin, mujoco_spec, scramble
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig
from isogym.testing.trees import random_tree

ROBOTS = {"cartpole": CARTPOLE_CFG, "ant": ANT_CFG, "humanoid": HUMANOID_CFG}


class DynamicsContract(Contract):
    """One step without contact against C MuJoCo, with parameters by env, external wrenches and joint wrenches."""

    tumbling_dt: ClassVar[float] = 1 / 120
    step_tolerance: ClassVar[float] = 1e-3
    """Of one step's Δv against C MuJoCo's, relative to its largest entry."""
    tree_seeds: ClassVar[tuple[int, ...]] = (0,)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "tree_seed" in metafunc.fixturenames:
            metafunc.parametrize("tree_seed", self.tree_seeds)

    def _check_step(self, rig: Rig, twins: list[Twin]) -> None:
        assert np.max([twin.link_errors() for twin in twins]) < 1e-4
        rig.step()
        assert max(twin.step_error() for twin in twins) < self.step_tolerance
        assert max(twin.link_errors()[0] for twin in twins) < 10 * self.step_tolerance * rig.dt + 1e-5

    def _twins(self, spec: Any, rig: Rig) -> list[Twin]:
        return [Twin(spec, rig, env) for env in range(NUM_ENVS)]

    @pytest.mark.parametrize("robot", ROBOTS)
    def test_a_shipped_robot_steps_as_in_mujoco(self, robot: str) -> None:
        with self.rig(ROBOTS[robot], dt=1 / 120) as rig:
            scramble(rig, seed=0)
            self._check_step(rig, self._twins(mujoco_spec(rig.robot.model), rig))
            saturated = rig.data.computed_effort.torch != rig.data.applied_effort.torch
            assert saturated.any() and not saturated.all()

    def test_a_random_tree_steps_as_in_mujoco(self, tree_seed: int, tmp_path: Path) -> None:
        cfg, spec = random_tree(tree_seed, tmp_path)
        with self.rig(cfg, dt=1 / 120) as rig:
            assert rig.robot.body_names == [body.name for body in spec.bodies[1:]]
            assert rig.robot.joint_names == [joint.name for joint in spec.joints if joint.name]
            assert rig.data.body_mass.numpy()[0] == pytest.approx(spec.compile().body_mass[1:], rel=1e-5)
            scramble(rig, tree_seed)
            self._check_step(rig, self._twins(spec, rig))

    def test_each_env_has_its_own_parameters_even_after_capture(self) -> None:
        with self.rig(ANT_CFG, dt=1 / 120) as rig:
            rig.step(2)
            rng, robot, data = np.random.default_rng(0), rig.robot, rig.data
            scale = rng.uniform(0.5, 2, data.body_mass.shape)
            robot.set_masses_index(masses=data.body_mass.numpy() * scale)
            robot.set_inertias_index(inertias=data.body_inertia.numpy() * scale[..., None])
            robot.set_coms_index(coms=data.body_com_pos_b.numpy() + rng.uniform(-0.05, 0.05, (*scale.shape, 3)))
            robot.write_joint_stiffness_to_sim_index(stiffness=rng.uniform(0, 20, data.joint_pos.shape))
            robot.write_joint_damping_to_sim_index(damping=rng.uniform(0, 2, data.joint_pos.shape))
            robot.write_joint_armature_to_sim_index(armature=rng.uniform(0.02, 0.1, data.joint_pos.shape))
            rig.sim.set_gravity(rng.uniform(-10, 10, (NUM_ENVS, 3)))
            scramble(rig, seed=1)
            twins = []
            for env in range(NUM_ENVS):
                spec = mujoco_spec(robot.model)
                for index, body in enumerate(spec.bodies[1:]):
                    body.mass, body.inertia = body.mass * scale[env, index], body.inertia * scale[env, index]
                    body.ipos = data.body_com_pos_b.numpy()[env, index]
                twins.append(Twin(spec, rig, env))
            self._check_step(rig, twins)

    @pytest.mark.parametrize("is_global", [False, True])
    def test_external_wrenches_act_at_the_centre_of_mass(self, is_global: bool) -> None:
        with self.rig(ANT_CFG, dt=1 / 120) as rig:
            rig.step()
            scramble(rig, seed=2)
            wrench = np.random.default_rng(0).uniform(-3, 3, (NUM_ENVS, rig.robot.num_bodies, 2, 3))
            rig.robot.permanent_wrench_composer.set_forces_and_torques(
                forces=wrench[:, :, 0], torques=wrench[:, :, 1], is_global=is_global
            )
            twins = self._twins(mujoco_spec(rig.robot.model), rig)
            for twin, own in zip(twins, wrench, strict=True):
                in_world = own if is_global else own @ twin.data.xmat[1:].reshape(-1, 3, 3).transpose(0, 2, 1)
                twin.data.xfrc_applied[1:] = in_world.reshape(-1, 6)
            self._check_step(rig, twins)

    @pytest.mark.parametrize("is_global", [False, True])
    def test_forces_at_points_add_up_and_an_instantaneous_one_lasts_a_step(self, is_global: bool) -> None:
        with self.rig(ANT_CFG, dt=self.tumbling_dt) as rig:
            rig.step()
            scramble(rig, seed=4)
            robot, bodies, origins = rig.robot, [2, 0], rig.scene.env_origins.cpu().numpy()[:, None] * is_global
            forces, points = np.random.default_rng(0).uniform(-2, 2, (2, 3, NUM_ENVS, 2, 3))
            lasting, once = robot.permanent_wrench_composer, robot.instantaneous_wrench_composer
            lasting.set_forces_and_torques(forces=9.0, positions=1.0, body_ids=bodies, is_global=not is_global)
            writers = lasting.set_forces_and_torques, lasting.add_forces_and_torques, once.add_forces_and_torques
            for write, force, point in zip(writers, forces, points, strict=True):
                write(forces=force, positions=point + origins, body_ids=bodies, is_global=is_global)
            for acting in (3, 2):
                twins = self._twins(mujoco_spec(robot.model), rig)
                for env, which, column in np.ndindex(NUM_ENVS, acting, 2):
                    data, body = twins[env].data, bodies[column] + 1
                    force, point = forces[which, env, column], points[which, env, column]
                    if not is_global:
                        turn = data.xmat[body].reshape(3, 3)
                        force, point = turn @ force, turn @ point + data.xpos[body]
                    mujoco.mj_applyFT(twins[env].model, data, force, np.zeros(3), point, body, data.qfrc_applied)
                self._check_step(rig, twins)

    def test_a_fixed_base_goes_where_it_is_put_and_its_mount_carries_the_weight(self) -> None:
        with self.rig(CARTPOLE_CFG, wrenches=True) as rig:
            rig.step()
            upside_down = torch.cat([rig.scene.env_origins[1:], torch.eye(4, device=self.device)[[0] * 7]], dim=1)
            rig.robot.write_root_pose_to_sim_index(root_pose=upside_down, env_ids=slice(1, None))
            rig.step(2)
            lift = rig.scene["wrenches"].data.force.numpy()[..., 2]
            assert lift == pytest.approx(GRAVITY * np.outer([1] + [-1] * 7, [3, 2, 1]), rel=0.01)

    def test_joint_wrenches_are_mujocos_in_the_child_joint_frame(self) -> None:
        with self.rig(ANT_CFG, dt=1 / 120, wrenches=True) as rig:
            rig.robot.write_joint_damping_to_sim_index(damping=0.0)  # MuJoCo's report leaves implicit terms out
            scramble(rig, seed=3)
            twins = self._twins(mujoco_spec(rig.robot.model), rig)
            rig.step()
            sensed = np.concatenate(
                [rig.scene["wrenches"].data.force.numpy(), rig.scene["wrenches"].data.torque.numpy()], -1
            )
            for twin, ours in zip(twins, sensed, strict=True):
                mujoco.mj_rnePostConstraint(twin.model, twin.data)
                expected = np.zeros_like(ours)
                for index, body in enumerate(rig.robot.model.bodies[1:], start=1):
                    rotation, (torque, force) = (
                        twin.data.xmat[index + 1].reshape(3, 3),
                        twin.data.cfrc_int[index + 1].reshape(2, 3),
                    )
                    arm = twin.data.subtree_com[1] - twin.data.xpos[index + 1] - rotation @ body.joint_frame[:3, 3]
                    axes = rotation @ body.joint_frame[:3, :3]
                    expected[index] = [*force @ axes, *(torque + np.cross(arm, force)) @ axes]
                assert np.abs(ours - expected).max() < 10 * self.step_tolerance * np.abs(expected).max()
