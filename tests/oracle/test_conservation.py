"""No energy from nowhere, and momentum kept. MuJoCo only evaluates them, from the engine's states."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.testing.oracle.layout import GRAVITY
from isogym.testing.oracle.reference import energy, momentum
from isogym.testing.oracle.structures import STRUCTURES
from isogym.testing.oracle.world import open_world
from tests.oracle.layouts import ARM, FLOATING_ARM, UPRIGHT, along, models_of, random_turns, weigh

COUNT = 8
BRICK, PILE, CUBES = (STRUCTURES[name].layout for name in ("plane/box", "pile/round", "stack/cubes"))
LOPSIDED = STRUCTURES["plane/mallet"].layout


def fly(backend, layout, models, qpos, qvel, seconds, restitution=None):
    with open_world(layout, backend(), len(models)) as world:
        world.load(models)
        for part in layout.parts if restitution is not None else ():
            world.scene[part.name].set_restitutions_index(restitutions=restitution[:, None])
        world.write(qpos, qvel)
        return world.record(seconds)


def directions(rng, count):
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def tumble(backend, off_centre):
    """Random inertias, from a rod's to a plate's, at 2 to 30 rad/s, high above the ground and with no gravity."""
    rng, models = np.random.default_rng(0), models_of(LOPSIDED, COUNT, gravity=0)
    for model in models:
        squares = rng.uniform(0.05, 0.5, 3) ** 2
        model.body_inertia[1] = model.body_mass[1] * (squares.sum() - squares) / 12
        model.body_ipos[1], model.body_iquat[1] = off_centre * rng.normal(size=3), random_turns(rng)
    spins = np.geomspace(2, 30, COUNT)
    qpos = np.hstack([np.tile([0, 0, 3], (COUNT, 1)), random_turns(rng, COUNT)])
    spin = directions(rng, COUNT) * spins[:, None]
    arms = np.array([model.body_ipos[1] for model in models])
    at_origin = [0.3, -0.2, 0.1] - Rotation.from_quat(qpos[:, 3:], scalar_first=True).apply(np.cross(spin, arms))
    return models, fly(backend, LOPSIDED, models, qpos, np.hstack([at_origin, spin]), seconds=5), spins


def assert_momentum_is_kept(models, path, dt, linear, angular):
    """`linear` is a velocity of the centre of mass, m/s, and `angular` a share of each env's angular momentum."""
    centre, push, spin = np.moveaxis(along(momentum, models, path, every=4), 2, 0)
    velocity = push / np.array([model.body_mass.sum() for model in models])[:, None]
    times = 4 * dt * np.arange(len(centre))[:, None, None]
    assert np.abs(velocity - velocity[0]).max() < linear
    assert np.abs(centre - centre[0] - velocity[0] * times).max() < linear * times.max()
    assert np.all(np.linalg.norm(spin - spin[0], axis=-1) < angular * np.linalg.norm(spin[0], axis=-1))


@pytest.mark.parametrize("off_centre", [0.0, 0.1])
def test_a_tumbling_body_keeps_its_energy(backend, off_centre):
    models, path, _ = tumble(backend, off_centre)
    energies = along(energy, models, path)
    assert energies / energies[0] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("off_centre", [0.0, 0.1])
def test_a_tumbling_body_keeps_its_momentum(backend, off_centre):
    """Spin and orientation may be a step apart, which turns the angular momentum by a step's angle."""
    models, path, spins = tumble(backend, off_centre)
    assert_momentum_is_kept(models, path, LOPSIDED.dt, linear=1e-3, angular=spins * LOPSIDED.dt)


def tumble_arm(backend):
    """Limp, at 2 to 12 rad/s. Under `implicitfast` it gains energy, as it does in MuJoCo."""
    rng, models = np.random.default_rng(1), models_of(FLOATING_ARM, COUNT, gravity=0)
    spins = np.geomspace(2, 12, COUNT)[:, None]
    qpos = np.hstack([np.zeros((COUNT, 3)), random_turns(rng, COUNT), rng.uniform(-1, 1, (COUNT, 3))])
    qvel = np.hstack([np.zeros((COUNT, 3)), directions(rng, COUNT) * spins, directions(rng, COUNT) * 0.3 * spins])
    return models, fly(partial(backend, integrator="midpoint"), FLOATING_ARM, models, qpos, qvel, seconds=5)


def test_a_tumbling_articulation_gains_no_energy(backend):
    models, path = tumble_arm(backend)
    energies = along(energy, models, path)
    assert (energies / energies[0]).max() < 1.1


def test_a_tumbling_articulation_keeps_its_momentum(backend):
    """Its links move at up to 5 m/s about the centre of mass, and turn by 0.1 rad in a step.

    Velocities lag the pose by half a step, so the momentum that is read wavers by 0.25 m/s. The centre's path does not.
    """
    models, path = tumble_arm(backend)
    assert_momentum_is_kept(models, path, FLOATING_ARM.dt, linear=0.25, angular=0.1)
    velocity = np.diff(along(momentum, models, path, every=30)[:, :, 0], axis=0) / (30 * FLOATING_ARM.dt)
    assert np.abs(velocity - velocity[0]).max() < 0.05


