"""`--viz rerun`: a file for Rerun's viewer. It starts no server."""

import numpy as np
import rerun as rr

from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.markers import KINDS, Marks
from isogym.rendering.markers.marks import rotated
from isogym.rendering.visualizers.base import Recorder, Subject, force_arrows
from isogym.rendering.visualizers.meshes import body_surface, deformed_mesh, unit_surface
from isogym.usd.visuals import Visual


class RerunVisualizer(Recorder):
    """Records the bodies, the markers, the contact forces and the reward terms."""

    suffixes = (".rrd",)

    def __init__(self, cfg: VisualizerCfg) -> None:
        super().__init__(cfg)
        self._stream, self._colors = rr.RecordingStream("isogym"), self.colors(cfg.env_index)
        self._stream.save(self.path)
        self._stream.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        self._bodies = [["world", f"{name}_{index}"] for index, name in enumerate(self.body_names)]
        self._kinds_on_show: set[str] = set()
        for index, visual in enumerate(self.visuals):
            if not visual.nodes and visual.is_in(self.cfg.env_index):
                self._add([*[*self._bodies, ["world"]][visual.body], f"visual_{index}"], visual, self._colors[index])
        if floor := self.textured_floor():
            self._add(["world", "ground"], floor, self._colors[-1])

    def _add(self, path: list[str], visual: Visual, color: np.ndarray) -> None:
        points, triangles, normals, uvs = body_surface(visual)
        mesh = rr.Mesh3D(
            vertex_positions=points,
            triangle_indices=triangles,
            vertex_normals=normals,
            vertex_texcoords=None if uvs is None else (0, 1) + uvs * (1, -1),  # its v runs down the image
            albedo_texture=visual.texture and visual.texture.pixels,
            albedo_factor=np.array([*color, round(255 * visual.opacity)], np.uint8),
        )
        self._stream.log(path, mesh, static=True)

    def record(self, poses: np.ndarray, dt: float, subject: Subject) -> None:
        log, env = self._stream.log, self.cfg.env_index
        self._stream.set_time("time", duration=self.seconds)
        for path, pose, scale in zip(self._bodies, poses, self.sim.model.body_scales(env), strict=True):
            log(path, rr.Transform3D(translation=pose[:3], quaternion=rr.Quaternion(xyzw=pose[3:]), scale=scale))
        for index, points in self.deformed(env).items():
            mesh = deformed_mesh(self.visuals[index], points)
            parts = {"triangle_indices": mesh.faces, "vertex_normals": mesh.vertex_normals}
            shown = rr.Mesh3D(vertex_positions=mesh.vertices, albedo_factor=self._colors[index], **parts)
            log(["world", f"visual_{index}"], shown)
        for name, tile in self.new_terrain_visuals(poses):
            self._add(["world", "ground", name], tile, self._colors[-1])
        if len(arrows := force_arrows(poses, subject.contact_forces(env))):
            log("world/contact_forces", rr.Arrows3D(origins=arrows[:, 0], vectors=arrows[:, 1] - arrows[:, 0]))
        self._record_marks(self.marks(env))
        for name, value in subject.reward_terms(env).items():
            log(["rewards", name], rr.Scalars(value))

    def _record_marks(self, marks: Marks) -> None:
        before, self._kinds_on_show = self._kinds_on_show, {KINDS[each] for each in np.unique(marks.kinds)}
        for kind in sorted(before | self._kinds_on_show):
            some = marks[marks.kinds == KINDS.index(kind)]
            self._stream.log(
                ["world", "markers", kind], _shapes(kind, some) if len(some) else rr.Clear(recursive=False)
            )

    def close(self) -> None:
        self._stream.flush()
        self._stream.disconnect()


def _shapes(kind: str, marks: Marks) -> rr.AsComponents:
    colors, sizes = (255 * marks.colors).round().astype(np.uint8), marks.sizes
    shared = {"centers": marks.poses[:, :3], "quaternions": marks.poses[:, 3:], "colors": colors, "fill_mode": "solid"}
    if kind == "cylinder":
        return rr.Cylinders3D(lengths=2 * sizes[:, 2], radii=sizes[:, :2].mean(1), **shared)
    if kind != "cone":
        return (rr.Boxes3D if kind == "box" else rr.Ellipsoids3D)(half_sizes=sizes, **shared)
    (points, triangles, *_), poses = unit_surface(kind), marks.poses[:, None]  # Rerun has no cones
    return rr.Mesh3D(
        vertex_positions=(poses[..., :3] + rotated(poses[..., 3:], points * sizes[:, None])).reshape(-1, 3),
        triangle_indices=(triangles + len(points) * np.arange(len(marks))[:, None, None]).reshape(-1, 3),
        vertex_colors=colors.repeat(len(points), 0),
    )
