"""Hard uses of objects: rolling, fine hulls, moving platforms, stacks and fast falls."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import GRAVITY, Layout, hull, numbers, solid
from isogym.testing.oracle.structures import STRUCTURES
from isogym.testing.oracle.world import open_world
from tests.oracle.layouts import CUBE_ON_TRAY, TRAY, UPRIGHT, models_of, random_turns, weigh

RADIUS = 0.05
LANES = {"box": 0.0, "hull": 1.0, "rails": 2.0, "cap": 6.0}
"""The y of each level track, whose top is at z = 0. The rails are two cylinders along X."""
_WEDGE = [(x, 1 + y, z) for x in (-3, 3) for y, z in ((-0.3, 0), (0.3, 0), (0, -0.3))]
TRACKS = Layout(
    (
        solid(
            "tracks",
            '<geom type="box" size="3 0.3 0.1" pos="0 0 -0.1"/><geom type="mesh" mesh="wedge"/>'
            + "".join(f'<geom type="cylinder" size="0.03" fromto="-3 {y} -0.03 3 {y} -0.03"/>' for y in (1.95, 2.05))
            + '<geom type="cylinder" size="3 0.1" pos="0 6 -0.1"/>',
            assets=f'<mesh name="wedge" vertex="{numbers(_WEDGE)}"/>',
            is_free=False,
        ),
        solid("roller", f'<geom type="cylinder" size="{RADIUS}" fromto="0 -0.1 0 0 0.1 0"/>'),
    ),
    has_ground=False,
)


def roll(backend, lane, speeds, slope=0.0):
    """For 1.5 s, each from another angle about its axis. Returns the path, less the start."""
    angles = 0.1 + 0.37 * np.arange(len(speeds))
    qpos = [(-1, LANES[lane], RADIUS, np.cos(angle), 0, np.sin(angle), 0) for angle in angles]
    with open_world(TRACKS, backend(), len(speeds)) as world:
        world.scene.sim.set_gravity((GRAVITY * np.sin(slope), 0.0, -GRAVITY * np.cos(slope)))
        world.write(qpos, np.outer(speeds, [1, 0, 0, 0, 1 / RADIUS, 0]))
        return world.record(1.5)[0][..., :3] - [-1, LANES[lane], RADIUS]


@pytest.mark.parametrize("lane", LANES)
def test_a_cylinder_rolls_on_and_on(backend, lane):
    """Friction acts half the depth inside the rim, which changes the speed by 0.1%. Sixteen sides would sink 1 mm."""
    speeds = np.array([0.05, 0.3, 1.0, 2.0])
    path = roll(backend, lane, speeds)
    assert path[-1, :, 0] == pytest.approx(1.5 * speeds, rel=0.02)
    assert np.abs(path[..., 1]).max() < 0.01
    assert np.abs(path[20:, :, 2]).max() < 5e-4  # once it has landed


@pytest.mark.parametrize("lane", LANES)
def test_a_cylinder_rolls_down_a_gentle_slope(backend, lane):
    """At two thirds of g sin θ. A prism of under 60 sides would stand."""
    path = roll(backend, lane, np.zeros(4), slope=0.05)
    assert path[-1, :, 0] == pytest.approx(GRAVITY * np.sin(0.05) / 3 * 1.5**2, rel=0.02)


def test_a_finely_meshed_egg_touches_with_its_own_surface(backend):
    """Whichever side is down as it rocks, on the ground and on a box, to a hundredth of its length."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(800, 3))
    points *= [0.5, 0.4, 0.3] / np.linalg.norm(points, axis=1, keepdims=True)
    table = solid("table", '<geom type="box" size="3 3 0.5"/>', (10, 0, 0.5), is_free=False)
    floors, turns = np.resize([0.0, 1.0], 8), random_turns(rng, 8)

    def lowest(quats):
        return (Rotation.from_quat(quats, scalar_first=True).as_matrix()[..., 2, :] @ points.T).min(-1)

    with open_world(Layout((table, hull("egg", points))), backend(), 8) as world:
        world.write(np.column_stack([10 * floors, 0 * floors, floors - lowest(turns), turns]), 0.0)
        qpos, _ = world.record(1.5)
    gaps = qpos[..., 2] + lowest(qpos[..., 3:]) - floors
    assert np.abs(gaps.mean(0)).max() < 0.005


