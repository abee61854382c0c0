"""Settings of renderers, videos and visualizers. This module imports none of them."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Literal

from isogym.configs import configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive, require_vector
from isogym.errors import ConfigError, UnavailableError, unknown_name
from isogym.sim import BackendCfg

Vec3 = tuple[float, float, float]
MAX_IMAGE_SIDE = 8192


def require_image_size(**sides: Any) -> None:
    require_count(**sides)
    if max(sides.values()) > MAX_IMAGE_SIDE:
        raise ConfigError(f"An image's sides may have {MAX_IMAGE_SIDE} pixels, got {sides}.")


def _require_env_index(index: object) -> None:
    if not isinstance(index, int) or index < 0:
        raise ConfigError(f"env_index must be an env's number, got {index!r}.")


@configclass
class LightingCfg:
    """A sun and a sky."""

    direction: Vec3 = (0.35, 0.45, -0.82)
    """In which the sunlight travels."""
    intensity: float = 0.62
    ambient: float = 0.5
    sky_color: Vec3 = (0.93, 0.95, 0.98)

    def check(self) -> None:
        require_vector(3, direction=self.direction, sky_color=self.sky_color)
        require_positive(direction=max(map(abs, self.direction)))
        require_non_negative(intensity=self.intensity, ambient=self.ambient, sky_color=min(self.sky_color))


@configclass
class RendererCfg(BackendCfg):
    """Cameras with equal cfgs share one renderer."""

    role = "renderer"
    name: ClassVar[str]
    """What `renderer=` calls it."""
    shadows: bool = False
    lighting: LightingCfg = LightingCfg()
    """Global: every renderer of a simulation must have the same."""


@configclass
class WarpRendererCfg(RendererCfg):
    name = "warp"
    class_type = "isogym.rendering.tracer.renderer:WarpRenderer"


@configclass
class NewtonWarpRendererCfg(RendererCfg):
    name = "newton_warp"
    class_type = "isogym.backends.newton.renderer:NewtonWarpRenderer"


def renderer_cfg(name: str) -> RendererCfg:
    """A renderer's default settings."""
    built = {each.name: each for each in (WarpRendererCfg, NewtonWarpRendererCfg)}
    if name in ("isaac_rtx", "ovrtx"):
        raise UnavailableError(f"renderer={name} is not built yet. Use {' or '.join(built)}.")
    if name not in built:
        raise unknown_name("renderer", name, built)
    return built[name]()


@configclass
class ViewerCfg:
    """The camera of `env.render()` and of videos. It follows a robot's root."""

    resolution: tuple[int, int] = (960, 540)
    env_index: int = 0
    asset_name: str | None = None
    """By default, the first articulation."""
    eye: Vec3 | None = None
    """From the root, in the world's axes. By default, far enough to show the whole robot."""
    lookat: Vec3 | None = None
    field_of_view: float = 30.0
    """From top to bottom, in degrees."""

    def check(self) -> None:
        require_vector(2, resolution=self.resolution)
        require_image_size(width=self.resolution[0], height=self.resolution[1])
        require_vector(3, eye=self.eye, lookat=self.lookat)
        require_positive(field_of_view=self.field_of_view)
        _require_env_index(self.env_index)
        if self.field_of_view >= 180 or (self.eye is not None and tuple(self.eye) == tuple(self.lookat or ())):
            raise ConfigError("field_of_view must be under 180, and eye and lookat must differ.")


@configclass
class VisualizerCfg(BackendCfg):
    role = "visualizer"
    class_type: Any = dataclasses.field(default="isogym.rendering.visualizers:make_visualizer", kw_only=True)
    visualizer_type: Literal["viser", "rerun", "usd"] = "viser"
    env_index: int = 0
    path: str | Path | None = None
    """Of a recording. By default, isogym.rrd or isogym.usdc."""
    max_frames: int = 3000
    """A recording ends after these."""
    port: int = 8080
    """On 127.0.0.1. If it is taken, the next free one serves."""
    real_time: bool = False
    """Whether the browser view holds the simulation back to its own clock."""

    def check(self) -> None:
        require_count(max_frames=self.max_frames)
        _require_env_index(self.env_index)
        if self.port not in range(1, 2**16):
            raise ConfigError(f"port must be from 1 to 65535, got {self.port!r}.")
