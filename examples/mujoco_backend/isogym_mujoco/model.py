"""From isogym's description of a robot to MuJoCo's."""

from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.model import RIGID, ArticulationModel, Compliance, Ground, SceneModel, Shape


def wxyz(rotation: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(rotation * np.linalg.det(rotation)).as_quat(scalar_first=True)


def _softness(compliance: Compliance, suffix: str) -> dict[str, tuple[float, ...]]:
    return {f"solref{suffix}": compliance.solref, f"solimp{suffix}": compliance.solimp}


def _contact(surface: Shape | Ground, default: Compliance) -> dict[str, Any]:
    return {
        "condim": surface.dimension,
        "friction": [surface.friction, *surface.other_frictions],
        "solref": surface.solref(default),
        "solimp": surface.solimp(default),
        "margin": surface.margin,
        "priority": surface.priority,
    }


def compile_robot(robot: ArticulationModel, scene: SceneModel) -> mujoco.MjModel:
    """Its masses and joint parameters are placeholders, which each env replaces."""
    spec, default = mujoco.MjSpec(), scene.contact_compliance
    joint_rows = _softness(scene.limit_compliance, "_limit") | _softness(RIGID, "_friction")
    bodies = []
    for index, body in enumerate(robot.bodies):
        parent = bodies[body.parent] if index else spec.worldbody
        inertial = {"explicitinertial": True, "mass": 1, "inertia": [2, 3, 4], "ipos": [0.1] * 3, "iquat": [1, 2, 3, 4]}
        bodies.append(parent.add_body(pos=body.pose[:3, 3], quat=wxyz(body.pose[:3, :3]), **inertial))
        bodies[-1].gravcomp = not body.has_gravity
    bodies[0].mocap = robot.fixed_base
    if not robot.fixed_base:
        bodies[0].add_freejoint()
    for joint in robot.joints:
        kind = mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE
        place = {"pos": joint.frame[:3, 3], "axis": joint.frame[:3, joint.axis]}
        bodies[joint.body].add_joint(type=kind, range=[-1, 1], **place, **joint_rows)
    for shape in robot.shapes:
        kind, size = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"), np.resize(shape.size, 3)
        place = {"pos": shape.pose[:3, 3], "quat": wxyz(shape.pose[:3, :3])}
        bodies[shape.body].add_geom(type=kind, size=size, conaffinity=0, **place, **_contact(shape, default))
    if ground := scene.ground:
        plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": [0, 0, 1], "pos": [0, 0, ground.height]}
        spec.worldbody.add_geom(**plane, **_contact(ground, default))
    spec.option.integrator, spec.option.cone = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_AUTORESET | mujoco.mjtDisableBit.mjDSBL_WARMSTART
    return spec.compile()