def ride(backend, motion, place, seconds=1.0):
    """`motion(t)` gives each env's x, y, z and yaw of the tray's top. Returns the same of the cube, relative to it."""
    dt, count = CUBE_ON_TRAY.dt, len(motion(0.0))
    with open_world(CUBE_ON_TRAY, backend(), count) as world:
        world.write([*place, 0.05, *UPRIGHT], 0.0)
        for time in dt * np.arange(1, round(seconds / dt) + 1):
            now, rates = motion(time), (motion(time) - motion(time - dt)) / dt
            turn = Rotation.from_rotvec(now[:, 3:] * [0, 0, 1])
            pose = np.hstack([now[:, :3] - [0, 0, 0.01], turn.as_quat()])
            world.scene["tray"].write_root_pose_to_sim_index(root_pose=pose)
            world.scene["tray"].write_root_velocity_to_sim_index(root_velocity=np.insert(rates, [3, 3], 0, axis=1))
            world.step()
        qpos, _ = world.state()
    yaw = (turn.inv() * Rotation.from_quat(qpos[:, 3:], scalar_first=True)).as_rotvec()[:, 2]
    return np.column_stack([turn.apply(qpos[:, :3] - now[:, :3], inverse=True) - [*place, 0.05], yaw])


def test_a_platform_that_rises_or_sinks_carries_a_cube(backend):
    """The pose that is written may be taken for the step's start or for its end, so a step's travel is allowed."""
    speeds = np.array([0.25, 0.5, 1.0, -0.5, -1.0])
    drift = ride(backend, lambda time: np.outer(speeds * time, [0, 0, 1, 0]), (0.2, 0.1))
    assert np.all(np.abs(drift[:, :3]).max(1) < np.abs(speeds) * CUBE_ON_TRAY.dt + 0.002)


def test_a_platform_that_speeds_up_sideways_takes_a_cube_along(backend):
    """Friction can give 4.9 m/s²."""
    accelerations = np.array([[1.0, 0, 0, 0], [0, -2.0, 0, 0], [-1.5, 1.5, 0, 0], [2.0, 0, 2.0, 0]])
    drift = ride(backend, lambda time: accelerations * time**2 / 2, (0.2, 0.1))
    assert np.all(np.abs(drift[:, :3]) < np.abs(accelerations[:, :3]) * CUBE_ON_TRAY.dt + 0.002)


def test_a_cube_slips_on_a_platform_that_starts_at_once_until_it_has_its_speed(backend):
    speeds = np.array([0.5, 1.0, 1.5])
    drift = ride(backend, lambda time: np.outer(speeds * time, [0.6, 0.8, 0, 0]), (0.0, 0.0))
    slip = speeds**2 / (2 * 0.5 * GRAVITY)
    assert np.all(np.abs(drift[:, :2] @ [0.6, 0.8] + slip) < 0.1 * slip + 2 * speeds * CUBE_ON_TRAY.dt)


def test_a_turntable_takes_a_cube_round(backend):
    """At 0.3 m from the axis, the cube needs at most a quarter of the friction that it has."""
    rates = np.array([0.5, -1.0, 2.0])
    drift = ride(backend, lambda time: np.outer(rates * time**2 / 2, [0, 0, 0, 1]), (0.3, 0.0))
    lag = np.abs(rates) * CUBE_ON_TRAY.dt
    assert np.all(np.linalg.norm(drift[:, :3], axis=1) < 0.3 * lag + 0.002)
    assert np.all(np.abs(drift[:, 3]) < lag + 0.01)


