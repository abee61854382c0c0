"""Hard uses of drives, on an arm of three links, against closed forms."""

import itertools

import mujoco
import numpy as np
import pytest

from isogym.testing.oracle.layout import set_drives
from isogym.testing.oracle.reference import at_state
from isogym.testing.oracle.world import open_world
from tests.oracle.layouts import ARM, models_of, weigh

TARGET = np.array([0.9, -0.6, 0.5])


def last_moments(backend, models, start, seconds):
    with open_world(ARM, backend(), len(models)) as world:
        world.load(models)
        world.write(start, 0.0)
        world.run(seconds)
        return world.record(0.1)


def assert_at_equilibrium(models, path):
    """Still, where each spring carries its joint's load: q = target - load(q) / stiffness."""
    qpos, qvel = path
    assert np.abs(qvel).max() < 0.01
    for model, position in zip(models, qpos[-1], strict=True):
        data = at_state(model, position, np.zeros(3))
        mujoco.mj_forward(model, data)
        sag = data.qfrc_bias / -model.actuator_biasprm[:, 1]
        assert position == pytest.approx(TARGET - sag, abs=1e-3)


def loaded_arms(stiffnesses):
    """With a hand of 0.4 kg, and of 4 kg. The slowest swing decays by exp(-2.5 t) or faster."""
    cases = list(itertools.product(stiffnesses, [1.0, 10.0]))
    models = models_of(ARM, len(cases))
    for model, (stiffness, load) in zip(models, cases, strict=True):
        weigh(model, [1, 1, 1, load])
        set_drives(model, stiffness, 12.0, TARGET)
    return models


def test_soft_drives_hold_a_loaded_arm_where_their_springs_carry_it(backend):
    models = loaded_arms([60.0, 300.0])
    assert_at_equilibrium(models, last_moments(backend, models, TARGET - 0.1, seconds=4))


def test_drives_of_any_stiffness_hold_a_loaded_arm(backend):
    models = loaded_arms([1e4, 1e6, 1e8, (1e7, 100.0, 1e5)])
    assert_at_equilibrium(models, last_moments(backend, models, TARGET - 0.1, seconds=4))


def test_light_servos_with_effort_limits_settle(backend):
    """They are overdamped, and strong enough for their loads. At full effort, a step would overshoot many times."""
    cases = list(itertools.product([1e-3, 1e-2, 1e-1], [(20.0, 1.0), (2e3, 50.0)]))
    models = models_of(ARM, len(cases))
    for model, (weight, gains) in zip(models, cases, strict=True):
        weigh(model, weight)
        set_drives(model, *gains, TARGET, effort_limit=2.0)
    assert_at_equilibrium(models, last_moments(backend, models, 0.0, seconds=3))


def test_a_saturated_stiff_drive_gives_exactly_its_effort_limit(backend):
    """With no gravity, the shoulder gains limit / inertia each second, while the others keep the arm straight."""
    limits = np.array([1.0, 2.0, 4.0])
    models = models_of(ARM, len(limits), gravity=0)
    for model, limit in zip(models, limits, strict=True):
        set_drives(model, 1e6, 100.0, (1.5, 0.0, 0.0), effort_limit=(limit, 50.0, 50.0))
    with open_world(ARM, backend(), len(models)) as world:
        world.load(models)
        world.run(0.25)
        qpos, qvel = world.state()
    data, inertia = at_state(models[0], np.zeros(3), np.zeros(3)), np.zeros((3, 3))
    mujoco.mj_forward(models[0], data)
    mujoco.mj_fullM(models[0], data, inertia)
    assert qvel[:, 0] == pytest.approx(limits / inertia[0, 0] * 0.25, rel=0.01)
    assert np.abs(qpos[:, 1:]).max() < 1e-3


@pytest.mark.parametrize("effort_limit", [60.0, 1e9])
def test_every_joint_cruises_at_its_own_velocity_limit(backend, effort_limit):
    """Toward far targets, with gravity and against it. A drive may fade over the last tenth below the limit."""
    speeds = np.array([[2.0, -1.0, 3.0], [-0.5, 2.5, -1.5], [1.0, 1.0, 0.2]]).repeat(2, axis=0)
    models = models_of(ARM, len(speeds))
    for model, speed, gains in zip(models, speeds, itertools.cycle([(400.0, 40.0), (1e5, 1e3)])):
        set_drives(model, *gains, 10 * np.sign(speed), effort_limit)
    with open_world(ARM, backend(), len(models)) as world:
        world.load(models)
        world.scene["arm"].write_joint_velocity_limit_to_sim_index(limits=np.abs(speeds))
        world.run(0.25)
        shares = world.record(0.75)[1] / speeds
    assert shares.min() > 0.9 and shares.max() < 1.02
