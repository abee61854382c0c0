"""The stage that PhysX loads, written from the `SceneModel`. This needs no engine."""

import dataclasses
import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from isogym.backends.physx import schemas
from isogym.backends.physx.deformables import add_deformables
from isogym.backends.physx.equalities import loops, mimics
from isogym.backends.physx.links import (
    GROUND_PATH,
    link_path,
    physx_frame,
    physx_links,
    robot_path,
    scenery_bodies,
)
from isogym.backends.physx.materials import physx_modes
from isogym.backends.physx.schemas import apply_schema, set_attributes
from isogym.backends.planes import slab
from isogym.model import (
    MAX_HULL_VERTICES,
    MUJOCO_COMPLIANCE,
    NO_DRAG,
    ArticulationModel,
    Compliance,
    Ground,
    Joint,
    Link,
    Mimic,
    SceneModel,
    Shape,
    hull_faces,
    hull_vertices,
    pose_matrix,
)
from isogym.model.reshaping import rest_poses
from isogym.usd import RigidBodyPropertiesCfg
from isogym.usd.attributes import authored, prims_under
from isogym.usd.authoring import connect, define_material, define_mesh, define_primitive, write_mass
from isogym.usd.frames import place
from isogym.usd.spawners import new_stage
from isogym.usd.terrain import terrain_mesh

NO_LIMIT = 1e6
"""Every joint has limits: PhysX cannot add them later, and wraps a hinge that has none."""
_CONTACT_OFFSET = 0.02
_LOOP_SWEEPS = 32
"""PhysX starts a loop's joint from no force in each step."""


def shape_of_friction(friction: np.ndarray) -> np.ndarray:
    """PhysX does not say which shape is which, so until the first step each has its index as its friction."""
    return np.rint(friction * 1024).astype(int) - 1


def author_prototype(scene: SceneModel, source: Usd.Stage, env_path: str, starts: Sequence[np.ndarray]) -> Usd.Stage:
    """`source` is the simulation's stage, for its PhysX settings. `starts` has each robot's first joint positions."""
    stage = new_stage()
    (source_scene,) = [prim for prim in prims_under(source.GetPseudoRoot()) if prim.IsA(UsdPhysics.Scene)][:1]
    Sdf.CopySpec(source.GetRootLayer(), source_scene.GetPath(), stage.GetRootLayer(), "/physicsScene")
    for path in Sdf.Path(env_path).GetPrefixes():
        UsdGeom.Xform.Define(stage, path)
    modes = physx_modes(scene)
    _warn_of_cut_hulls(scene)
    _warn_of_added_pairs(scene)
    _warn_of_rigid_couplings(scene)
    if scene.ground is not None:
        _add_ground(stage, scene.ground, modes[scene.ground.path])
    models, shapes = list(scene.articulations.values()), []
    tied = {robot for each in loops(scene) for robot in scene.articulations_of(each)}
    for index, (model, start) in enumerate(zip(models, starts, strict=True)):
        # High up, because the engine's warm-up step turns any overlap into a huge velocity. So it does a torn loop.
        height = 0.0 if index in tied else 20.0 * (index + 1)
        sweeps = 4 if model.joints or model.fixed_base else 16  # with fewer, a stack of objects trembles
        _add_robot(
            stage, robot_path(env_path, index), model, source, start, height, _LOOP_SWEEPS if index in tied else sweeps
        )
        shapes.append([*zip(model.shapes, _add_colliders(stage, env_path, index, model, source, modes), strict=True)])
    for index, follower, mimic in mimics(scene).values():
        _add_mimic(stage, robot_path(env_path, index), models[index].joints, follower, mimic)
    for shape, prim in itertools.chain(*shapes) if scene.ground else ():
        if not scene.touches_ground(shape):
            _filter(prim, stage.GetPrimAtPath(GROUND_PATH))
    for both in itertools.combinations(shapes, 2):
        for (first, prim), (second, other) in itertools.product(*both):
            if scene.is_filtered(first, second):
                _filter(prim, other)
    add_deformables(stage, scene, env_path)
    return stage


def anticipate_contacts(stage: Usd.Stage) -> None:
    """Each link looks for contacts as far ahead as it moves in a step."""
    for prim in prims_under(stage.GetPseudoRoot()):
        if prim.HasAPI(UsdPhysics.RigidBodyAPI):
            set_attributes(prim, {"physxRigidBody:enableSpeculativeCCD": True})


