"""Joint prims as connections between bodies, and as degrees of freedom."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import ConfigError, UnsupportedError
from isogym.model import ArticulationModel, Joint, Mimic, pose_matrix
from isogym.model.weights import weigh
from isogym.usd.attributes import RADIANS, authored, has_schema, inherited, is_as_mujoco, target_paths, unit_of
from isogym.usd.frames import quat_xyzw, world_pose
from isogym.usd.ignoring import refuse_unless_ignored
from isogym.usd.schemas import DRIVE_NAMES, IGNORED, axis_index, name_of

_GENERIC_AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")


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


def refuse(prim: Usd.Prim, what: str) -> None:
    refuse_unless_ignored(what, str(prim.GetPath()), inherited(prim, IGNORED, []))


def parse_joints(prim: Usd.Prim, body: int, frame: np.ndarray) -> list[Joint]:
    """One for a hinge or slider, none for a weld, and one for each free axis of a ball or a generic (D6) joint."""
    if prim.IsA(UsdPhysics.FixedJoint):
        return []
    if prim.IsA(UsdPhysics.RevoluteJoint) or prim.IsA(UsdPhysics.PrismaticJoint):
        instance = "angular" if prim.IsA(UsdPhysics.RevoluteJoint) else "linear"
        limits = (
            authored(prim, "physics:lowerLimit", default=-math.inf),
            authored(prim, "physics:upperLimit", default=math.inf),
        )
        axis = axis_index(prim, "physics:axis")
        return [_joint(prim, name_of(prim), instance, body, frame, axis, limits)]
    is_ball = prim.IsA(UsdPhysics.SphericalJoint)
    if prim.GetTypeName() != "PhysicsJoint" and not is_ball:
        raise UnsupportedError(
            f"{prim.GetPath()}: no backend has {prim.GetTypeName()}. "
            "Use revolute, prismatic, spherical, fixed, distance or D6 joints."
        )
    joints: list[Joint] = []
    for index, instance in enumerate(_GENERIC_AXES[3 * is_ball :]):
        low, high = _generic_limits(prim, instance)
        if low < high:
            name = f"{name_of(prim)}:{len(joints)}"
            joints.append(_joint(prim, name, instance, body, frame, index % 3, (low, high)))
    return [dataclasses.replace(joint, kind="ball") for joint in joints] if is_ball else joints


def _generic_limits(prim: Usd.Prim, instance: str) -> tuple[float, float]:
    low = authored(prim, f"limit:{instance}:physics:low", default=-math.inf)
    return low, authored(prim, f"limit:{instance}:physics:high", default=math.inf)


def free_axes(prim: Usd.Prim) -> set[int]:
    """Those of its frame along or about which a joint moves."""
    if prim.IsA(UsdPhysics.RevoluteJoint) or prim.IsA(UsdPhysics.PrismaticJoint):
        return {axis_index(prim, "physics:axis")}
    limits = () if prim.IsA(UsdPhysics.FixedJoint) else (_generic_limits(prim, each) for each in _GENERIC_AXES)
    return {index % 3 for index, (low, high) in enumerate(limits) if low < high}


def scale_acceleration_drives(model: ArticulationModel, prims: list[Usd.Prim]) -> None:
    """Their gains give an acceleration, and here an effort: they take the inertia that the joint has at rest."""
    inertias = None
    for index, (joint, prim) in enumerate(zip(model.joints, prims, strict=True)):
        slides = joint.kind == "prismatic"
        instances = ("linear" if slides else "angular", _GENERIC_AXES[joint.axis + 3 * (not slides)])
        if authored(prim, *(f"drive:{each}:physics:type" for each in instances)) != "acceleration":
            continue
        for gain in (each for each in ("stiffness", "damping") if getattr(joint, each)):
            if authored(prim, DRIVE_NAMES[gain]) is None:
                inertias = (
                    weigh(model, [each.armature for each in model.joints]).joints if inertias is None else inertias
                )
                unit = unit_of(prim, mass=1, length=2 * (not slides))
                setattr(joint, gain, float(getattr(joint, gain) * (inertias[index] + joint.armature) / unit))


def _joint(
    prim: Usd.Prim, name: str, instance: str, body: int, frame: np.ndarray, axis: int, limits: tuple[float, float]
) -> Joint:
    angular = instance == "angular" or instance.startswith("rot")
    # USD states angles, and gains on them, in degrees. MuJoCo's attributes have their gains for a radian.
    unit = math.radians(1) if angular else unit_of(prim, length=1)
    mujoco_unit = 1.0 if angular and inherited(prim, RADIANS, False) else unit
    effort, inertia = unit_of(prim, mass=1, length=1 + angular), unit_of(prim, mass=1, length=2 * angular)

    def read(*names: str, default: float = 0.0) -> float:
        value = float(authored(prim, *names, default=default))
        if not value >= 0:
            raise ConfigError(f"{prim.GetPath()}: {' or '.join(names)} must be zero or more, got {value}.")
        return value

    if not limits[0] <= limits[1]:
        raise ConfigError(f"{prim.GetPath()}: the lower limit {limits[0]} is above the upper, {limits[1]}.")
    drive, physx = f"drive:{instance}:physics", f"physxJointAxis:{instance}"
    stiffness, damping = (read(f"{drive}:{gain}") * effort / unit for gain in ("stiffness", "damping"))
    given = {field: value for field, name in DRIVE_NAMES.items() if (value := authored(prim, name)) is not None}
    if authored(prim, f"{drive}:type") == "acceleration" and "acceleration_drives" in inherited(prim, IGNORED, []):
        stiffness = damping = 0.0
    speed_names = ("newton:velocityLimit", f"{physx}:maxJointVelocity", "physxJoint:maxJointVelocity")
    viscous = read("newton:damping", f"{physx}:viscousFrictionCoefficient") * effort / unit
    return Joint(
        name=name,
        path=str(prim.GetPath()),
        kind="revolute" if angular else "prismatic",
        body=body,
        frame=frame,
        axis=axis,
        limits=(limits[0] * unit, limits[1] * unit),
        armature=read("newton:armature", f"{physx}:armature", "physxJoint:armature", "mjc:armature") * inertia,
        viscous_friction=viscous or read("mjc:damping") * inertia,
        friction=read("newton:friction", f"{physx}:dynamicFrictionEffort", "mjc:frictionloss") * effort,
        load_friction=read("physxJoint:jointFriction"),
        stiffness=given.get("stiffness", stiffness),
        damping=given.get("damping", damping),
        position_target=authored(prim, f"{drive}:targetPosition", default=0.0) * unit,
        velocity_target=authored(prim, f"{drive}:targetVelocity", default=0.0) * unit,
        effort_limit=given.get("max_effort", read(f"{drive}:maxForce", default=math.inf) * effort),
        velocity_limit=given.get("max_velocity", read(*speed_names, default=math.inf) * unit),
        spring_stiffness=read("mjc:stiffness") * inertia,
        spring_rest=authored(prim, "mjc:springref", default=0.0) * mujoco_unit,
        reference=authored(prim, "mjc:ref", default=0.0) * mujoco_unit,
    )


def parse_mimics(joints: list[Joint], prims: list[Usd.Prim]) -> None:
    """`prims` has each joint's. A chain of followers is resolved, so that each follows a joint that is free."""
    paths = [prim.GetPath() for prim in prims]
    for joint, prim in zip(joints, prims, strict=True):
        if (found := _coupling(prim)) is None or is_soft_coupling(prim):
            continue
        if {"mimic_joints", "couplings"}.intersection(inherited(prim, IGNORED, [])):
            continue
        leader, multiplier, offset = found
        if paths.count(leader) != 1 or paths.count(prim.GetPath()) != 1:
            raise ConfigError(
                f"{prim.GetPath()} and {leader}, which it mimics, must be hinges or sliders of one robot."
            )
        unit = math.radians(1) if joint.kind == "revolute" else unit_of(prim, length=1)
        joint.mimic = Mimic(paths.index(leader), multiplier, offset * unit)
    for index, joint in enumerate(joints):
        seen = {index}
        while (own := joint.mimic) and (next_up := joints[own.leader].mimic):
            if own.leader in seen:
                raise ConfigError(f"{paths[index]}: its mimic joints form a loop.")
            seen.add(own.leader)
            joint.mimic = Mimic(
                next_up.leader, own.multiplier * next_up.multiplier, own.offset + own.multiplier * next_up.offset
            )


