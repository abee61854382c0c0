"""An action that sets the controls of a file's own actuators: MuJoCo's `ctrl`."""

from typing import Any

import numpy as np

from isogym.configs import configclass
from isogym.envs.layout import ActionLayout
from isogym.envs.managers.actions import ActionTerm, ActionTermCfg
from isogym.envs.mdp.joint_actions import JointMap, per_name, set_mapped
from isogym.errors import ConfigError
from isogym.sim import ProxyArray
from isogym.sim.arrays import table

__all__ = ["ControlActionCfg"]


@configclass
class ControlActionCfg(ActionTermCfg):
    """One action for each of a file's own actuators, whose control becomes `offset + scale * action`.

    Actuators belong to the scene, so `asset_name` is not read.
    """

    class_type = f"{__name__}:ControlAction"
    actuator_names: str | list[str] = ".*"
    """Regexes for the actuators to control."""
    preserve_order: bool = False
    """Order the actions as those regexes are listed, and not as the scene lists its actuators."""
    scale: float | dict[str, float] = 1.0
    """One number, or a dict by actuator regex, in which a missing actuator has 1."""
    offset: float | dict[str, float] = 0.0
    """One number, or a dict by actuator regex, in which a missing actuator has 0."""
    rescale_to_limits: bool = False
    """Map `offset + scale * action` from [-1, 1] onto each actuator's control range."""


class ControlAction(ActionTerm):
    needs_asset = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        cfg, actuators = self.cfg, self.sim.model.actuators
        if not actuators:
            raise ConfigError("The scene has no actuators. Use file_cfgs, or FileCfg(conventions='mujoco').")
        ids, self.names = self.sim.mechanisms.find_actuators(cfg.actuator_names, cfg.preserve_order)
        ranges = np.array([actuators[each].control_range if cfg.rescale_to_limits else (-1.0, 1.0) for each in ids])
        if unbounded := [name for name, own in zip(self.names, ranges, strict=True) if not np.isfinite(own).all()]:
            raise ConfigError(f"rescale_to_limits needs a control range, and {', '.join(unbounded)} has none.")
        self._middles, self._halves = ranges.mean(1), np.ptp(ranges, axis=1) / 2
        self.size, self._map = len(ids), JointMap()
        self._map.first, self._map.joints, self._map.clip = self.first, table(ids, int, self.sim.device), self.clip
        self._map.scale = self.live.view(f"{self.path}.scale", self.size, lambda: cfg.scale, self._scales)
        self._map.offset = self.live.view(f"{self.path}.offset", self.size, lambda: cfg.offset, self._offsets)

    def _scales(self, scale: float | dict[str, float]) -> np.ndarray:
        return self._halves * per_name(scale, self.names, 1.0, "actuator")

    def _offsets(self, offset: float | dict[str, float]) -> np.ndarray:
        return self._middles + self._halves * per_name(offset, self.names, 0.0, "actuator")

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(set_mapped, actions, self._map, self.sim.mechanisms.ctrl)

    def layout(self, name: str) -> ActionLayout:
        scale, offset = self._scales(self.cfg.scale).tolist(), self._offsets(self.cfg.offset).tolist()
        return ActionLayout(name, self.size, "control", scale, offset, self.cfg.clip, self.names)
