"""What MuJoCo's attributes add to a link or a joint."""

import math

import numpy as np
from pxr import Usd

from isogym.model import MUJOCO_COMPLIANCE, ArticulationModel, Body, Compliance, FluidShape, Joint, pose_matrix
from isogym.usd.attributes import authored, is_as_mujoco
from isogym.usd.frames import quat_xyzw, world_pose
from isogym.usd.mjc.values import compliance, number, numbers, span

MOCAP, SCENERY, SEPARATE = "isogym:mocap", "isogym:scenery", "isogym:separateTrees"
"""`SCENERY` is on the top link of a tree that cannot move, in an MJCF file. `SEPARATE` is on that file's root."""
FREE_JOINT = {name: f"isogym:freeJoint:{name}" for name in ("damping", "armature", "friction", "stiffness")}
MASSLESS_CENTRE = "isogym:masslessCentre"
"""Where MuJoCo puts the centre of a link with no mass. The softness of a weld to that link is scaled there."""
FLUID_RADII, FLUID = "isogym:fluid:radii", "isogym:fluid:parameters"
"""On a geometry. The second has five coefficients, then the virtual masses, then the virtual inertias."""


def add_to_body(body: Body, prim: Usd.Prim, is_in_fluid: bool) -> None:
    body.gravity_compensation = number(prim, "mjc:gravcomp") * body.has_gravity
    if not is_in_fluid:
        return
    if (axes := authored(prim, "physics:principalAxes")) is not None:
        body.inertia_axes = pose_matrix(xyzw=quat_xyzw(axes))[:3, :3]
    in_world, scale = world_pose(prim)
    for child in prim.GetChildren():
        if child.HasAttribute(FLUID):
            values, size = np.array(numbers(child, FLUID, [0.0] * 11)), abs(scale[0])
            parts = np.array(numbers(child, FLUID_RADII, [0.0] * 3)) * size, values[:5], values[5:8] * size**3
            radii, coefficients, masses, inertias = (tuple(each.tolist()) for each in (*parts, values[8:] * size**5))
            pose = np.linalg.inv(in_world) @ world_pose(child)[0]
            body.fluid_shapes.append(FluidShape(pose, radii, coefficients, masses, inertias))


def add_to_root(model: ArticulationModel, prim: Usd.Prim) -> None:
    model.is_mocap = bool(authored(prim, MOCAP))
    for field, name in FREE_JOINT.items():
        setattr(model, f"root_{field}", number(prim, name))


def add_to_joint(joint: Joint, prim: Usd.Prim, limit_compliance: Compliance) -> None:
    """`limit_compliance` is the scene's."""
    if joint.kind == "ball":
        cones = [number(prim, f"physics:coneAngle{side}Limit", -1.0) for side in "01"]
        joint.max_angle = math.radians(max(cones)) if min(cones) >= 0 else math.inf
    if any(map(math.isfinite, (*joint.limits, joint.max_angle))):
        joint.limit_compliance = compliance(prim, "limit", limit_compliance)
        joint.limit_margin = number(prim, "mjc:margin")
    if joint.friction:
        joint.friction_compliance = compliance(prim, "friction") or (MUJOCO_COMPLIANCE if is_as_mujoco(prim) else None)
    joint.actuator_force_range = span(prim, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited")
    joint.actuator_compensates_gravity = bool(authored(prim, "mjc:actuatorgravcomp"))
