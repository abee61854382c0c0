"""The browser view's controls. Viser's threads only note what a user asks, and the simulation's thread acts on it."""

import html
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np
import viser

from isogym.rendering.cfg import VisualizerCfg
from isogym.rendering.markers import Layer
from isogym.rendering.visualizers.base import Subject
from isogym.rendering.visualizers.plots import RewardPlot
from isogym.rendering.visualizers.reel import Frame

Request = Callable[[Subject, int], None]
"""It gets the index of the env on show."""
_AXES = ("Forward, m/s", "Left, m/s", "Turn, rad/s")
_PERIOD = 0.2
"""Seconds between updates of the panel's numbers and its plot."""


class Panel:
    """A task's controls appear only if it has what they need."""

    def __init__(self, gui: viser.GuiApi, cfg: VisualizerCfg, num_envs: int) -> None:
        self._gui, self._cfg, self._last_env, self._next_update = gui, cfg, num_envs - 1, 0.0
        self.requests, self.steps_asked = queue.SimpleQueue[Request](), threading.Semaphore(0)
        self._status = gui.add_html("")
        self.paused = gui.add_checkbox("Pause", False)
        gui.add_button_group("Episode", ("Step", "Reset")).on_click(self._on_button)
        self._env = gui.add_number("Env", cfg.env_index, min=0, max=self._last_env, step=1)
        self.follows = gui.add_checkbox("Follow", True)
        self.real_time = gui.add_checkbox("Real time", cfg.real_time, hint="Holds the simulation back to the clock.")
        self._markers, self._ticks = gui.add_folder("Markers", visible=False), dict[str, viser.GuiCheckboxHandle]()
        self._layers_were: dict[str, bool] = {}
        self.steering: Steering | None = None
        self._scrubber: Scrubber | None = None
        self._plot: RewardPlot | None = None
        self._weights: Weights | None = None

    async def _on_button(self, event: viser.GuiEvent) -> None:
        if event.target.value == "Reset":
            self.requests.put(lambda subject, env: subject.end_episode(env))
        if self.paused.value:  # a reset takes a step
            self.steps_asked.release()
        elif event.target.value == "Step":
            self.paused.value = True

    @property
    def env(self) -> int:
        return int(np.clip(self._env.value, 0, self._last_env))

    def offer(self, subject: Subject) -> None:
        """Add the controls of a task."""
        if ranges := subject.velocity_ranges():
            self.steering = Steering(self._gui, ranges)
        if clips := subject.clips():
            self._scrubber = Scrubber(self._gui, clips, self.requests.put)
        if terms := subject.reward_terms(self.env):
            with self._gui.add_folder("Rewards a second"):
                self._plot = RewardPlot(self._gui, list(terms))
        if weights := subject.reward_weights():
            self._weights = Weights(self._gui, weights, self.requests.put)

    def follow_task(self, subject: Subject, layers: Sequence[Layer]) -> None:
        """Take up what a curriculum or a script has changed."""
        for name in dict.fromkeys(each.name for each in layers):
            is_on = any(each.starts_ticked or each.is_on() for each in layers if each.name == name)
            if name not in self._ticks:
                with self._markers:
                    self._ticks[name], self._markers.visible = self._gui.add_checkbox(name, is_on), True
            elif is_on != self._layers_were[name]:
                self._ticks[name].value = is_on
            self._layers_were[name] = is_on
        if self.steering:
            self.steering.set_ranges(subject.velocity_ranges())
        if self._weights:
            self._weights.follow(subject.reward_weights())

    @property
    def ticked(self) -> dict[str, bool]:
        """For each name of a layer of markers, whether to draw it."""
        return {name: box.value for name, box in self._ticks.items()}

    def let_go(self) -> None:
        """Undo all that holds the run back or steers it."""
        self.paused.value, self.real_time.value = False, self._cfg.real_time
        if self.steering:
            self.steering.is_on.value = False

    def show(self, frame: Frame) -> None:
        if self._plot and frame.rewards:
            self._plot.add(frame)
        if frame.dt and time.perf_counter() < self._next_update:
            return
        self._next_update = time.perf_counter() + _PERIOD
        text = html.escape(f"Env {frame.env}, {frame.seconds:.2f} s. {frame.note}")
        self._status.content = f'<div style="padding: 0 0.75em 0.5em; font-size: 0.875em">{text}</div>'
        if self._plot:
            self._plot.send()
        if self.steering and frame.command:
            self.steering.show(frame.command)
        if self._scrubber and frame.moment:
            self._scrubber.show(*frame.moment)


