"""A robot's order, frames, quaternions and writers, in each version's conventions."""

import pytest
import torch

from isogym.errors import LifecycleError, UnsupportedError
from tests.isaaclab import yards
from tests.isaaclab.yards import DT, ENVS, MASS, STANDING, G, close, quat, restart, step, tensor

HALF = 0.5**0.5


def test_joints_are_depth_first_on_mjwarp_and_breadth_first_on_physx(version, scene):
    names = "left_hip left_knee right_hip right_knee" if version == "3.0" else "left_hip right_hip left_knee right_knee"
    robot = scene["robot"]
    assert robot.joint_names == names.split()
    assert robot.body_names[:3] == ["seat", "left_thigh", "left_shin" if version == "3.0" else "right_thigh"]
    ids, found = robot.find_joints(["right_knee", "left_hip"], preserve_order=True)
    assert (ids, found) == ([3, 0], ["right_knee", "left_hip"])


def test_data_are_tensors_in_2x_and_proxies_in_3(version, scene):
    data = restart(scene).data
    assert isinstance(data.joint_pos, torch.Tensor) == (version == "2.x")
    close(data.root_quat_w, quat(version, 0.0, 0.0, HALF, HALF))
    close(data.root_pos_w, scene.env_origins + torch.tensor([0.0, 0.0, STANDING]))
    close(data.heading_w, torch.pi / 2)
    close(data.soft_joint_pos_limits, [-0.9, 0.9])
    close(data.default_mass.sum(1) if version == "2.x" else data.body_mass.torch.sum(1), MASS)
    close(data.GRAVITY_VEC_W, [0.0, 0.0, -G if version == "3.0" else -1.0])


def test_envs_lie_on_isaac_labs_grid(scene):
    close(scene.env_origins, [[1.5, -1.5, 0.0], [1.5, 1.5, 0.0], [-1.5, -1.5, 0.0], [-1.5, 1.5, 0.0]])


def test_a_state_that_a_task_keeps_stays_live_only_in_3_0(version, scene):
    robot = restart(scene, lift=1.0)
    state, turn = tensor(robot.data.root_state_w), tensor(robot.data.body_quat_w)
    robot.write_root_velocity_to_sim(torch.tensor([0.0, 0.0, 0.0, 0.0, 0.0, 1.0]).repeat(ENVS, 1))
    step(scene, 10)
    if version != "3.0":
        assert state[0, 9] == 0
        state, turn = robot.data.root_state_w, robot.data.body_quat_w
    assert state[0, 9] == pytest.approx(-10 * G * DT, abs=1e-3)
    close(turn[:, 0], state[:, 3:7])
    assert tensor(robot.data.heading_w)[0] > torch.pi / 2 + 0.005


@pytest.mark.parametrize("frame", ["link", "com"])
def test_a_state_reads_back_in_the_frame_that_it_was_written_in(version, scene, frame):
    """The seat lies on its side, so its centre of mass is 0.05 m toward -Y, and it spins about Z."""
    robot, place = restart(scene), torch.tensor([1.0, 2.0, 3.0])
    state = torch.tensor([[*place, *quat(version, HALF, 0.0, 0.0, HALF), 0.0, 0.0, 0.0, 0.0, 0.0, 2.0]])
    getattr(robot, f"write_root_{frame}_state_to_sim")(state, torch.tensor([2]))
    data = robot.data
    close(tensor(getattr(data, f"root_{frame}_state_w"))[2], state[0])
    close(tensor(data.root_com_pos_w)[2] - tensor(data.root_link_pos_w)[2], [0.0, -0.05, 0.0])
    close(tensor(data.root_com_lin_vel_w)[2] - tensor(data.root_link_lin_vel_w)[2], [0.1, 0.0, 0.0])
    close(data.root_state_w, torch.cat([tensor(data.root_link_pose_w), tensor(data.root_com_vel_w)], 1))
    close(tensor(data.root_pos_w)[[0, 1, 3], 2], STANDING)


def test_the_three_forms_of_a_writer_agree(scene):
    robot, envs, joints = restart(scene), torch.tensor([3, 1]), [0, 2]
    values, expected = torch.tensor([[0.1, 0.2], [0.3, 0.4]]), torch.zeros(ENVS, 4)
    expected[envs[:, None], torch.tensor(joints)] = values
    writes = [
        lambda: robot.write_joint_position_to_sim(values, joints, envs),
        lambda: robot.write_joint_position_to_sim_index(position=values, joint_ids=joints, env_ids=envs),
        lambda: robot.write_joint_position_to_sim_index(
            position=expected + (expected == 0), joint_ids=joints, env_ids=envs, full_data=True
        ),
        lambda: robot.write_joint_position_to_sim_mask(
            position=expected + (expected == 0), joint_mask=expected.any(0), env_mask=expected.any(1)
        ),
    ]
    for write in writes:
        restart(scene)
        write()
        close(robot.data.joint_pos, expected)


