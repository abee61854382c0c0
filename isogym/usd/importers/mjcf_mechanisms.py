"""MJCF's tendons, equalities, actuators and keyframes, as prims."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from isogym.usd.account import Account
from isogym.usd.frames import gf_pose
from isogym.usd.ignoring import refuse_unless_ignored
from isogym.usd.importers.mjcf_compiling import Compiled, pose, word
from isogym.usd.importers.mjcf_laws import Law, laws_of
from isogym.usd.mjc import keyframes
from isogym.usd.mjc.actuators import ENABLED, FURTHER_CONTROL, LAWS, ON_FREE_JOINT, UNIT_ACCELERATION
from isogym.usd.mjc.equalities import EQUALITY_ORDER
from isogym.usd.mjc.tendons import REFERENCE_LENGTH
from isogym.usd.mjc.values import ACTUATOR, COUPLING, KEYFRAME, TENDON, relate, write, write_softness, write_span
from isogym.usd.naming import child
from isogym.usd.schemas import set_attribute


@dataclass
class Prims:
    """By MuJoCo's ids. The world has no link, and a free joint no prim."""

    root: Usd.Prim
    links: dict[int, Usd.Prim]
    joints: dict[int, Usd.Prim]
    geoms: dict[int, Usd.Prim]
    sites: dict[int, Usd.Prim] = field(default_factory=dict)
    tendons: dict[int, Usd.Prim] = field(default_factory=dict)
    controls: dict[int, Usd.Prim] = field(default_factory=dict)
    """Actuators, by their places in `ctrl`."""
    activations: dict[int, Usd.Prim] = field(default_factory=dict)
    """Likewise in `act`."""
    account: Account = field(default_factory=Account)
    _scopes: dict[str, Usd.Prim] = field(default_factory=dict)

    def scope(self, name: str) -> Usd.Prim:
        if name not in self._scopes:
            self._scopes[name] = child(self.root, name, "Scope")
        return self._scopes[name]

    def holder(self, body: int) -> Usd.Prim:
        return self.links[body] if body else self.scope("frames")


def reflected(model: Any, transmissions: Collection[str], target: int) -> tuple[float, float]:
    """The armature and the damping that actuators add to a joint or a tendon."""
    aimed = np.flatnonzero(model.actuator_trnid[:, 0] == target)
    own = [each for each in aimed if word(mujoco.mjtTrn, model.actuator_trntype[each]) in transmissions]
    squares = np.nan_to_num(model.actuator_gear[model.actuator_outadr[own], 0] ** 2)  # such a gear is refused later
    return float(model.actuator_armature[own] @ squares), float(model.actuator_damping[own] @ squares)


def write_mechanisms(source: Compiled, prims: Prims, ignored: Collection[str]) -> None:
    model, leaders = source.model, dict[int, int]()
    for index in range(model.ntendon):
        _write_tendon(source, index, prims, ignored)
    for index in range(model.neq):
        kind = word(mujoco.mjtEq, model.eq_type[index])
        if kind in ("connect", "weld"):
            _write_loop(source, index, kind, prims)
        elif kind in ("joint", "tendon"):
            _write_coupling(source, index, kind, prims, leaders)
    for index in range(model.nactuator):
        _write_actuator(source, index, prims, ignored)
    if model.nkey:
        _write_keyframes(source, prims)
    prims.account.save(prims.root)


