"""From trees of a `Forest` to an `ArticulationModel`."""

import numpy as np
from pxr import Sdf, Usd

from isogym.errors import UnsupportedError
from isogym.model import (
    MUJOCO_COMPLIANCE,
    ArticulationModel,
    Body,
    Compliance,
    Joint,
    bake_references,
    turn_y_up_to_z_up,
)
from isogym.usd.attributes import Y_UP, authored, is_as_mujoco
from isogym.usd.colliders import is_enabled, parse_shapes
from isogym.usd.forest import Forest, rest_pose
from isogym.usd.frames import world_pose
from isogym.usd.joints import parse_joints, parse_mimics, scale_acceleration_drives
from isogym.usd.limits import MAX_COLLIDERS, require_at_most
from isogym.usd.mass import mass_properties
from isogym.usd.mjc.bodies import FREE_JOINT, add_to_body, add_to_joint, add_to_root
from isogym.usd.mjc.options import parse_fluid
from isogym.usd.mjc.values import number
from isogym.usd.schemas import DISABLE_GRAVITY, FIX_BASE, SELF_COLLISION, RigidBodyMaterialCfg, name_of, parse_drag


class TreeParser:
    """Several trees share a base that stands for the world. One that floats then hangs on three sliders and a ball."""

    def __init__(
        self,
        forest: Forest,
        entity: Usd.Prim,
        tops: list[Sdf.Path],
        material: RigidBodyMaterialCfg,
        contact_compliance: Compliance,
        limit_compliance: Compliance,
    ) -> None:
        root = forest.root
        require_at_most(sum(len(each) for body, each in forest.colliders.items() if body), MAX_COLLIDERS, "colliders")
        self._forest, self._defaults, self._limit_compliance = forest, (material, contact_compliance), limit_compliance
        self._joint_prims: list[Usd.Prim] = []
        flags = (authored(prim, SELF_COLLISION, "newton:selfCollisionEnabled") for prim in forest.prims)
        self_collision = next((flag for flag in flags if flag is not None), False)
        self.model = model = ArticulationModel(str(entity.GetPath()), True, self_collision, fluid=parse_fluid(root))
        if len(tops) == 1 and not forest.joints(tops):
            self._add_body(tops[0], -1, world_pose(forest.bodies[tops[0]])[0])
            model.fixed_base = not forest.floats(tops[0])
            add_to_root(model, forest.bodies[tops[0]])
        else:
            model.bodies.append(Body.world(model.path, pose := world_pose(entity)[0]))
            for top in tops:
                mount = forest.incoming.get(top)
                placed = rest_pose(mount[0]) if mount else world_pose(forest.bodies[top])[0]
                self._add_body(top, 0, np.linalg.inv(pose) @ placed)
        model.fixed_base = authored(root, FIX_BASE, default=model.fixed_base)
        parse_mimics(model.joints, self._joint_prims)
        scale_acceleration_drives(model, self._joint_prims)
        bake_references(model)
        if authored(root, Y_UP):
            turn_y_up_to_z_up(model)

    def _add_body(self, path: Sdf.Path, parent: int, pose: np.ndarray) -> None:
        forest, model = self._forest, self.model
        prim, index, connections = forest.bodies[path], len(model.bodies), forest.incoming.get(path, [])
        if parent >= 0 and connections and authored(prim, "physics:kinematicEnabled"):
            raise UnsupportedError(f"{path}: no backend has kinematic bodies below the root.")
        in_world = world_pose(prim)[0]
        colliders = [
            (each, shape)
            for each in forest.colliders[path]
            for shape in parse_shapes(each, index, in_world, *self._defaults)
        ]
        joint_frame = connections[-1].frames[1] if connections else np.eye(4)
        solid, has_gravity = mass_properties(prim, colliders), not authored(prim, DISABLE_GRAVITY)
        body = Body(name_of(prim), str(path), parent, pose, joint_frame, *solid, has_gravity, {str(path): np.eye(4)})
        body.drag = parse_drag(prim)
        add_to_body(body, prim, model.fluid is not None)
        model.bodies.append(body)
        model.shapes += [shape for collider, shape in colliders if is_enabled(collider)]
        if parent >= 0 and forest.floats(path):
            self._add_joints(prim, _floating_joints(prim, index, pose))
        for connection in connections:
            joints = parse_joints(connection.prim, index, connection.frames[1])
            for joint in joints:
                add_to_joint(joint, connection.prim, self._limit_compliance)
            self._add_joints(connection.prim, joints)
        for child in forest.children(path):
            self._add_body(child, index, rest_pose(forest.incoming[child][0]))

    def _add_joints(self, prim: Usd.Prim, joints: list[Joint]) -> None:
        self.model.joints += joints
        self._joint_prims += [prim] * len(joints)


def _floating_joints(prim: Usd.Prim, body: int, pose: np.ndarray) -> list[Joint]:
    """The sliders run along the base's axes, and the ball has the body's own."""
    name, upright = name_of(prim), np.eye(4)
    upright[:3, :3] = pose[:3, :3].T
    joints = [Joint(f"{name}:{letter}", "prismatic", body, upright, axis) for axis, letter in enumerate("xyz")]
    joints += [Joint(f"{name}:{axis}", "ball", body, np.eye(4), axis) for axis in range(3)]
    for joint in joints:
        joint.viscous_friction, joint.armature, joint.friction, joint.spring_stiffness = (
            number(prim, each) for each in FREE_JOINT.values()
        )
        joint.friction_compliance = MUJOCO_COMPLIANCE if joint.friction and is_as_mujoco(prim) else None
    return joints
