import math

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

FIRST, SECOND = (Rotation.random(20, rng=seed) for seed in (0, 1))
VECTORS = torch.tensor(np.random.default_rng(2).normal(size=(20, 3)))


def test_quaternions_are_in_the_versions_order(lab):
    from isaaclab.utils import math as m

    def quat(rotation):
        return torch.tensor(rotation.as_quat(scalar_first=lab == "2.x"))

    def same(tensor, rotation):
        return Rotation.from_quat(tensor.numpy(), scalar_first=lab == "2.x").approx_equal(rotation, atol=1e-6).all()

    a, b, v, turn = quat(FIRST), quat(SECOND), VECTORS, Rotation.from_rotvec(VECTORS.numpy())
    heading = Rotation.from_euler("z", FIRST.as_euler("xyz")[:, 2:])
    rotations = [
        (m.quat_mul(a, b), FIRST * SECOND),
        (m.quat_inv(a), FIRST.inv()),
        (m.quat_unique(a), FIRST),
        (m.yaw_quat(a), heading),
        (m.quat_box_plus(a, v), turn * FIRST),
        (m.quat_slerp(a, b, 1.0), SECOND),
        (m.quat_from_angle_axis(v.norm(dim=1), v), turn),
        (m.quat_from_euler_xyz(*m.euler_xyz_from_quat(a)), FIRST),
        (m.quat_from_matrix(torch.tensor(FIRST.as_matrix())), FIRST),
        (m.combine_frame_transforms(v, a, v, b)[1], FIRST * SECOND),
        (m.subtract_frame_transforms(v, a, v, b)[1], FIRST.inv() * SECOND),
        (m.compute_pose_error(v, a, v, b, "quat")[1], SECOND * FIRST.inv()),
        (m.apply_delta_pose(v, a, v.repeat(1, 2))[1], turn * FIRST),
        (m.default_orientation(1, "cpu"), Rotation.identity()),
    ]
    assert [index for index, pair in enumerate(rotations) if not same(*pair)] == []
    for found, expected in [
        (m.quat_apply(a, v), FIRST.apply(v)),
        (m.quat_rotate_inverse(a, v), FIRST.inv().apply(v)),
        (m.quat_apply_yaw(a, v), heading.apply(v)),
        (m.transform_points(v[:, None], quat=a)[:, 0], FIRST.apply(v)),
        (m.matrix_from_quat(a), FIRST.as_matrix()),
        (m.axis_angle_from_quat(a), FIRST.as_rotvec()),
        (m.quat_error_magnitude(a, b), (FIRST * SECOND.inv()).magnitude()),
    ]:
        assert found.numpy() == pytest.approx(expected, abs=1e-6)


def test_2x_pairs_repeated_quaternions_with_vectors_in_flat_order(lab2):
    from isaaclab.utils.math import quat_apply

    quats = torch.tensor(FIRST[:4].as_quat(scalar_first=True))
    turned = quat_apply(quats.repeat(1, 5), VECTORS.reshape(4, 5, 3))
    assert turned[3].numpy() == pytest.approx(FIRST[3].apply(VECTORS[15:]))


def test_shapes_of_projections_and_gaussian_draws_follow_the_version(lab):
    from isaaclab.utils.math import project_points, sample_gaussian

    pixels = project_points(torch.tensor([[2.0, 4.0, 2.0]]), torch.eye(3))
    assert pixels.tolist() == ([[[1, 2, 2]]] if lab == "2.x" else [[1, 2, 2]])
    assert sample_gaussian(torch.zeros(3), torch.ones(3), (5, 3), "cpu").shape == ((3,) if lab == "2.x" else (5, 3))


@pytest.mark.parametrize("version, yaw", [("2.1.0", math.tau - 1), ("2.x", -1)])
def test_early_versions_give_positive_euler_angles(lab_installed, version, yaw):
    with lab_installed(version):
        from isaaclab.utils.math import euler_xyz_from_quat

        assert euler_xyz_from_quat(torch.tensor([[math.cos(0.5), 0, 0, -math.sin(0.5)]]))[2] == pytest.approx(yaw)


def test_2x_math_and_isaac_sims_compile_in_torchscript(lab2):
    import isaacsim.core.utils.torch as torch_utils
    from isaaclab.utils import math as m

    functions = [getattr(module, name) for module in (m, torch_utils) for name in module.__all__ if name != "set_seed"]
    assert all(torch.jit.script(function).graph for function in functions)
    quats = torch.tensor(FIRST.as_quat(scalar_first=True))
    _, origin = torch_utils.tf_combine(*torch_utils.tf_inverse(quats, VECTORS), quats, VECTORS)
    assert origin.abs().max() < 1e-9
    angles = torch.stack(torch_utils.get_euler_xyz(quats), dim=1)
    assert angles.numpy() == pytest.approx(FIRST.as_euler("xyz") % math.tau)
