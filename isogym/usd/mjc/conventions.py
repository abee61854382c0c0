"""A `FileCfg`'s `conventions` and `ignore`, applied to the prims that its file gave."""

import logging
import math
import re
from collections.abc import Collection, Iterable

from pxr import Gf, Sdf, Usd, UsdPhysics

from isogym.model import Options
from isogym.usd.account import Account
from isogym.usd.attributes import AS_MUJOCO, authored, has_schema, prims_under, target_paths
from isogym.usd.joints import is_soft_coupling
from isogym.usd.mjc import drives
from isogym.usd.mjc.actuators import ENABLED, ON_FREE_JOINT, has_known_laws
from isogym.usd.mjc.bodies import FREE_JOINT, MASSLESS_CENTRE
from isogym.usd.mjc.options import disabled_flags, parse_options
from isogym.usd.mjc.pairs import ONLY_TOUCHES
from isogym.usd.mjc.values import ACTUATOR, COUPLING, EXACTLY, PAIR, TENDON, compliance, forget, number, write
from isogym.usd.schemas import DISABLE_GRAVITY, SELF_COLLISION, name_of, set_attribute

logger = logging.getLogger("isogym")

_LIMITS = ("physics:lowerLimit", "physics:upperLimit", "physics:coneAngle0Limit", "physics:coneAngle1Limit")
_FORGOTTEN_BY_FLAG = {
    "frictionloss": ("mjc:frictionloss", FREE_JOINT["friction"]),
    "limit": (*_LIMITS, "mjc:limited", "mjc:range:min", "mjc:range:max"),
    "spring": ("mjc:stiffness", FREE_JOINT["stiffness"]),
    "damper": ("mjc:damping", FREE_JOINT["damping"]),
    "clampctrl": ("mjc:ctrlLimited", "mjc:ctrlRange:min", "mjc:ctrlRange:max"),
}
_GAINS = re.compile(r"(mjc|newton|physxJoint\w*|drive):(.*:)?(armature|damping|stiffness|\w*[fF]riction\w*)")
_MEDIUM = ("mjc:option:density", "mjc:option:viscosity")
_FORGOTTEN_BY_WORD = {
    "passive_forces": (*_MEDIUM, "mjc:gravcomp", *FREE_JOINT.values()),
    "ball_limits": _LIMITS[2:],
    "load_friction": ("physxJoint:jointFriction",),
    "joint_compliance": tuple(f"mjc:sol{kind}{of}" for kind in ("ref", "imp") for of in ("limit", "friction")),
}


def apply_conventions(root: Usd.Prim, as_mujoco: bool, ignored: Collection[str], account: Account) -> None:
    set_attribute(root, AS_MUJOCO, as_mujoco or None)
    if as_mujoco and authored(root, SELF_COLLISION) is None:
        set_attribute(root, SELF_COLLISION, True)
    _compensate_gravity(list(prims_under(root)), as_mujoco)
    _leave_out(root, ignored, account)
    _leave_out_infinities(root, account)
    prims = list(prims_under(root))
    actuators = [each for each in prims if each.GetTypeName() == ACTUATOR]
    joints = [each for each in prims if each.IsA(UsdPhysics.Joint)]
    jointed = [each for each in actuators if not authored(each, ON_FREE_JOINT)]
    if as_mujoco or not all(map(drives.is_plain, jointed)):
        drives.clear_drives(actuators, joints)
        if not as_mujoco and any(map(drives.is_plain, jointed)):
            logger.warning(
                "%s: no drive can stand for the actuator %r, so its motors and servos follow scene.mechanisms.ctrl, "
                "and not joint targets. Say so with conventions='mujoco', or keep drives with ignore=['actuators'].",
                root.GetAssetInfoByKey("name"),
                name_of(next(each for each in jointed if not drives.is_plain(each))),
            )
    else:
        drives.write_drives(jointed, joints, account)
        for prim in (each for each in actuators if each not in jointed):
            account.add("actuator/joint", "reported", f"a floating base has no drive. {EXACTLY}", name_of(prim))
        remove(root, actuators)
    if as_mujoco:
        _apply_flags(root, list(prims_under(root)))
        for link in (each for each in prims_under(root) if each.HasAttribute(MASSLESS_CENTRE)):
            UsdPhysics.MassAPI(link).CreateCenterOfMassAttr(Gf.Vec3f(*authored(link, MASSLESS_CENTRE)))
    else:
        _report_differences(root, joints, account)


def state_drives_too(root: Usd.Prim) -> None:
    """For other programs, which know UsdPhysics' drives and not MuJoCo's actuators."""
    actuators = [each for each in prims_under(root) if each.GetTypeName() == ACTUATOR]
    joints = [each for each in prims_under(root) if each.IsA(UsdPhysics.Joint)]
    drives.write_drives(list(filter(drives.is_plain, actuators)), joints, Account())


def remove(root: Usd.Prim, prims: Iterable[Usd.Prim]) -> None:
    """These, and the joints, tendons, equalities, actuators and pairs that depend on them."""
    leaving, gone = list(prims), set[Sdf.Path]()
    while leaving:
        gone.update(each.GetPath() for each in leaving)
        for path in sorted((each.GetPath() for each in leaving), reverse=True):  # children first
            root.GetStage().GetPrimAtPath(path).SetActive(False)
        leaving = [each for each in prims_under(root) if _depends_on(each, gone)]


