"""`--viz usd`: an animated stage, for Blender, Omniverse or usdview."""

from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, Vt

from isogym.model import pose_matrix
from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.visualizers.base import Recorder, Subject
from isogym.usd.authoring import define_mesh, define_primitive
from isogym.usd.frames import place
from isogym.usd.spawners import new_stage

_FLOOR = (500.0, 500.0, 0.01)
"""Half the sides of the box that stands for a plane."""


class UsdVisualizer(Recorder):
    """A time code is a frame. The file is written at the close."""

    suffixes = (".usdc", ".usda", ".usd")

    def __init__(self, cfg: VisualizerCfg) -> None:
        super().__init__(cfg)
        self._stage, self._colors = new_stage(), self.colors(cfg.env_index) / 255
        names = [f"/World/{Tf.MakeValidIdentifier(name)}_{index}" for index, name in enumerate(self.body_names)]
        bodies = [UsdGeom.Xform.Define(self._stage, name) for name in names]
        self._moves = [(body.AddTranslateOp(), body.AddOrientOp()) for body in bodies]
        for body, scale in zip(bodies, self.sim.model.body_scales(cfg.env_index), strict=True):
            body.AddScaleOp().Set(Gf.Vec3f(scale))
        for index, visual in enumerate(self.visuals):
            prim = self._stage.DefinePrim(f"{[*names, '/World'][visual.body]}/visual_{index}")
            if not visual.is_in(cfg.env_index):
                prim.CreateAttribute("visibility", Sdf.ValueTypeNames.Token, custom=False).Set("invisible")
            if visual.kind == "mesh":
                define_mesh(prim, visual.points, visual.triangles)
                place(prim, visual.pose)
            else:
                define_primitive(prim, visual.kind, visual.size, visual.pose)
            _paint(prim, self._colors[index])
        if self.ground and not self.ground.terrain:
            floor = self._stage.DefinePrim("/World/ground")
            define_primitive(floor, "box", _FLOOR, pose_matrix((0, 0, self.ground.height - _FLOOR[2])))
            _paint(floor, self._colors[-1])

    def record(self, poses: np.ndarray, dt: float, subject: Subject) -> None:
        for (translate, orient), (x, y, z, *imaginary, real) in zip(self._moves, poses.tolist(), strict=True):
            translate.Set(Gf.Vec3d(x, y, z), self.frames)
            orient.Set(Gf.Quatf(real, *imaginary), self.frames)
        for index, points in self.deformed(self.cfg.env_index).items():
            self._stage.GetAttributeAtPath(f"/World/visual_{index}.points").Set(
                Vt.Vec3fArray.FromNumpy(points), self.frames
            )
        for name, points, triangles in self.new_terrain_tiles(poses):
            define_mesh(tile := self._stage.DefinePrim(f"/World/ground/{name}"), points, triangles)
            _paint(tile, self._colors[-1])

    def close(self) -> None:
        rate = self.frames / self.seconds if self.seconds else 24.0
        self._stage.SetStartTimeCode(0)
        self._stage.SetEndTimeCode(max(self.frames - 1, 0))
        self._stage.SetTimeCodesPerSecond(round(rate, 6))
        self._stage.SetFramesPerSecond(round(rate, 6))
        self._stage.GetRootLayer().Export(str(self.path))


def _paint(prim: Usd.Prim, color: Any) -> None:
    UsdGeom.Gprim(prim).CreateDisplayColorAttr([Gf.Vec3f(*color)])