def assert_stands_as_in_mujoco(backend, layout, masses, seed, beside=0):
    """Cubes of 0.1 m, a little out of line, end within a twentieth of a side of MuJoCo's, and still.

    With `beside=1`, the first lies on the ground next to the stack.
    """
    rng, (count, levels), models = np.random.default_rng(seed), np.shape(masses), models_of(layout, len(masses))
    for model, own in zip(models, masses, strict=True):
        weigh(model, own)
    qpos = np.zeros((count, levels, 7))
    qpos[..., :2], qpos[..., 2] = rng.uniform(-0.003, 0.003, (count, levels, 2)), 0.05 + 0.1 * np.arange(levels)
    qpos[:, :beside, 0] += 1
    qpos[:, beside:, 2] -= 0.1 * beside
    half_yaw = rng.uniform(-0.1, 0.1, (count, levels))
    qpos[..., 3], qpos[..., 6] = np.cos(half_yaw), np.sin(half_yaw)
    qpos = qpos.reshape(count, -1)
    expected = [reference.run(model, own, 0.0, 6) for model, own in zip(models, qpos, strict=True)]
    assert max(np.abs(each.qvel).max() for each in expected) < 0.005, "it is not at rest in MuJoCo either"
    with open_world(layout, backend(), count) as world:
        world.load(models)
        world.write(qpos, 0.0)
        world.run(5)
        places, speeds = world.record(1)
    misses = (places[-1] - [each.qpos for each in expected]).reshape(count, levels, 7)[..., :3]
    assert np.abs(misses).max() < 0.005
    assert np.abs(speeds).max() < 0.02


@pytest.mark.parametrize(("dt", "ratio"), [(1 / 60, 5), (1 / 120, 10), (1 / 120, 20)], ids=["5", "10", "20"])
def test_two_light_cubes_carry_a_heavy_one(backend, dt, ratio):
    """With much more, a stack of this softness buckles in MuJoCo too."""
    masses = [(1, 1, ratio), (1, ratio, 1), (1, ratio**0.5, ratio), (0.01 * ratio, 0.01, 0.01 * ratio)]
    assert_stands_as_in_mujoco(backend, dataclasses.replace(STRUCTURES["stack/cubes"].layout, dt=dt), masses, seed=1)


@pytest.mark.parametrize(("dt", "most"), [(1 / 60, 25), (1 / 120, 70)], ids=["60 Hz", "120 Hz"])
def test_a_light_cube_carries_a_heavy_one(backend, dt, most):
    masses = [(1, 1, ratio) for ratio in np.geomspace(3, most, 6)]
    assert_stands_as_in_mujoco(
        backend, dataclasses.replace(STRUCTURES["stack/cubes"].layout, dt=dt), masses, seed=4, beside=1
    )


@pytest.mark.parametrize("dt", [1 / 60, 1 / 120], ids=["60 Hz", "120 Hz"])
def test_a_tower_of_seven_cubes_comes_to_rest(backend, dt):
    cubes = tuple(solid(f"cube{level}", '<geom type="box" size="0.05 0.05 0.05"/>') for level in range(7))
    masses = [np.ones(7), np.full(7, 0.1), np.linspace(2, 1, 7), np.linspace(1, 1.5, 7)]
    assert_stands_as_in_mujoco(backend, Layout(cubes, dt), masses, seed=2)


def fall_on_tray(backend, qpos, seconds, **options):
    """A cube of 0.1 m would be pushed out upward even from a step's depth, so this one has sides of 30 mm."""
    die = solid("die", '<geom type="box" size="0.015 0.015 0.015"/>')
    with open_world(
        Layout((TRAY, die), 1 / 60, False), backend(continuous_collision=True), len(qpos), **options
    ) as world:
        world.write(qpos, 0.0)
        return world.record(seconds)


def test_continuous_collision_stops_a_falling_cube_on_a_thin_table(backend):
    """From a metre it moves 74 mm in a step. The heights meet the table at every phase of that step."""
    heights, turns = [*np.linspace(1.0, 1.07, 6), 3.0, 5.0], [UPRIGHT, random_turns(np.random.default_rng(3))]
    qpos, _ = fall_on_tray(
        backend, [(0, 0, height, *turn) for height, turn in itertools.product(heights, turns)], seconds=3
    )
    assert qpos[..., 2].min() > -0.01
    assert qpos[-1, :, 2] == pytest.approx(0.015, abs=0.001)


def test_continuous_collision_lets_a_cube_fall_past_the_tables_edge(backend):
    _, qvel = fall_on_tray(backend, [(1.025, 0, height, *UPRIGHT) for height in np.linspace(1.0, 1.07, 16)], seconds=1)
    assert qvel[-1] == pytest.approx(np.tile([0, 0, -GRAVITY, 0, 0, 0], (16, 1)), abs=1e-3)
