"""A step depends neither on the order in which things are listed, nor on where the scene stands."""

import dataclasses
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.backends.fused import FusedCfg
from isogym.testing.oracle.scenes import draw_scenes
from isogym.testing.oracle.structures import STRUCTURES
from isogym.testing.oracle.survey import CONVERGED
from isogym.testing.oracle.verdicts import ROUNDING, Trial
from isogym.testing.oracle.world import World, open_world
from tests.oracle.layouts import UPRIGHT

COUNT = 8
FAR = np.array([1000.0, -1000.0])


def step(layout, scenes, qpos, qvel, built_as=None):
    """The converged step's `qvel`."""
    with open_world(built_as or layout, FusedCfg(**CONVERGED), len(scenes)) as built:
        world = World(layout, built.scene)
        world.load([scene.model for scene in scenes])
        world.write(qpos, qvel)
        world.step()
        return world.state()[1]


def drawn(name):
    scenes = draw_scenes(STRUCTURES[name], COUNT)
    qpos, qvel = np.array([each.qpos[-1] for each in scenes]), np.array([each.qvel[-1] for each in scenes])
    return STRUCTURES[name].layout, scenes, qpos, qvel


def assert_same(scenes, first, second):
    scales = [Trial(scene.model, scene.qpos[-1], scene.qvel[-1]).scale for scene in scenes]
    assert (np.abs(first - second).max(1) / scales).max() < 2 * ROUNDING  # each has its own


def roots(model):
    """The first `qpos` and the first degree of freedom of each free joint."""
    is_free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE
    return list(zip(model.jnt_qposadr[is_free], model.jnt_dofadr[is_free], strict=True))


def reversed_layout(layout):
    """The entities, and each body's children, in the opposite order."""
    parts = []
    for part in reversed(layout.parts):
        root = ElementTree.fromstring(part.body)
        for body in root.iter("body"):
            body[:] = [each for each in body if each.tag != "body"] + body.findall("body")[::-1]
        parts.append(dataclasses.replace(part, body=ElementTree.tostring(root, "unicode").replace(" />", "/>")))
    return dataclasses.replace(layout, parts=tuple(parts))


@pytest.mark.parametrize("name", ["robot/objects", "self/fixed", "stack/cubes"])
def test_the_order_of_entities_and_links_does_not_matter(name):
    layout, scenes, *state = drawn(name)
    assert_same(scenes, step(layout, scenes, *state), step(layout, scenes, *state, built_as=reversed_layout(layout)))


@pytest.mark.parametrize("name", ["plane/box", "pile/round", "stack/cubes"])
def test_a_scene_turned_about_z_takes_the_same_step(name):
    layout, scenes, qpos, qvel = drawn(name)
    expected, turn = step(layout, scenes, qpos, qvel), Rotation.from_rotvec(np.outer(0.5 + np.arange(COUNT), [0, 0, 1]))
    for place, dof in roots(scenes[0].model):
        pose = qpos[:, place : place + 7]
        pose[:, :3] = turn.apply(pose[:, :3])
        pose[:, 3:] = (turn * Rotation.from_quat(pose[:, 3:], scalar_first=True)).as_quat(scalar_first=True)
        for velocities in (qvel, expected):
            velocities[:, dof : dof + 3] = turn.apply(velocities[:, dof : dof + 3])
    assert_same(scenes, step(layout, scenes, qpos, qvel), expected)


def assert_same_far_away(name):
    layout, scenes, near, qvel = drawn(name)
    far = near.copy()
    for place, _ in roots(scenes[0].model):
        far[:, place : place + 2] = (near[:, place : place + 2] + FAR).astype(np.float32)
        near[:, place : place + 2] = far[:, place : place + 2] - FAR  # the same scene, to the last bit
    assert_same(scenes, step(layout, scenes, near, qvel), step(layout, scenes, far, qvel))


@pytest.mark.parametrize("name", ["plane/box", "plane/mallet"])
def test_a_body_a_kilometre_away_takes_the_same_step(name):
    assert_same_far_away(name)


@pytest.mark.parametrize("name", ["pile/round", "stack/cubes"])
def test_bodies_that_touch_a_kilometre_away_take_the_same_step(name):
    assert_same_far_away(name)


@pytest.mark.parametrize("name", ["plane/mallet", "pile/round"])
def test_slow_bodies_move_a_kilometre_away(name):
    """A step's travel is 0.1 to 1.5 times float32's spacing there, 61 µm, so a plain sum loses or inflates it."""
    layout = dataclasses.replace(STRUCTURES[name].layout, dt=1 / 1000)
    bodies, bearings = len(layout.parts), 0.4 + np.arange(COUNT)
    velocity = np.geomspace(0.006, 0.09, COUNT)[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
    qpos = np.concatenate([[*FAR, 1 + body, *UPRIGHT] for body in range(bodies)])
    with open_world(layout, FusedCfg(), COUNT) as world:
        world.scene.sim.set_gravity((0.0, 0.0, 0.0))
        world.write(qpos, np.tile(np.pad(velocity, [(0, 0), (0, 4)]), bodies))
        world.run(1)
        travel = (world.state()[0] - qpos).reshape(COUNT, bodies, 7)[..., :2]
    assert np.abs(travel - velocity[:, None]).max() < 2 * np.spacing(np.float32(1000))
