"""A kinematic tray that is given only poses, and a cube on it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.sim import physics_cfg
from isogym.testing.oracle.world import open_world
from tests.oracle.layouts import CUBE_ON_TRAY, UPRIGHT

DT, PLACE = CUBE_ON_TRAY.dt, (0.3, 0.0, 0.05)


@pytest.fixture(params=["fused", "newton_mjwarp"])
def world(request):
    with open_world(CUBE_ON_TRAY, physics_cfg(request.param), 4) as world:
        world.write([*PLACE, *UPRIGHT], 0.0)
        yield world


def put_tray(world, places):
    """Each env's x, y, z and yaw of its top."""
    turn = Rotation.from_rotvec(places[:, 3:] * [0, 0, 1])
    world.scene["tray"].write_root_pose_to_sim_index(
        root_pose=np.hstack([places[:, :3] - [0, 0, 0.01], turn.as_quat()])
    )
    return turn


@pytest.mark.parametrize("steps_a_pose", [1, 3])
def test_a_series_of_poses_carries_the_cube(world, steps_a_pose):
    """It may lag by the travel between two poses."""
    accelerations = np.array([[0, 0, 1.0, 0], [1.0, 0, 0, 0], [0, -1.5, -1.0, 0], [0, 0, 0, 2.0]])
    for time in DT * np.arange(steps_a_pose, round(1 / DT) + 1, steps_a_pose):
        turn = put_tray(world, places := accelerations * time**2 / 2)
        world.step(steps_a_pose)
    drift = turn.apply(world.state()[0][:, :3] - places[:, :3], inverse=True) - PLACE
    assert np.abs(drift).max() < 1.5 * steps_a_pose * DT + 0.002
    assert not world.scene["tray"].data.root_velocity.numpy().any()


def test_a_tray_that_jumps_throws_nothing(world):
    """The second jump is unlike the first, the third follows a reset, and the last a pause."""
    world.run(0.2)
    for x, before in ((0.1, None), (-0.1, None), (-0.3, world.scene.reset), (-0.5, lambda: world.run(0.2))):
        if before:
            before()
        put_tray(world, np.tile([x, 0.0, 0.0, 0.0], (4, 1)))
        world.step()
        assert np.abs(world.state()[1]).max() < 1e-3


def test_a_written_velocity_counts_in_place_of_the_poses(world):
    world.scene["tray"].write_root_velocity_to_sim_index(root_velocity=[0, 0.2, 0, 0, 0, 0])
    for time in DT * np.arange(60):
        put_tray(world, np.tile([0.3 * time, 0.0, 0.0, 0.0], (4, 1)))
        world.step()
    assert world.state()[1][:, :3] == pytest.approx(np.tile([0, 0.2, 0], (4, 1)), abs=0.01)
