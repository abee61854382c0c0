import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import RigidTransform, Rotation, Slerp

from isogym import math as helpers

vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)
rotations = vectors.map(Rotation.from_rotvec)


def quat(rotation):
    return torch.tensor(rotation.as_quat())


def same(tensor, rotation):
    return Rotation.from_quat(tensor.numpy()).approx_equal(rotation, atol=1e-6)


@given(rotations, rotations, vectors)
def test_quaternions_compose_and_act_as_scipys(first, second, vector):
    assert same(helpers.quat_mul(quat(first), quat(second)), first * second)
    assert same(helpers.quat_inv(quat(first)), first.inv())
    assert helpers.quat_apply(quat(first), torch.tensor(vector)).numpy() == pytest.approx(first.apply(vector), abs=1e-9)
    back = helpers.quat_apply_inverse(quat(first), torch.tensor(first.apply(vector)))
    assert back.numpy() == pytest.approx(vector, abs=1e-9)
    angle = helpers.quat_error_magnitude(quat(first), -quat(second))
    assert angle == pytest.approx((first * second.inv()).magnitude(), abs=1e-6)


@given(rotations)
def test_conversions_agree_with_scipy(rotation):
    assert helpers.matrix_from_quat(quat(rotation)).numpy() == pytest.approx(rotation.as_matrix(), abs=1e-9)
    assert same(helpers.quat_from_matrix(torch.tensor(rotation.as_matrix())), rotation)
    assert same(quat(Rotation.from_rotvec(helpers.axis_angle_from_quat(quat(rotation)).numpy())), rotation)


@given(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))
def test_euler_angles_turn_about_fixed_axes(roll, pitch, yaw):
    angles = torch.tensor([roll, pitch, yaw], dtype=torch.float64)
    rotation = helpers.quat_from_euler_xyz(*angles)
    assert same(rotation, Rotation.from_euler("xyz", [roll, pitch, yaw]))
    torch.testing.assert_close(torch.stack(helpers.euler_xyz_from_quat(rotation)), angles)
    assert same(helpers.yaw_quat(rotation), Rotation.from_euler("z", yaw))


@given(vectors, rotations, vectors, rotations)
def test_frames_combine_and_subtract(t01, r01, t12, r12):
    expected = RigidTransform.from_components(t01, r01) * RigidTransform.from_components(t12, r12)
    t02, q02 = helpers.combine_frame_transforms(torch.tensor(t01), quat(r01), torch.tensor(t12), quat(r12))
    assert t02.numpy() == pytest.approx(expected.translation, abs=1e-9) and same(q02, expected.rotation)
    position, rotation = helpers.subtract_frame_transforms(torch.tensor(t01), quat(r01), t02, q02)
    assert position.numpy() == pytest.approx(t12, abs=1e-9) and same(rotation, r12)


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction(angle):
    wrapped = helpers.wrap_to_pi(torch.tensor(angle, dtype=torch.float64)).item()
    assert abs(wrapped) <= math.pi and math.remainder(wrapped - angle, math.tau) == pytest.approx(0, abs=1e-9)


def test_samples_have_their_distributions():
    torch.manual_seed(0)
    count = 20_000
    assert helpers.sample_uniform(1.0, 3.0, count, "cpu").var() == pytest.approx(1 / 3, rel=0.03)
    assert helpers.sample_log_uniform(1.0, 100.0, count, "cpu").median() == pytest.approx(10, rel=0.05)
    assert helpers.sample_gaussian(1.0, 2.0, count, "cpu").std() == pytest.approx(2, rel=0.03)
    assert helpers.matrix_from_quat(helpers.random_orientation(count, "cpu")).mean(0).abs().max() < 0.02


@given(rotations, rotations, vectors, st.floats(0, 1))
def test_differences_of_rotations_are_scipys(first, second, vector, share):
    turn = first * second.inv()
    assert same(helpers.quat_from_rotation_vector(helpers.quat_box_minus(quat(first), quat(second))), turn)
    assert same(helpers.quat_box_plus(quat(first), torch.tensor(vector)), Rotation.from_rotvec(vector) * first)
    if turn.magnitude() < 3.14:
        between = Slerp([0, 1], Rotation.concatenate([first, second]))(share)
        assert same(helpers.quat_slerp(quat(first), quat(second), share), between)


@given(vectors, st.sampled_from(["XYZ", "ZYX", "ZXZ", "YXY"]))
def test_matrices_from_euler_angles_turn_about_moving_axes(angles, order):
    matrix = helpers.matrix_from_euler(torch.tensor(angles), order)
    assert matrix.numpy() == pytest.approx(Rotation.from_euler(order, angles).as_matrix(), abs=1e-9)


