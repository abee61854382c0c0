"""From a description to UsdPhysics prims."""

import math
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from isogym.model import Joint
from isogym.usd.authoring import connect, define_material, define_shape, write_mass
from isogym.usd.contacts import MAX_HULL, POLYTOPE, write_contact
from isogym.usd.frames import place
from isogym.usd.importers.description import Description, Geometry, Written
from isogym.usd.looks.authoring import define_surface, write_appearance
from isogym.usd.looks.materials import WHITE
from isogym.usd.naming import child
from isogym.usd.schemas import DISABLE_GRAVITY, DONT_COLLAPSE, STATED_MASS, set_attribute

_JOINT_TYPES = {
    "revolute": "PhysicsRevoluteJoint",
    "prismatic": "PhysicsPrismaticJoint",
    "ball": "PhysicsSphericalJoint",
}


def write_robot(stage: Usd.Stage, path: Sdf.Path, robot: Description) -> Usd.Prim:
    root = UsdGeom.Xform.Define(stage, path).GetPrim()
    UsdPhysics.ArticulationRootAPI.Apply(root)
    links, poses = [], {-1: np.eye(4)}
    for index, body in enumerate(robot.bodies):
        links.append(link := child(root, body.name, "Xform", keeps_name=True))
        poses[index] = poses[body.parent] @ body.pose
        place(link, poses[index])
        write_mass(link, body.mass, body.com, body.inertia)
        set_attribute(link, STATED_MASS, not (body.mass and body.inertia.any()) or None)
        set_attribute(link, DISABLE_GRAVITY, not body.has_gravity or None)
        set_attribute(link, DONT_COLLAPSE, body.name in robot.uncollapsed or None)
    drawn = {each.body for each in robot.geometries if not each.collides}
    holders = [*links, child(root, "scenery", "Xform") if any(each.body < 0 for each in robot.geometries) else root]
    geometries = [_geometry(holders[each.body], each, each.body in drawn - {-1}) for each in robot.geometries]
    _bind_frictions(root, robot.geometries, geometries)
    joints = _write_joints(child(root, "joints", "Scope"), robot, links)
    _bind_images(root, robot.geometries, geometries)
    if robot.finish:
        robot.finish(Written(root, links, joints, geometries))
    robot.account.save(root)
    return root


def _geometry(link: Usd.Prim, geometry: Geometry, has_visuals: bool) -> Usd.Prim:
    prim = child(link, geometry.name, "", keeps_name=geometry.collides)
    define_shape(prim, geometry.kind, geometry.size, geometry.pose, geometry.points, geometry.triangles)
    if geometry.kind == "mesh" and geometry.collides:
        UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(geometry.approximation)
    write_appearance(prim, geometry.appearance)
    if geometry.is_shown is False or (geometry.is_shown is None and geometry.collides and has_visuals):
        UsdGeom.Imageable(prim).CreatePurposeAttr(UsdGeom.Tokens.guide)
    if geometry.collides:
        UsdPhysics.CollisionAPI.Apply(prim)
        write_contact(prim, **geometry.contact)
        if geometry.max_hull_vertices:
            prim.CreateAttribute(MAX_HULL, Sdf.ValueTypeNames.Int, custom=False).Set(geometry.max_hull_vertices)
        for name, indices in zip(POLYTOPE, geometry.polytope, strict=False):
            prim.CreateAttribute(name, Sdf.ValueTypeNames.IntArray).Set(Vt.IntArray.FromNumpy(indices))
    return prim


def _bind_frictions(root: Usd.Prim, geometries: list[Geometry], prims: list[Usd.Prim]) -> None:
    materials: dict[tuple[float, ...], Any] = {}
    for geometry, prim in zip(geometries, prims, strict=True):
        if geometry.collides and geometry.friction is not None:
            if (key := (geometry.friction, *geometry.other_frictions)) not in materials:
                material = child(root, f"material_{len(materials)}", "Material")
                materials[key] = define_material(material, geometry.friction)
                write_contact(material, **dict(zip(("torsionalfriction", "rollingfriction"), key[1:], strict=False)))
            UsdShade.MaterialBindingAPI.Apply(prim).Bind(materials[key], materialPurpose="physics")


