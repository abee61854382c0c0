"""`isaaclab.utils.timer`."""

import contextlib
import statistics
import time
from typing import Any, ClassVar, Self

import warp as wp

from isogym.errors import LifecycleError, unknown_name

__all__ = ["Timer", "TimerError"]

TimerError = LifecycleError
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Timer(contextlib.ContextDecorator):
    """A stopwatch, context manager and decorator. It prints `msg` on exit, and keeps its times under `name`."""

    enable_display_output: ClassVar[bool] = True
    _times: ClassVar[dict[str, list[float]]] = {}

    def __init__(
        self,
        msg: str | None = None,
        name: str | None = None,
        enable: bool = True,
        time_unit: str = "s",
        activity: str | None = None,
        *,
        synchronize: str = "stop",
        device: Any = None,
    ) -> None:
        if time_unit not in _PER_SECOND:
            raise unknown_name("time unit", time_unit, _PER_SECOND)
        self._msg, self._name, self._enable, self._unit = msg, name, enable, time_unit
        self._synchronize, self._device = synchronize, device
        self._started: float | None = None
        self.total_run_time = 0.0
        """Seconds from the last start to its stop."""

    def __str__(self) -> str:
        return f"{self.total_run_time * _PER_SECOND[self._unit]:.6f} {self._unit}"

    @property
    def time_elapsed(self) -> float:
        """Seconds since the start."""
        return 0.0 if self._started is None else time.perf_counter() - self._started

    def start(self) -> None:
        if self._started is not None:
            raise TimerError("The timer is already running.")
        if self._enable:
            self._wait_for_device("both")
            self._started = time.perf_counter()

    def stop(self) -> None:
        if not self._enable:
            return
        if self._started is None:
            raise TimerError("The timer is not running.")
        self._wait_for_device("both", "stop")
        self.total_run_time, self._started = self.time_elapsed, None
        if self._name is not None:
            self._times.setdefault(self._name, []).append(self.total_run_time)

    def _wait_for_device(self, *modes: str) -> None:
        if self._synchronize in modes:
            wp.synchronize_device(self._device)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self._enable and self.enable_display_output and self._msg is not None:
            print(self._msg, self)

    @classmethod
    def reset(cls, name: str | None = None) -> None:
        """Forget the times kept under `name`, or all."""
        for each in list(cls._times) if name is None else [name]:
            cls._times.pop(each, None)

    @classmethod
    def get_timer_statistics(cls, name: str) -> dict[str, float]:
        """The mean, std, n and last of the times kept under `name`, in seconds."""
        if name not in cls._times:
            raise TimerError(f"No timer named {name!r} has stopped.")
        times = cls._times[name]
        spread = statistics.stdev(times) if len(times) > 1 else 0.0
        return {"mean": statistics.fmean(times), "std": spread, "n": len(times), "last": times[-1]}

    @classmethod
    def get_timer_info(cls, name: str) -> float:
        """The last time kept under `name`, in seconds."""
        return cls.get_timer_statistics(name)["last"]