def _copy_tuning(cfg: Any, sources: Sequence[Usd.Prim], target: Usd.Prim) -> None:
    for name in cfg.attribute_names().values():
        values = (authored(source, name) for source in sources)
        set_attributes(target, {name: next((value for value in values if value is not None), None)})


def _bind_material(prim: Usd.Prim, friction: float, restitution: float, modes: Sequence[str]) -> None:
    stage = prim.GetStage()
    count = len(stage.DefinePrim("/World/materials", "Scope").GetChildren())
    material = define_material(stage.DefinePrim(f"/World/materials/material_{count}"), friction, restitution)
    apply_schema(
        material.GetPrim(),
        "PhysxMaterialAPI",
        "physxMaterial",
        frictionCombineMode=modes[0],
        restitutionCombineMode=modes[1],
    )
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose="physics")


def _describe_surface(prim: Usd.Prim, surface: Shape | Ground) -> None:
    values = {}
    if surface.margin:  # PhysX finds a contact only within its contact offset, which must be the larger
        reach = authored(prim, "physxCollision:contactOffset", default=0.0)
        values["restOffset"] = float(surface.margin)
        values["contactOffset"] = reach if reach > surface.margin else surface.margin + _CONTACT_OFFSET
    if surface.torsional_friction and surface.friction and not surface.frictionless:
        # Its torque is bounded by sliding friction on a patch of this radius.
        values["minTorsionalPatchRadius"] = surface.torsional_friction / surface.friction
    if values:
        apply_schema(prim, "PhysxCollisionAPI", "physxCollision", **values)


def _warn_of_added_pairs(scene: SceneModel) -> None:
    for model in scene.articulations.values():
        if lost := model.added_pairs - set(dataclasses.replace(model, added_pairs=set()).collision_pairs()):
            first, second = (model.shapes[each].path for each in min(lost))
            warnings.warn(
                f"In PhysX a link never touches its parent, nor any other without self_collision, so {len(lost)} "
                f"pair(s) of colliders pass through each other here. The first: {first} and {second}",
                stacklevel=2,
            )


def _warn_of_rigid_couplings(scene: SceneModel) -> None:
    couplings = [scene.equalities[column] for column in mimics(scene)]
    if stated := [each.path for each in couplings if not _is_mujocos_default(each.compliance)]:
        warnings.warn(
            f"PhysX's mimic joints are rigid, so {len(stated)} coupling(s) lose their solref and solimp. "
            f"The first: {stated[0]}",
            stacklevel=2,
        )


def _is_mujocos_default(compliance: Compliance) -> bool:
    return np.allclose([*compliance.solref, *compliance.solimp], [*MUJOCO_COMPLIANCE.solref, *MUJOCO_COMPLIANCE.solimp])


def _warn_of_cut_hulls(scene: SceneModel) -> None:
    shapes = [shape for model in scene.articulations.values() for shape in model.shapes]
    hulls = [(each.path, each.vertices) for each in shapes if each.vertices is not None and each.triangles is None]
    if cut := [path for path, vertices in hulls if len(vertices) > MAX_HULL_VERTICES]:
        warnings.warn(
            f"PhysX takes {MAX_HULL_VERTICES} vertices of a hull, so {len(cut)} hull(s) are coarser here than their "
            f"hull_tolerance. The first: {cut[0]}",
            stacklevel=2,
        )


def _add_ground(stage: Usd.Stage, ground: Ground, modes: Sequence[str]) -> None:
    prim = stage.DefinePrim(GROUND_PATH, "Plane")
    if ground.terrain:
        define_mesh(prim, *terrain_mesh(ground.terrain, welded=True))
    else:
        prim.GetAttribute("axis").Set("Z")
        place(prim, pose_matrix((0.0, 0.0, ground.height)))
    UsdPhysics.CollisionAPI.Apply(prim)
    _describe_surface(prim, ground)
    _bind_material(prim, ground.friction, ground.restitution, modes)


