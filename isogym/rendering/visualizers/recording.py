"""`--viz rerun`: a file for Rerun's viewer. It starts no server."""

import numpy as np
import rerun as rr
import trimesh

from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.visualizers.base import Recorder, Subject, force_arrows
from isogym.rendering.visualizers.meshes import faceted, visual_mesh


class RerunVisualizer(Recorder):
    suffixes = (".rrd",)

    def __init__(self, cfg: VisualizerCfg) -> None:
        super().__init__(cfg)
        self._stream, self._colors = rr.RecordingStream("isogym"), self.colors(cfg.env_index)
        self._stream.save(self.path)
        self._stream.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        self._bodies = [["world", f"{name}_{index}"] for index, name in enumerate(self.body_names)]
        for index, visual in enumerate(self.visuals):
            if not visual.nodes and visual.is_in(self.cfg.env_index):
                self._add([*[*self._bodies, ["world"]][visual.body], f"visual_{index}"], visual_mesh(visual), index)

    def _add(self, path: list[str], mesh: trimesh.Trimesh, visual: int, static: bool = True) -> None:
        parts = {"triangle_indices": mesh.faces, "vertex_normals": mesh.vertex_normals}
        shown = rr.Mesh3D(vertex_positions=mesh.vertices, albedo_factor=self._colors[visual], **parts)
        self._stream.log(path, shown, static=static)

    def record(self, poses: np.ndarray, dt: float, subject: Subject) -> None:
        log, env = self._stream.log, self.cfg.env_index
        self._stream.set_time("time", duration=self.seconds)
        for path, pose, scale in zip(self._bodies, poses, self.sim.model.body_scales(env), strict=True):
            log(path, rr.Transform3D(translation=pose[:3], quaternion=rr.Quaternion(xyzw=pose[3:]), scale=scale))
        for index, points in self.deformed(env).items():
            self._add(["world", f"visual_{index}"], faceted(points, self.visuals[index].triangles), index, static=False)
        for name, points, triangles in self.new_terrain_tiles(poses):
            self._add(["world", "ground", name], faceted(points, triangles), -1)
        if len(arrows := force_arrows(poses, subject.contact_forces(env))):
            log("world/contact_forces", rr.Arrows3D(origins=arrows[:, 0], vectors=arrows[:, 1] - arrows[:, 0]))
        for name, value in subject.reward_terms(env).items():
            log(["rewards", name], rr.Scalars(value))

    def close(self) -> None:
        self._stream.flush()
        self._stream.disconnect()
