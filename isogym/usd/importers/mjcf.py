"""From MJCF, as MuJoCo's own compiler reads it: the bodies, joints and geometries."""

import dataclasses
import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from isogym.errors import ConfigError
from isogym.model import Body, Joint, axis_frame, moved
from isogym.usd.contacts import MUJOCO_DEFAULTS
from isogym.usd.ignoring import refuse_unless_ignored
from isogym.usd.importers.description import Description, Geometry
from isogym.usd.importers.mjcf_account import account_for
from isogym.usd.importers.mjcf_compiling import Compiled, compile_mjcf, pose, word
from isogym.usd.importers.mjcf_extras import Numbering, write_extras
from isogym.usd.importers.mjcf_looks import account_for_looks, appearance_of, shown_geoms
from isogym.usd.importers.mjcf_mechanisms import reflected

_SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3, "plane": 0}


def read_mjcf(file: Path, ignored: Collection[str], root: Any = None) -> Description:
    """All of it. The world's colliders are a last link, "world", but for its floor.

    `root` is its XML, if that has been parsed.
    """
    return _Reader(compile_mjcf(file, root), ignored).robot


class _Reader:
    def __init__(self, source: Compiled, ignored: Collection[str]) -> None:
        self._source, self._model, self._ignored = source, source.model, ignored
        model, self._numbering = source.model, Numbering()
        if model.nflex or (model.body_plugin >= 0).any():
            refuse_unless_ignored("deformables", "<deformable> or <extension>", ignored)
        self.robot = Description(fixed_base=False, account=account_for(source))
        account_for_looks(source, self.robot.account)
        self._poses, self._has_floor, self._is_shown = [np.eye(4)], False, shown_geoms(source)
        for body in range(1, model.nbody):
            self._add_body(body)
        paired = {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
        for geom in range(model.ngeom):
            collides = bool(model.geom_contype[geom] or model.geom_conaffinity[geom]) or geom in paired
            if geometry := self._geometry(geom, collides):
                self._numbering.geoms[geom] = len(self.robot.geometries)
                self.robot.geometries.append(geometry)
        if not self.robot.bodies:
            raise ConfigError("it has no <body>.")
        self.robot.finish = functools.partial(write_extras, source, self._numbering, self._poses, ignored)

    def _add_body(self, index: int) -> None:
        model = self._model
        mass, parent = model.body_mass[index], int(model.body_parentid[index])
        centre = pose(model.body_ipos[index] * bool(mass), model.body_iquat[index])
        solid = moved((mass, np.zeros(3), np.diag(model.body_inertia[index])), centre)
        own, has_gravity = pose(model.body_pos[index], model.body_quat[index]), bool(model.body_gravcomp[index] != 1)
        self._poses.append(self._poses[parent] @ own)
        self.robot.bodies.append(
            Body(self._source.name("body", index), "", parent - 1, own, np.eye(4), *solid, has_gravity)
        )
        if not parent and not model.body_jntnum[index]:
            self.robot.welded.add(index - 1)
        for joint in np.flatnonzero(model.jnt_bodyid == index).tolist():
            self._add_joint(joint, index - 1)

    def _add_joint(self, index: int, body: int) -> None:
        model, name = self._model, self._source.name("jnt", index)
        dof, place, kind = (
            model.jnt_dofadr[index],
            model.jnt_qposadr[index],
            word(mujoco.mjtJoint, model.jnt_type[index]),
        )
        if kind == "free":
            return
        armature, damping = reflected(model, ("joint", "jointinparent"), index)
        passive = {
            "armature": model.dof_armature[dof] + armature,
            "viscous_friction": model.dof_damping[dof] + damping,
            "friction": model.dof_frictionloss[dof],
            "spring_stiffness": model.jnt_stiffness[index],
        }
        self._numbering.joints[index] = len(self.robot.joints)
        if kind == "ball":
            frame = pose(model.jnt_pos[index])
            self.robot.joints += [Joint(f"{name}:{axis}", "ball", body, frame, axis, **passive) for axis in range(3)]
            return
        ours: Any = "revolute" if kind == "hinge" else "prismatic"
        joint = Joint(name, ours, body, *axis_frame(model.jnt_axis[index], model.jnt_pos[index]), **passive)
        joint.reference, joint.spring_rest = model.qpos0[place], model.qpos_spring[place]
        joint.limits = tuple(model.jnt_range[index]) if model.jnt_limited[index] else joint.limits
        self.robot.joints.append(joint)

    def _world_link(self) -> int:
        if len(self.robot.bodies) < self._model.nbody:
            self.robot.welded.add(len(self.robot.bodies))
            self.robot.bodies.append(Body.world("", np.eye(4)))
        return self._model.nbody - 1

    def _geometry(self, index: int, collides: bool) -> Geometry | None:
        model, name = self._model, self._source.name("geom", index)
        kind, body = word(mujoco.mjtGeom, model.geom_type[index]), int(model.geom_bodyid[index])
        is_still = not model.body_dofnum[model.body_weldid[body]]
        if kind in ("plane", "hfield") and collides and not is_still:
            refuse_unless_ignored("deformables", f"geom {name!r}", self._ignored)
            return None
        result = Geometry(
            name, body - 1, pose(model.geom_pos[index], model.geom_quat[index]), "mesh", collides=collides
        )
        in_world, is_fixed = (
            self._poses[body] @ result.pose,
            is_still and model.body_mocapid[model.body_rootid[body]] < 0,
        )
        if kind == "plane" and collides and is_fixed and in_world[2, 2] >= 1 - 1e-6 and not self._has_floor:
            result.body, result.pose, self._has_floor = -1, in_world, True
        elif collides and not body:
            result.body = self._world_link()
        result.is_shown = bool(self._is_shown[index])
        result.appearance = appearance_of(self._source, index, result.is_shown)
        result.friction, *others = model.geom_friction[index].tolist()
        result.other_frictions = tuple(others)
        for each in ("condim", "priority", "margin", "solref", "solimp"):
            if (value := getattr(model, f"geom_{each}")[index]).tolist() != np.array(MUJOCO_DEFAULTS[each]).tolist():
                result.contact[each] = value
        if kind in _SIZES:
            return dataclasses.replace(result, kind=kind, size=model.geom_size[index, : _SIZES[kind]])
        data = model.geom_dataid[index]
        if kind == "hfield":
            rows, columns = model.hfield_nrow[data], model.hfield_ncol[data]
            heights = model.hfield_data[model.hfield_adr[data] :][: rows * columns].reshape(rows, columns)
            return dataclasses.replace(result, kind="heightfield", size=model.hfield_size[data], points=heights)
        if kind == "sdf":
            result.approximation = "convexDecomposition"
        result.max_hull_vertices = max(self._source.hull_limits[data], 0)
        result.points = model.mesh_vert[model.mesh_vertadr[data] :][: model.mesh_vertnum[data]].astype(float)
        result.triangles = model.mesh_face[model.mesh_faceadr[data] :][: model.mesh_facenum[data]]
        if collides and kind == "mesh":
            result.polytope = _polytope(model, data)
        return result


def _polytope(model: Any, mesh: int) -> tuple[np.ndarray, ...]:
    faces, graph = slice(first := model.mesh_polyadr[mesh], first + model.mesh_polynum[mesh]), model.mesh_graphadr[mesh]
    if graph < 0 or not len(counts := model.mesh_polyvertnum[faces]):
        return ()
    corners, count = model.mesh_polyvert[model.mesh_polyvertadr[first] :][: counts.sum()], model.mesh_graph[graph]
    vertices = np.union1d(model.mesh_graph[graph + 2 + count :][:count], corners)
    return tuple(each.astype(np.int32) for each in (vertices, counts, np.searchsorted(vertices, corners)))
