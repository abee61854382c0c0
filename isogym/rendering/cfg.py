"""Settings of renderers, videos and visualizers. This module imports none of them."""

import dataclasses
import math
import numbers
from pathlib import Path
from typing import Any, ClassVar, Literal

from isogym.configs import configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive, require_vector
from isogym.errors import ConfigError, UnavailableError, unknown_name
from isogym.rendering.patterns import PATTERNS
from isogym.sim import BackendCfg
from isogym.sim.plugins import Plugins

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
class LightCfg:
    """A directional, point or spot light. It is fixed in each env."""

    kind: Literal["directional", "point", "spot"] = "directional"
    """Parallel rays as from the sun, a point that shines all round, or a cone from a point."""
    position: Vec3 = (0.0, 0.0, 2.0)
    """Where a point or spot light is, in the env's frame, m."""
    direction: Vec3 = (0.0, 0.0, -1.0)
    """The way that a directional or spot light shines."""
    intensity: float = 0.5
    """At 1, a white surface that faces the light shows white. For a point or spot light, that holds at 1 m, and the
    light falls off with the square of the distance."""
    color: Vec3 = (1.0, 1.0, 1.0)
    """Linear RGB, which multiplies `intensity`."""
    cone: float = math.pi / 6
    """The angle from a spot light's axis to its edge, rad."""
    casts_shadows: bool = True
    """Whether it casts shadows in a renderer that has `shadows` on."""

    def check(self) -> None:
        require_vector(3, position=self.position, direction=self.direction, color=self.color)
        require_positive(direction=max(map(abs, self.direction)), cone=self.cone)
        require_non_negative(intensity=self.intensity, color=min(self.color))


@configclass
class LightingCfg:
    """A sun, a sky and any further lights."""

    direction: Vec3 = (0.35, 0.45, -0.82)
    """The way that the sunlight travels."""
    intensity: float = 0.62
    """The sun's. At 1, a white surface that faces it shows white."""
    ambient: float = 0.5
    """The light that falls on every surface from all around, on the same scale."""
    sky_color: Vec3 = (0.93, 0.95, 0.98)
    """What a ray that hits nothing shows: RGB as displayed, from 0 to 1."""
    lights: list[LightCfg] = []
    """Lights besides the sun."""
    from_stage: bool = False
    """Whether the stage's lights, ambient light and sky, such as those of a scene's file, replace the sun, `ambient`
    and `sky_color`. Each of the three stays if the stage states none."""

    def check(self) -> None:
        require_vector(3, direction=self.direction, sky_color=self.sky_color)
        require_positive(direction=max(map(abs, self.direction)))
        require_non_negative(intensity=self.intensity, ambient=self.ambient, sky_color=min(self.sky_color))
        if not isinstance(self.lights, list | tuple) or not all(isinstance(each, LightCfg) for each in self.lights):
            raise ConfigError(f"lights must be a list of LightCfg, got {self.lights!r}.")


@configclass
class TextureBankCfg:
    """A set of images to randomise textures with: your own, generated ones, or both."""

    files: list[str] = []
    """Image files, and folders, which are searched to any depth."""
    procedural: int | None = None
    """How many images to generate. By default 256, or none if there are `files`."""
    seed: int = 0
    """Names the generated set. Two seeds share no image, so another seed is a held-out set."""
    patterns: list[str] = list(PATTERNS)
    """The kinds of image to generate, in turn. Leave some out of training to test on kinds that it never saw."""
    resolution: int = 64
    """Every image is scaled to a square with this many texels a side."""

    def check(self) -> None:
        require_image_size(resolution=self.resolution)
        for name, value in (("procedural", self.procedural or 0), ("seed", self.seed)):
            if not isinstance(value, numbers.Integral) or value < 0:
                raise ConfigError(f"{name} must be a whole number, zero or more, got {value!r}.")
        if not isinstance(self.files, list | tuple):
            raise ConfigError(f"files must be a list of paths, got {self.files!r}.")
        for name in [self.patterns] if isinstance(self.patterns, str) else self.patterns or ["nothing"]:
            if name not in PATTERNS or isinstance(self.patterns, str):
                raise unknown_name("entry of the list patterns,", name, PATTERNS)
        if self.procedural == 0 and not self.files:
            raise ConfigError("This bank is empty. Give it files, or a number of procedural images.")


