"""The fate of the `mjc:` attributes in a USD file."""

import re
from collections.abc import Iterable

from pxr import Usd, UsdPhysics

from isogym.usd.account import Account
from isogym.usd.mjc.keyframes import SIZES
from isogym.usd.mjc.values import ACTUATOR, KEYFRAME, TENDON

_SOFT_LIMITS = (
    "sol(ref|imp)(limit|friction)|margin|frictionloss|stiffness|damping|armature|actuatorfrc(limited|range:.*)"
)
_READ = {
    ACTUATOR: "target|refSite|sliderSite|crankLength|jointInParent|gear|actEarly|(gain|bias|dyn)(Type|Prm)"
    "|(ctrl|force|act)(Limited|Range:.*)|lengthRange:.*",
    TENDON: f"{_SOFT_LIMITS}|type|path(:.*)?|sideSites(:indices)?|limited|range:.*|springlength",
    KEYFRAME: "qpos|qvel|act|ctrl|mpos|mquat",
    "joint": f"{_SOFT_LIMITS}|ref|springref|actuatorgravcomp|solref|solimp|torqueScale|target|coef[0-4]",
    "other": "condim|priority|margin|gap|solref|solimp|contype|conaffinity|maxhullvert|(torsional|rolling)friction"
    "|gravcomp|coef[0-4]|compiler:(angle|autoLimits)|option:(timestep|integrator|cone|impratio|density|viscosity|wind)"
    "|flag:(constraint|equality|frictionloss|limit|contact|spring|damper|gravity|clampctrl|filterparent|actuation"
    "|refsafe|eulerdamp|multiccd)",
}
_HARMLESS = {
    "it is only seen": "group|rgba|width",
    "it tunes MuJoCo's own solver or compiler": "compiler:(useThread|fuseStatic|saveInertial)|actDim"
    "|option:((ccd_|ls_|sdf_)?(iterations|tolerance|initpoints)|jacobian|solver|magnetic)"
    "|flag:(warmstart|sensor|midphase|autoreset|energy|fwdinv|invdiscrete|island)",
}


def account_for_mjc(prims: Iterable[Usd.Prim]) -> Account:
    account = Account()
    for prim in prims:
        kind = "joint" if prim.IsA(UsdPhysics.Joint) else prim.GetTypeName()
        if kind == KEYFRAME and not prim.GetParent().HasAttribute(SIZES):
            account.add(KEYFRAME, "reported", "it is left out, as it does not name its joints.", prim.GetName())
            continue
        for name in (each for each in prim.GetAuthoredPropertyNames() if each.startswith("mjc:")):
            reason = next((why for why, names in _HARMLESS.items() if re.fullmatch(names, name[4:])), None)
            if reason:
                account.add(name, "harmless", reason)
            elif re.fullmatch(_READ.get(kind, _READ["other"]), name[4:]):
                account.add(name, "simulated")
            else:
                account.add(name, "reported", "it is left out.", prim.GetName())
    return account
