"""Each shape's own friction, softness, margin and priority, and the pyramidal cone, against C MuJoCo."""

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import Layout, solid
from isogym.testing.oracle.scenes import draw_scenes
from isogym.testing.oracle.structures import STRUCTURES, Structure
from isogym.testing.oracle.survey import survey
from isogym.testing.oracle.verdicts import ROUNDING
from isogym.testing.oracle.world import open_world
from tests.oracle.layouts import UPRIGHT, models_of, weigh

RADIUS = 0.06


def balls(**surfaces):
    parts = (solid(name, f'<geom type="sphere" size="{RADIUS}" {each}/>') for name, each in surfaces.items())
    return Layout(tuple(parts), dt=1 / 240)


FRICTIONS = balls(
    torsional='condim="4" friction="0.5 0.01"',
    rolling='condim="6" friction="0.5 0.005 0.002"',
    frictionless='condim="1" priority="1"',
)
SOFTNESSES = balls(
    margin='margin="0.004"',
    soft='solref="0.05 0.6" solimp="0.8 0.8 0.001" priority="2"',
    deepening='solimp="0.3 0.97 0.003 0.4 3"',
)
APART = np.concatenate([[0, 2 * index, RADIUS, *UPRIGHT] for index in range(3)])


def assert_same_steps(structure, physics, cone="elliptic"):
    for row in survey(structure.layout, draw_scenes(structure, 16, cone=cone), physics, rest=False):
        assert max(row["residual"], row["force_residual"]) < ROUNDING + row["allowance"], row


def in_both(layout, models, qpos, qvel, seconds, physics=None):
    """The engine's last `qpos` and `qvel`, then MuJoCo's."""
    with open_world(layout, physics or FusedCfg(), len(models)) as world:
        world.load(models)
        world.write(qpos, qvel)
        world.run(seconds)
        state = world.state()
    ends = [reference.run(model, qpos, own, seconds) for model, own in zip(models, qvel, strict=True)]
    return *state, np.array([each.qpos for each in ends]), np.array([each.qvel for each in ends])


@pytest.mark.parametrize("must_have", ["contact", "pair"])
@pytest.mark.parametrize("layout", [FRICTIONS, SOFTNESSES], ids=["frictions", "softnesses"])
def test_a_step_with_unlike_surfaces_is_mujocos(layout, must_have):
    assert_same_steps(Structure("surfaces", layout, must_have), FusedCfg())


def test_balls_spin_down_roll_out_and_glide_as_in_mujoco():
    """In 0.3 s the first loses 20 rad/s and the second 0.07 m/s. The third neither slows nor starts to turn."""
    one = np.concatenate([[0, 0, 0, 0, 0, 30], [0.3, 0, 0, 0, 0.3 / RADIUS, 0], [0.5, 0, 0, 0, 0, 0]])
    start = np.outer([1.0, -1.5], one)
    _, qvel, _, expected = in_both(FRICTIONS, models_of(FRICTIONS, 2), APART, start, seconds=0.3)
    assert (qvel - start)[:, [5, 6]] == pytest.approx((expected - start)[:, [5, 6]], rel=0.05)
    assert qvel[:, 12:] == pytest.approx(start[:, 12:], abs=1e-3)


def test_balls_rest_as_deep_as_in_mujoco_under_any_load():
    """The loads take the deepening ball along its curve of impedance."""
    models = models_of(SOFTNESSES, 4)
    for model, load in zip(models, [0.2, 1.0, 3.0, 10.0], strict=True):
        model.opt.gravity *= load
        weigh(model, 1 / load)
    qpos, _, expected, _ = in_both(SOFTNESSES, models, APART, np.zeros((4, 18)), seconds=1.5)
    assert RADIUS - qpos[:, 2::7] == pytest.approx(RADIUS - expected[:, 2::7], rel=0.01, abs=1e-6)


def test_a_step_with_the_pyramidal_cone_is_mujocos():
    assert_same_steps(STRUCTURES["plane/box"], FusedCfg(friction_model="pyramidal"), "pyramidal")


def test_a_brick_slides_farther_along_the_pyramids_diagonal_as_in_mujoco():
    """There its friction is less by √2. A stop is found to within a step's travel, on either side."""
    layout, bearings = STRUCTURES["plane/box"].layout, np.radians([0, 20, 45, 90, 135, 250])
    qvel = np.pad(1.5 * np.column_stack([np.cos(bearings), np.sin(bearings)]), [(0, 0), (0, 4)])
    models, physics = models_of(layout, len(bearings), cone="pyramidal"), FusedCfg(friction_model="pyramidal")
    qpos, _, expected, _ = in_both(layout, models, [0, 0, 0.04, *UPRIGHT], qvel, 1.0, physics)
    distances = np.linalg.norm(expected[:, :2], axis=1)
    assert distances[2] > 1.25 * distances[0]
    assert qpos[:, :2] == pytest.approx(expected[:, :2], abs=1.5 * layout.dt)


def test_a_stiff_rod_creeps_down_a_slope_as_slowly_as_in_mujoco():
    """Its ends answer a push ten times as readily as its centre, and a floor on their give would outweigh impratio."""
    geom = '<geom type="capsule" size="0.004" fromto="-0.03 0 0 0.03 0 0" solimp="0.999 0.999 0.001" priority="1"/>'
    layout, slopes = Layout((solid("rod", geom),), dt=1 / 240), [0.1, 0.2, 0.3]
    models = models_of(layout, len(slopes))
    for model, slope in zip(models, slopes, strict=True):
        model.opt.gravity[0] = slope * 9.81
    physics = FusedCfg(iterations=100, tolerance=1e-6, conjugate_sweeps=True)
    _, qvel, _, expected = in_both(layout, models, [0, 0, 0.004, *UPRIGHT], np.zeros((3, 6)), 1.0, physics)
    assert qvel[:, 0] == pytest.approx(expected[:, 0], rel=0.05)