def _write_tendon(source: Compiled, index: int, prims: Prims, ignored: Collection[str]) -> None:
    model, name = source.model, source.name("tendon", index)
    own = range(model.tendon_adr[index], model.tendon_adr[index] + model.tendon_num[index])
    route = [(word(mujoco.mjtWrap, model.wrap_type[at]), model.wrap_objid[at], model.wrap_prm[at]) for at in own]
    wraps = [kind not in ("joint", "site", "pulley") for kind, _, _ in route]
    if any(kind == "spool" for kind, _, _ in route) or any(map(min, wraps, wraps[1:])):
        if _acts(model, index):
            refuse_unless_ignored("tendons", f"tendon {name!r}, with a spool or a chain of wraps", ignored)
        prims.account.add("spatial/geom", "reported", "a tendon with a spool or a chain of wraps is left out.", name)
        return
    prim = prims.tendons[index] = child(prims.scope("tendons"), name, TENDON, keeps_name=True)
    if route[0][0] == "joint":
        write(prim, "mjc:type", "fixed")
        write(prim, "mjc:path:coef", [factor for _, _, factor in route])
        _relate_in_order(prim, "mjc:path", [prims.joints[joint] for _, joint, _ in route])
    else:
        _write_route(prim, route, prims)
    armature, damping = reflected(model, ("tendon",), index)
    for attribute, added in (
        ("stiffness", 0),
        ("damping", damping),
        ("armature", armature),
        ("frictionloss", 0),
        ("margin", 0),
    ):
        write(prim, f"mjc:{attribute}", getattr(model, f"tendon_{attribute}")[index] + added, 0)
    write(prim, REFERENCE_LENGTH, model.tendon_length0[index])
    write(prim, "mjc:springlength", model.tendon_lengthspring[index])
    write_span(prim, "mjc:range", "mjc:limited", model.tendon_limited[index], model.tendon_range[index])
    limited = model.tendon_actfrclimited[index]
    write_span(prim, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited", limited, model.tendon_actfrcrange[index])
    write_softness(prim, "limit", model.tendon_solref_lim[index], model.tendon_solimp_lim[index])
    write_softness(prim, "friction", model.tendon_solref_fri[index], model.tendon_solimp_fri[index])


def _acts(model: Any, tendon: int) -> bool:
    effects = ("limited", "stiffness", "damping", "frictionloss", "armature")
    coupled = model.eq_type == mujoco.mjtEq.mjEQ_TENDON
    driven = model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_TENDON, 0]
    is_used = tendon in (*driven, *model.eq_obj1id[coupled], *model.eq_obj2id[coupled])
    return is_used or any(getattr(model, f"tendon_{effect}")[tendon] for effect in effects)


def _relate_in_order(prim: Usd.Prim, name: str, others: list[Usd.Prim | None]) -> None:
    if distinct := list(dict.fromkeys(filter(None, others))):
        relate(prim, name, distinct)
        write(prim, f"{name}:indices", [distinct.index(each) if each else -1 for each in others])


def _write_route(prim: Usd.Prim, route: list[tuple[str, int, float]], prims: Prims) -> None:
    stops: list[Usd.Prim | None] = []
    sides, segments, divisors = [], [], [1.0]
    for kind, part, value in route:
        if kind == "pulley":
            divisors = [*divisors, value] if stops else [value]
        else:
            stops.append((prims.sites if kind == "site" else prims.geoms)[part])
            sides.append(None if kind == "site" else prims.sites.get(round(value)))
            segments.append(len(divisors) - 1)
    _relate_in_order(prim, "mjc:path", stops)
    _relate_in_order(prim, "mjc:sideSites", sides)
    if divisors != [1.0]:
        write(prim, "mjc:path:segments", segments)
        write(prim, "mjc:path:divisors", divisors)


def _write_loop(source: Compiled, index: int, kind: str, prims: Prims) -> None:
    model, data = source.model, source.model.eq_data[index]
    owners = [model.eq_obj1id[index], model.eq_obj2id[index]]
    if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE:
        frames, owners = (
            [pose(model.site_pos[each], model.site_quat[each]) for each in owners],
            model.site_bodyid[owners],
        )
    else:
        frames = (
            [pose(data[:3]), pose(data[3:6])] if kind == "connect" else [pose(data[3:6], data[6:10]), pose(data[:3])]
        )
    joint = "PhysicsSphericalJoint" if kind == "connect" else "PhysicsFixedJoint"
    prim = child(prims.scope("equalities"), source.name("eq", index), joint, keeps_name=True)
    prim.AddAppliedSchema(f"MjcEquality{kind.title()}API")
    UsdPhysics.Joint(prim).CreateExcludeFromArticulationAttr(True)
    UsdPhysics.Joint(prim).CreateJointEnabledAttr(bool(model.eq_active0[index]))
    for side, (body, frame) in enumerate(zip(owners, frames, strict=True)):
        relate(prim, f"physics:body{side}", [prims.links[body]] if body else [])
        for part, value in zip(("Pos", "Rot"), gf_pose(frame), strict=True):
            prim.GetAttribute(f"physics:local{part}{side}").Set(value)
    if kind == "weld":
        write(prim, "mjc:torqueScale", data[10], 1)
    _finish_equality(model, index, prim)


