"""From isogym's description of one env to MuJoCo's."""

from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from isogym.model import RIGID, ArticulationModel, Compliance, Ground, SceneModel, Shape, contact_surface

_BY_PAIRS_ONLY = {"contype": 0, "conaffinity": 0}


class Parts(NamedTuple):
    """One robot's parts in MuJoCo's spec, in the order of its canonical buffers. Compiling gives each its `id`."""

    bodies: list[mujoco.MjsBody]
    joints: list[mujoco.MjsJoint]
    geoms: list[mujoco.MjsGeom]


def wxyz(rotation: np.ndarray) -> np.ndarray:
    """MuJoCo's quaternion for three orthogonal axes of either hand."""
    return Rotation.from_matrix(rotation * np.linalg.det(rotation)).as_quat(scalar_first=True)


def write_spec(scene: SceneModel) -> tuple[mujoco.MjSpec, list[Parts]]:
    """Masses, joint parameters and sliding frictions are placeholders, which each env replaces."""
    spec = mujoco.MjSpec()
    spec.option.integrator, spec.option.cone = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_AUTORESET | mujoco.mjtDisableBit.mjDSBL_WARMSTART
    if ground := scene.ground:
        plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": [0, 0, 1], "pos": [0, 0, ground.height]}
        spec.worldbody.add_geom(name=ground.path, **plane, **_BY_PAIRS_ONLY)
    robots = [_add_robot(spec, robot, scene.limit_compliance) for robot in scene.articulations.values()]
    # isogym has applied the filters, and knows what two surfaces make together. So each contact is an explicit pair.
    models = scene.articulations.values()
    still = {shape.path for robot in models for shape in robot.shapes if shape.body in robot.still_bodies()}
    for first, second in scene.touching_surfaces():
        if not (first.path in still and second is ground):
            _add_pair(spec, scene, first, second)
    return spec, robots


def _add_robot(spec: mujoco.MjSpec, robot: ArticulationModel, limits: Compliance) -> Parts:
    bodies = []
    for index, body in enumerate(robot.bodies):
        parent = bodies[body.parent] if index else spec.worldbody
        inertial = {"explicitinertial": True, "mass": 1, "inertia": [2, 3, 4], "ipos": [0.1] * 3, "iquat": [1, 2, 3, 4]}
        bodies.append(parent.add_body(name=body.path, pos=body.pose[:3, 3], quat=wxyz(body.pose[:3, :3]), **inertial))
        bodies[-1].gravcomp = not body.has_gravity
    bodies[0].mocap = robot.fixed_base
    if not robot.fixed_base:
        bodies[0].add_freejoint()
    softness = {"solref_limit": limits.solref, "solimp_limit": limits.solimp}
    softness |= {"solref_friction": RIGID.solref, "solimp_friction": RIGID.solimp}
    joints = {}
    for index in robot.depth_first_joints():  # the order in which a link's joints act, whatever the cfg's
        joint = robot.joints[index]
        kind = mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE
        place = {"pos": joint.frame[:3, 3], "axis": joint.frame[:3, joint.axis]}
        joints[index] = bodies[joint.body].add_joint(type=kind, range=[-1, 1], **place, **softness)
    geoms = [_add_geom(spec, bodies[shape.body], shape) for shape in robot.shapes]
    return Parts(bodies, [joints[index] for index in sorted(joints)], geoms)


def _add_geom(spec: mujoco.MjSpec, body: mujoco.MjsBody, shape: Shape) -> mujoco.MjsGeom:
    geom = body.add_geom(name=shape.path, pos=shape.pose[:3, 3], quat=wxyz(shape.pose[:3, :3]), **_BY_PAIRS_ONLY)
    if shape.kind == "hull":
        spec.add_mesh(name=shape.path, uservert=shape.vertices.ravel())
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, shape.path
    else:
        geom.type, geom.size = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"), np.resize(shape.size, 3)
    return geom


def _add_pair(spec: mujoco.MjSpec, scene: SceneModel, first: Shape, second: Shape | Ground) -> None:
    stated = scene.contact_pair(first, second)
    both = stated.surface if stated else contact_surface(first, second, scene.contact_compliance)
    spec.add_pair(
        geomname1=first.path,
        geomname2=second.path,
        condim=both.dimension,
        friction=[1, 1, both.torsional_friction, both.rolling_friction, both.rolling_friction],
        solref=[both.time_constant, both.damping_ratio],
        solimp=[both.impedance, both.deep_impedance, both.width, both.midpoint, both.power],
        margin=both.margin,
    )
