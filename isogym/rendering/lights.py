"""The lights of each env."""

import math

import numpy as np
import torch
import warp as wp

from isogym.rendering.cfg import LightCfg, LightingCfg
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import Saved
from isogym.usd.looks.lights import Light, Lighting
from isogym.usd.looks.normals import unit
from isogym.usd.visuals import STILL


def _as_light(cfg: LightCfg) -> Light:
    return Light(
        "",
        "distant" if cfg.kind == "directional" else "point",
        STILL,
        np.array(cfg.position, float),
        unit(np.array(cfg.direction, float)),
        cfg.intensity * np.array(cfg.color, float),
        attenuation=(0.0, 0.0, 1.0),
        cone=cfg.cone if cfg.kind == "spot" else math.pi,
        casts_shadows=cfg.casts_shadows,
    )


def nominal_lighting(sim: SimulationContext, cfg: LightingCfg) -> Lighting:
    """What a cfg comes to, with nothing left unstated: the sun or the stage's lights, and then the cfg's own."""
    stage = sim.render_context.lighting if cfg.from_stage else Lighting()
    sun = _as_light(LightCfg(direction=cfg.direction, intensity=cfg.intensity if stage.headlight is None else 0.0))
    return Lighting(
        [*(stage.lights or [sun]), *map(_as_light, cfg.lights)],
        np.full(3, cfg.ambient) if stage.ambient is None else stage.ambient,
        cfg.sky_color if stage.sky_color is None else stage.sky_color,
        stage.headlight,
    )


def is_one_sun(lighting: Lighting) -> bool:
    """Whether its only light is directional and fixed."""
    return [(each.kind, each.body) for each in lighting.lights] == [("distant", STILL)]


class Lights:
    """`sim.render_context.lights`: each env's lights. The next image shows what is written to these arrays.

    The sun comes first, or else the stage's lights, and then those of `LightingCfg.lights`. A light's position and
    direction are in the env's frame, unless it rides on a body.
    """

    def __init__(self, sim: SimulationContext, cfg: LightingCfg) -> None:
        def repeated(value: object) -> ProxyArray:
            values = torch.tensor(np.array(value), dtype=torch.float32)
            array = sim.zeros(*values.shape[:-1], dtype=wp.vec3, contiguous=True)
            array.torch.copy_(values)
            return array

        self.nominal = nominal_lighting(sim, cfg)
        """What every env starts with."""
        self.position = repeated([each.position for each in self.nominal.lights])
        """`[N, lights]` vec3, m."""
        self.direction = repeated([each.direction for each in self.nominal.lights])
        """`[N, lights]` vec3: the way that each shines."""
        self.strength = repeated([each.strength for each in self.nominal.lights])
        """`[N, lights]` vec3: colour times intensity, in linear RGB."""
        self.ambient = repeated(self.nominal.ambient)
        """`[N]` vec3, in linear RGB."""
        self.sky_color = repeated(self.nominal.sky_color)
        """`[N]` vec3, as displayed."""

    def saved_arrays(self) -> Saved:
        """What a snapshot keeps."""
        return {name: getattr(self, name) for name in ("position", "direction", "strength", "ambient", "sky_color")}