def test_a_swinging_chain_gains_no_energy(backend):
    """A symplectic step's energy does not drift. It wavers by ω h / 2 of a mode's, 8% for the fastest here."""
    rng, models = np.random.default_rng(2), models_of(ARM, COUNT)
    path = fly(backend, ARM, models, rng.uniform(-0.4, 0.4, (COUNT, 3)), 0.0, seconds=10)
    swing = along(energy, models, path) - energy(models[0], np.zeros(3), np.zeros(3))
    assert (swing / swing[0]).max() < 1.08
    assert (swing / swing[0]).min() > 0.8


def drop(backend, layout, seed, restitution=None):
    """The bodies fall from a column, on the ground and each other. Returns their energy over that at the start."""
    rng, models, bodies = np.random.default_rng(seed), models_of(layout, COUNT), len(layout.parts)
    for model in models:
        weigh(model, np.exp(rng.uniform(-1, 1, bodies)))
        model.geom_friction[1:, 0] = rng.uniform(0.0, 1.2, model.ngeom - 1)
    places = rng.uniform(-0.02, 0.02, (COUNT, bodies, 3)) + np.outer(0.3 + 0.4 * np.arange(bodies), [0, 0, 1])
    qpos = np.concatenate([places, random_turns(rng, COUNT, bodies)], axis=-1).reshape(COUNT, -1)
    energies = along(energy, models, fly(backend, layout, models, qpos, 0.0, 2.0, restitution), every=2)
    return energies / energies[0]


@pytest.mark.parametrize("layout", [BRICK, PILE, CUBES], ids=["brick", "pile", "cubes"])
def test_falling_bodies_only_lose_energy(backend, layout):
    shares = drop(backend, layout, seed=3)
    assert shares.max() < 1 + 1e-5
    assert shares[-1].max() < 0.6


@pytest.mark.parametrize("layout", [BRICK, CUBES], ids=["brick", "cubes"])
def test_bouncing_bodies_gain_no_energy(backend, layout):
    """Velocities lag positions by half a step, which can add 2 g h / v to a bounce: 7% at 2.4 m/s. These lose more."""
    assert drop(backend, layout, seed=4, restitution=np.linspace(0.3, 0.95, COUNT)).max() < 1 + 1e-5


def test_bodies_that_bounces_set_spinning_gain_no_energy(backend):
    """The mallet reaches 50 rad/s."""
    assert drop(backend, PILE, seed=4, restitution=np.linspace(0.3, 0.95, COUNT)).max() < 1 + 1e-5


def test_a_perfect_ball_bounces_no_higher_each_time(backend):
    """Ten bounces and more, at every phase of a step. The lag shifts each apex, by under a step's travel."""
    heights = np.linspace(0.3, 0.5, COUNT)
    qpos = [(2, 0, 0.04, *UPRIGHT, 4, 0, 0.04, *UPRIGHT, 0, 0, 0.06 + height, *UPRIGHT) for height in heights]
    path, _ = fly(backend, PILE, models_of(PILE, COUNT), qpos, 0.0, 7.0, restitution=np.ones(COUNT))
    last_apex = path[-round(1 / PILE.dt) :, :, -5].max(0) - 0.06
    assert np.all(np.abs(last_apex - heights) < np.sqrt(2 * GRAVITY * heights) * PILE.dt)


def collide(backend, layout, seed):
    """The bodies meet high above the ground, with no gravity. Every other env bounces."""
    rng, models = np.random.default_rng(seed), models_of(layout, COUNT, gravity=0)
    for model in models:
        weigh(model, np.exp(rng.uniform(-1, 1, 3)))
    around = 0.35 * np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.arange(3) * 2 * np.pi / 3])
    places = around + rng.uniform(-0.02, 0.02, (COUNT, 3, 3)) + [0, 0, 2]
    qpos = np.concatenate([places, random_turns(rng, COUNT, 3)], axis=-1).reshape(COUNT, -1)
    qvel = np.hstack([-3 * around + 0.2 * np.cross([0, 0, 1], around), np.zeros((3, 3))]).ravel()
    path = fly(backend, layout, models, qpos, qvel, 0.7, restitution=np.resize([0.0, 0.6], COUNT))
    assert np.abs(path[1][-1] - qvel).max(1).min() > 0.3, "they missed each other"
    return models, path


def test_colliding_cubes_keep_their_momentum(backend):
    """A cube has no gyroscopic torque, and impulses are equal and opposite, so only rounding is left."""
    assert_momentum_is_kept(*collide(backend, CUBES, seed=5), CUBES.dt, linear=1e-4, angular=1e-3)


def test_colliding_bodies_of_any_inertia_keep_their_momentum(backend):
    """They leave at up to 15 rad/s. A body's own angular momentum is read a step's turn off, which is 0.1 rad."""
    models, path = collide(backend, PILE, seed=6)
    spins = np.linalg.norm(path[1].reshape(-1, COUNT, 3, 2, 3)[..., 1, :], axis=-1).max(0)
    own = (spins * [model.body_inertia[1:].max(1) for model in models]).sum(1)
    total = np.linalg.norm(along(momentum, models, path, every=100)[0, :, 2], axis=-1)
    assert_momentum_is_kept(models, path, PILE.dt, linear=1e-3, angular=0.1 * own / total)
