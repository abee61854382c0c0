"""From the stage to a `SceneModel`."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.model import (
    ArticulationModel,
    Body,
    Compliance,
    SceneModel,
    bake_references,
    merge_fixed_joints,
    turn_y_up_to_z_up,
)
from isogym.usd.attributes import Y_UP, authored, prims_under
from isogym.usd.colliders import is_enabled, parse_ground, parse_shapes
from isogym.usd.deformables import parse_deformable
from isogym.usd.frames import world_pose
from isogym.usd.joints import Connection, owning_body, parse_connection, parse_joints, parse_mimics, refuse
from isogym.usd.limits import MAX_BODIES, MAX_COLLIDERS, require_at_most
from isogym.usd.mass import mass_properties
from isogym.usd.schemas import (
    DISABLE_GRAVITY,
    FIX_BASE,
    KEPT,
    MERGE_FIXED,
    SELF_COLLISION,
    RigidBodyMaterialCfg,
    name_of,
    parse_drag,
)


def parse_stage(
    stage: Usd.Stage,
    articulation_paths: Sequence[str],
    material: RigidBodyMaterialCfg,
    contact_compliance: Compliance,
    limit_compliance: Compliance,
) -> SceneModel:
    """`material` serves the colliders that bind none."""
    grounds, filters, soft = [], [], {}
    for prim in prims_under(stage.GetPseudoRoot()):
        if prim.GetTypeName() == "Mesh" and (deformable := parse_deformable(prim)):
            soft[deformable.path] = deformable
        if filtered := prim.GetRelationship("physics:filteredPairs"):
            own = [path for path in articulation_paths if prim.GetPath().HasPrefix(path)]
            others = [each for each in filtered.GetTargets() if not any(map(each.HasPrefix, own))]
            filters += [(str(prim.GetPath()), str(each)) for each in others]
        if prim.HasAPI(UsdPhysics.RigidBodyAPI):
            if not any(prim.GetPath().HasPrefix(path) for path in articulation_paths):
                raise UnsupportedError(f"{prim.GetPath()} is a rigid body outside any ArticulationCfg.")
        elif prim.HasAPI(UsdPhysics.CollisionAPI) and is_enabled(prim) and not owning_body(prim):
            if any(prim.GetPath().HasPrefix(path) for path in articulation_paths):
                continue  # the floor of the robot's own file
            grounds.append(parse_ground(prim, material, contact_compliance))
    if len(grounds) > 1:
        raise ConfigError(f"The scene has {len(grounds)} ground planes; it can have one.")
    articulations = {path: _parse_tree(stage, path, material, contact_compliance) for path in articulation_paths}
    return SceneModel(
        articulations, grounds[0] if grounds else None, contact_compliance, limit_compliance, filters, soft
    )


def _parse_tree(
    stage: Usd.Stage, path: str, material: RigidBodyMaterialCfg, compliance: Compliance
) -> ArticulationModel:
    try:
        return _TreeParser(stage, path, material, compliance).model
    except IsogymError as error:
        if (root := stage.GetPrimAtPath(path)) and (file := root.GetAssetInfoByKey("name")):
            raise type(error)(f"{file}: {error}") from None
        raise


class _TreeParser:
    """Orders the bodies under one prim into a tree, from body0 (the parent) to body1 (the child) of each joint."""

    def __init__(self, stage: Usd.Stage, path: str, material: RigidBodyMaterialCfg, compliance: Compliance) -> None:
        root = stage.GetPrimAtPath(path)
        prims = list(prims_under(root)) if root else []
        self.defaults = material, compliance
        self.bodies = {prim.GetPath(): prim for prim in prims if prim.HasAPI(UsdPhysics.RigidBodyAPI)}
        if not self.bodies:
            raise ConfigError(f"{path} holds no rigid body (a prim with PhysicsRigidBodyAPI).")
        require_at_most(len(self.bodies), MAX_BODIES, "links")
        require_at_most(sum(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in prims), MAX_COLLIDERS, "colliders")
        self.colliders: dict[Sdf.Path, list[Usd.Prim]] = defaultdict(list)
        self.incoming: dict[Sdf.Path, list[Connection]] = defaultdict(list)
        for prim in prims:
            if prim.HasAPI(UsdPhysics.CollisionAPI) and (body := owning_body(prim)):
                self.colliders[body.GetPath()].append(prim)
            if prim.GetTypeName() == "MjcTendon":
                refuse(prim, "tendons")
            if prim.IsA(UsdPhysics.Joint) and authored(prim, "physics:jointEnabled", default=True):
                if authored(prim, "physics:excludeFromArticulation"):
                    refuse(prim, "closed_loops")
                else:
                    self._connect(parse_connection(prim, root))
        self.joint_prims: list[Usd.Prim] = []

        flags = (authored(prim, SELF_COLLISION, "newton:selfCollisionEnabled") for prim in prims)
        self.model = ArticulationModel(path, False, next((flag for flag in flags if flag is not None), False))
        self._add_root(root)
        if len(self.model.bodies) < len(self.bodies):
            raise UnsupportedError(f"{path}: its joints form a closed loop, which no backend simulates.")
        self.model.fixed_base = authored(root, FIX_BASE, default=self.model.fixed_base)
        parse_mimics(self.model.joints, self.joint_prims)
        self._exclude_pairs(prims)
        bake_references(self.model)
        if authored(root, Y_UP):
            turn_y_up_to_z_up(self.model)
        if authored(root, MERGE_FIXED):
            merge_fixed_joints(self.model, {str(path) for path, prim in self.bodies.items() if authored(prim, KEPT)})

    def _exclude_pairs(self, prims: list[Usd.Prim]) -> None:
        shapes, bodies = self.model.shapes, self.model.bodies

        def shapes_of(path: Sdf.Path) -> list[int]:
            return [
                index
                for index, shape in enumerate(shapes)
                if shape.is_of(str(path)) or str(path) == bodies[shape.body].path
            ]

        for prim in prims:
            filtered = prim.GetRelationship("physics:filteredPairs")
            for target in filtered.GetTargets() if filtered else ():
                pairs = itertools.product(shapes_of(prim.GetPath()), shapes_of(target))
                self.model.excluded_pairs.update((min(pair), max(pair)) for pair in pairs)

    def _connect(self, connection: Connection) -> None:
        path = connection.prim.GetPath()
        if connection.bodies[1] is None and connection.prim.IsA(UsdPhysics.FixedJoint):
            connection.bodies, connection.frames = connection.bodies[::-1], connection.frames[::-1]
        parent, child = connection.bodies
        if child is None or child not in self.bodies or (parent is not None and parent not in self.bodies):
            raise ConfigError(f"{path}: body1 must be a body of this robot, and body0 its parent or the world.")
        others = self.incoming[child]
        if others and others[0].bodies[0] != parent:
            raise UnsupportedError(
                f"{path} gives {child.name} a second parent. No backend simulates closed loops; "
                "if this is a tree, make body0 the parent in every joint. To leave a loop open, set "
                "physics:excludeFromArticulation on one of its joints, and pass ignore=['closed_loops']."
            )
        if others and not np.allclose(_rest_pose(others[0]), _rest_pose(connection), atol=1e-4):
            raise ConfigError(f"{path} and {others[0].prim.GetPath()} place {child.name} differently at zero.")
        others.append(connection)

    def _children(self, parent: Sdf.Path | None) -> list[Sdf.Path]:
        return [path for path in self.bodies if path in self.incoming and self.incoming[path][0].bodies[0] == parent]

    def _add_root(self, root: Usd.Prim) -> None:
        free, mounted = [path for path in self.bodies if path not in self.incoming], self._children(None)
        if len(free) + bool(mounted) > 1:
            names = ", ".join(path.name for path in free + mounted)
            raise ConfigError(f"{root.GetPath()}: no joint connects these bodies to one another: {names}.")
        if free:
            self._add_body(free[0], -1, world_pose(self.bodies[free[0]])[0])
            self.model.fixed_base = authored(self.bodies[free[0]], "physics:kinematicEnabled", default=False)
            return
        self.model.fixed_base = True
        if len(mounted) == 1 and all(each.prim.IsA(UsdPhysics.FixedJoint) for each in self.incoming[mounted[0]]):
            self._add_body(mounted[0], -1, world_pose(self.bodies[mounted[0]])[0])
        elif mounted:
            pose = world_pose(root)[0]
            self.model.bodies.append(Body.world(str(root.GetPath()), pose))
            for path in mounted:
                self._add_body(path, 0, np.linalg.inv(pose) @ _rest_pose(self.incoming[path][0]))

    def _add_body(self, path: Sdf.Path, parent: int, pose: np.ndarray) -> None:
        prim, index, connections = self.bodies[path], len(self.model.bodies), self.incoming.get(path, [])
        if parent >= 0 and authored(prim, "physics:kinematicEnabled"):
            raise UnsupportedError(f"{path}: no backend has kinematic bodies below the root.")
        in_world = world_pose(prim)[0]
        colliders = [
            (each, shape)
            for each in self.colliders[path]
            for shape in parse_shapes(each, index, in_world, *self.defaults)
        ]
        joint_frame = connections[-1].frames[1] if connections else np.eye(4)
        has_gravity = not authored(prim, DISABLE_GRAVITY)
        mass, com, inertia = mass_properties(prim, colliders)
        self.model.bodies.append(
            Body(
                name_of(prim),
                str(path),
                parent,
                pose,
                joint_frame,
                mass,
                com,
                inertia,
                has_gravity,
                {str(path): np.eye(4)},
                parse_drag(prim),
            )
        )
        self.model.shapes += [shape for collider, shape in colliders if is_enabled(collider)]
        for connection in connections:
            joints = parse_joints(connection.prim, index, connection.frames[1])
            self.model.joints += joints
            self.joint_prims += [connection.prim] * len(joints)
        for child in self._children(path):
            self._add_body(child, index, _rest_pose(self.incoming[child][0]))


def _rest_pose(connection: Connection) -> np.ndarray:
    return connection.frames[0] @ np.linalg.inv(connection.frames[1])
