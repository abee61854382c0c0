"""From MJCF, as MuJoCo's own compiler reads it."""

import dataclasses
import functools
import itertools
import logging
import math
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import trimesh

from isogym.errors import ConfigError
from isogym.model import Body, Joint, Mimic, axis_frame, moved, pose_matrix
from isogym.usd import limits
from isogym.usd.contacts import MUJOCO_DEFAULTS
from isogym.usd.ignoring import refuse_unless_ignored
from isogym.usd.importers.description import Description, Geometry
from isogym.usd.importers.xml import forgiving_root

logger = logging.getLogger("isogym")

_JOINT, _GEOM, _BIAS = mujoco.mjtJoint, mujoco.mjtGeom, mujoco.mjtBias
_SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3}


def read_mjcf(file: Path, ignored: Collection[str]) -> Description:
    """Of the world's own geoms and its options, nothing is taken: those are the scene's."""
    limits.require_shallow(file, limits.MAX_XML_BYTES, functools.partial(_includes, main=file))
    try:
        spec = _parse(file)
        _require_few_parts(spec, file.parent)
        _drop_missing_visuals(spec, file.parent)
        spec.compiler.fusestatic = False
        for sensor in list(spec.sensors):  # they move nothing, and may name what is gone
            spec.delete(sensor)
        with warnings.catch_warnings(action="ignore"):  # of options that are not taken
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise ConfigError(" ".join(str(error).split())) from None
    if model.nbody == 1:
        raise ConfigError("it has no <body>.")
    return _Reader(model, ignored, [mesh.maxhullvert for mesh in spec.meshes]).robot


def _includes(file: Path, main: Path) -> list[Path]:
    """MuJoCo expands repetitions as it reads, so they are counted here first."""
    if (root := forgiving_root(file)) is None:
        return []
    for element in root.iter("replicate", "composite", "flexcomp"):
        counts = " ".join(each.get("count", "") for each in (element, *element.iterancestors("replicate")))
        copies = math.prod(int(each) for each in re.findall(r"\d{1,30}", counts))
        limits.require_at_most(copies, limits.MAX_REPLICAS, f"copies in a <{element.tag}>")
    names = [each.get("file", "") for each in root.iter("include", "model")]
    return [folder / name for name in names for folder in (main.parent, file.parent)]


def _require_few_parts(spec: Any, folder: Path) -> None:
    limits.require_at_most(len(spec.bodies) - 1, limits.MAX_BODIES, "links")
    colliders = sum(bool(geom.contype or geom.conaffinity) for body in spec.bodies[1:] for geom in body.geoms)
    limits.require_at_most(colliders, limits.MAX_COLLIDERS, "colliders")
    for mesh in spec.meshes:
        if (path := folder / spec.compiler.meshdir / mesh.file).is_file():
            limits.require_small(path, limits.MAX_MESH_BYTES)


def _parse(file: Path) -> Any:
    """MuJoCo chooses its reader by the suffix, so it gets the text under another name, in the same folder."""
    alias = f"{file}.xml"
    return mujoco.MjSpec.from_file(alias, include={alias: file.read_bytes()})


def _drop_missing_visuals(spec: Any, folder: Path) -> None:
    """Textures go too, as nothing here uses them."""
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for texture in list(spec.textures):
        spec.delete(texture)
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    missing = [each for each in spec.meshes if each.file and not (folder / spec.compiler.meshdir / each.file).is_file()]
    for mesh in missing:
        users = [geom for geom in spec.geoms if geom.meshname == (mesh.name or Path(mesh.file).stem)]
        if all(_is_only_seen(spec, geom) and geom.name not in paired for geom in users):
            for each in (*users, mesh):
                spec.delete(each)
    if missing:
        logger.warning("%d mesh file(s) are missing. The first: %s", len(missing), missing[0].file)


def _is_only_seen(spec: Any, geom: Any) -> bool:
    first, last = spec.compiler.inertiagrouprange
    is_stated = (
        geom.parent.explicitinertial
        and spec.compiler.inertiafromgeom != mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    )
    is_weightless = geom.mass == 0 or (math.isnan(geom.mass) and geom.density == 0) or not first <= geom.group <= last
    return not (geom.contype or geom.conaffinity) and (is_stated or is_weightless)


def _pose(position: np.ndarray, wxyz: np.ndarray) -> np.ndarray:
    return pose_matrix(position, np.roll(wxyz, -1))


