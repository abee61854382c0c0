"""Some of the random scenes of `benchmarks/oracle.py`, against C MuJoCo."""

import functools

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing.oracle.layout import Layout, Part
from isogym.testing.oracle.scenes import draw_scenes
from isogym.testing.oracle.structures import STRUCTURES, Structure
from isogym.testing.oracle.survey import REST_OUTLIER, survey
from isogym.testing.oracle.verdicts import OUTLIER, ROUNDING, UNEXPLAINED

COUNT = 8


@functools.cache
def results(name, rest=False):
    structure = STRUCTURES[name]
    return survey(structure.layout, draw_scenes(structure, COUNT), FusedCfg(), rest)


def assert_same_step(rows):
    """With the same contact points, both solve one convex problem. Only rounding and the integrator are left."""
    for row in rows:
        assert max(row["residual"], row["force_residual"]) < ROUNDING + row["allowance"], row


@pytest.mark.parametrize("name", ["plane/box", "plane/mallet", "tree/fixed", "robot/objects"])
def test_a_converged_step_is_mujocos(name):
    assert_same_step(results(name))


@pytest.mark.parametrize("name", ["pile/round", "pile/mixed", "stack/cubes", "self/fixed"])
def test_a_converged_step_differs_only_where_the_contact_points_do(name):
    assert_same_step(row for row in results(name) if not row["differing_pairs"])
    assert UNEXPLAINED not in [row["cause"] for row in results(name)]


def test_crossing_capsules_touch_at_mujocos_one_point():
    structure = STRUCTURES["self/fixed"]
    assert_same_step(survey(structure.layout, draw_scenes(structure, 24), FusedCfg(), rest=False))


def test_friction_opposes_the_slip_of_a_point_that_only_two_joints_move():
    """Such a contact's response is nearly singular, and a sweep can then stop with the friction reversed."""
    link = '<inertial pos="0.1 0 0" mass="0.3" diaginertia="2e-4 1e-3 1e-3"/>'
    finger = Part(
        "finger",
        f'<body name="finger" pos="0 0 0.2">{link}<body name="near"><joint name="root" axis="0 1 0.5" range="-3 3"/>'
        f'{link}<body name="far" pos="0.2 0 0"><joint name="knuckle" axis="0.5 1 -1" range="-3 3"/>{link}'
        '<geom type="sphere" size="0.02" pos="0.2 0 0"/></body></body></body>',
    )
    structure = Structure("finger", Layout((finger,), dt=1 / 200))
    rows = survey(structure.layout, draw_scenes(structure, 128), FusedCfg(), rest=False)
    assert UNEXPLAINED not in [row["cause"] for row in rows]


@pytest.mark.parametrize("name", ["plane/box", "plane/mallet", "tree/fixed", "robot/objects"])
def test_the_default_sweeps_bring_most_steps_near_the_converged_one(name):
    """They stop at a change of 0.3% a sweep. If each leaves two thirds of the error, under 1% is left in all."""
    assert np.median([row["unconverged"] for row in results(name)]) < OUTLIER


@pytest.mark.parametrize("name", ["plane/box", "tree/fixed"])
def test_things_come_to_rest_where_they_do_in_mujoco(name):
    assert max(row["rest"] for row in results(name, rest=True)) < REST_OUTLIER


def test_stacks_come_to_rest_where_they_do_in_mujoco():
    assert max(row["rest"] for row in results("stack/cubes", rest=True)) < REST_OUTLIER


def test_the_oracle_finds_no_excuse_for_other_physics():
    structure = STRUCTURES["plane/box"]
    rows = survey(structure.layout, draw_scenes(structure, COUNT), FusedCfg(impratio=0.5), rest=False)
    assert UNEXPLAINED in [row["cause"] for row in rows]


def test_the_oracle_names_too_few_sweeps():
    structure = STRUCTURES["plane/box"]
    rows = survey(structure.layout, draw_scenes(structure, COUNT), FusedCfg(iterations=1), rest=False)
    assert "too few sweeps" in [row["cause"] for row in rows]
    assert_same_step(rows)


def test_a_scene_does_not_depend_on_how_many_are_drawn():
    few, many = (draw_scenes(STRUCTURES["pile/round"], count) for count in (2, 3))
    assert np.array_equal(few[1].qpos, many[1].qpos) and not np.array_equal(many[1].qpos, many[2].qpos)
