"""Adding to a parsed scene all that ties its bodies together."""

from collections.abc import Iterable

from pxr import Usd, UsdGeom

from isogym.errors import ConfigError
from isogym.model import JointTransmission, SceneModel
from isogym.usd.joints import Connection
from isogym.usd.mjc.actuators import parse_actuator
from isogym.usd.mjc.equalities import EQUALITY_ORDER, parse_coupling, parse_loop, parse_rope
from isogym.usd.mjc.keyframes import parse_keyframe
from isogym.usd.mjc.sites import Anchors, is_site, parse_camera
from isogym.usd.mjc.tendons import parse_tendon
from isogym.usd.mjc.values import ACTUATOR, KEYFRAME, TENDON, number


def add_mechanisms(scene: SceneModel, prims: Iterable[Usd.Prim], loops: Iterable[Connection]) -> None:
    """`prims` are one file's, and `loops` its joints that are in no tree."""
    anchors, every = (
        Anchors(scene.articulations),
        [each for model in scene.articulations.values() for each in model.joints],
    )
    paths = [each.path for each in every]
    joints = {each.path: each for each in every if paths.count(each.path) == 1}
    equalities = [(loop.prim, equality) for loop in loops for equality in parse_loop(loop, anchors)]
    for prim in prims:
        kind = prim.GetTypeName()
        if kind == ACTUATOR:
            scene.actuators.append(actuator := parse_actuator(prim, anchors))
            if isinstance(way := actuator.transmission, JointTransmission) and way.joint not in paths:
                raise ConfigError(f"{actuator.path}: {way.joint}, which it drives, is no joint that moves.")
        elif kind == TENDON:
            scene.tendons.append(parse_tendon(prim, anchors, joints))
        elif kind == KEYFRAME:
            scene.keyframes += filter(None, [parse_keyframe(prim)])
        elif prim.IsA(UsdGeom.Camera):
            scene.cameras.append(parse_camera(prim, anchors))
        elif is_site(prim):
            scene.sites.append(anchors.site(prim))
        elif coupling := parse_coupling(prim, joints):
            equalities.append((prim, coupling))
    scene.equalities += [each for _, each in sorted(equalities, key=lambda pair: number(pair[0], EQUALITY_ORDER))]
    scene.tendons += [rope for loop in loops for rope in parse_rope(loop, anchors)]
