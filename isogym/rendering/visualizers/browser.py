"""`--viz viser`: a live view in a browser."""

import sys
import time
from typing import Any

import numpy as np
import viser

from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.following import Follower
from isogym.rendering.visualizers.base import BaseVisualizer, Subject, force_arrows
from isogym.rendering.visualizers.meshes import visual_mesh
from isogym.rendering.visualizers.panel import Panel

_FRAME, _PLOT_PERIOD = 1 / 60, 0.25
_MOST_COST = 0.02
"""The share of a training run's time that drawing may take. Viser's threads take about as much again."""
_FIELD_OF_VIEW = 40.0


class ViserVisualizer(BaseVisualizer):
    """Without a browser on it, it draws nothing."""

    def __init__(self, cfg: VisualizerCfg) -> None:
        super().__init__(cfg)
        self.server = viser.ViserServer("127.0.0.1", cfg.port, label="isogym", verbose=False)
        self.url = f"http://127.0.0.1:{self.server.get_port()}"
        # Its share button would open a tunnel to a public host.
        self.server.gui.configure_theme(show_share_button=False, show_logo=False, control_width="large")
        self._panel, self._env = Panel(self.server.gui, self.sim.num_envs, cfg.env_index), cfg.env_index
        self._seconds = self._next_frame = self._next_plot = self._clock = 0.0
        self._follower: Follower | None = None
        self._targets: dict[int, np.ndarray] = {}
        self._steered: int | None = None
        self._add_scene(self.server.scene)
        print(f"Watch it at {self.url}", file=sys.stderr)

    def _add_scene(self, scene: Any) -> None:
        self._colors = self.colors(self._env)
        self._bodies = [scene.add_frame(f"/body_{index}", show_axes=False) for index in range(len(self.body_names))]
        self._meshes = []
        for index, visual in enumerate(self.visuals):
            mesh, name = visual_mesh(visual), f"/body_{visual.body}/visual_{index}"
            self._meshes.append(
                scene.add_mesh_simple(
                    name,
                    mesh.vertices,
                    mesh.faces,
                    color=self._colors[index],
                    side="double" if visual.is_two_sided else "front",
                )
            )
        if self.ground and not self.ground.terrain:
            scene.add_grid("/ground", infinite_grid=True, fade_distance=30.0, position=(0, 0, self.ground.height))
        self._arrows = scene.add_line_segments(
            "/forces", np.zeros((1, 2, 3)), (220, 40, 40), thickness=4.0, thickness_units="screen"
        )

    def update(self, dt: float, subject: Subject) -> None:
        self._seconds += dt
        if self.cfg.real_time:
            self._clock = max(self._clock + dt, time.perf_counter() - 0.1)
            time.sleep(max(self._clock - time.perf_counter(), 0.0))
        panel, began = self._panel, time.perf_counter()
        if not (panel.paused.value or began >= self._next_frame):
            return
        self._serve(subject, is_new=True)
        cost = time.perf_counter() - began
        self._next_frame = began + (0.9 * _FRAME if self.cfg.real_time else max(_FRAME, cost / _MOST_COST))
        # Closing the last tab lets a paused run go on.
        while panel.paused.value and self.server.get_clients() and not panel.step_asked.wait(0.1):
            self._serve(subject, is_new=False)
        panel.step_asked.clear()

    def _serve(self, subject: Subject, is_new: bool) -> None:
        panel, clients = self._panel, self.server.get_clients()
        env = panel.env
        present = subject.velocity_command(env) if clients else None
        command = None if present is None else panel.command(present)
        if self._steered is not None and (command is None or self._steered != env):
            subject.hold_velocity_command(self._steered, None)
        self._steered = None if command is None else env
        if command is not None:
            subject.hold_velocity_command(env, command)
        if panel.reset_asked.is_set():
            panel.reset_asked.clear()
            subject.end_episode(env)
            panel.step_asked.set()
        if clients:
            self._env = env
            with self.server.atomic():
                self._draw(subject, clients, is_new)

    def _draw(self, subject: Subject, clients: dict[int, Any], is_new: bool) -> None:
        env, panel = self._env, self._panel
        poses, colors = np.nan_to_num(self.poses(env)), self.colors(env)
        for body, pose in zip(self._bodies, poses, strict=True):
            body.position, body.wxyz = pose[:3], np.roll(pose[3:], 1)
        scales = [*self.sim.model.body_scales(env), 1.0]
        for mesh, visual in zip(self._meshes, self.visuals, strict=True):
            mesh.scale, mesh.visible = scales[visual.body], visual.is_in(env)
        for index, points in self.deformed(env).items():
            self._meshes[index].vertices = np.nan_to_num(points[self.visuals[index].triangles].reshape(-1, 3))
        for index in np.flatnonzero((colors != self._colors)[:-1].any(1)).tolist():
            self._meshes[index].color = tuple(colors[index].tolist())
        self._colors = colors
        for name, points, triangles in self.new_terrain_tiles(poses):
            self.server.scene.add_mesh_simple(f"/ground/{name}", points, triangles, color=colors[-1], flat_shading=True)
        arrows = force_arrows(poses, subject.contact_forces(env) if panel.shows_forces.value else {})
        self._arrows.points = (
            np.nan_to_num(arrows).astype(np.float32) if len(arrows) else np.zeros((1, 2, 3), np.float32)
        )
        if len(poses):
            self._follow(poses, clients)
        if is_slow_frame := (panel.paused.value or time.perf_counter() > self._next_plot):
            self._next_plot = time.perf_counter() + _PLOT_PERIOD
            panel.status.content = f"Env {env}, {self._seconds:.2f} s"
        if is_new and (terms := subject.reward_terms(env)):
            panel.plot(self._seconds, terms, is_slow_frame)

    def _follow(self, poses: np.ndarray, clients: dict[int, Any]) -> None:
        """A user's own orbit and zoom stay: the camera only moves as far as the robot did."""
        self._follower = self._follower or Follower(self.sim, 0, self._env, 0.7 * _FIELD_OF_VIEW)  # room for the panel
        eye, target = self._follower.aim(poses)
        for number, client in clients.items():
            if number not in self._targets:
                client.camera.fov = np.radians(_FIELD_OF_VIEW)
                client.camera.position, client.camera.look_at = eye, target
            elif self._panel.follows.value and not np.allclose(target, self._targets[number], atol=1e-4):
                client.camera.position = target + client.camera.position - client.camera.look_at
        self._targets = dict.fromkeys(clients, target)

    def close(self) -> None:
        self.server.stop()
