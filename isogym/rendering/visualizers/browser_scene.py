"""The browser view's 3D scene.

To follow a robot it moves the world, and never the camera. So the user's orbit and zoom meet no resistance, and every
page that loads starts from one fixed, close view.
"""

from collections.abc import Callable

import numpy as np
import viser

from isogym.rendering.following import Follower
from isogym.rendering.markers import KINDS, Marks
from isogym.rendering.markers.marks import rotated
from isogym.rendering.visualizers.base import BaseVisualizer
from isogym.rendering.visualizers.meshes import body_surface, deformed_mesh, textured_glb, unit_surface
from isogym.rendering.visualizers.pulling import Grab, movable_bodies
from isogym.rendering.visualizers.reel import Frame
from isogym.usd.visuals import STILL, Visual

_FIELD_OF_VIEW = 40.0
_FRAMED = 0.65
"""The share of that angle which the robot fills, so that markers have room."""
_EASING, _JUMP = np.array([0.08, 0.08, 0.4]), 1.0
"""The seconds by which the view trails a robot along each axis, and the metres from which it cuts to it instead."""


class BrowserScene:
    """Only the reel's thread calls `show`, and it reads nothing from the device."""

    def __init__(self, server: viser.ViserServer, source: BaseVisualizer, first: Frame) -> None:
        self._server, self._scene, self._source = server, server.scene, source
        self.grab: Grab | None = None
        self._shown, self._names, self._movable = first, set[str](), movable_bodies(source.sim)
        self._world, self._centre = self._scene.add_frame("/world", show_axes=False), np.zeros(3)
        self._bodies = [self._scene.add_frame(name, show_axes=False) for name in self._body_names()]
        parents = [*(each.name for each in self._bodies), "/world/scenery"]
        self._meshes = [
            self._add(self._name(parents[each.body], each.path.rpartition("/")[2]), each, color)
            for each, color in zip(source.visuals, first.colors, strict=False)
        ]
        self._grid = self._add_ground(first.colors[-1])
        self._batches: dict[str, viser.BatchedMeshHandle] = {}
        if self._bodies:
            eye, target = Follower(source.sim, 0, first.env, _FRAMED * _FIELD_OF_VIEW).aim(first.poses)
            self._from_root, camera = target - first.poses[0, :3], server.initial_camera
            camera.position, camera.look_at, camera.fov = eye - target, (0, 0, 0), np.radians(_FIELD_OF_VIEW)
        self.show(first, follows=True)

    def _name(self, parent: str, wanted: str) -> str:
        """A new node's path. A slash in a file's name must not make a level of the tree."""
        name = f"{parent}/{wanted.replace('/', '_') or '_'}"
        while name in self._names:
            name += f" {len(self._names)}"
        self._names.add(name)
        return name

    def _body_names(self) -> list[str]:
        self._names.update(f"/world/{each}" for each in ("scenery", "ground", "markers"))
        models = self._source.sim.model.articulations
        robots = [(self._name("/world", path.rpartition("/")[2]), each) for path, each in models.items()]
        return [self._name(parent, body.name) for parent, robot in robots for body in robot.bodies]

    def _add(self, name: str, visual: Visual, color: np.ndarray) -> viser.MeshHandle | viser.GlbHandle:
        handle: viser.MeshHandle | viser.GlbHandle
        if visual.texture and not visual.nodes:
            handle = self._scene.add_glb(name, textured_glb(visual, color))
        else:
            if visual.nodes:
                points, triangles = (mesh := deformed_mesh(visual, visual.points)).vertices, mesh.faces
            else:  # the browser works out the normals, and they jump where the surface repeats a point
                points, triangles, *_ = body_surface(visual)
            handle = self._scene.add_mesh_simple(
                name,
                points,
                triangles,
                color=color,
                opacity=visual.opacity if visual.opacity < 1 else None,
                side="double" if visual.is_two_sided else "front",
            )
        if visual.body != STILL and self._movable[visual.body]:
            handle.on_drag(self._dragging(visual.body))
        return handle

    def _add_ground(self, color: np.ndarray) -> viser.GridHandle | None:
        if floor := self._source.textured_floor():
            self._add("/world/ground", floor, color)
        elif (ground := self._source.ground) and not ground.terrain:
            opacity = float(self._source.sim.render_context.ground_look is not None)
            return self._scene.add_grid(
                "/ground", infinite_grid=True, fade_distance=30.0, plane_color=color, plane_opacity=opacity
            )
        return None

    def _dragging(self, body: int) -> Callable:
        async def on_drag(event: viser.SceneNodeDragEvent) -> None:  # as a coroutine, it gets its events in order
            start, end = self._centre + np.array([event.start_position, event.end_position])
            if event.phase == "start":
                pose = self._shown.poses[body]
                self.grab = Grab(body, rotated(pose[3:] * (-1, -1, -1, 1), start - pose[:3]), end)
            else:
                self.grab = Grab(body, self.grab.point, end) if self.grab and event.phase == "update" else None

        return on_drag

    def centre_cameras(self) -> None:
        """Undo each user's panning, and keep their angle and distance."""
        for client in self._server.get_clients().values():
            client.camera.position = client.camera.position - client.camera.look_at

    def show(self, frame: Frame, follows: bool) -> None:
        source, poses = self._source, np.nan_to_num(frame.poses)
        if follows and self._bodies and self.grab is None:  # the pointer's place in the world must stay put
            lag = poses[0, :3] + self._from_root - self._centre
            is_cut = not frame.dt or frame.env != self._shown.env or np.linalg.norm(lag) > _JUMP
            self._centre = self._centre + lag * (1.0 if is_cut else -np.expm1(-frame.dt / _EASING))
        self._world.position = -self._centre
        if self._grid and source.ground:  # it repeats each metre
            self._grid.position = (*-self._centre[:2] % 1.0, source.ground.height - self._centre[2])
        for body, pose in zip(self._bodies, poses, strict=True):
            body.position, body.wxyz = pose[:3], pose[[6, 3, 4, 5]]
        self._show_visuals(frame)
        for name, tile in source.new_terrain_visuals(poses):
            self._add(f"/world/ground/{name}", tile, frame.colors[-1])
        self._show_marks(frame.marks)
        self._shown = frame

    def _show_visuals(self, frame: Frame) -> None:
        visuals, scales = self._source.visuals, [*self._source.sim.model.body_scales(frame.env), 1.0]
        recolored = np.flatnonzero((frame.colors != self._shown.colors)[:-1].any(1)).tolist()
        for index in recolored:
            if isinstance(mesh := self._meshes[index], viser.GlbHandle):
                mesh.glb_data = textured_glb(visuals[index], frame.colors[index])
            else:
                mesh.color = tuple(frame.colors[index].tolist())
        if frame is self._shown or frame.env != self._shown.env:
            for mesh, visual in zip(self._meshes, visuals, strict=True):
                mesh.scale, mesh.visible = scales[visual.body], bool(visual.is_in(frame.env))
        for index, nodes in frame.nodes.items():
            self._meshes[index].vertices = np.array(deformed_mesh(visuals[index], nodes).vertices)

    def _show_marks(self, marks: Marks) -> None:
        """The translucent ones have batches of their own, which the browser draws last."""
        for number, kind in enumerate(KINDS):
            for is_solid in (True, False):
                name = f"/world/markers/{'' if is_solid else 'translucent '}{kind}"
                some = marks[(marks.kinds == number) & ((marks.colors[:, 3] == 1) == is_solid)]
                if len(some):
                    self._show_batch(name, kind, some, is_solid)
                if name in self._batches:
                    self._batches[name].visible = bool(len(some))

    def _show_batch(self, name: str, kind: str, marks: Marks, is_solid: bool) -> None:
        instances = {
            "batched_wxyzs": marks.poses[:, [6, 3, 4, 5]],
            "batched_positions": marks.poses[:, :3],
            "batched_scales": marks.sizes,
            "batched_colors": (255 * marks.colors[:, :3] ** 2.2).round().astype(np.uint8),  # these are linear
        } | ({} if is_solid else {"batched_opacities": marks.colors[:, 3]})
        if name in self._batches:
            for field, values in instances.items():
                setattr(self._batches[name], field, values)
        else:
            self._batches[name] = self._scene.add_batched_meshes_simple(
                name, *unit_surface(kind)[:2], **instances, lod="off", cast_shadow=False, receive_shadow=False
            )