def _finish_equality(model: Any, index: int, prim: Usd.Prim) -> None:
    write(prim, EQUALITY_ORDER, index, 0)
    write_softness(prim, "", model.eq_solref[index], model.eq_solimp[index])


def _write_coupling(source: Compiled, index: int, kind: str, prims: Prims, leaders: dict[int, int]) -> None:
    """`leaders` has the joints that state a coupling themselves. They form no circle, so each can be a mimic joint."""
    model, name, parts = source.model, source.name("eq", index), prims.joints if kind == "joint" else prims.tendons
    follower, leader, coefficients = int(model.eq_obj1id[index]), int(model.eq_obj2id[index]), model.eq_data[index, :5]
    if follower not in parts or (leader >= 0 and leader not in parts):
        return  # its tendon is ignored
    head = leader
    while head in leaders:
        head = leaders[head]
    is_own = kind == "joint" and leader >= 0 and model.eq_active0[index] and follower not in (head, *leaders)
    if is_own and np.ptp(model.body_rootid[model.jnt_bodyid[[follower, leader]]]) == 0:
        prim, leaders[follower] = parts[follower], leader
        prim.AddAppliedSchema("MjcEqualityJointAPI")
        prim.AddAppliedSchema("NewtonMimicAPI")
        own, other = model.qpos0[model.jnt_qposadr[[follower, leader]]]
        unit = math.degrees(1) if prim.IsA(UsdPhysics.RevoluteJoint) else 1.0
        set_attribute(prim, "newton:mimicCoef0", float(own + coefficients[0] - coefficients[1] * other) * unit)
        set_attribute(prim, "newton:mimicCoef1", float(coefficients[1]))
        set_attribute(prim, "isogym:equalityName", name)
    else:
        prim = child(prims.scope("equalities"), name, COUPLING, keeps_name=True)
        relate(prim, "isogym:follower", [parts[follower]])
        write(prim, "newton:mimicEnabled", bool(model.eq_active0[index]), True)
    relate(prim, "newton:mimicJoint", [parts[leader]] if leader >= 0 else [])
    for power, value in enumerate(coefficients):
        write(prim, f"mjc:coef{power}", value, 0 if power > 1 else None)
    _finish_equality(model, index, prim)


def _write_actuator(source: Compiled, index: int, prims: Prims, ignored: Collection[str]) -> None:
    model = source.model
    if (
        model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_TENDON
        and model.actuator_trnid[index, 0] not in prims.tendons
    ):
        return
    if not (laws := laws_of(source, index, prims.account)):
        refuse_unless_ignored("actuators", f"actuator {source.name('actuator', index)!r}", ignored)
    for control, law in enumerate(laws, start=model.actuator_ctrladr[index]):
        prim = prims.controls[control] = _write_control(source, index, law, prims)
        write_span(
            prim,
            "mjc:ctrlRange",
            "mjc:ctrlLimited",
            model.actuator_ctrllimited[control],
            model.actuator_ctrlrange[control],
        )
        write(prim, FURTHER_CONTROL, bool(law.suffix), False)
        if law.kinds["dyn"] != "none":
            prims.activations[model.actuator_actadr[index]] = prim