class Steering:
    """Sliders over the task's ranges of velocity. Until Steer is ticked they are disabled, and show the task's draw."""

    def __init__(self, gui: viser.GuiApi, ranges: Sequence[tuple[float, float]]) -> None:
        with gui.add_folder("Velocity command"):
            self.is_on = gui.add_checkbox("Steer", False)
            self._sliders = [gui.add_slider(label, 0.0, 0.0, 0.01, 0.0, disabled=True) for label in _AXES]
        self.is_on.on_update(self._enable)
        for slider in self._sliders:
            slider.on_update(self._take_over)
        self.set_ranges(ranges)

    async def _take_over(self, event: viser.GuiEvent) -> None:
        if event.client is not None:  # the box beside a disabled slider still takes a number
            self.is_on.value = True

    def _enable(self, _: viser.GuiEvent) -> None:
        for slider in self._sliders:
            slider.disabled = not self.is_on.value

    def set_ranges(self, ranges: Sequence[tuple[float, float]]) -> None:
        """Each reaches zero, which is standing."""
        for slider, (lower, upper) in zip(self._sliders, ranges, strict=True):
            slider.min, slider.max = round(min(lower, 0.0), 2), round(max(upper, 0.0), 2)

    @property
    def command(self) -> list[float] | None:
        """The user's, while they steer."""
        return [float(np.clip(each.value, each.min, each.max)) for each in self._sliders] if self.is_on.value else None

    def show(self, command: Sequence[float]) -> None:
        for slider, value in zip(self._sliders, np.nan_to_num(command).round(2).tolist(), strict=True):
            if not self.is_on.value:
                slider.value = value


class Scrubber:
    """The clip that the env tracks, and its place in it."""

    def __init__(self, gui: viser.GuiApi, clips: Sequence[tuple[str, float]], ask: Callable[[Request], None]) -> None:
        self._ask, self._lengths = ask, [round(seconds, 2) for _, seconds in clips]
        self._labels = [f"{number}. {name}" for number, (name, _) in enumerate(clips, start=1)]
        with gui.add_folder("Motion"):
            self._clip = gui.add_dropdown("Clip", self._labels)
            self._time = gui.add_slider("Time, s", 0.0, self._lengths[0], 0.01, 0.0)
        self._clip.on_update(self._on_change)
        self._time.on_update(self._on_change)

    async def _on_change(self, event: viser.GuiEvent) -> None:
        if event.client is not None:  # and not `show`
            clip, seconds = (
                self._labels.index(self._clip.value),
                0.0 if event.target is self._clip else self._time.value,
            )
            self._ask(lambda subject, env: subject.seek(env, clip, seconds))

    def show(self, clip: int, seconds: float) -> None:
        self._clip.value, self._time.max, self._time.value = self._labels[clip], self._lengths[clip], round(seconds, 2)


class Weights:
    """A field for each reward term's weight. Enter applies them, so that a half-typed number never reaches a run."""

    def __init__(self, gui: viser.GuiApi, weights: dict[str, float], ask: Callable[[Request], None]) -> None:
        self._ask, self._texts = ask, {name: f"{weight:g}" for name, weight in weights.items()}
        with gui.add_form("Reward weights") as form:
            self._fields = {
                name: gui.add_text(name, text, hint="Press Enter to apply.") for name, text in self._texts.items()
            }
        form.on_submit(self._on_submit)

    async def _on_submit(self, event: viser.GuiEvent) -> None:
        for name, field in self._fields.items():
            if field.value != self._texts[name]:
                try:
                    weight = float(field.value)
                except ValueError:
                    weight = math.nan
                if abs(weight) < 1e30:
                    self._apply(name, weight)
                else:
                    field.value = self._texts[name]
                    if event.client:
                        event.client.add_notification(name, "A weight must be a number, such as 0.5 or -2e-4.")

    def _apply(self, name: str, weight: float) -> None:
        self._ask(lambda subject, _: subject.set_reward_weight(name, weight))

    def follow(self, weights: dict[str, float]) -> None:
        for name, weight in weights.items():
            if (text := f"{weight:g}") != self._texts[name]:
                self._texts[name] = self._fields[name].value = text
