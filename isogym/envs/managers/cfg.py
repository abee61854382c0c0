"""Terms as cfgs. Their numbers are live: set one on `env.cfg`, and the next step uses it."""

import copy
import dataclasses
import math
from typing import Any, Literal, Self

from isogym.configs import MISSING, clone, configclass
from isogym.configs.base import children
from isogym.configs.checks import require_non_negative, require_range, require_vector
from isogym.errors import ConfigError

MAX_HISTORY = 1024


@configclass
class SceneEntityCfg:
    """An entity of the scene, and some of its joints or bodies, by regex. None selects all."""

    name: str = MISSING
    joint_names: str | list[str] | None = None
    body_names: str | list[str] | None = None
    preserve_order: bool = False
    """Whether the order is that of the patterns, and not of the robot."""

    def resolved(self, scene: Any) -> Self:
        """A copy with `joint_ids` and `body_ids`. A sensor numbers only its own bodies."""
        if self.name not in scene:
            raise ConfigError(f"The scene has no {self.name!r}. Valid choices: {', '.join(scene.keys())}.")
        result, entity = copy.copy(self), scene[self.name]
        for kind, finder in (("joint", "find_joints"), ("body", "find_bodies")):
            patterns = getattr(self, f"{kind}_names")
            if patterns is not None and not hasattr(entity, finder):
                raise ConfigError(f"{self.name!r} has no {kind} names to select.")
            every = list(range(len(getattr(entity, f"{kind}_names", ()))))
            setattr(
                result,
                f"{kind}_ids",
                every if patterns is None else getattr(entity, finder)(patterns, self.preserve_order)[0],
            )
        return result


@configclass
class TermCfg:
    func: Any = MISSING
    """A `wp.func`; or, on torch tensors, `func(env, **params)` or a `ManagerTermBase`. Or its `"module:name"`."""
    params: dict[str, Any] = dataclasses.field(default_factory=dict, kw_only=True)

    def __deepcopy__(self, _: object) -> Self:
        """As `clone` does it, because Gymnasium copies what a task is registered with."""
        result = copy.copy(self)
        vars(result).update(clone(vars(self)))
        return result


class ManagerTermBase:
    """A torch term with a state of its own. Calls get `env` and the cfg's `params`."""

    def __init__(self, cfg: TermCfg, env: Any) -> None:
        self.cfg, self._env, self.num_envs, self.device = cfg, env, env.num_envs, env.device

    def reset(self, env_ids: Any) -> None:
        """These envs begin new episodes."""


@configclass
class RewardTermCfg(TermCfg):
    weight: float = MISSING
    """The reward is `weight * value * step_dt`."""

    def check(self) -> None:
        require_vector(1, weight=[self.weight])


@configclass
class TerminationTermCfg(TermCfg):
    time_out: bool = False
    """Whether it truncates an episode, so that trainers bootstrap past it."""


@configclass
class EventTermCfg(TermCfg):
    mode: Literal["startup", "reset", "interval"] = MISSING
    """Start-up events run when the env is made, and again when it is seeded."""
    interval_range_s: tuple[float, float] | None = None
    """Each env draws its own waits."""

    def check(self) -> None:
        if self.mode == "interval":
            require_range(interval_range_s=self.interval_range_s)


@configclass
class CurriculumTermCfg(TermCfg):
    """It runs for the envs whose episodes end, before they reset. What it returns is logged."""


@configclass
class UniformNoiseCfg:
    n_min: float = -1.0
    n_max: float = 1.0

    def check(self) -> None:
        require_range(noise=(self.n_min, self.n_max))


@configclass
class GaussianNoiseCfg:
    mean: float = 0.0
    std: float = 1.0

    def check(self) -> None:
        require_non_negative(std=self.std)


def _require_steps(**values: object) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, int) and 0 <= value <= MAX_HISTORY):
            raise ConfigError(f"{name} must be a number of steps from 0 to {MAX_HISTORY}, got {value!r}.")


@configclass
class ObservationTermCfg(TermCfg):
    """Its fields apply in this order. After a reset, the first value stands in for those before it."""

    noise: UniformNoiseCfg | GaussianNoiseCfg | None = None
    clip: tuple[float, float] | None = None
    scale: float | tuple[float, ...] | None = None
    delay_min_lag: int = 0
    delay_max_lag: int = 0
    """In env steps. Each env draws its lag at each reset."""
    history_length: int = 0
    """Steps to show, oldest first."""

    def check(self) -> None:
        _require_steps(
            delay_min_lag=self.delay_min_lag, delay_max_lag=self.delay_max_lag, history_length=self.history_length
        )
        require_range(delay=(self.delay_min_lag, self.delay_max_lag))
        require_bounds(self.clip)


def require_bounds(clip: Any) -> None:
    if clip is not None and not (isinstance(clip, tuple | list) and len(clip) == 2 and -math.inf <= clip[0] <= clip[1]):
        raise ConfigError(f"clip must be None or (lower, upper), got {clip!r}.")


@configclass
class ObservationGroupCfg:
    """Declare terms as attributes of a subclass, or in `terms`. They are joined in that order."""

    enable_corruption: bool = False
    """Whether the terms' noise applies."""
    concatenate_terms: bool = True
    """Accepted for ported tasks. A group is always one tensor."""
    history_length: int | None = None
    """In place of each term's own."""
    terms: dict[str, ObservationTermCfg | None] = {}

    def check(self) -> None:
        _require_steps(history_length=self.history_length)
        if not self.concatenate_terms:
            raise ConfigError("A group is always one tensor. Put terms that must stay apart in groups of their own.")


def members(holder: Any, kind: type, where: str, settings: Any = ()) -> dict[str, Any]:
    """The terms of a configclass or a dict, without those that are None."""
    found = {name: each for name, each in children(holder).items() if each is not None and name not in settings}
    if holder is not None and (isinstance(holder, type | kind | list | tuple)):
        raise ConfigError(
            f"{where} must be a dict of terms by name, or a configclass instance that has them as fields."
        )
    for name, each in found.items():
        if not isinstance(each, kind):
            raise ConfigError(f"{where}.{name} must be a {kind.__name__} or None, got {type(each).__name__}.")
    return found