def test_setting_a_wrench_clears_the_other_bodies_only_in_3(version, scene):
    robot, up = restart(scene, lift=1.0), torch.tensor([0.0, 0.0, 6.0]).repeat(ENVS, 1, 1)
    for body in (0, 1):
        robot.permanent_wrench_composer.set_forces_and_torques(up, 0 * up, body_ids=[body], is_global=True)
    step(scene)
    momentum = (tensor(robot.data.body_lin_vel_w)[..., 2] * tensor(robot.data.default_mass)).sum(1)
    close(momentum / DT, (6.0 if version == "3.0" else 12.0) - MASS * G, atol=0.05)


def test_a_default_state_that_a_task_changes_reaches_the_core(version, scene):
    robot = restart(scene)
    default = tensor(robot.data.default_root_state)
    before = default.clone()
    default[1, 2:7] = torch.tensor([2.0, *quat(version, 1.0, 0.0, 0.0, 0.0)])
    step(scene)
    close(robot.core.data.default_root_pose.torch[1, 2:], [2.0, 1.0, 0.0, 0.0, 0.0])
    robot.data.default_root_state = before
    step(scene)
    close(robot.core.data.default_root_pose.torch[:, 2], STANDING)


def test_the_mass_matrix_gives_the_bodies_kinetic_energy(scene):
    robot, draws = restart(scene, lift=1.0), torch.rand(ENVS, 14, generator=torch.Generator().manual_seed(0))
    robot.write_root_velocity_to_sim(draws[:, :6])
    robot.write_joint_state_to_sim(draws[:, 10:], draws[:, 6:10])
    linear, angular = tensor(robot.data.body_vel_w).square().split(3, -1)
    energy = (tensor(robot.data.default_mass) * linear.sum(-1) + 0.02 * angular.sum(-1)).sum(1)
    matrix, rates = tensor(robot.data.mass_matrix), draws[:, :10]
    close(torch.einsum("ni,nij,nj->n", rates, matrix, rates), energy, atol=1e-4)
    close(tensor(robot.data.gravity_compensation_forces)[:, 2], MASS * G, atol=1e-4)


def test_the_view_sets_only_the_rows_that_it_is_given(scene):
    import warp as wp

    def read():
        coms = view.get_coms()
        return wp.to_torch(coms) if isinstance(coms, wp.array) else coms

    view, before = scene["robot"].root_physx_view, tensor(scene["robot"].data.body_com_pos_b).clone()
    moved = read()
    moved[:, 0, 0] += 0.1
    view.set_coms(moved, torch.tensor([1]))
    close(read()[:, 0, 0], [0.0, 0.1, 0.0, 0.0])
    view.set_coms(torch.cat([before, moved[..., 3:]], -1), torch.arange(ENVS))
    with pytest.raises(UnsupportedError, match="no gap"):
        view.set_rest_offsets(torch.full((ENVS, view.max_shapes), 0.01))


def test_a_scene_returns_to_a_state_that_it_gave(scene):
    robot = restart(scene, lift=1.0)
    robot.set_joint_position_target(torch.full((ENVS, 4), 0.3))
    step(scene, 5)
    saved, bodies = scene.get_state(is_relative=True), tensor(robot.data.body_state_w).clone()
    step(scene, 5)
    scene.reset_to(saved, is_relative=True)
    close(robot.data.body_state_w, bodies)


def test_what_is_missing_is_named(scene):
    with pytest.raises(AttributeError, match="Did you mean 'joint_pos'"):
        _ = scene["robot"].data.jointpos
    with pytest.raises(UnsupportedError, match="tendons"):
        scene["robot"].set_fixed_tendon_stiffness(1.0)
    with pytest.raises(KeyError, match="Did you mean 'robot'"):
        scene["robt"]


def test_an_asset_needs_a_simulation_and_its_data_a_reset(lab_installed):
    with lab_installed("2.1"):
        from isaaclab import sim as spawners
        from isaaclab.assets import RigidObject, RigidObjectCfg

        ball = spawners.SphereCfg(radius=0.1, rigid_props=spawners.RigidBodyPropertiesCfg())
        cfg = RigidObjectCfg(prim_path="/World/Ball", spawn=ball)
        with pytest.raises(LifecycleError, match="no simulation yet"):
            RigidObject(cfg)
        with yards.simulation(), pytest.raises(LifecycleError, match=r"sim\.reset"):
            _ = RigidObject(cfg).data