def is_curved(prim: Usd.Prim) -> bool:
    return any(authored(prim, f"mjc:coef{power}") for power in "234")


def is_soft_coupling(prim: Usd.Prim) -> bool:
    """Whether a joint follows another as one of MuJoCo's equalities, and not as a `Mimic`."""
    has_leader = bool(target_paths(prim, "newton:mimicJoint"))
    if not has_schema(prim, "MjcEqualityJointAPI"):
        return has_leader and is_curved(prim)
    is_enabled = authored(prim, "newton:mimicEnabled", default=True)
    return is_as_mujoco(prim) or is_curved(prim) or not (has_leader and is_enabled)


def _coupling(prim: Usd.Prim) -> tuple[Sdf.Path, float, float] | None:
    """The leader, multiplier and offset, by Newton's schema or PhysX's."""
    for relationship in prim.GetAuthoredRelationships():
        name, targets = relationship.GetName(), relationship.GetTargets()
        if targets and name == "newton:mimicJoint" and authored(prim, "newton:mimicEnabled", default=True):
            slope, offset = authored(prim, "newton:mimicCoef1", default=1.0), authored(prim, "newton:mimicCoef0")
            return targets[0], slope, offset or 0.0
        if targets and name.startswith("physxMimicJoint:") and name.endswith(":referenceJoint"):
            prefix = name.removesuffix("referenceJoint")
            gearing, offset = authored(prim, f"{prefix}gearing", default=1.0), authored(prim, f"{prefix}offset")
            return targets[0], -gearing, -(offset or 0.0)
    return None
