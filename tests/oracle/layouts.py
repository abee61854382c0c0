"""Layouts that several files here use, so that each compiles once."""

import copy

import mujoco
import numpy as np

from isogym.testing.oracle.layout import Layout, Part, solid
from isogym.testing.oracle.structures import CUBES

_LINKS = (
    '<body name="upper"><joint name="shoulder" axis="0 1 0"/>'
    '<inertial pos="0 0.01 -0.15" mass="1" diaginertia="0.008 0.008 0.001"/>'
    '<body name="fore" pos="0 0 -0.3"><joint name="elbow" axis="1 0 0"/>'
    '<inertial pos="0.01 0 -0.12" mass="0.7" diaginertia="0.004 0.004 0.001"/>'
    '<body name="hand" pos="0 0 -0.25"><joint name="wrist" axis="0.6 0.8 0"/>'
    '<inertial pos="0 0 -0.1" mass="0.4" diaginertia="0.002 0.002 0.001"/></body></body></body>'
)
_BASE = '<inertial pos="0.05 0 0.1" mass="2" diaginertia="0.02 0.03 0.04"/>'

ARM = Layout((Part("arm", f'<body name="arm">{_BASE}{_LINKS}</body>'),), has_ground=False)
"""Three hinges that hang from a fixed base, with no damping, armature, limits or colliders."""
FLOATING_ARM = Layout((Part("arm", f'<body name="arm"><freejoint/>{_BASE}{_LINKS}</body>'),), has_ground=False)

TRAY = solid("tray", '<geom type="box" size="1 1 0.01"/>', (0, 0, -0.01), is_free=False)
CUBE_ON_TRAY = Layout((TRAY, CUBES[0]), has_ground=False)
"""A 0.1 m cube, and a kinematic plate, 20 mm thick, whose top is at z = 0."""

UPRIGHT = (1.0, 0.0, 0.0, 0.0)


def models_of(layout, count, gravity=None, **options):
    model = layout.mujoco_model(**options)
    if gravity is not None:
        model.opt.gravity = gravity
    return [copy.copy(model) for _ in range(count)]


def weigh(model, factors):
    """Scale each body's mass and inertia. The world's factor is left out."""
    factors = np.broadcast_to(factors, model.nbody - 1)
    model.body_mass[1:] *= factors
    model.body_inertia[1:] *= factors[:, None]
    mujoco.mj_setConst(model, mujoco.MjData(model))


def along(measure, models, path, every=4):
    """`measure(model, qpos, qvel)` at some of the steps of a recorded path, `[steps, envs, ...]`."""
    steps = zip(*(each[::every] for each in path), strict=True)
    return np.array([[measure(*env) for env in zip(models, *step, strict=True)] for step in steps])


def random_turns(rng, *shape):
    """As wxyz."""
    quats = rng.normal(size=(*shape, 4))
    return quats / np.linalg.norm(quats, axis=-1, keepdims=True)
