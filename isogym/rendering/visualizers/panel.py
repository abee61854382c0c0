"""The browser view's controls and plots. Viser's threads only set flags here, and the simulation's thread acts."""

import collections
import colorsys
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

_PLOTTED_FRAMES = 200
_AXES = ("Forward, m/s", "Left, m/s", "Turn, rad/s")


class Panel:
    def __init__(self, gui: Any, num_envs: int, env: int) -> None:
        self._gui = gui
        self.step_asked, self.reset_asked = threading.Event(), threading.Event()
        self.status = gui.add_markdown("")
        self.paused = gui.add_checkbox("Pause", False)
        gui.add_button("Step").on_click(lambda _: self.step_asked.set())
        gui.add_button("Reset").on_click(lambda _: self.reset_asked.set())
        self._env, self._last_env = gui.add_number("Env", env, min=0, max=num_envs - 1, step=1), num_envs - 1
        self.follows = gui.add_checkbox("Follow", True)
        self.shows_forces = gui.add_checkbox("Contact forces", True)
        self._steers: Any = None
        self._plot: Any = None
        self._history: collections.deque[list[float]] = collections.deque(maxlen=_PLOTTED_FRAMES)

    @property
    def env(self) -> int:
        return int(np.clip(np.nan_to_num(self._env.value), 0, self._last_env))

    def command(self, present: Sequence[float]) -> list[float] | None:
        """The user's, while they steer. Otherwise the sliders show the task's."""
        if self._steers is None:
            with self._gui.add_folder("Velocity command"):
                self._steers = self._gui.add_checkbox("Steer", False)
                self._sliders = [self._gui.add_slider(label, -2.0, 2.0, 0.05, 0.0) for label in _AXES]
        if self._steers.value:
            return np.nan_to_num([slider.value for slider in self._sliders]).tolist()
        for slider, value in zip(self._sliders, present, strict=True):
            slider.value = round(value, 2)
        return None

    def plot(self, seconds: float, terms: dict[str, float], redraw: bool) -> None:
        self._history.append([seconds, *terms.values()])
        if self._plot is None:
            hues = np.linspace(0, 1, len(terms), endpoint=False)
            colors = ["#" + bytes(int(255 * each) for each in colorsys.hsv_to_rgb(hue, 0.8, 0.8)).hex() for hue in hues]
            series = [{"label": name, "stroke": color} for name, color in zip(terms, colors, strict=True)]
            with self._gui.add_folder("Rewards a second"):
                data = tuple(np.transpose(self._history))
                self._plot = self._gui.add_uplot(
                    data, ({"label": "s"}, *series), scales={"x": {"time": False}}, aspect=1.6
                )
        elif redraw:
            self._plot.data = tuple(np.transpose(self._history))
