"""`MjcTendon` prims."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Usd

from isogym.errors import ConfigError, UnsupportedError
from isogym.model import MUJOCO_COMPLIANCE, Joint, Pulley, Site, Tendon, Wrap
from isogym.usd.attributes import authored
from isogym.usd.frames import world_pose
from isogym.usd.mjc.sites import Anchors, is_site
from isogym.usd.mjc.values import choice, compliance, number, numbers, span, targets
from isogym.usd.schemas import name_of

REFERENCE_LENGTH = "isogym:referenceLength"
_FROM_REFERENCE = (-1.0, -1.0)


def length_scale(prim: Usd.Prim) -> float:
    """What the file's units and a cfg's `scale` make of a length that a prim states as a plain number."""
    while prim and not prim.IsA("Xformable"):
        prim = prim.GetParent()
    scale = np.abs(world_pose(prim)[1]) if prim else np.ones(3)
    if not np.allclose(scale, scale[0], rtol=1e-4):
        raise UnsupportedError(f"{prim.GetPath()}: its tendons and rods need one factor of scale for all three axes.")
    return float(scale[0])


def is_spatial(prim: Usd.Prim) -> bool:
    return choice(prim, "mjc:type", ("spatial", "fixed")) == "spatial"


def parse_tendon(prim: Usd.Prim, anchors: Anchors, joints: dict[str, Joint]) -> Tendon:
    """`joints` has the scene's hinges and sliders, by path."""
    tendon, unit = Tendon(name_of(prim), str(prim.GetPath())), 1.0
    stops = _picked(prim, "mjc:path", targets(prim, "mjc:path"))
    if is_spatial(prim):
        tendon.route, unit = list(_route(prim, stops, anchors)), length_scale(prim)
    else:
        paths = [str(each.GetPath()) for each in stops]
        if not paths or not joints.keys() >= set(paths):
            raise ConfigError(f"{tendon.path}: the mjc:path of a fixed tendon must name hinges or sliders.")
        tendon.joints = list(zip(paths, numbers(prim, "mjc:path:coef", [1.0] * len(paths)), strict=True))
    if authored(prim, REFERENCE_LENGTH) is not None:
        tendon.reference_length = unit * number(prim, REFERENCE_LENGTH)
    elif tendon.joints:
        tendon.reference_length = sum(factor * joints[path].reference for path, factor in tendon.joints)
    else:
        tendon.reference_length = _straight_length(tendon, prim.GetStage())
    rest = (numbers(prim, "mjc:springlength") or _FROM_REFERENCE) * 2
    slack = [tendon.reference_length] * 2 if rest[:2] == _FROM_REFERENCE else [unit * each for each in rest[:2]]
    low, high = span(prim, "mjc:range", "mjc:limited")
    tendon.limits, tendon.spring_range = (unit * low, unit * high), (slack[0], slack[1])
    tendon.limit_margin = unit * number(prim, "mjc:margin")
    tendon.stiffness, tendon.damping, tendon.armature, tendon.friction = (
        number(prim, f"mjc:{name}") for name in ("stiffness", "damping", "armature", "frictionloss")
    )
    tendon.limit_compliance = compliance(prim, "limit") or MUJOCO_COMPLIANCE
    tendon.friction_compliance = compliance(prim, "friction") or MUJOCO_COMPLIANCE
    tendon.actuator_force_range = span(prim, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited")
    return tendon


def _picked(prim: Usd.Prim, name: str, choices: list[Any]) -> list[Any]:
    """A relationship holds each target once, so its `:indices` give the order. -1 picks None."""
    indices = [int(each) for each in numbers(prim, f"{name}:indices")] or range(len(choices))
    if not all(-(name != "mjc:path") <= each < len(choices) for each in indices):
        raise ConfigError(f"{prim.GetPath()}: {name}:indices must count among the targets of {name}.")
    return [None if each < 0 else choices[each] for each in indices]


def _route(prim: Usd.Prim, stops: list[Usd.Prim], anchors: Anchors) -> Iterator[Site | Wrap | Pulley]:
    segments = [int(each) for each in numbers(prim, "mjc:path:segments", [0] * len(stops))]
    divisors = numbers(prim, "mjc:path:divisors") or (1.0,)
    sides = _picked(prim, "mjc:sideSites", targets(prim, "mjc:sideSites")) + [None] * len(stops)
    if len(stops) < 2 or not all(0 <= each < len(divisors) and divisors[each] > 0 for each in segments):
        raise ConfigError(f"{prim.GetPath()}: it needs two sites, and a positive divisor for each segment.")
    for index, (stop, segment) in enumerate(zip(stops, segments, strict=True)):
        begins = not index or segment != segments[index - 1]
        if begins and (index or divisors[segment] != 1):
            yield Pulley(divisors[segment])
        site = anchors.site(stop)
        if is_site(stop):
            yield site
            continue
        ends = index + 1 == len(stops) or segment != segments[index + 1]
        is_round = stop.GetTypeName() in ("Sphere", "Cylinder") and site.kind != "ellipsoid"
        if begins or ends or not is_round or not is_site(stops[index + 1]):
            raise ConfigError(
                f"{prim.GetPath()}: {site.path} must be a site, or a sphere or cylinder between two sites."
            )
        kind: Any = site.kind
        yield Wrap(kind, site, site.size[0], sides[index] and anchors.site(sides[index]))


def _straight_length(tendon: Tendon, stage: Usd.Stage) -> float:
    length, divisor, last = 0.0, 1.0, None
    for stop in tendon.route:
        if isinstance(stop, Pulley):
            divisor, last = stop.divisor, None
        elif isinstance(stop, Site):
            point = world_pose(stage.GetPrimAtPath(stop.path))[0][:3, 3]
            length, last = length + (0.0 if last is None else math.dist(point, last) / divisor), point
    return length
