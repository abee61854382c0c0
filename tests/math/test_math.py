import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import RigidTransform, Rotation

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
