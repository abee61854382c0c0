"""The cfgs of terms, with each version's fields."""

from typing import Any

from isogym.configs.checks import require_range
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.utils.configclass import MISSING, configclass


@configclass
class ManagerTermBaseCfg:
    """`func` is called as `func(env, **params)`. It may be a `ManagerTermBase` subclass, which is built first."""

    func: Any = MISSING
    params: dict[str, Any] = {}


@configclass
class RecorderTermCfg:
    class_type: Any = MISSING


@configclass
class ActionTermCfg:
    class_type: Any = MISSING
    asset_name: str = MISSING
    debug_vis: bool = False
    clip: dict[str, tuple[float, float]] | None = None
    """Bounds by joint regex, on the scaled action."""


@configclass
class CommandTermCfg:
    class_type: Any = MISSING
    resampling_time_range: tuple[float, float] = MISSING
    """In seconds."""
    debug_vis: bool = False
    if not versions.is_2x():
        cmd_kind: str | None = None
        element_names: list[Any] | None = None


@configclass
class CurriculumTermCfg(ManagerTermBaseCfg):
    """`func(env, env_ids, **params)` runs before those envs reset. The number or dict that it returns is logged."""


@configclass
class ObservationTermCfg(ManagerTermBaseCfg):
    """Its fields apply in this order."""

    modifiers: list[Any] | None = None
    noise: Any = None
    clip: tuple[float, float] | None = None
    scale: Any = None
    """A number, or one for each column. The manager's copy of the cfg holds it as a tensor."""
    if not versions.is_2x():
        delay_min_lag: int = 0
        delay_max_lag: int = 0
        delay_hold_prob: float = 1.0
        """The chance that an env keeps its lag from one step to the next."""
    history_length: int = 0
    flatten_history_dim: bool = True

    def validate_config(self) -> None:
        lags = getattr(self, "delay_min_lag", 0), getattr(self, "delay_max_lag", 0)
        if not all(isinstance(lag, int) and lag >= 0 for lag in lags):
            raise ConfigError(f"delay_min_lag and delay_max_lag must be numbers of steps, got {lags}.")
        require_range(delay=lags)


@configclass
class ObservationGroupCfg:
    """A subclass declares the terms as its fields."""

    __takes_members__ = True

    concatenate_terms: bool = True
    """If False, the group is a dict by term."""
    concatenate_dim: int = -1
    """Not counting the envs' axis."""
    enable_corruption: bool = False
    """Whether the terms' noise applies."""
    history_length: int | None = None
    """In place of each term's own, and with it `flatten_history_dim`."""
    flatten_history_dim: bool = True
    if not versions.is_2x():
        history_order: str = "term"
        """"term" keeps each term's steps together, and "time" each step's terms."""


@configclass
class EventTermCfg(ManagerTermBaseCfg):
    """`func(env, env_ids, **params)`."""

    mode: str = MISSING
    """"prestartup", "startup", "reset", "interval", or a name that the env applies itself."""
    interval_range_s: tuple[float, float] | None = None
    is_global_time: bool = False
    """Whether all envs share one wait."""
    if not versions.is_2x():
        resample_interval_on_reset: bool = True
    min_step_count_between_reset: int = 0


@configclass
class RewardTermCfg(ManagerTermBaseCfg):
    weight: float = MISSING
    """The reward is `weight * value * step_dt`."""


@configclass
class TerminationTermCfg(ManagerTermBaseCfg):
    time_out: bool = False
    """Whether it truncates the episode. Nothing else does, not even `episode_length_s`."""
