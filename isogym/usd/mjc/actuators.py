"""`MjcActuator` prims."""

from pxr import Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.model import (
    Actuator,
    Adhesion,
    JointTransmission,
    SiteTransmission,
    SliderCrank,
    TendonTransmission,
    Transmission,
)
from isogym.usd.attributes import authored
from isogym.usd.mjc.sites import Anchors
from isogym.usd.mjc.tendons import is_spatial, length_scale
from isogym.usd.mjc.values import TENDON, choice, number, numbers, span, target
from isogym.usd.schemas import colliders_under, name_of

FURTHER_CONTROL = "isogym:furtherControl"
"""On one that only adds a target speed or an effort to the servo before it, as a drive does by itself."""
LAWS = {
    "mjc:gainType": ("fixed", "affine", "muscle"),
    "mjc:biasType": ("none", "affine", "muscle"),
    "mjc:dynType": ("none", "integrator", "filter", "filterexact", "muscle"),
}
"""The first of each is the default."""
ENABLED, UNIT_ACCELERATION = "isogym:enabled", "isogym:unitAcceleration"
ON_FREE_JOINT = "isogym:onFreeJoint"
"""On a motor or servo of a free joint, which acts through a frame at the body's origin."""


def has_known_laws(prim: Usd.Prim) -> bool:
    return all(authored(prim, name, default=kinds[0]) in kinds for name, kinds in LAWS.items())


def driven_prim(prim: Usd.Prim) -> Usd.Prim:
    if (driven := target(prim, "mjc:target")) is None:
        raise ConfigError(f"{prim.GetPath()}: its mjc:target must name a joint, a tendon, a site or a body.")
    return driven


def parse_actuator(prim: Usd.Prim, anchors: Anchors) -> Actuator:
    driven = driven_prim(prim)
    default = Actuator(name_of(prim), str(prim.GetPath()), _transmission(prim, driven, anchors))
    gain, bias, dynamics = (choice(prim, name, kinds) for name, kinds in LAWS.items())
    unit = length_scale(prim) if driven.GetTypeName() == TENDON and is_spatial(driven) else 1.0
    return Actuator(
        default.name,
        default.path,
        default.transmission,
        numbers(prim, "mjc:gear", default.gear),
        gain,
        numbers(prim, "mjc:gainPrm", default.gain_parameters),
        bias,
        numbers(prim, "mjc:biasPrm", default.bias_parameters),
        dynamics,
        numbers(prim, "mjc:dynPrm", default.dynamics_parameters),
        span(prim, "mjc:ctrlRange", "mjc:ctrlLimited"),
        span(prim, "mjc:forceRange", "mjc:forceLimited"),
        span(prim, "mjc:actRange", "mjc:actLimited"),
        bool(authored(prim, "mjc:actEarly")),
        (unit * number(prim, "mjc:lengthRange:min"), unit * number(prim, "mjc:lengthRange:max")),
        number(prim, UNIT_ACCELERATION),
        bool(authored(prim, ENABLED, default=True)),
    )


def _transmission(prim: Usd.Prim, driven: Usd.Prim, anchors: Anchors) -> Transmission:
    path = str(driven.GetPath())
    if driven.IsA(UsdPhysics.Joint):
        return JointTransmission(path, bool(authored(prim, "mjc:jointInParent")))
    if driven.GetTypeName() == TENDON:
        return TendonTransmission(path)
    if driven.HasAPI(UsdPhysics.RigidBodyAPI):
        gaps = (
            (str(each.GetPath()), number(each, "mjc:gap")) for each in colliders_under(prim.GetStage().GetPseudoRoot())
        )
        return Adhesion(path, tuple(each for each in gaps if each[1] > 0))
    if not driven.IsA("Xformable"):
        raise ConfigError(f"{prim.GetPath()}: its mjc:target must name a joint, a tendon, a site or a body.")
    if slider := target(prim, "mjc:sliderSite"):
        rod = number(prim, "mjc:crankLength") * length_scale(prim)
        return SliderCrank(anchors.site(driven), anchors.site(slider), rod)
    reference = target(prim, "mjc:refSite")
    return SiteTransmission(anchors.site(driven), reference and anchors.site(reference))