def _bind_images(root: Usd.Prim, geometries: list[Geometry], prims: list[Usd.Prim]) -> None:
    materials: dict[tuple[Any, ...], UsdShade.Material] = {}
    for geometry, prim in zip(geometries, prims, strict=True):
        if (look := geometry.appearance).image:
            if (key := (look.color or WHITE, look.opacity, look.image)) not in materials:
                materials[key] = define_surface(child(root, f"look_{len(materials)}", "Material"), *key)
            UsdShade.MaterialBindingAPI.Apply(prim).Bind(materials[key])


def _write_joints(scope: Usd.Prim, robot: Description, links: list[Usd.Prim]) -> list[Usd.Prim]:
    prims: list[Usd.Prim] = []
    parents = [links[body.parent] if body.parent >= 0 else None for body in robot.bodies]
    for joint in robot.joints:
        if joint.kind != "ball" or joint.axis == 0:
            body, name = robot.bodies[joint.body], joint.name.removesuffix(":0") if joint.kind == "ball" else joint.name
            prim = child(scope, name, _JOINT_TYPES[joint.kind], keeps_name=True)
            connect(prim, parents[joint.body], links[joint.body], body.pose, joint.frame)
        prims.append(prim)
        _describe_axis(prim, joint)
    for joint, prim in zip(robot.joints, prims, strict=True):
        if joint.mimic:
            prim.AddAppliedSchema("NewtonMimicAPI")
            prim.CreateRelationship("newton:mimicJoint").SetTargets([prims[joint.mimic.leader].GetPath()])
            set_attribute(prim, "newton:mimicCoef0", joint.mimic.offset * _unit(joint))
            set_attribute(prim, "newton:mimicCoef1", joint.mimic.multiplier)
    moving = {joint.body for joint in robot.joints}
    for index, body in enumerate(robot.bodies):
        if index not in moving and (body.parent >= 0 or index in robot.welded or (robot.fixed_base and not index)):
            weld = child(scope, f"{body.name}_weld", "PhysicsFixedJoint")
            connect(weld, parents[index], links[index], body.pose, np.eye(4))
    return prims


def _unit(joint: Joint) -> float:
    return 1.0 if joint.kind == "prismatic" else math.degrees(1)


def _describe_axis(prim: Usd.Prim, joint: Joint) -> None:
    unit, axis = _unit(joint), "XYZ"[joint.axis]
    instance = {"revolute": "angular", "prismatic": "linear", "ball": f"rot{axis}"}[joint.kind]
    if joint.kind != "ball":
        prim.GetAttribute("physics:axis").Set(axis)
    drive = {
        "stiffness": joint.stiffness / unit,
        "damping": joint.damping / unit,
        "maxForce": joint.effort_limit,
        "targetPosition": joint.position_target * unit,
    }
    values = {
        **{f"drive:{instance}:physics:{name}": value for name, value in drive.items()},
        "physxJoint:maxJointVelocity": joint.velocity_limit * unit,
        "mjc:armature": joint.armature,
        "mjc:damping": joint.viscous_friction,
        "mjc:frictionloss": joint.friction,
        "mjc:stiffness": joint.spring_stiffness,
        "mjc:springref": joint.spring_rest * unit,
        "mjc:ref": joint.reference * unit,
    }
    stated = {name: value for name, value in values.items() if value != (math.inf if ":max" in name else 0)}
    if any(name.startswith("drive:") for name in stated):
        UsdPhysics.DriveAPI.Apply(prim, instance)
    limits = zip(("physics:lowerLimit", "physics:upperLimit"), joint.limits, strict=True)
    for name, value in (stated | {name: each * unit for name, each in limits if not math.isinf(each)}).items():
        set_attribute(prim, name, float(value))
