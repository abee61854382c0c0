"""The browser view's plot of the reward terms."""

import collections
import itertools

import numpy as np
import viser
from PIL import Image

from isogym.rendering.visualizers.reel import Frame

_PLOTTED_FRAMES = 250


def distinct_colors(count: int) -> list[str]:
    """CSS colours that show on white. Each is the one that looks least like those before it."""
    candidates = np.array(list(itertools.product(range(0, 256, 51), repeat=3)), np.uint8)
    channels = Image.fromarray(candidates[None]).convert("LAB").split()
    lab = np.vstack([np.array(each) for each in channels]).T * (100 / 255, 1, 1)
    shows = (lab[:, 0] > 25) & (lab[:, 0] < 78)
    candidates, lab = candidates[shows], lab[shows]
    chosen, nearest = [], np.linalg.norm(candidates - np.array([204, 51, 102]), axis=1)
    for _ in range(count):
        chosen.append(best := int(nearest.argmax()))
        distances = np.linalg.norm(lab - lab[best], axis=1)
        nearest = np.minimum(nearest, distances) if len(chosen) > 1 else distances
    return [f"#{candidates[each].tobytes().hex()}" for each in chosen]


class RewardPlot:
    """The last seconds that were shown of one env. A click on a term's name hides or shows its line."""

    def __init__(self, gui: viser.GuiApi, names: list[str]) -> None:
        self._env, self._seconds, self._is_stale = -1, 0.0, False
        self._history = collections.deque[list[float]](maxlen=_PLOTTED_FRAMES)
        colors = distinct_colors(len(names))
        series = [{"label": name, "stroke": color, "width": 2} for name, color in zip(names, colors, strict=True)]
        self._plot = gui.add_uplot(
            tuple(np.zeros((len(names) + 1, 1))),
            ({"label": "s"}, *series),
            scales={"x": {"time": False}},
            legend={"live": False},
            aspect=2.2,
        )

    def add(self, frame: Frame) -> None:
        if frame.env != self._env:
            self._history.clear()
        elif not frame.dt:
            return
        self._env, self._seconds, self._is_stale = frame.env, self._seconds + frame.dt, True
        self._history.append([self._seconds, *frame.rewards.values()])

    def send(self) -> None:
        if self._is_stale:
            self._plot.data, self._is_stale = (
                tuple(np.nan_to_num(np.transpose(self._history), posinf=0, neginf=0)),
                False,
            )