def _add_robot(
    stage: Usd.Stage,
    path: str,
    model: ArticulationModel,
    source: Usd.Stage,
    start: np.ndarray,
    height: float,
    sweeps: int,
) -> None:
    UsdGeom.Xform.Define(stage, path)
    links, numbers = physx_links(model), {id(joint): number for number, joint in enumerate(model.joints)}
    poses, prims = {-1: pose_matrix((0, 0, height))}, []
    for index, link in enumerate(links):
        poses[index] = poses[link.parent] @ link.pose
        prims.append(_add_link(stage, f"{path}/link_{index}", link, poses[index]))
        if link.body is not None:
            body = model.bodies[link.body]
            set_attributes(prims[-1], {"physxRigidBody:disableGravity": not body.has_gravity})
            drag = {
                name: each for name, each in dataclasses.asdict(body.drag).items() if each != getattr(NO_DRAG, name)
            }
            RigidBodyPropertiesCfg(**drag).apply(prims[-1])
            _copy_tuning(schemas.PhysxRigidBodyPropertiesCfg, [source.GetPrimAtPath(body.path)], prims[-1])
        if index:
            number = numbers[id(link.joint)] if link.joint else index
            name = f"{'joint' if link.joint else 'weld'}_{number}"
            _add_joint(
                stage, f"{path}/{name}", link, prims[link.parent], prims[-1], start[number] if link.joint else 0.0
            )
    for number, joint in enumerate(model.joints):
        if joint.mimic:
            _add_mimic(stage, path, model.joints, number, joint.mimic)
    root = prims[0]
    if model.fixed_base:
        mount = UsdPhysics.FixedJoint.Define(stage, f"{path}/mount")
        mount.CreateBody1Rel().SetTargets([root.GetPath()])
        root = stage.GetPrimAtPath(path)
    UsdPhysics.ArticulationRootAPI.Apply(root)
    iterations = {"solverPositionIterationCount": sweeps, "solverVelocityIterationCount": 0}
    apply_schema(
        root, "PhysxArticulationAPI", "physxArticulation", enabledSelfCollisions=model.self_collision, **iterations
    )
    _copy_tuning(schemas.PhysxArticulationRootPropertiesCfg, list(prims_under(source.GetPrimAtPath(model.path))), root)


def _add_colliders(
    stage: Usd.Stage,
    env_path: str,
    robot: int,
    model: ArticulationModel,
    source: Usd.Stage,
    modes: Mapping[str, Sequence[str]],
) -> list[Usd.Prim]:
    touching = {shape.body for shape in model.shapes}
    paths = {body: link_path(env_path, robot, model, body, of_shapes=True) for body in touching}
    root, scenery, shapes = stage.GetPrimAtPath(f"{robot_path(env_path, robot)}/link_0"), scenery_bodies(model), []
    for body in scenery:
        UsdGeom.Xform.Define(stage, Sdf.Path(paths[body]).GetParentPath())
        pose = np.array(UsdGeom.Xformable(root).GetLocalTransformation()).T
        holder = _add_link(stage, paths[body], physx_links(model)[0], pose)
        UsdPhysics.RigidBodyAPI(holder).CreateKinematicEnabledAttr(True)
    for index, shape in enumerate(model.shapes):
        placed = (
            dataclasses.replace(shape, pose=rest_poses(model)[shape.body] @ shape.pose)
            if shape.body in scenery
            else shape
        )
        shapes.append(prim := _add_shape(stage, f"{paths[shape.body]}/shape_{index}", placed))
        _bind_material(prim, (index + 1) / 1024, 0.0, modes[shape.path])
        collider = next(filter(None, map(source.GetPrimAtPath, Sdf.Path(shape.path).GetAncestorsRange())))
        _copy_tuning(schemas.PhysxCollisionPropertiesCfg, [collider], prim)  # a decomposition's parts have no prims
        _describe_surface(prim, shape)
    can_touch = set(model.collision_pairs())
    for a, b in itertools.combinations(range(len(shapes)), 2) if model.self_collision or scenery else ():
        bodies = {model.shapes[a].body, model.shapes[b].body}
        if (a, b) not in can_touch and len(bodies) > 1 and (model.self_collision or bodies.intersection(scenery)):
            _filter(shapes[a], shapes[b])
    return shapes


def _filter(collider: Usd.Prim, other: Usd.Prim) -> None:
    UsdPhysics.FilteredPairsAPI.Apply(collider).CreateFilteredPairsRel().AddTarget(other.GetPath())