@configclass
class RendererCfg(BackendCfg):
    """Chooses a renderer and what it draws. Cameras with equal cfgs share one renderer."""

    role = "renderer"
    name: ClassVar[str]
    """What `renderer=` calls it."""
    shadows: bool = False
    """Whether lights cast shadows. Each light then costs one more ray for each pixel that it lights."""
    lighting: LightingCfg = LightingCfg()
    """Global: every renderer of a simulation must have the same."""
    textures: bool = False
    """Whether to draw the scene's own textures and opacities. Without it, each surface is solid and has its mean
    colour. A bank's textures are drawn either way."""
    smooth_normals: bool = False
    """Whether meshes are shaded as curved surfaces, or else face by face. The `normals` image follows it."""


@configclass
class WarpRendererCfg(RendererCfg):
    """isogym's own ray caster, which draws everything that a camera can ask for."""

    name = "warp"
    class_type = "isogym.rendering.tracer.renderer:WarpRenderer"


@configclass
class NewtonWarpRendererCfg(RendererCfg):
    """Newton's camera, with any physics. It warns of each setting that it does not draw."""

    name = "newton_warp"
    class_type = "isogym.backends.newton.renderer:NewtonWarpRenderer"


RENDERERS = Plugins(
    "renderer",
    "isogym.renderers",
    {each.name: f"{__name__}:{each.__name__}" for each in (WarpRendererCfg, NewtonWarpRendererCfg)},
)


def renderer_cfg(name: str) -> RendererCfg:
    """The default settings of a renderer: ours, or one that a package lists under `isogym.renderers`."""
    if name in ("isaac_rtx", "ovrtx") and name not in RENDERERS.targets():
        raise UnavailableError(f"renderer={name} is not built yet. Use {' or '.join(RENDERERS.built_in)}.")
    kind = RENDERERS.load(name)
    if not (isinstance(kind, type) and issubclass(kind, RendererCfg)):
        raise ConfigError(f"renderer={name}: its entry point must name a subclass of RendererCfg, and names {kind!r}.")
    return kind()


@configclass
class ViewerCfg:
    """The camera of `env.render()` and of videos. It follows a robot's root."""

    resolution: tuple[int, int] = (960, 540)
    """The image's width and height, in pixels."""
    env_index: int = 0
    """The env to show."""
    asset_name: str | None = None
    """The entity to follow. None takes the first articulation."""
    eye: Vec3 | None = None
    """The camera's position from the root, in world axes, m. None is far enough to show the whole robot."""
    lookat: Vec3 | None = None
    """The point that it looks at, likewise. None takes the middle of the robots."""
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
    """Chooses a visualizer, for the list `SimulationCfg.visualizer_cfgs`."""

    role = "visualizer"
    class_type: Any = dataclasses.field(default="isogym.rendering.visualizers:make_visualizer", kw_only=True)
    visualizer_type: Literal["viser", "rerun", "usd"] | str = "viser"
    """One of ours, or a name that a package lists under the entry point group `isogym.visualizers`."""
    env_index: int = 0
    """The env that is recorded, or that the browser view shows first."""
    path: str | Path | None = None
    """Of a recording. By default, isogym.rrd or isogym.usdc."""
    max_frames: int = 3000
    """A recording ends after these."""
    port: int = 8080
    """The browser view's. If it is taken, the next free one serves."""
    real_time: bool = False
    """Whether the browser view holds the simulation back to its own clock."""
    host: str = dataclasses.field(default="127.0.0.1", kw_only=True)
    """The IPv4 address or the name on which the browser view listens. Whoever reaches it can control the run."""

    def check(self) -> None:
        require_count(max_frames=self.max_frames)
        _require_env_index(self.env_index)
        if not (isinstance(self.host, str) and self.host.strip()):  # an empty one would mean every network
            raise ConfigError(f"host must be an address, such as 127.0.0.1, got {self.host!r}.")
        if self.port not in range(1, 2**16):
            raise ConfigError(f"port must be from 1 to 65535, got {self.port!r}.")