def _write_control(source: Compiled, index: int, law: Law, prims: Prims) -> Usd.Prim:
    model, name, output = source.model, source.name("actuator", index) + law.suffix, source.model.actuator_outadr[index]
    way, (first, second) = word(mujoco.mjtTrn, model.actuator_trntype[index]), model.actuator_trnid[index].tolist()
    parts = {"tendon": prims.tendons, "site": prims.sites, "slidercrank": prims.sites, "body": prims.links}
    driven, reference = parts.get(way, prims.joints).get(first), prims.sites.get(second) if way == "site" else None
    if is_on_free_joint := driven is None and way.startswith("joint"):
        driven, reference = _free_joint_sites(model, index, way, prims)
    if is_idle := driven is None:  # it stays, so that the controls keep the file's columns
        reason = "it gives no force: it is on the world, or both pushes and turns a free joint."
        prims.account.add("actuator/gear", "reported", reason, name)
        driven, is_on_free_joint = _origin(prims.holder(0)), True
    prim = child(prims.scope("actuators"), name, ACTUATOR, keeps_name=True)
    relate(prim, "mjc:target", [driven])
    write(prim, ON_FREE_JOINT, is_on_free_joint and law.kinds["dyn"] == "none", False)
    relate(prim, "mjc:refSite", [reference] if reference else [])
    write(prim, "mjc:jointInParent", way == "jointinparent" and driven.IsA(UsdPhysics.Joint), False)
    if way == "slidercrank":
        relate(prim, "mjc:sliderSite", [prims.sites[second]])
        write(prim, "mjc:crankLength", model.actuator_cranklength[index])
    write(prim, "mjc:gear", model.actuator_gear[output], np.eye(6)[0])
    for part, kind in law.kinds.items():
        write(prim, f"mjc:{part}Type", kind, LAWS[f"mjc:{part}Type"][0])
        write(prim, f"mjc:{part}Prm", law.parameters[part], np.eye(10)[0] * (part != "bias"))
    for part in () if law.suffix else ("force", "act"):
        is_on, values = (getattr(model, f"actuator_{part}{each}")[index] for each in ("limited", "range"))
        write_span(prim, f"mjc:{part}Range", f"mjc:{part}Limited", is_on, values)
    write(prim, "mjc:actEarly", bool(model.actuator_actearly[index]), False)
    if "muscle" in law.kinds.values():
        write(prim, "mjc:lengthRange:min", model.actuator_lengthrange[output, 0])
        write(prim, "mjc:lengthRange:max", model.actuator_lengthrange[output, 1])
        write(prim, UNIT_ACCELERATION, model.actuator_acc0[output])
    group = int(model.actuator_group[index])
    write(prim, ENABLED, not (is_idle or (0 <= group < 31 and model.opt.disableactuator >> group & 1)), True)
    return prim


def _free_joint_sites(model: Any, index: int, way: str, prims: Prims) -> tuple[Usd.Prim | None, Usd.Prim | None]:
    """A free joint's force is in the world's axes, and its torque in the body's or the world's. It has no length."""
    gear, link = (
        model.actuator_gear[model.actuator_outadr[index]],
        prims.links[model.jnt_bodyid[model.actuator_trnid[index, 0]]],
    )
    in_body, in_world = way == "joint" and gear[3:].any(), gear[:3].any() or way == "jointinparent"
    feels_length = model.actuator_gaintype[index] or (
        model.actuator_biastype[index] and model.actuator_biasprm[index, 1]
    )
    if in_world and (in_body or feels_length):
        return None, None
    return _origin(link), _origin(prims.holder(0)) if in_world else None


def _origin(holder: Usd.Prim) -> Usd.Prim:
    UsdGeom.Imageable(frame := child(holder, "origin", "Xform")).CreatePurposeAttr(UsdGeom.Tokens.guide)
    return frame


def _write_keyframes(source: Compiled, prims: Prims) -> None:
    model, scope = source.model, prims.scope("keyframes")
    relate(
        scope, keyframes.JOINTS, [prims.joints.get(at) or prims.links[model.jnt_bodyid[at]] for at in range(model.njnt)]
    )
    write(scope, keyframes.SIZES, np.diff([*model.jnt_qposadr, model.nq]))
    relate(scope, keyframes.MOCAPS, [prims.links[each] for each in np.flatnonzero(model.body_mocapid >= 0).tolist()])
    relate(scope, keyframes.ACTUATORS, list(prims.controls.values()))
    relate(scope, keyframes.ACTIVATED, list(prims.activations.values()))
    for index in range(model.nkey):
        prim = child(scope, source.name("key", index), KEYFRAME, keeps_name=True)
        write(prim, "isogym:time", model.key_time[index], 0)
        for name in ("qpos", "qvel", "mpos", "mquat"):
            write(prim, f"mjc:{name}", getattr(model, f"key_{name}")[index], ())
        write(prim, "mjc:ctrl", model.key_ctrl[index, list(prims.controls)], ())
        write(prim, "mjc:act", model.key_act[index, list(prims.activations)], ())
