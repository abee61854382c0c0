"""A scene's tendons, equalities, actuators and contact pairs, written into the MuJoCo spec that Newton has made.

Newton's own attributes for them would infer anchors from the poses in which robots wait, and have no adhesion gaps,
ellipsoid drag or one-sided force ranges. Here each keeps the meaning that the model gives it, which is MuJoCo's.
"""

import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from isogym.model import (
    Actuator,
    Adhesion,
    Connect,
    Equality,
    Joint,
    JointCoupling,
    JointTransmission,
    Pulley,
    SceneModel,
    Site,
    SiteTransmission,
    SliderCrank,
    Tendon,
    TendonTransmission,
    Weld,
    Wrap,
    body_links,
    pose_vector,
    single_joint_links,
)
from isogym.model.alternatives import each_alternative

_SPECK = 1e-7
"""The radius of a sphere that a fluid drags in place of a link that it should not drag at all, m."""
_LARGEST = 1e30


def _placed(pose: np.ndarray) -> dict[str, np.ndarray]:
    vector = pose_vector(pose)
    return {"pos": vector[:3], "quat": np.roll(vector[3:], 1)}


def _bounded(prefix: str, bounds: tuple[float, float]) -> dict[str, Any]:
    """A spec's pair of fields, such as `ctrllimited` and `ctrlrange`."""
    is_limited = any(map(math.isfinite, bounds))
    return {f"{prefix}limited": int(is_limited), f"{prefix}range": np.clip(bounds, -_LARGEST, _LARGEST) * is_limited}


