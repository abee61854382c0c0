"""The fate of each attribute of MJCF."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from isogym.usd.account import ONE_FINISH, Account, Fate
from isogym.usd.contacts import MUJOCO_DEFAULTS
from isogym.usd.importers.mjcf_compiling import Compiled, word

_NAN = re.compile(r"(?<!\S)[+-]?nan(?!\S)", re.IGNORECASE)
_LOOKS, _LABEL, _SOLVER = "it is only seen", "it only labels or stores", "it tunes MuJoCo's own solver or compiler"
_UNUSED, _SENSOR = "it has no effect in this file", "sensors are declared in the scene's cfg"
_POSE = "pos quat axisangle euler xyaxes zaxis"
_SOFTNESS = "solref solimp"
_LIMITS_AND_FRICTION = (
    "limited range margin solreflimit solimplimit frictionloss solreffriction solimpfriction stiffness damping "
    "armature actuatorfrclimited actuatorfrcrange"
)
_ACTUATORS = "general motor position velocity intvelocity damper cylinder muscle adhesion pid dcmotor"
_REFUSED = "orientation flexcomp flex flexvert flexstrain edge elasticity pin"
"""Elements that load only when they are ignored, or that nothing uses."""

_SIMULATED = {
    "compiler": "alignfree angle assetdir autolimits balanceinertia boundinertia boundmass conflict coordinate "
    "eulerseq fitaabb inertiafromgeom inertiagrouprange meshdir settotalmass strippath",
    "lengthrange": "accel interval inttotal maxforce mode timeconst timestep tolrange useexisting uselimit",
    "option": "actuatorgroupdisable cone density gravity impratio integrator timestep viscosity wind",
    "flag": "actuation clampctrl constraint contact damper equality eulerdamp filterparent frictionloss gravity limit "
    "multiccd refsafe spring",
    "include": "file",
    "model": "file content_type",
    "attach": "body frame model prefix",
    "frame": f"{_POSE} childclass",
    "replicate": "count euler offset sep childclass",
    "mesh": "builtin content_type face file inertia maxhullvert params refpos refquat scale vertex",
    "hfield": "content_type elevation file ncol nrow size",
    "body": f"{_POSE} childclass gravcomp mocap",
    "inertial": f"{_POSE} diaginertia fullinertia mass",
    "joint": f"{_LIMITS_AND_FRICTION} actuatorgravcomp axis pos ref springdamper springref type "
    f"coef joint active joint1 joint2 polycoef {_SOFTNESS}",
    "freejoint": "align",
    "geom": f"{_POSE} {_SOFTNESS} conaffinity condim contype density fitscale fluidcoef fluidshape friction fromto gap "
    "group hfield margin mass mesh priority shellinertia size type geom sidesite",
    "site": f"{_POSE} fromto size type site",
    "camera": f"{_POSE} focal focalpixel fovy mode projection resolution sensorsize target",
    "pair": f"{_SOFTNESS} condim friction geom1 geom2 margin",
    "exclude": "body1 body2",
    "spatial fixed tendon": f"{_LIMITS_AND_FRICTION} springlength",
    "tendon": f"active polycoef tendon1 tendon2 {_SOFTNESS}",
    "pulley": "divisor",
    "equality connect weld": f"{_SOFTNESS} active anchor body1 body2 relpose site1 site2 torquescale",
    _ACTUATORS: "actdim actearly actlimited actrange area armature bias biasprm biastype body cranklength cranksite "
    "ctrllimited ctrlrange damping dampratio diameter dynprm dyntype force forcelimited forcerange fpmax fvmax gain "
    "gainprm gaintype gear group inheritrange joint jointinparent kp kv lengthrange lmax lmin range refsite scale site "
    "slidersite tausmooth tendon timeconst vmax",
    "plugin": "actdim actearly actlimited actrange armature cranklength cranksite ctrllimited ctrlrange damping "
    "dynprm dyntype forcelimited forcerange gear group instance joint jointinparent lengthrange plugin site "
    "slidersite tendon",
    "config": "key value",
    "general pid": "ffrange input posrange velrange",
    "dcmotor": "input motorconst nominal resistance saturation",
    "key": "act ctrl mpos mquat qpos qvel time",
}
_HARMLESS = {
    ONE_FINISH: {
        "visual global quality map scale rgba statistic skin bone": "*",
        "material": "emission metallic reflectance roughness shininess specular",
        "headlight light": "intensity range softness specular texture",
        "texture": "colorspace",
        "mesh": "smoothnormal",
        "geom": "castshadow",
        "site": "mesh",
        "camera": "distortion ipd output principal principalpixel",
        "joint freejoint spatial fixed tendon": "group material rgba width",
    },
    _LOOKS: {
        "headlight texture material layer light": "*",
        "compiler": "discardvisual passthrough texturedir",
        "mesh": "facetexcoord material normal texcoord",
        "geom": "material rgba",
        "site": "group material rgba",
    },
    _LABEL: {"custom numeric text tuple element": "*", "mujoco": "model"},
    _SOLVER: {
        "size": "*",
        "compiler": "fusestatic savecanonical savecompiled saveinertial usethread",
        "option": "ccd_iterations ccd_tolerance iterations jacobian ls_iterations ls_tolerance sdf_initpoints "
        "sdf_iterations solver tolerance",
        "flag": "autoreset energy fwdinv invdiscrete island midphase warmstart",
        "body": "fuse simple",
    },
    _SENSOR: {"option": "magnetic", "flag": "sensor"},
    # `_losses` reports these where they do have one.
    _UNUSED: {
        "option": "fricmix solmix noslip_iterations noslip_tolerance o_friction o_margin o_solimp o_solref "
        "sleep_tolerance",
        "flag": "diagexact ipc nativeccd override sleep speculative",
        "body": "sleep",
        "joint spatial fixed tendon": "springyield",
        "geom": "adhesion surfacevel turns",
        "pair": "adhesion gap solreffriction",
        f"{_ACTUATORS} plugin": "delay interp nsample",
        "plugin": "input ffrange velrange",
        "pid": "imax ki slewmax",
        "dcmotor": "cogging controller inductance lugre thermal",
        "key": "plastic",
        f"{_REFUSED} contact": "*",
    },
}


def _has(table: dict[str, str], element: str, attribute: str) -> bool:
    return any(
        element in tags.split() and (names == "*" or attribute in names.split()) for tags, names in table.items()
    )


def fate_of(element: str, attribute: str, section: str = "") -> tuple[Fate, str]:
    """With the reason. `section` is the child of <mujoco> that the element lies in."""
    if section == "sensor":
        return "harmless", _SENSOR
    if attribute in ("name", "user") or attribute.startswith("{"):  # the last is XML's own, such as a schema's place
        return "harmless", _LABEL
    for reason, table in _HARMLESS.items():
        if _has(table, element, attribute):
            return "harmless", reason
    if attribute == "class" or _has(_SIMULATED, element, attribute):
        return "simulated", ""
    return "reported", "isogym does not know it."


def account_for(source: Compiled) -> Account:
    account, met = Account(), set[tuple[str, str, bool]]()
    roots = source.documents
    sensing = {Path(each.get("file", "")).name for root in roots.values() for each in root.iterfind("sensor/include")}
    for path, root in roots.items():
        for section in root:
            is_sensor = section.tag == "sensor" or path.name in sensing
            for element in section.iter("*"):
                met.update((element.tag, attribute, is_sensor) for attribute in element.attrib)
                for attribute, value in element.items():
                    if attribute != "name" and _NAN.search(value):
                        reason, line = "it holds a NaN, which MuJoCo may take for no value.", element.sourceline
                        account.add(f"{element.tag}/{attribute}", "reported", reason, f"{path.name}:{line}")
    for element, attribute, is_sensor in sorted(met):
        name = "sensor" if is_sensor else f"{element}/{attribute}"
        account.add(name, *fate_of(element, attribute, "sensor" * is_sensor))
    for name, kind, flags, reason in _losses(source.model):
        for index in np.flatnonzero(flags).tolist():
            account.add(name, "reported", reason, source.name(kind, index) if kind else "")
    return account


def _losses(model: Any) -> Iterator[tuple[str, str, Any, str]]:
    """An attribute, the kind of part that has it, whether each of those loses something by it, and what."""
    options, gone, linear = model.opt, "it is left out.", "only its first number counts."
    for rule, default in (("fricmix", "the larger friction holds."), ("solmix", "compliances are averaged.")):
        yield f"option/{rule}", "", [getattr(options, rule)], default
    yield "option/noslip_iterations", "", [options.noslip_iterations], "friction stays soft, so a held body may creep."
    for flag in ("diagexact", "ipc", "override", "sleep", "speculative"):
        is_on = options.enableflags & int(getattr(mujoco.mjtEnableBit, f"mjENBL_{flag.upper()}"))
        yield f"flag/{flag}", "", [is_on], "it stays off."
    is_legacy = options.disableflags & int(mujoco.mjtDisableBit.mjDSBL_NATIVECCD)
    yield "flag/nativeccd", "", [is_legacy], "it stays on, so the points of contact are not libccd's."
    for element, kind, damping in (
        ("joint", "jnt", model.dof_dampingpoly[model.jnt_dofadr]),
        ("tendon", "tendon", model.tendon_dampingpoly),
    ):
        yield f"{element}/springyield", kind, getattr(model, f"{kind}_plasticadr") >= 0, "the spring never yields."
        yield f"{element}/stiffness", kind, getattr(model, f"{kind}_stiffnesspoly").any(1), linear
        yield f"{element}/damping", kind, damping.any(1), linear
    is_free, dofs = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE, model.jnt_dofadr
    is_own = (model.dof_solref[dofs] != MUJOCO_DEFAULTS["solref"]).any(1) | (
        model.dof_solimp[dofs] != MUJOCO_DEFAULTS["solimp"]
    ).any(1)
    yield (
        "joint/solreffriction",
        "jnt",
        is_free & is_own & (model.dof_frictionloss[dofs] > 0),
        "a free joint has the default.",
    )
    yield "actuator/damping", "actuator", model.actuator_dampingpoly.any(1), linear
    yield "actuator/delay", "actuator", model.actuator_delay > 0, "a control acts at once."
    yield "geom/adhesion", "geom", model.geom_adhesion, gone
    yield "geom/surfacevel", "geom", model.geom_surfacevel.any(1), gone
    is_field = [word(mujoco.mjtGeom, each) == "sdf" for each in model.geom_type]
    yield "geom/type", "geom", is_field, "a signed distance field becomes convex parts of its mesh."
    yield "pair/adhesion", "pair", model.pair_adhesion, gone
    yield "pair/solreffriction", "pair", model.pair_solreffriction.any(1), "friction is as soft as the normal force."
    friction, dimension = model.pair_friction, model.pair_dim
    is_uneven = ((friction[:, 0] != friction[:, 1]) & (dimension > 1)) | (
        (friction[:, 3] != friction[:, 4]) & (dimension > 4)
    )
    yield "pair/friction", "pair", is_uneven, "the first direction's holds for both."
    has_adhesion = (model.actuator_trntype == mujoco.mjtTrn.mjTRN_BODY).any()
    yield "pair/gap", "pair", model.pair_gap * has_adhesion, "adhesion reaches by the geoms' own gaps."
    yield "deformable", "flex", np.ones(model.nflex), gone
    yield "body/plugin", "body", model.body_plugin >= 0, gone