@given(vectors, rotations, vectors, rotations)
def test_pose_errors_and_matrices_agree_with_scipy(t1, r1, t2, r2):
    first, second = RigidTransform.from_components(t1, r1), RigidTransform.from_components(t2, r2)
    t1, t2 = torch.tensor(t1), torch.tensor(t2)
    error = torch.cat(helpers.compute_pose_error(t1, quat(r1), t2, quat(r2)))
    position, rotation = helpers.apply_delta_pose(t1, quat(r1), error)
    assert position.numpy() == pytest.approx(t2.numpy()) and same(rotation, r2)
    moved = helpers.transform_points(t2[None], t1, quat(r1))
    assert moved[0].numpy() == pytest.approx(first.apply(t2.numpy()), abs=1e-9)
    a, b = (helpers.make_pose(t, torch.tensor(r.as_matrix())) for t, r in ((t1, r1), (t2, r2)))
    relative = helpers.pose_in_A_to_pose_in_B(b, helpers.pose_inv(a))
    assert relative.numpy() == pytest.approx((first.inv() * second).as_matrix(), abs=1e-9)
    path, _ = helpers.interpolate_poses(a, b, 1)
    assert path[2].numpy() == pytest.approx(b.numpy(), abs=1e-5)
    assert path[1, :3, 3].numpy() == pytest.approx((t1 + t2).numpy() / 2)


@given(vectors, vectors, vectors, rotations)
def test_a_twist_moves_to_another_frame(v, w, t, rotation):
    linear, angular = helpers.rigid_body_twist_transform(*map(torch.tensor, (v, w, t)), quat(rotation))
    assert rotation.apply(linear.numpy()) == pytest.approx(v + np.cross(w, t), abs=1e-9)
    assert rotation.apply(angular.numpy()) == pytest.approx(w, abs=1e-9)
    assert helpers.skew_symmetric_matrix(torch.tensor(w))[0].numpy() @ t == pytest.approx(np.cross(w, t), abs=1e-9)


def test_depth_unprojects_to_the_points_that_project_to_its_pixels():
    depth, intrinsics = 1 + torch.rand(2, 3, 4), torch.tensor([[5.0, 0, 2], [0, 4, 1], [0, 0, 1]])
    pixels = helpers.project_points(helpers.unproject_depth(depth, intrinsics), intrinsics)
    torch.testing.assert_close(pixels[1, :, :2], torch.cartesian_prod(torch.arange(4.0), torch.arange(3.0)))
    torch.testing.assert_close(pixels[..., 2], depth.mT.flatten(1))
    torch.testing.assert_close(helpers.unproject_depth(depth, intrinsics, False).norm(dim=-1), depth.mT.flatten(1))


@pytest.mark.parametrize("convention, forward, up", [("ros", (0, 0, 1), (0, -1, 0)), ("world", (1, 0, 0), (0, 0, 1))])
def test_a_camera_looks_at_its_target_in_each_convention(convention, forward, up):
    view = helpers.create_rotation_matrix_from_view(torch.ones(1, 3), torch.tensor([[4.0, 5, 1]]))
    opengl = helpers.quat_from_matrix(view)
    converted = helpers.convert_camera_frame_orientation_convention(opengl, "opengl", convention)
    axes = Rotation.from_quat(converted[0].numpy()).apply([forward, up])
    assert axes == pytest.approx(np.array([[0.6, 0.8, 0], [0, 0, 1]]), abs=1e-6)
    torch.testing.assert_close(
        helpers.convert_camera_frame_orientation_convention(converted, convention, "opengl"), opengl
    )


@pytest.mark.parametrize("name", helpers.__all__)
def test_every_helper_compiles_in_torchscript(name):
    assert torch.jit.script(getattr(helpers, name)).name == name


def test_a_scripted_function_gives_the_eager_numbers():
    def term(q: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        turned = helpers.quat_from_matrix(helpers.matrix_from_quat(helpers.yaw_quat(q)))
        position, rotation = helpers.subtract_frame_transforms(v, turned, -v, q)
        noise = helpers.sample_uniform(-1.0, v.abs(), (v.shape[0], 3), v.device)
        return position + helpers.axis_angle_from_quat(rotation) + noise

    q, v = helpers.random_orientation(5, "cpu"), torch.randn(5, 3)
    results = [(torch.manual_seed(0), function(q, v))[1] for function in (term, torch.jit.script(term))]
    torch.testing.assert_close(*results)
