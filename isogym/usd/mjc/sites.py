"""Sites and cameras."""

import math
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from isogym.model import WORLD, ArticulationModel, Camera, Site
from isogym.usd.attributes import authored, has_schema
from isogym.usd.frames import world_pose
from isogym.usd.joints import owning_body
from isogym.usd.mjc.values import choice, numbers, target
from isogym.usd.schemas import axes_ending_along, name_of

CAMERA_MODES = ("fixed", "track", "trackcom", "targetbody", "targetbodycom")


def is_site(prim: Usd.Prim) -> bool:
    return has_schema(prim, "MjcSiteAPI") or has_schema(prim, "NewtonSiteAPI")


class Anchors:
    """Makes sites. What a robot's file fixes in its world goes with that robot's base, if the base is fixed too."""

    def __init__(self, articulations: dict[str, ArticulationModel]) -> None:
        self._bases = {Sdf.Path(path): model.bodies[0] for path, model in articulations.items() if model.fixed_base}

    def at(self, near: Usd.Prim, body: Usd.Prim | None, pose: np.ndarray) -> Site:
        """`pose` is in the env's frame. Without a body, `near` tells which file's world is meant."""
        if body is None:
            base = next((each for path, each in self._bases.items() if near.GetPath().HasPrefix(path)), None)
            if base is None:
                return Site(WORLD, pose)
            body = near.GetStage().GetPrimAtPath(base.path)
            base.prim_poses.setdefault(base.path, np.linalg.inv(base.pose) @ world_pose(body)[0])
        return Site(str(body.GetPath()), np.linalg.inv(world_pose(body)[0]) @ pose)

    def site(self, prim: Usd.Prim) -> Site:
        """Of any prim that has a place."""
        pose, scale = world_pose(prim)
        kind: Any = prim.GetTypeName().lower()
        if kind in ("capsule", "cylinder"):
            order = axes_ending_along(prim)
            pose[:3, :3], scale = pose[:3, order], scale[order]
        site, scale = self.at(prim, owning_body(prim), pose), np.abs(scale)
        site.name, site.path = name_of(prim), str(prim.GetPath())
        if kind == "cube":
            kind, size = "box", scale * prim.GetAttribute("size").Get() / 2
        elif kind == "sphere":
            size = scale * prim.GetAttribute("radius").Get()
            kind, size = ("sphere", size[:1]) if np.allclose(size, size[0], rtol=1e-5, atol=0) else ("ellipsoid", size)
        elif kind in ("capsule", "cylinder"):
            size = scale[[0, 2]] * [prim.GetAttribute("radius").Get(), prim.GetAttribute("height").Get() / 2]
        else:
            return site
        site.kind, site.size = kind, tuple(size.tolist())
        return site


def parse_camera(prim: Usd.Prim, anchors: Anchors) -> Camera:
    camera = UsdGeom.Camera(prim)
    aperture, focal_length = camera.GetVerticalApertureAttr().Get(), camera.GetFocalLengthAttr().Get()
    is_flat = authored(prim, "projection") == UsdGeom.Tokens.orthographic
    width, height = map(int, numbers(prim, "isogym:resolution", (0, 0)))
    aim = target(prim, "isogym:target")
    return Camera(
        name_of(prim),
        str(prim.GetPath()),
        anchors.site(prim),
        # USD states apertures in tenths of a unit.
        aperture / 10 * abs(float(world_pose(prim)[1][1])) if is_flat else 2 * math.atan2(aperture / 2, focal_length),
        is_flat,
        (width, height) if width and height else None,
        choice(prim, "isogym:mode", CAMERA_MODES),
        str(body.GetPath()) if aim and (body := owning_body(aim)) else WORLD,
    )
