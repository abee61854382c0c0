"""What the tasks' settings share: a model file, and the way in which it asks to be stepped."""

import importlib.resources
from pathlib import Path
from typing import Any, Self

from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg
from isogym.configs import MISSING, clone, configclass, preset, replace, resolve_presets
from isogym.envs import DirectRLEnvCfg
from isogym.errors import ConfigError
from isogym.model import MUJOCO_COMPLIANCE, Options
from isogym.scene import file_options
from isogym.sim import SimulationCfg


def simulation(options: Options, iterations: int = 20, tolerance: float = 1e-3) -> SimulationCfg:
    """MuJoCo's own step, cone and softness. `fused` sweeps sparingly, since on a GPU all envs wait for the slowest."""
    fused = FusedCfg(iterations=iterations, tolerance=tolerance)
    physics = preset(fused.with_options(options), newton_mjwarp=NewtonCfg().with_options(options))
    softness: dict[str, Any] = dict.fromkeys(("contact_compliance", "limit_compliance"), MUJOCO_COMPLIANCE)
    return SimulationCfg(dt=options.timestep, gravity=options.gravity, physics=physics, **softness)


@configclass
class GymnasiumEnvCfg(DirectRLEnvCfg):
    """A task's own fields have the names and defaults of Gymnasium's arguments. Its `frame_skip` is `decimation`.

    The spaces follow from the file. `xml_file`, and the fields that choose observations, are read when the env is made.
    """

    action_space: Any = None
    observation_space: Any = None
    xml_file: str = MISSING
    """The name of one of Gymnasium's files, or else a path, which has a folder in it."""

    def model_path(self) -> Path:
        if not self.is_gymnasiums_file():
            return Path(self.xml_file).expanduser()
        return Path(str(importlib.resources.files("gymnasium").joinpath("envs", "mujoco", "assets", self.xml_file)))

    def is_gymnasiums_file(self) -> bool:
        return Path(self.xml_file).name == self.xml_file

    @classmethod
    def argument_names(cls) -> list[str]:
        """Those of Gymnasium's constructor."""
        own = [name for name in cls.__dataclass_fields__ if name not in DirectRLEnvCfg.__dataclass_fields__]
        return ["frame_skip", *own]

    def with_arguments(self, arguments: dict[str, Any]) -> Self:
        """A copy, set as by Gymnasium's constructor: a file brings its step, and episodes keep their step count."""
        cfg, steps = clone(self), self.max_episode_length()
        for name, value in arguments.items():
            setattr(cfg, name.replace("frame_skip", "decimation"), str(value) if isinstance(value, Path) else value)
        if not isinstance(cfg.decimation, int) or not isinstance(cfg.xml_file, str):
            raise ConfigError(f"frame_skip is a count and xml_file a path; got {cfg.decimation!r}, {cfg.xml_file!r}.")
        if "xml_file" in arguments:
            own = resolve_presets(cfg.sim.physics)
            sweeps = (own.iterations, own.tolerance) if isinstance(own, FusedCfg) else ()
            stated = simulation(file_options(cfg.model_path()) or Options(), *sweeps)
            cfg.sim = replace(cfg.sim, dt=stated.dt, gravity=stated.gravity, physics=stated.physics)
        cfg.episode_length_s = steps * cfg.decimation * cfg.sim.dt
        return cfg
