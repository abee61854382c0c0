"""`--viz viser`: a live view in a browser."""

import logging
import math
import socket
import sys
import time

import viser

from isogym.errors import ConfigError
from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.markers import Marks, ShownEnv
from isogym.rendering.visualizers.base import BaseVisualizer, Subject
from isogym.rendering.visualizers.browser_scene import BrowserScene
from isogym.rendering.visualizers.panel import Panel
from isogym.rendering.visualizers.pulling import Spring
from isogym.rendering.visualizers.reel import Frame, Reel

logger = logging.getLogger("isogym")

_FRAME = 0.9 / 60
"""The least time between frames, s. It is a little short, so that a step of 1/60 s always gets one."""
_PAUSED_FRAME = 0.1
ABSENCE = 60.0
"""Seconds without a page, after which a paused, slowed or steered run goes on as it was. A reload takes less."""


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Viser would open a tunnel to a public host for any page that asks."""


class ViserVisualizer(BaseVisualizer):
    """The simulation's thread takes frames and carries out the user's wishes. With no page open, it does neither."""

    def __init__(self, cfg: VisualizerCfg) -> None:
        super().__init__(cfg)
        try:  # viser would try a thousand ports, and then wait for ever
            socket.create_server((cfg.host, 0)).close()
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"The browser view cannot listen on host={cfg.host!r}: {error}") from None
        self.server = _Server(cfg.host, cfg.port, label="isogym", verbose=False)
        self.url = f"http://{cfg.host}:{self.server.get_port()}"
        self.server.gui.configure_theme(show_share_button=False, show_logo=False, control_width="large")
        self.server.gui.main_panel.dock_right()  # and not over the robot
        env = cfg.env_index
        first = Frame(env, 0.0, 0.0, self.poses(env), self.colors(env), self.deformed(env), Marks.joined([]))
        self._scene, self._spring = BrowserScene(self.server, self, first), Spring(self.sim)
        self._panel, self._reel = Panel(self.server.gui, cfg, self.sim.num_envs), Reel(self._show)
        self._panel.follows.on_update(lambda event: self._scene.centre_cameras() if event.target.value else None)
        self._subject: Subject | None = None
        self._steered: int | None = None
        self._choices: object = None
        self._seconds = self._unshown = self._clock = self._next_frame = 0.0
        self._last_visit, self._has_acted = -math.inf, False
        print(f"Watch it at {self.url}", file=sys.stderr)

    def _show(self, frame: Frame) -> None:
        with self.server.atomic():
            self._scene.show(frame, self._panel.follows.value)
            self._panel.show(frame)

    def update(self, dt: float, subject: Subject) -> None:
        panel = self._panel
        self._seconds, self._unshown = self._seconds + dt, self._unshown + dt
        if self.may_hold_back and (panel.real_time.value or self._scene.grab):
            self._clock = max(self._clock + dt, time.perf_counter() - 0.1)
            time.sleep(max(self._clock - time.perf_counter(), 0.0))
        self._serve(subject, dt)
        may_step = False
        while panel.paused.value and self.may_hold_back and not may_step:
            may_step = panel.steps_asked.acquire(timeout=_PAUSED_FRAME)
            self._serve(subject, 0.0)  # also before a step, for what was asked with it

    def _serve(self, subject: Subject, dt: float) -> None:
        panel, began, grab = self._panel, time.perf_counter(), self._scene.grab
        if has_page := bool(self.server.get_clients()):
            self._last_visit = began
        elif began > self._last_visit + ABSENCE:
            panel.let_go()
        if has_page and self._subject is None:
            panel.offer(subject)
            self._subject = subject
        env, command = panel.env, panel.steering.command if panel.steering else None
        self._steer(subject, env, command)
        if not self._has_acted and (command or grab or not panel.requests.empty()):
            self._has_acted = True
            logger.warning("A viewer has acted on the simulation, so the run's seed and config no longer repeat it.")
        choices = env, command, panel.ticked
        is_changed, self._choices = choices != self._choices or not panel.requests.empty(), choices
        while not panel.requests.empty():
            panel.requests.get()(subject, env)
        shown, note = ShownEnv(self.sim, env), ""
        if grab:
            note = f"Pulling {self.body_names[grab.body]} with {self._spring.pull(shown, grab, dt):.3g} N."
        else:
            self._spring.release()
        if is_changed or not has_page:
            self._reel.cut()
        is_live = bool(panel.paused.value or panel.real_time.value or grab)
        self.wants_every_step = has_page and (is_live or self._reel.wants_frames())
        if not self.wants_every_step:
            self._unshown = 0.0
        elif not is_live:
            if self._unshown >= _FRAME:
                self._reel.record(self._take(shown, subject, note), time.perf_counter() - began)
        elif panel.paused.value or began >= self._next_frame:
            self._next_frame = began + _FRAME
            self._reel.cut(self._take(shown, subject, note))

    def _steer(self, subject: Subject, env: int, command: list[float] | None) -> None:
        if self._steered is not None and (command is None or self._steered != env):
            subject.hold_velocity_command(self._steered, None)
        self._steered = None if command is None else env
        if command is not None:
            subject.hold_velocity_command(env, command)

    def _take(self, shown: ShownEnv, subject: Subject, note: str) -> Frame:
        markers, env, dt = self.sim.render_context.markers, shown.index, self._unshown
        self._unshown, seconds, command = 0.0, subject.seconds(), subject.velocity_command(env)
        self._panel.follow_task(subject, markers.layers)
        return Frame(
            env,
            self._seconds if seconds is None else seconds,
            dt,
            shown.poses,
            self.colors(env),
            self.deformed(env),
            markers.collect(shown, self._panel.ticked),
            subject.reward_terms(env),
            None if command is None else list(command),
            subject.clip_moment(env),
            note,
        )

    def close(self) -> None:
        self._reel.close()
        self.server.stop()
