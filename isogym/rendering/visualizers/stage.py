"""`--viz usd`: an animated stage, for Blender, Omniverse or usdview."""

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, Vt

from isogym.model import pose_matrix
from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.markers import KINDS, Marks
from isogym.rendering.visualizers.base import Recorder, Subject
from isogym.rendering.visualizers.meshes import unit_surface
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
                if not visual.nodes:
                    _shade(UsdGeom.Mesh(prim), visual.normals)
            else:
                define_primitive(prim, visual.kind, visual.size, visual.pose)
            _paint(prim, self._colors[index] * (visual.texture.mean if visual.texture else 1), visual.opacity)
        self._markers: UsdGeom.PointInstancer | None = None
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
        if len(marks := self.marks(self.cfg.env_index)) or self._markers:
            self._record_marks(marks, self.frames)

    def _record_marks(self, marks: Marks, frame: int) -> None:
        if self._markers is None:
            self._markers = UsdGeom.PointInstancer.Define(self._stage, "/World/markers")
            for kind in KINDS:
                define_mesh(shape := self._stage.DefinePrim(f"/World/markers/{kind}"), *unit_surface(kind)[:2])
                self._markers.CreatePrototypesRel().AddTarget(shape.GetPath())
            self._record_marks(marks[:0], 0)  # or the frames before would show the first marks
        markers, primvars, types = self._markers, UsdGeom.PrimvarsAPI(self._markers), Sdf.ValueTypeNames
        markers.CreateProtoIndicesAttr().Set(Vt.IntArray.FromNumpy(marks.kinds), frame)
        markers.CreatePositionsAttr().Set(Vt.Vec3fArray.FromNumpy(marks.poses[:, :3]), frame)
        markers.CreateOrientationsAttr().Set([Gf.Quath(w, *xyz) for *xyz, w in marks.poses[:, 3:].tolist()], frame)
        markers.CreateScalesAttr().Set(Vt.Vec3fArray.FromNumpy(marks.sizes), frame)
        for name, kind, values in (
            ("displayColor", types.Color3fArray, Vt.Vec3fArray.FromNumpy(marks.colors[:, :3])),
            ("displayOpacity", types.FloatArray, Vt.FloatArray.FromNumpy(marks.colors[:, 3])),
        ):
            primvars.CreatePrimvar(name, kind, UsdGeom.Tokens.vertex).Set(values, frame)

    def close(self) -> None:
        rate = self.frames / self.seconds if self.seconds else 24.0
        self._stage.SetStartTimeCode(0)
        self._stage.SetEndTimeCode(max(self.frames - 1, 0))
        self._stage.SetTimeCodesPerSecond(round(rate, 6))
        self._stage.SetFramesPerSecond(round(rate, 6))
        self._stage.GetRootLayer().Export(str(self.path))


def _paint(prim: Usd.Prim, color: np.ndarray, opacity: float = 1.0) -> None:
    UsdGeom.Gprim(prim).CreateDisplayColorAttr([Gf.Vec3f(*color)])
    if opacity < 1:
        UsdGeom.Gprim(prim).CreateDisplayOpacityAttr([opacity])


def _shade(mesh: UsdGeom.Mesh, normals: np.ndarray) -> None:
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals.reshape(-1, 3).astype(np.float32)))
    mesh.SetNormalsInterpolation(UsdGeom.Tokens.faceVarying)
