"""The sensors on a stool, in each version's conventions."""

import pytest
import torch

from isogym.errors import UnsupportedError
from tests.isaaclab import yards
from tests.isaaclab.yards import DT, ENVS, MASS, STANDING, G, close, quat, restart, step, tensor

HALF = 0.5**0.5


def test_contact_forces_have_friction_only_in_3(version, scene):
    push = torch.tensor([0.0, 4.0, 0.0]).repeat(ENVS, 1, 1)
    restart(scene).set_external_force_and_torque(push, 0 * push, body_ids=[0], is_global=True)
    step(scene, 300)
    data, total = scene["feet"].data, [0.0, -4.0 * (version == "3.0"), MASS * G]
    close(tensor(data.net_forces_w).sum(1), total, atol=0.1)
    close(tensor(data.net_forces_w_history).sum(2), total, atol=0.1)
    close(tensor(data.force_matrix_w).sum((1, 2)), total, atol=0.1)
    close(tensor(data.force_matrix_w_history).sum((2, 3)), total, atol=0.1)
    close(tensor(data.friction_forces_w).reshape(ENVS, -1, 3).sum(1), [0.0, -4.0, 0.0], atol=0.1)
    close(tensor(data.pos_w)[..., 2], 0.05, atol=2e-3)
    close(data.quat_w, quat(version, 0.0, 0.0, HALF, HALF), atol=0.01)


def test_the_air_time_is_that_of_a_free_fall_and_a_reset_clears_it(version, scene):
    feet, landings = scene["feet"], []
    restart(scene, lift=0.2)
    for _ in range(12):
        step(scene, 4)
        landings.append(tensor(feet.compute_first_contact(4 * DT))[0, 0].clone())
    assert torch.stack(landings).nonzero().flatten().tolist() == [10]
    assert landings[0].dtype == (torch.float32 if version == "3.0" else torch.bool)
    close(feet.data.last_air_time, (2 * 0.2 / G) ** 0.5, atol=1.5 * DT)
    scene.reset(torch.tensor([1]))
    assert tensor(feet.data.net_forces_w_history).flatten(1).any(1).tolist() == [True, False, True, True]


def test_the_history_has_the_newest_first(scene):
    restart(scene)
    readings = []
    for _ in range(3):
        step(scene)
        readings.insert(0, tensor(scene["feet"].data.net_forces_w).clone())
    assert not readings[0].equal(readings[2])
    close(scene["feet"].data.net_forces_w_history, torch.stack(readings, 1))


def test_an_imu_feels_nothing_in_a_fall_and_gravity_at_rest(version, scene):
    imu = scene["imu"].data
    restart(scene, lift=1.0)
    step(scene, 2)
    close(imu.lin_acc_b, 0.0, atol=0.01)
    restart(scene)
    step(scene, 200)
    close(imu.lin_acc_b, [0.0, 0.0, G], atol=0.05)
    close(imu.quat_w, quat(version, 0.0, 0.0, HALF, HALF), atol=1e-3)
    close(imu.pos_w, scene.env_origins + torch.tensor([0.0, 0.1, STANDING]), atol=2e-3)


def test_the_hips_carry_the_seat_which_has_no_entry_on_mjwarp(version, scene):
    loads = scene["loads"]
    restart(scene)
    step(scene, 200)
    assert loads.body_names == scene["robot"].body_names[version == "3.0" :]
    close(tensor(loads.data.force)[:, loads.find_bodies(".*_thigh")[0]].sum(1).norm(dim=-1), 3.0 * G, atol=0.05)


def test_a_frame_has_its_offset_in_the_sources_frame_and_the_worlds(version, scene):
    restart(scene)
    data = scene["frames"].data
    assert data.target_frame_names == ["toe"]
    close(data.target_pos_source, [0.2, 0.2, -0.3])
    close(data.target_quat_source, quat(version, 0.0, 0.0, 0.0, 1.0))
    close(tensor(data.target_pos_w)[:, 0], scene.env_origins + torch.tensor([-0.2, 0.2, 0.05]))


def test_a_scan_turns_with_the_heading_and_reports_its_bodys_position(scene):
    restart(scene)
    data = scene["scan"].data
    along_the_robot_first = [[-y, x, 0.0] for y in (-0.25, 0.25) for x in (-0.5, 0.0, 0.5)]
    close(tensor(data.ray_hits_w) - scene.env_origins[:, None], along_the_robot_first, atol=1e-4)
    close(tensor(data.pos_w)[:, 2], STANDING)


def test_a_camera_that_looks_down_sees_the_floor_at_its_height(version, scene):
    """Its two rays are 45 degrees off its axis."""
    restart(scene)
    data = scene["depth"].data
    close(data.output["distance_to_image_plane"], STANDING)
    close(data.output["distance_to_camera"], STANDING / HALF)
    close(tensor(data.quat_w_ros).abs(), quat(version, HALF, HALF, 0.0, 0.0))


@pytest.mark.parametrize(("release", "rays"), [("2.2", 3), ("3.0", 4)])
def test_a_lidar_has_its_versions_number_of_rays(lab_installed, release, rays):
    with lab_installed(release):
        from isaaclab.sensors import patterns

        cfg = patterns.LidarPatternCfg(
            channels=1, vertical_fov_range=(0, 0), horizontal_fov_range=(0, 90), horizontal_res=30
        )
        directions = cfg.func(cfg, "cpu")[1]
    assert len(directions) == rays
    close(directions[[0, -1]], [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


def test_a_camera_refuses_what_it_cannot_draw(lab_installed):
    with lab_installed("2.2"), yards.simulation():
        from isaaclab.sensors import Camera, CameraCfg
        from isaaclab.sim import PinholeCameraCfg

        cfg = CameraCfg(prim_path="/World/envs/env_.*/Camera", width=4, height=4, spawn=PinholeCameraCfg())
        with pytest.raises(UnsupportedError, match=r"do not draw 'motion_vectors'.*rgb"):
            Camera(cfg.replace(data_types=["motion_vectors"]))
