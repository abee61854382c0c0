"""Both ways in which a script starts Isaac Lab: `AppLauncher`, and 3.0's `launch_simulation`."""

import argparse
import contextlib
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from isogym.isaaclab import notices, versions
from isogym.isaaclab.app.arguments import VISUALIZERS, add_launcher_args, for_kit, visualizer_names
from isogym.isaaclab.app.devices import usable_device

Arguments = argparse.Namespace | dict[str, Any] | None

frame_limit: float = math.inf
"""How often an app says that it is running. It ends the loop of a script that would play for ever."""


class SimulationApp:
    """What a script's main loop asks whether to go on."""

    def __init__(self) -> None:
        self._frames, self._is_closed = 0, False

    def is_running(self) -> bool:
        self._frames += 1
        return not self.is_exiting()

    def is_exiting(self) -> bool:
        return self._is_closed or self._frames > frame_limit

    def update(self) -> None:
        """There is no window to draw."""

    def close(self, *_: Any, **__: Any) -> None:
        self._is_closed = True


class SimulationLauncher:
    """Reads the flags of `add_launcher_args`, and writes the device that will be used back into them."""

    def __init__(self, launcher_args: Arguments = None, **settings: Any) -> None:
        arguments = _as_dict(launcher_args)
        arguments.update(settings)
        if arguments.get("verbose") or arguments.get("info"):
            logging.basicConfig(format="%(message)s")
            logging.getLogger("isogym").setLevel(logging.DEBUG if arguments.get("verbose") else logging.INFO)
        for flag in for_kit(arguments):
            notices.accept(flag, "there is no Kit and no window; --viz viser shows an env in a browser")
        is_distributed = bool(arguments.get("distributed"))
        self.local_rank, self.global_rank = (
            int(os.getenv(name, 0)) * is_distributed for name in ("LOCAL_RANK", "RANK")
        )
        self.device: str | None = arguments.get("device")
        if self.device is not None or is_distributed:
            self.device = usable_device(self.device or "cuda:0")
            if is_distributed and self.device != "cpu":
                self.device = usable_device(f"cuda:{self.local_rank}")
            arguments["device"] = self.device
        self.device_id = int((self.device or "").partition(":")[2] or 0)

    def close(self, exit_code: int = 0) -> None:
        """Each env releases what it holds when it is closed."""


class AppLauncher(SimulationLauncher):
    """The launcher of 2.x's scripts."""

    add_app_launcher_args = staticmethod(add_launcher_args)

    def __init__(self, launcher_args: Arguments = None, **settings: Any) -> None:
        super().__init__(launcher_args, **settings)
        self.app = SimulationApp()


@dataclass
class Scan:
    """What a cfg asks for. Nothing here needs Kit."""

    resolved_physics_cfg: Any
    effective_cfg: Any
    needs_kit: bool = False


def scan(cfg: Any, launcher_args: Arguments = None) -> Scan:
    """`cfg` is an env's, a simulation's or a backend's. A `physics` among the arguments chooses the backend."""
    if name := _as_dict(launcher_args).get("physics"):
        versions.physics = name
    sim = getattr(cfg, "sim", cfg)
    return Scan(getattr(sim, "physics", sim), cfg)


def validate_launch(cfg: Any, launcher_args: Arguments = None) -> tuple[Scan, tuple[str, ...]]:
    """The scan, and the reasons to start Kit, of which there are none."""
    return scan(cfg, launcher_args), ()


@contextlib.contextmanager
def launch_simulation(cfg: Any, launcher_args: Arguments = None) -> Iterator[Any]:
    """Give `cfg` the device and the visualizers that the flags name. Yields its physics cfg."""
    arguments, sim = _as_dict(launcher_args), getattr(cfg, "sim", None)
    launcher = SimulationLauncher(arguments)
    if sim is not None and arguments.get("distributed"):
        sim.device = launcher.device
    if sim is not None and arguments.get("visualizer") is not None:
        from isogym.rendering import VisualizerCfg

        names: list[Any] = visualizer_names(arguments["visualizer"])
        sim.visualizer_cfgs = [VisualizerCfg(name) for name in names if name in VISUALIZERS]
    yield scan(cfg, arguments).resolved_physics_cfg


def _as_dict(arguments: Arguments) -> dict[str, Any]:
    return vars(arguments) if isinstance(arguments, argparse.Namespace) else {} if arguments is None else arguments