class _Reader:
    def __init__(self, model: Any, ignored: Collection[str], hull_limits: list[int]) -> None:
        self._model, self._ignored, self._hull_limits = model, ignored, hull_limits
        roots = [body for body in range(1, model.nbody) if model.body_parentid[body] == 0]
        root = max(roots, key=lambda each: np.count_nonzero(model.body_rootid[model.dof_bodyid] == each))
        for other in roots:
            if other != root and (model.body_rootid[model.dof_bodyid] == other).any():
                self._refuse("other_bodies", "body", other)
        is_free = any(model.jnt_type[model.jnt_bodyid == root] == _JOINT.mjJNT_FREE)
        self.robot = Description(fixed_base=not is_free)
        self._bodies, self._joints = {0: -1}, dict[int, int]()
        if model.body_jntnum[root] and not is_free:  # its joints move against the world
            self._bodies[0] = 0
            self.robot.bodies.append(Body.world("", np.eye(4)))
        for body in np.flatnonzero(model.body_rootid == root).tolist():
            self._add_body(body)
        self._add_geometries(root)
        self._add_couplings()
        self._add_actuators()
        self._refuse_the_rest()

    def _name(self, kind: str, index: int) -> str:
        return getattr(self._model, kind)(index).name or f"{kind}_{index}"

    def _refuse(self, what: str, kind: str, index: int) -> None:
        refuse_unless_ignored(what, f"{kind} {self._name(kind, index)!r}", self._ignored)

    def _add_body(self, index: int) -> None:
        model, body = self._model, self._model.body(index)
        self._bodies[index] = len(self.robot.bodies)
        solid = moved(
            (body.mass[0], np.zeros(3), np.diag(body.inertia)), _pose(body.ipos * bool(body.mass[0]), body.iquat)
        )
        if model.body_gravcomp[index] not in (0, 1):
            self._refuse("passive_forces", "body", index)
        parent, has_gravity = self._bodies[body.parentid[0]], bool(model.body_gravcomp[index] != 1)
        self.robot.bodies.append(
            Body(self._name("body", index), "", parent, _pose(body.pos, body.quat), np.eye(4), *solid, has_gravity)
        )
        for joint in np.flatnonzero(model.jnt_bodyid == index).tolist():
            self._add_joint(joint, self._bodies[index])

    def _add_joint(self, index: int, body: int) -> None:
        model, source, name = self._model, self._model.joint(index), self._name("joint", index)
        dof, is_limited = source.dofadr[0], source.limited[0]
        passive = {
            "armature": model.dof_armature[dof],
            "viscous_friction": model.dof_damping[dof],
            "friction": model.dof_frictionloss[dof],
            "spring_stiffness": source.stiffness[0],
        }
        if source.type[0] == _JOINT.mjJNT_FREE:
            if any(passive.values()):
                self._refuse("passive_forces", "joint", index)
            return
        self._joints[index] = len(self.robot.joints)
        if source.type[0] == _JOINT.mjJNT_BALL:
            if is_limited:
                self._refuse("ball_limits", "joint", index)
            self.robot.joints += [
                Joint(f"{name}:{axis}", "ball", body, pose_matrix(source.pos), axis, **passive) for axis in range(3)
            ]
            return
        kind: Any = "revolute" if source.type[0] == _JOINT.mjJNT_HINGE else "prismatic"
        joint = Joint(name, kind, body, *axis_frame(source.axis, source.pos), **passive)
        joint.reference, joint.spring_rest = source.qpos0[0], source.qpos_spring[0]
        joint.limits = tuple(source.range) if is_limited else joint.limits
        if model.jnt_actfrclimited[index]:
            joint.effort_limit = np.abs(model.jnt_actfrcrange[index]).max()
        self.robot.joints.append(joint)

    def _add_geometries(self, root: int) -> None:
        model, colliders = self._model, {}
        for index in np.flatnonzero(model.body_rootid[model.geom_bodyid] == root).tolist():
            if geometry := self._geometry(index):
                if geometry.collides:
                    colliders[index] = len(self.robot.geometries)
                self.robot.geometries.append(geometry)
        listed = {frozenset(pair) for pair in zip(model.pair_geom1, model.pair_geom2, strict=True)}
        excluded = {frozenset(divmod(signature, 2**16)) for signature in model.exclude_signature.tolist()}
        for a, b in itertools.combinations(colliders, 2):
            masks = (model.geom_contype[a] & model.geom_conaffinity[b]) | (
                model.geom_contype[b] & model.geom_conaffinity[a]
            )
            bodies = frozenset(model.geom_bodyid[[a, b]].tolist())
            if len(bodies) == 2 and {a, b} not in listed and (not masks or bodies in excluded):
                self.robot.excluded_pairs.append((colliders[a], colliders[b]))

    def _geometry(self, index: int) -> Geometry | None:
        model, geom = self._model, self._model.geom(index)
        kind = _GEOM(geom.type[0]).name.removeprefix("mjGEOM_").lower()
        result = Geometry(self._name("geom", index), self._bodies[geom.bodyid[0]], _pose(geom.pos, geom.quat), "mesh")
        result.collides = bool(geom.contype[0] or geom.conaffinity[0]) or index in (
            *model.pair_geom1,
            *model.pair_geom2,
        )
        result.friction, result.color = (
            float(geom.friction[0]),
            model.mat_rgba[geom.matid[0]] if geom.matid[0] >= 0 else geom.rgba,
        )
        result.other_frictions = tuple(geom.friction[1:].tolist())
        for name in ("condim", "priority", "margin", "solref", "solimp"):  # a gap only widens what MuJoCo reports
            if (value := getattr(model, f"geom_{name}")[index]).tolist() != np.array(MUJOCO_DEFAULTS[name]).tolist():
                result.contact[name] = value
        if kind in _SIZES:
            return dataclasses.replace(result, kind=kind, size=geom.size[: _SIZES[kind]])
        if kind == "mesh":
            mesh = geom.dataid[0]
            result.max_hull_vertices = max(self._hull_limits[mesh], 0)
            result.points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
            result.triangles = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        elif kind == "ellipsoid":
            ball = trimesh.creation.icosphere(3)
            result.points, result.triangles = ball.vertices * geom.size, ball.faces
        else:
            if result.collides:
                self._refuse("deformables", "geom", index)
            return None
        return result

    def _add_couplings(self) -> None:
        model = self._model
        for index in np.flatnonzero(model.eq_active0).tolist():
            follower, leader, (offset, slope, *curve) = (
                model.eq_obj1id[index],
                model.eq_obj2id[index],
                model.eq_data[index, :5],
            )
            if model.eq_type[index] != mujoco.mjtEq.mjEQ_JOINT:
                self._refuse(
                    "tendons" if model.eq_type[index] == mujoco.mjtEq.mjEQ_TENDON else "closed_loops", "eq", index
                )
            elif follower in self._joints:
                own = self.robot.joints[self._joints[follower]]
                if any(curve) or leader not in self._joints or own.mimic:
                    self._refuse("curved_couplings", "eq", index)
                else:
                    other = self._joints[leader]
                    own.mimic = Mimic(other, slope, own.reference + offset - slope * self.robot.joints[other].reference)

    def _add_actuators(self) -> None:
        """A motor gives its joint an effort limit, and a servo gains too."""
        model, limits = self._model, dict[int, float]()
        for index in range(model.nu):
            actuator = model.actuator(index)
            target, bias, gear = actuator.trnid[0], actuator.biasprm, actuator.gear[0]
            is_plain = (
                actuator.trntype[0] == mujoco.mjtTrn.mjTRN_JOINT
                and not actuator.dyntype[0]
                and not actuator.gaintype[0]
            )
            is_affine = actuator.biastype[0] == _BIAS.mjBIAS_AFFINE and not bias[0] and max(bias[1:3]) <= 0
            if not is_plain or not (is_affine or actuator.biastype[0] == _BIAS.mjBIAS_NONE):
                self._refuse(
                    "tendons" if actuator.trntype[0] == mujoco.mjtTrn.mjTRN_TENDON else "actuators", "actuator", index
                )
            elif target in self._joints:
                place = self._joints[target]
                if self.robot.joints[place].kind == "ball":
                    if np.count_nonzero(actuator.gear[:3]) != 1:
                        self._refuse("actuators", "actuator", index)
                        continue
                    place, gear = place + int(np.abs(actuator.gear[:3]).argmax()), actuator.gear[:3].sum()
                force = np.abs(actuator.forcerange).max() if actuator.forcelimited[0] else math.inf
                if is_affine:
                    self.robot.joints[place].stiffness -= bias[1] * gear**2
                    self.robot.joints[place].damping -= bias[2] * gear**2
                elif actuator.ctrllimited[0]:
                    force = min(force, np.abs(actuator.gainprm[0] * actuator.ctrlrange).max())
                limits[place] = limits.get(place, 0.0) + abs(gear) * force
        for place, limit in limits.items():
            self.robot.joints[place].effort_limit = min(self.robot.joints[place].effort_limit, limit)

    def _refuse_the_rest(self) -> None:
        model = self._model
        effects = ("limited", "stiffness", "damping", "frictionloss", "armature")
        for tendon in range(model.ntendon):
            if any(getattr(model, f"tendon_{effect}")[tendon] for effect in effects):
                self._refuse("tendons", "tendon", tendon)
        if model.opt.density or model.opt.viscosity:
            refuse_unless_ignored("passive_forces", "<option>", self._ignored)
        if model.nflex or model.nplugin:
            refuse_unless_ignored("deformables", "<deformable> or <extension>", self._ignored)
