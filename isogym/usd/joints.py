"""Joint prims as connections between bodies, and as degrees of freedom."""

import math
from dataclasses import dataclass

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import ConfigError, UnsupportedError
from isogym.usd.frames import pose_matrix, quat_xyzw, world_pose
from isogym.usd.model import Joint
from isogym.usd.schemas import authored, axis_index

_GENERIC_AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")
_SPRINGS_AND_COUPLINGS = ("mjc:stiffness", "mjc:ref", "physxJoint:jointFriction")


@dataclass
class Connection:
    """A joint prim's two sides: a body (None for the world), and the joint's frame in it."""

    prim: Usd.Prim
    bodies: tuple[Sdf.Path | None, ...]
    frames: tuple[np.ndarray, ...]


def owning_body(prim: Usd.Prim) -> Usd.Prim | None:
    while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        prim = prim.GetParent()
    return prim or None


def parse_connection(prim: Usd.Prim, root: Usd.Prim) -> Connection:
    """A side with no target is the world of the robot's file, which moved with `root`."""
    bodies, frames = [], []
    for side in "01":
        targets = prim.GetRelationship(f"physics:body{side}").GetTargets()
        target = prim.GetStage().GetPrimAtPath(targets[0]) if targets else root
        if not target:
            raise ConfigError(f"{prim.GetPath()}: body{side} names {targets[0]}, which does not exist.")
        pose, scale = world_pose(target)
        position = scale * np.array(prim.GetAttribute(f"physics:localPos{side}").Get())
        frame = pose @ pose_matrix(position, quat_xyzw(prim.GetAttribute(f"physics:localRot{side}").Get()))
        if not np.isfinite(frame).all():
            raise ConfigError(f"{prim.GetPath()}: localPos{side} and localRot{side} must be finite.")
        body = owning_body(target) if targets else None
        bodies.append(body.GetPath() if body else None)
        frames.append(np.linalg.inv(world_pose(body)[0]) @ frame if body else frame)
    return Connection(prim, tuple(bodies), tuple(frames))


def parse_joints(prim: Usd.Prim, body: int, frame: np.ndarray) -> list[Joint]:
    """One joint for a hinge or slider, none for a weld, and one for each free axis of a generic (D6) joint."""
    coupled = [
        schema for schema in prim.GetPrimTypeInfo().GetAppliedAPISchemas() if "Mimic" in schema or "Tendon" in schema
    ]
    if lacking := coupled + [name for name in _SPRINGS_AND_COUPLINGS if authored(prim, name)]:
        raise UnsupportedError(f"{prim.GetPath()}: no backend simulates {lacking[0]}.")
    if prim.IsA(UsdPhysics.FixedJoint):
        return []
    if prim.IsA(UsdPhysics.RevoluteJoint) or prim.IsA(UsdPhysics.PrismaticJoint):
        instance = "angular" if prim.IsA(UsdPhysics.RevoluteJoint) else "linear"
        limits = (prim.GetAttribute("physics:lowerLimit").Get(), prim.GetAttribute("physics:upperLimit").Get())
        axis = axis_index(prim, "physics:axis")
        return [_joint(prim, prim.GetName(), instance, body, frame, axis, limits)]
    if prim.GetTypeName() != "PhysicsJoint":
        raise UnsupportedError(
            f"{prim.GetPath()}: no backend has {prim.GetTypeName()}. Use revolute, prismatic, fixed or D6 joints."
        )
    joints: list[Joint] = []
    for index, instance in enumerate(_GENERIC_AXES):
        low = authored(prim, f"limit:{instance}:physics:low", default=-math.inf)
        high = authored(prim, f"limit:{instance}:physics:high", default=math.inf)
        if low < high:
            name = f"{prim.GetName()}:{len(joints)}"
            joints.append(_joint(prim, name, instance, body, frame, index % 3, (low, high)))
    return joints


def _joint(
    prim: Usd.Prim, name: str, instance: str, body: int, frame: np.ndarray, axis: int, limits: tuple[float, float]
) -> Joint:
    angular = instance == "angular" or instance.startswith("rot")
    unit = math.radians(1) if angular else 1.0  # USD states angles, and gains on them, in degrees

    def read(*names: str, default: float = 0.0) -> float:
        value = float(authored(prim, *names, default=default))
        if not value >= 0:
            raise ConfigError(f"{prim.GetPath()}: {' or '.join(names)} must be zero or more, got {value}.")
        return value

    if not limits[0] <= limits[1]:
        raise ConfigError(f"{prim.GetPath()}: the lower limit {limits[0]} is above the upper, {limits[1]}.")
    drive, physx = f"drive:{instance}:physics", f"physxJointAxis:{instance}"
    stiffness, damping = read(f"{drive}:stiffness") / unit, read(f"{drive}:damping") / unit
    if authored(prim, f"{drive}:type") == "acceleration" and (stiffness or damping):
        raise UnsupportedError(f"{prim.GetPath()}: no backend has acceleration drives. Use a force drive.")
    speed_names = ("newton:velocityLimit", f"{physx}:maxJointVelocity", "physxJoint:maxJointVelocity")
    return Joint(
        name=name,
        kind="revolute" if angular else "prismatic",
        body=body,
        frame=frame,
        axis=axis,
        limits=(limits[0] * unit, limits[1] * unit),
        armature=read("newton:armature", f"{physx}:armature", "physxJoint:armature", "mjc:armature"),
        viscous_friction=read("newton:damping", f"{physx}:viscousFrictionCoefficient") / unit or read("mjc:damping"),
        friction=read("newton:friction", f"{physx}:dynamicFrictionEffort", "mjc:frictionloss"),
        stiffness=stiffness,
        damping=damping,
        position_target=authored(prim, f"{drive}:targetPosition", default=0.0) * unit,
        velocity_target=authored(prim, f"{drive}:targetVelocity", default=0.0) * unit,
        effort_limit=read(f"{drive}:maxForce", default=math.inf),
        velocity_limit=read(*speed_names, default=math.inf) * unit,
    )