def _depends_on(prim: Usd.Prim, gone: set[Sdf.Path]) -> bool:
    if prim.GetTypeName() not in (ACTUATOR, TENDON, COUPLING, PAIR) and not prim.IsA(UsdPhysics.Joint):
        return False
    paths = (path for each in prim.GetAuthoredRelationships() for path in each.GetTargets())
    return any(not gone.isdisjoint(path.GetPrefixes()) for path in paths)


def _leave_out(root: Usd.Prim, ignored: Collection[str], account: Account) -> None:
    names = [name for word in ignored for name in _FORGOTTEN_BY_WORD.get(word, ())]
    leaving = []
    for prim in prims_under(root):
        if prim.GetTypeName() != TENDON:
            forget(prim, *names, *["mjc:margin"] * ("joint_compliance" in ignored and prim.IsA(UsdPhysics.Joint)))
        if prim.GetTypeName() == PAIR and "contact_properties" in ignored:
            write(prim, ONLY_TOUCHES, True)
        elif prim.GetTypeName() == TENDON and "tendons" in ignored:
            leaving.append(prim)
        elif prim.GetTypeName() == ACTUATOR:
            paths = target_paths(prim, "mjc:target")
            if not (paths and root.GetStage().GetPrimAtPath(paths[0]) and has_known_laws(prim)):
                account.add(ACTUATOR, "reported", "it is left out, for its target or its type.", name_of(prim))
                leaving.append(prim)
            elif "actuators" in ignored and (authored(root, AS_MUJOCO) or not drives.is_plain(prim)):
                leaving.append(prim)
    remove(root, leaving)


def _leave_out_infinities(root: Usd.Prim, account: Account) -> None:
    """An infinite gain cannot be simulated, but an actuator's cfg often takes its place."""
    for joint in (each for each in prims_under(root) if each.IsA(UsdPhysics.Joint)):
        for name in filter(_GAINS.fullmatch, joint.GetAuthoredPropertyNames()):
            if authored(joint, name) == math.inf:
                account.add(name, "reported", "it is infinite, and is left out.", name_of(joint))
                forget(joint, name)


def _compensate_gravity(prims: list[Usd.Prim], as_mujoco: bool) -> None:
    """A link whose whole weight is taken off has no gravity, unless that counts against its actuators' limits."""
    is_actuated = as_mujoco and any(authored(each, "mjc:actuatorgravcomp") for each in prims)
    for prim in prims:
        if number(prim, "mjc:gravcomp") == 1:
            set_attribute(prim, DISABLE_GRAVITY, not is_actuated)
            forget(prim, *["mjc:gravcomp"] * (not is_actuated))


def _apply_flags(root: Usd.Prim, prims: list[Usd.Prim]) -> None:
    flags = set(disabled_flags(root))
    if "constraint" in flags:
        flags |= {"equality", "frictionloss", "limit", "contact"}
    names = [name for flag in flags for name in _FORGOTTEN_BY_FLAG.get(flag, ())]
    if flags >= {"spring", "damper"}:  # MuJoCo then has no passive force at all
        names += [*_MEDIUM, "mjc:gravcomp"]
    for prim in prims if flags else ():
        forget(prim, *names)
        if "contact" in flags and prim.HasAPI(UsdPhysics.CollisionAPI):
            set_attribute(prim, "physics:collisionEnabled", False)
        if "actuation" in flags and prim.GetTypeName() == ACTUATOR:
            write(prim, ENABLED, False)
        if "equality" in flags and authored(prim, "physics:excludeFromArticulation"):
            set_attribute(prim, "physics:jointEnabled", False)
        if "equality" in flags and (prim.GetTypeName() == COUPLING or is_soft_coupling(prim)):
            set_attribute(prim, "newton:mimicEnabled", False)


def _report_differences(root: Usd.Prim, joints: list[Usd.Prim], account: Account) -> None:
    for flag in disabled_flags(root) - {"gravity", "warmstart"}:
        account.add(f"flag/{flag}", "reported", f"it stays on. {EXACTLY}")
    for joint in joints:
        if has_schema(joint, "MjcEqualityJointAPI") and not is_soft_coupling(joint) and compliance(joint):
            account.add("equality/solref", "reported", f"a mimic joint is rigid. {EXACTLY}", name_of(joint))
        if authored(joint, "mjc:actuatorgravcomp"):
            reason = f"gravity compensation does not count toward the effort limit. {EXACTLY}"
            account.add("joint/actuatorgravcomp", "reported", reason, name_of(joint))


def report_options(root: Usd.Prim, account: Account) -> None:
    """For a robot that joins a scene with settings of its own."""
    stated, default, met = parse_options(root) or Options(), Options(), Account.load(root).entries
    for name in ("timestep", "gravity", "integrator", "cone", "impratio"):
        spelling = f"mjc:option:{name}" if f"mjc:option:{name}" in met else f"option/{name}"
        if (value := getattr(stated, name)) != getattr(default, name) or spelling in met:
            account.add(spelling, "reported", f"the SimulationCfg's holds, not {value}. load_scene takes it.")