def _add_link(stage: Usd.Stage, path: str, link: Link, pose: np.ndarray) -> Usd.Prim:
    prim = UsdGeom.Xform.Define(stage, path).GetPrim()
    place(prim, pose)
    write_mass(prim, link.mass, link.com, link.inertia)
    # PhysX's defaults damp a link's spin, and cap it.
    apply_schema(prim, "PhysxRigidBodyAPI", "physxRigidBody", angularDamping=0.0, maxAngularVelocity=1e7)
    apply_schema(prim, "PhysxContactReportAPI", "physxContactReport", threshold=0.0)
    return prim


def _add_joint(stage: Usd.Stage, path: str, link: Link, parent: Usd.Prim, child: Usd.Prim, position: float) -> None:
    kind = link.joint.kind if link.joint else "fixed"
    joint = getattr(UsdPhysics, "Joint" if kind == "ball" else f"{kind.title()}Joint").Define(stage, path)
    connect(joint.GetPrim(), parent, child, link.pose, physx_frame(link))
    if kind == "ball":
        _free_rotations(joint.GetPrim())
    elif link.joint:
        _describe_axis(joint, link.joint, position)


def _free_rotations(prim: Usd.Prim) -> None:
    """A generic joint serves as a ball, because PhysX reads no drive on a spherical one."""
    for axis in "XYZ":
        locked = UsdPhysics.LimitAPI.Apply(prim, f"trans{axis}")
        locked.CreateLowAttr(1.0)
        locked.CreateHighAttr(-1.0)
        UsdPhysics.DriveAPI.Apply(prim, f"rot{axis}").CreateTypeAttr("force")
        apply_schema(prim, f"PhysxJointAxisAPI:rot{axis}", f"physxJointAxis:rot{axis}", armature=1e-3)


def _add_mimic(stage: Usd.Stage, path: str, joints: Sequence[Joint], follower: int, mimic: Mimic) -> None:
    """PhysX holds `position + gearing * leader's + offset` at zero, with angles in degrees."""
    prim = stage.GetPrimAtPath(f"{path}/joint_{follower}")
    own, leaders = (math.degrees(1) if joints[each].kind == "revolute" else 1.0 for each in (follower, mimic.leader))
    values = {"gearing": float(-mimic.multiplier * own / leaders), "offset": float(-mimic.offset * own)}
    apply_schema(prim, "PhysxMimicJointAPI:rotX", "physxMimicJoint:rotX", referenceJointAxis="rotX", **values)
    target = prim.GetPath().ReplaceName(f"joint_{mimic.leader}")
    prim.CreateRelationship("physxMimicJoint:rotX:referenceJoint", custom=False).SetTargets([target])


def _describe_axis(usd_joint: Any, joint: Joint, position: float) -> None:
    instance, unit = ("angular", math.degrees(1)) if joint.kind == "revolute" else ("linear", 1.0)
    lower, upper = np.clip(joint.limits, -NO_LIMIT, NO_LIMIT).tolist()
    usd_joint.CreateAxisAttr("X")
    usd_joint.CreateLowerLimitAttr(lower * unit)
    usd_joint.CreateUpperLimitAttr(upper * unit)
    prim = usd_joint.GetPrim()
    UsdPhysics.DriveAPI.Apply(prim, instance).CreateTypeAttr("force")  # without one, gains cannot be written
    apply_schema(
        prim, f"PhysxJointAxisAPI:{instance}", f"physxJointAxis:{instance}", armature=max(float(joint.armature), 1e-3)
    )
    within = float(np.clip(position, lower, upper))
    apply_schema(prim, f"PhysicsJointStateAPI:{instance}", f"state:{instance}:physics", position=within * unit)


def _add_shape(stage: Usd.Stage, path: str, shape: Shape) -> Usd.Prim:
    prim, shape = stage.DefinePrim(path), slab(shape) if shape.kind == "plane" else shape
    if shape.vertices is None:
        define_primitive(prim, shape.kind, shape.size, shape.pose)
    elif shape.triangles is not None:
        define_mesh(prim, shape.vertices, shape.triangles)
        place(prim, shape.pose)
    else:
        vertices = shape.vertices
        if len(vertices) > MAX_HULL_VERTICES:
            vertices = hull_vertices(vertices, shape.path)
        define_mesh(prim, vertices, hull_faces(vertices), is_hull=True)
        place(prim, shape.pose)
    UsdPhysics.CollisionAPI.Apply(prim)
    prim.AddAppliedSchema("PhysxCollisionAPI")
    return prim
