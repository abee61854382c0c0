"""Frames on their way to the browser. A thread of its own plays them at an even pace, whatever the simulation's is."""

import collections
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from isogym.rendering.markers import Marks

STRETCH, LOW = 4.0, 0.5
"""Recording stops once this many simulated seconds wait to be played, and starts again when this many are left."""
MOST_COST = 0.1
"""The share of a run's time that recording may take, where the run is fast enough for it to stop at all."""


@dataclass(frozen=True)
class Frame:
    """All that the browser shows of one moment, on the host and in the env's frame."""

    env: int
    seconds: float
    """Simulated so far."""
    dt: float
    """Simulated since the frame before it. It is 0 for another look at the same moment."""
    poses: np.ndarray
    colors: np.ndarray
    nodes: dict[int, np.ndarray]
    marks: Marks
    rewards: dict[str, float] = field(default_factory=dict)
    command: list[float] | None = None
    moment: tuple[int, float] | None = None
    """The clip, and the seconds into it."""
    note: str = ""


class Reel:
    """Training is faster than life, so it is shown in stretches of a few seconds, with the steps between left out.

    A run that is slower than life comes in bursts, one for each rollout. Those are spread out into slow motion.
    """

    def __init__(self, show: Callable[[Frame], None], clock: Callable[[], float] = time.perf_counter) -> None:
        self._show, self._clock, self._changed = show, clock, threading.Condition()
        self._waiting = collections.deque[tuple[Frame, float]]()
        """Each with the seconds for which it stays on show."""
        self._arrivals = collections.deque[tuple[float, float]](maxlen=200)
        """The time and the `dt` of the last frames of this stretch."""
        self._is_recording, self._is_closed = True, False
        self._queued = self._rested_at = 0.0
        self._thread = threading.Thread(target=self._play, name="isogym-reel", daemon=True)
        self._thread.start()

    def wants_frames(self) -> bool:
        """Whether it is time to record."""
        if not self._is_recording and self._queued <= LOW and self._clock() >= self._rested_at:
            self._is_recording = True
            self._arrivals.clear()
        return self._is_recording

    def record(self, frame: Frame, cost: float) -> None:
        """Queue the next frame of a stretch. `cost` is the seconds that it took to make."""
        now = self._clock()
        self._rested_at = max(self._rested_at, now - STRETCH) + cost / MOST_COST
        self._rested_at = min(self._rested_at, now + 5 * STRETCH)
        self._arrivals.append((now, frame.dt))
        simulated = sum(dt for _, dt in self._arrivals)
        # A little faster than they come, so that the queue drains.
        slowness = max(0.9 * (now - self._arrivals[0][0]) / max(simulated, 1e-9), 1.0)
        with self._changed:
            self._waiting.append((frame, frame.dt * slowness))
            self._queued += frame.dt
            self._is_recording = self._queued < STRETCH
            self._changed.notify()

    def cut(self, frame: Frame | None = None) -> None:
        """Drop what waits, and show this frame at once."""
        with self._changed:
            self._waiting.clear()
            self._arrivals.clear()
            self._queued, self._is_recording = 0.0, True
            if frame is not None:
                self._waiting.append((frame, 0.0))
                self._queued = frame.dt
                self._changed.notify()

    def _play(self) -> None:
        due = 0.0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed, min(max(due - self._clock(), 0.0), 1.0))
                self._changed.wait_for(lambda: self._waiting or self._is_closed)
                if self._is_closed:
                    return
                frame, stay = self._waiting.popleft()
                self._queued -= frame.dt
            due = max(due, self._clock() - stay) + stay
            self._show(frame)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()
