"""What the stock commands share, and the command that is none."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor

from isogym.configs import clone
from isogym.errors import ConfigError
from isogym.isaaclab.managers.cfg import CommandTermCfg
from isogym.isaaclab.managers.terms import CommandTerm
from isogym.isaaclab.markers import VisualizationMarkers
from isogym.isaaclab.utils.configclass import configclass
from isogym.sim.arrays import as_tensor

Range = tuple[float, float]


def marker(cfg: Any, name: str, scale: tuple[float, float, float]) -> Any:
    """A copy of a ready-made marker, with this size for its first shape."""
    cfg = clone(cfg).replace(prim_path=f"/Visuals/Command/{name}")
    next(iter(cfg.markers.values())).scale = scale
    return cfg


class StockCommand(CommandTerm):
    """A command for the asset `cfg.asset_name`."""

    metrics_of_the_task = ("success_rate",)
    _visualizers: ClassVar[tuple[str, ...]] = ()
    """The attributes that hold its markers. The cfg has a field for each, with `_cfg` after the name."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.robot = env.scene[cfg.asset_name]

    def _zeros(self, *columns: int) -> Tensor:
        return torch.zeros(self.num_envs, *columns, device=self.device)

    def _data(self, field: str) -> Tensor:
        return as_tensor(getattr(self.robot.data, field))

    def _draw(self, env_ids: Any, *ranges: Range) -> Tensor:
        """A row for each env, with a uniform draw from each range."""
        like = self.time_left[env_ids]
        return torch.stack([lower + (upper - lower) * torch.rand_like(like) for lower, upper in ranges], dim=1)

    def _with_chance(self, env_ids: Any, chance: float) -> Tensor:
        return torch.rand_like(self.time_left[env_ids]) < chance

    def _set_debug_vis_impl(self, debug_vis: bool) -> None:
        for name in self._visualizers:
            if debug_vis and not hasattr(self, name) and hasattr(self.cfg, f"{name}_cfg"):
                setattr(self, name, VisualizationMarkers(getattr(self.cfg, f"{name}_cfg")))
            if hasattr(self, name):
                getattr(self, name).set_visibility(debug_vis)


class NullCommand(CommandTerm):
    """Holds the place of a command in a task that has none."""

    @property
    def command(self) -> Tensor:
        raise ConfigError("A NullCommand has no command to read.")

    def _resample(self, env_ids: Any) -> None:
        pass

    def _resample_command(self, env_ids: Any) -> None:
        pass

    def _update_metrics(self) -> None:
        pass

    def _update_command(self) -> None:
        pass


@configclass
class NullCommandCfg(CommandTermCfg):
    class_type: Any = NullCommand
    resampling_time_range: Range = (math.inf, math.inf)
