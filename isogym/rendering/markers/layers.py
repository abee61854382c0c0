"""A simulation's markers: who draws them, and which are on."""

import logging
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from isogym.rendering.markers.marks import Marks
from isogym.rendering.markers.pen import MarkerPen, new_pen, pen_marks
from isogym.sim import SimulationContext
from isogym.sim.arrays import ArrayLike, as_tensor

logger = logging.getLogger("isogym")

MOST_MARKS = 20_000


class ShownEnv:
    """The env that a frame shows. It brings that env's values to the host, for a function that draws markers."""

    def __init__(self, sim: SimulationContext, index: int) -> None:
        self.sim, self.index = sim, index
        self.origin: np.ndarray = sim.clone_plan.origins[index]
        """`[3]`: where the env's frame lies in the world, m."""

    def row(self, array: ArrayLike) -> np.ndarray:
        """This env's part of a torch or Warp array `[N, ...]`, as a NumPy copy."""
        return as_tensor(array)[self.index].cpu().numpy().copy()

    @cached_property
    def poses(self) -> np.ndarray:
        """`[bodies, 7]`: those of every asset's links in turn, in the env's frame."""
        return self.sim.get_scene_data_provider().poses_in(self.index)

    def body_poses(self, asset: object) -> np.ndarray:
        """`[B, 7]`: the world poses of the links of a robot or a rigid object."""
        assets = self.sim.articulations
        firsts, index = np.cumsum([0, *(each.num_bodies for each in assets)]), operator.indexOf(assets, asset)
        return self.poses[firsts[index] : firsts[index + 1]] + np.pad(self.origin, (0, 4))


Draw = Callable[[ShownEnv], Iterable[Marks]]


@dataclass(frozen=True, eq=False)
class Layer:
    """One source of markers. The arguments of `Markers.add` are its fields."""

    name: str
    draw: Draw
    is_on: Callable[[], bool]
    starts_ticked: bool


class Markers:
    """`sim.render_context.markers`. It draws only when a frame is made, and outside the step."""

    def __init__(self, sim: SimulationContext) -> None:
        self._sim = sim
        self.layers: list[Layer] = []
        self.refreshers: list[Callable[[], object]] = []
        """These are called ahead of the layers, to bring `VisualizationMarkers` up to date."""
        self.is_watched = bool(sim.cfg.visualizer_cfgs)
        """Whether the simulation has a visualizer or takes videos. Until then, code in a step draws nothing."""
        self._failed: list[object] = []

    def add(self, name: str, draw: Draw, is_on: Callable[[], bool] = lambda: True, starts_ticked: bool = False) -> None:
        """Have `draw(shown_env)` give marks, in world coordinates, for each frame that is made while `is_on()`.

        The browser view has a checkbox for each `name`. With `starts_ticked`, it is ticked whatever `is_on` says.
        """
        self.layers.append(Layer(name, draw, is_on, starts_ticked))

    @cached_property
    def pen(self) -> MarkerPen:
        """What a Warp term gets as its parameter `markers`."""
        pen = new_pen(self._sim, self.is_watched)
        if self.is_watched:
            self.add("Warp terms", lambda shown: pen_marks(pen, shown.row, shown.origin))
        return pen

    def collect(self, env: int | ShownEnv, ticked: Mapping[str, bool] | None = None) -> Marks:
        """The marks of one frame, in that env's frame. `ticked` turns layers on or off by name, for this call."""
        self.is_watched = True
        shown, parts = env if isinstance(env, ShownEnv) else ShownEnv(self._sim, env), list[Marks]()
        for refresh in list(self.refreshers):
            self._attempt(refresh, getattr(refresh, "__qualname__", "a task"), refresh)
        for layer in list(self.layers):
            if (ticked or {}).get(layer.name, layer.is_on()):
                self._attempt(layer, layer.name, lambda each=layer: parts.append(Marks.joined(each.draw(shown))))
        marks = Marks.joined(parts).drawable()
        if len(marks) > MOST_MARKS and self not in self._failed:
            self._failed.append(self)
            logger.warning("A frame has %d markers' shapes, and only the first %d are drawn.", len(marks), MOST_MARKS)
        marks = marks[:MOST_MARKS]
        return replace(marks, poses=marks.poses - np.pad(shown.origin, (0, 4)).astype(np.float32))

    def _attempt(self, source: object, name: str, call: Callable[..., object]) -> None:
        """A fault in a drawing must not end a training run."""
        if source not in self._failed:
            try:
                call()
            except Exception:
                self._failed.append(source)
                logger.warning("The markers of %s failed, and are no longer drawn.", name, exc_info=True)