class SpecWriter:
    """`bodies` are the names in `spec` of one env's links, in the builder's order."""

    def __init__(self, scene: SceneModel, spec: Any, bodies: list[str]) -> None:
        self._scene, self._spec, self._models = scene, spec, list(scene.articulations.values())
        self._links = [single_joint_links(model) for model in self._models]
        names = iter(bodies)
        self._spec_links = [[spec.body(next(names)) for _ in links] for links in self._links]
        self._count = 0
        self._anchors: list[tuple[str, Any, Site]] = []

    def _new_name(self) -> str:
        self._count += 1
        return f"isogym_{self._count}"

    def body(self, articulation: int, body: int) -> Any:
        """The spec's, by the model's indices."""
        if articulation < 0:
            return self._spec.worldbody
        return self._spec_links[articulation][body_links(self._links[articulation])[body]]

    def _joint(self, path: str) -> tuple[Joint, Any]:
        """The model's, and the spec's."""
        articulation, index = self._scene.joint_at(path)
        joint, links = self._models[articulation].joints[index], self._links[articulation]
        link = next(number for number, each in enumerate(links) if each.joint is joint)
        return joint, self._spec_links[articulation][link].joints[0]

    def _site(self, site: Site | None) -> str:
        if site is None:
            return ""
        place = self._scene.locate(site)
        added = self.body(place.articulation, place.body).add_site(name=self._new_name(), **_placed(place.pose))
        self._anchors.append(("site", added, site))
        return added.name

    def placed_by_asset(self) -> Iterator[tuple[str, Any, list[np.ndarray]]]:
        """The spec's welded bodies, sites and geoms that are a `MultiAssetCfg`'s, with each asset's pose for them."""
        for model, spec_links in zip(self._models, self._spec_links, strict=True):
            assets = [single_joint_links(each) for each in each_alternative(model)] if model.alternatives else []
            for index, links in enumerate(zip(*assets, strict=True)):
                if index and links[0].joint is None:
                    yield "body", spec_links[index], [link.pose for link in links]
        for kind, part, site in self._anchors:
            if site.alternatives:
                count = 1 + max(len(self._models[each].alternatives) for each in self._owners(site))
                yield kind, part, [self._scene.locate(site, asset).pose for asset in range(count)]

    def _owners(self, site: Site) -> set[int]:
        """The articulations with a part that it anchors. It may itself lie on the world."""
        scene = self._scene
        parts: list[Any] = [*scene.actuators, *scene.tendons, *scene.equalities]
        using = [part for part in parts if any(each is site for each in scene.anchors_of(part))]
        return {robot for part in using for robot in scene.articulations_of(part)}

    def _ghost(self, body: Any, pose: np.ndarray, kind: str, size: Any, **fields: Any) -> Any:
        """A geom that weighs nothing and touches nothing."""
        fields |= {"type": getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"), "size": np.resize(size, 3)}
        return body.add_geom(name=self._new_name(), contype=0, conaffinity=0, density=0, **_placed(pose), **fields)

    def limit_joints(self) -> None:
        """A ball's angle, and what the actuators may exert on each joint."""
        for links, spec_links in zip(self._links, self._spec_links, strict=True):
            for joint, own in ((a.joint, b.joints[0]) for a, b in zip(links, spec_links, strict=True) if a.joint):
                own.actgravcomp = joint.actuator_compensates_gravity
                if joint.kind != "ball":
                    own.actfrcrange = np.clip(joint.actuator_force_range, -_LARGEST, _LARGEST)
                elif math.isfinite(joint.max_angle):
                    # Newton has the spec take degrees.
                    upper = math.degrees(joint.max_angle) if self._spec.compiler.degree else joint.max_angle
                    own.limited, own.range = 1, (0.0, upper)

    def add_tendon(self, tendon: Tendon) -> None:
        added = self._spec.add_tendon(
            name=tendon.path,
            stiffness=tendon.stiffness,
            springlength=tendon.spring_range,
            damping=tendon.damping,
            armature=tendon.armature,
            frictionloss=tendon.friction,
            margin=tendon.limit_margin,
            solref_limit=tendon.limit_compliance.solref,
            solimp_limit=tendon.limit_compliance.solimp,
            solref_friction=tendon.friction_compliance.solref,
            solimp_friction=tendon.friction_compliance.solimp,
            **_bounded("", tendon.limits),
            **_bounded("actfrc", tendon.actuator_force_range),
        )
        for path, factor in tendon.joints:
            added.wrap_joint(self._joint(path)[1].name, factor)
        for part in tendon.route:
            match part:
                case Pulley(divisor):
                    added.wrap_pulley(divisor)
                case Wrap(kind, frame, radius, side):
                    place = self._scene.locate(frame)
                    geom = self._ghost(self.body(place.articulation, place.body), place.pose, kind, radius)
                    self._anchors.append(("geom", geom, frame))
                    added.wrap_geom(geom.name, self._site(side))
                case _:
                    added.wrap_site(self._site(part))

    def add_equality(self, equality: Equality) -> Any:
        compliance, kinds = equality.compliance, mujoco.mjtEq
        added = self._spec.add_equality(active=equality.active, solref=compliance.solref, solimp=compliance.solimp)
        if isinstance(equality, Connect | Weld):
            added.type, added.objtype = kinds.mjEQ_CONNECT, mujoco.mjtObj.mjOBJ_SITE
            added.name1, added.name2 = self._site(equality.first), self._site(equality.second)
            if isinstance(equality, Weld):
                added.type, added.data[10] = kinds.mjEQ_WELD, equality.torque_scale
            return added
        added.type, added.name1, added.name2 = kinds.mjEQ_TENDON, equality.follower, equality.leader or ""
        added.data[:5] = np.pad(equality.coefficients, (0, 5 - len(equality.coefficients)))
        if isinstance(equality, JointCoupling):
            added.type = kinds.mjEQ_JOINT
            added.name1, added.name2 = (path and self._joint(path)[1].name for path in (added.name1, added.name2))
        return added

    def add_actuator(self, actuator: Actuator) -> None:
        added = self._spec.add_actuator(
            gear=actuator.gear,
            gaintype=getattr(mujoco.mjtGain, f"mjGAIN_{actuator.gain.upper()}"),
            biastype=getattr(mujoco.mjtBias, f"mjBIAS_{actuator.bias.upper()}"),
            dyntype=getattr(mujoco.mjtDyn, f"mjDYN_{actuator.dynamics.upper()}"),
            gainprm=actuator.gain_parameters,
            biasprm=actuator.bias_parameters,
            dynprm=actuator.dynamics_parameters,
            actearly=actuator.acts_early,
            lengthrange=actuator.length_range,
            **_bounded("ctrl", actuator.control_range),
            **_bounded("force", actuator.force_range),
            **_bounded("act", actuator.activation_range),
        )
        if not actuator.enabled:  # MuJoCo-Warp has no disabled groups
            added.gaintype, added.biastype = mujoco.mjtGain.mjGAIN_FIXED, mujoco.mjtBias.mjBIAS_NONE
            added.gainprm[0] = added.forcelimited = 0
            added.forcerange = 0.0, 0.0
            if actuator.dynamics != "none":
                added.dyntype, added.dynprm[0] = mujoco.mjtDyn.mjDYN_FILTER, _LARGEST
        self._transmit(actuator, added)

    def _transmit(self, actuator: Actuator, added: Any) -> None:
        kinds = mujoco.mjtTrn
        match actuator.transmission:
            case JointTransmission(path, in_parent):
                joint, own = self._joint(path)
                added.trntype, added.target = kinds.mjTRN_JOINTINPARENT if in_parent else kinds.mjTRN_JOINT, own.name
                if joint.kind == "ball":
                    added.gear[:3] = joint.frame[:3, :3] @ actuator.gear[:3]
            case TendonTransmission(path):
                added.trntype, added.target = kinds.mjTRN_TENDON, path
            case SiteTransmission(site, reference):
                added.trntype, added.target, added.refsite = kinds.mjTRN_SITE, self._site(site), self._site(reference)
            case SliderCrank(crank, slider, rod_length):
                added.trntype, added.cranklength = kinds.mjTRN_SLIDERCRANK, rod_length
                added.target, added.slidersite = self._site(crank), self._site(slider)
            case Adhesion(body):
                added.trntype, added.target = kinds.mjTRN_BODY, self.body(*self._scene.locate(body)[:2]).name

    def add_contact_pairs(self, geoms: dict[str, str]) -> None:
        """`geoms` are the spec's names of the surfaces, by their paths."""
        for first, second in self._scene.touching_surfaces():
            if pair := self._scene.contact_pair(first, second):
                self._spec.add_pair(
                    geomname1=geoms[first.path],
                    geomname2=geoms[second.path],
                    condim=pair.dimension,
                    friction=[pair.friction] * 2 + [pair.torsional_friction] + [pair.rolling_friction] * 2,
                    margin=pair.margin,
                    solref=pair.compliance.solref,
                    solimp=pair.compliance.solimp,
                )

    def shape_scenery(self, geoms: dict[str, str]) -> None:
        """Newton takes planes and height fields only on the world, so boxes have stood for them until now."""
        for shape in (shape for model in self._models for shape in model.shapes):
            if shape.kind == "plane":
                self._spec.geom(geoms[shape.path]).type = mujoco.mjtGeom.mjGEOM_PLANE
            elif shape.heights is not None:
                # MuJoCo stretches the heights to span 0 to 1.
                low, span, (rows, columns) = shape.heights.min(), np.ptp(shape.heights), shape.heights.shape
                size = *shape.size[:2], max(span * shape.size[2], _SPECK), shape.size[3] + low * shape.size[2]
                field = {"size": size, "nrow": rows, "ncol": columns, "userdata": shape.heights.ravel()}
                geom = self._spec.geom(geoms[shape.path])
                geom.type = mujoco.mjtGeom.mjGEOM_HFIELD
                geom.hfieldname = self._spec.add_hfield(name=self._new_name(), **field).name

    def add_fluid_shapes(self) -> None:
        """MuJoCo's fluid drags every link: as its ellipsoids if it has any, and else as the box of equal inertia."""
        for model, links, spec_links in zip(self._models, self._links, self._spec_links, strict=True):
            for link, own in zip(links, spec_links, strict=True):
                body = None if link.body is None else model.bodies[link.body]
                if not (model.fluid and body and body.mass):
                    self._ghost(own, np.eye(4), "sphere", _SPECK, fluid_ellipsoid=1, fluid_coefs=np.zeros(5))
                    continue
                for each in body.fluid_shapes:
                    self._ghost(
                        own, each.pose, "ellipsoid", each.radii, fluid_ellipsoid=1, fluid_coefs=each.coefficients
                    )
