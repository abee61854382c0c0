"""Terms as cfgs. Their numbers are live: set one on `env.cfg`, and the next step uses it."""

import copy
import dataclasses
import math
import numbers
import pickle
from collections.abc import Container, Sequence
from typing import Any, ClassVar, Literal, Self, TypeVar

import warp as wp

from isogym.configs import MISSING, clone, configclass
from isogym.configs.base import by_keyword, children, is_cfg, resolve_type, to_dict
from isogym.configs.checks import require_range, require_vector
from isogym.envs.managers.noise import GaussianNoiseCfg as GaussianNoiseCfg
from isogym.envs.managers.noise import ModifierCfg, NoiseCfg, NoiseModelCfg
from isogym.envs.managers.noise import UniformNoiseCfg as UniformNoiseCfg
from isogym.errors import ConfigError

MAX_HISTORY = 1024
T = TypeVar("T")


class _Found(list[int]):
    """Ids that follow from the names. They are found anew whenever the cfg is resolved."""


def _given_ids(ids: Any, count: int, what: str) -> list[int]:
    if isinstance(ids, slice):
        return list(range(count)[ids])
    ids = ids.tolist() if hasattr(ids, "tolist") else ids
    ids = list(ids) if isinstance(ids, Sequence) else [ids]
    if not all(isinstance(each, numbers.Integral) and -count <= int(each) < count for each in ids):
        raise ConfigError(f"{what} must be integers from 0 to {count - 1}, got {ids!r}.")
    return [int(each) % count for each in ids]


@configclass
class SceneEntityCfg:
    """An entity of the scene, and some of its joints or bodies, by regex or by index. None selects all."""

    name: str = MISSING
    """The entity's name in the scene."""
    joint_names: str | list[str] | None = None
    """Regular expressions that must match whole joint names. None selects all."""
    body_names: str | list[str] | None = None
    """The same for bodies. For a sensor, they select among the bodies that it watches."""
    preserve_order: bool = False
    """Whether the order is that of the patterns, and not of the robot."""
    joint_ids: Any = by_keyword(None)
    """Joint indices in place of names, in the order given. A torch term finds the selected ones here."""
    body_ids: Any = by_keyword(None)
    """The same for bodies."""

    def resolved(self, scene: Any) -> Self:
        """A copy with `joint_ids` and `body_ids`. A sensor numbers only its own bodies."""
        if self.name not in scene:
            raise ConfigError(f"The scene has no {self.name!r}. Valid choices: {', '.join(scene.keys())}.")
        result, entity = copy.copy(self), scene[self.name]
        for kind, finder in (("joint", "find_joints"), ("body", "find_bodies")):
            patterns = getattr(self, f"{kind}_names")
            if patterns is not None and not hasattr(entity, finder):
                raise ConfigError(f"{self.name!r} has no {kind} names to select.")
            count, given = len(getattr(entity, f"{kind}_names", ())), getattr(self, f"{kind}_ids")
            found = range(count) if patterns is None else getattr(entity, finder)(patterns, self.preserve_order)[0]
            ids = (
                _Found(found) if given is None or isinstance(given, _Found) else _given_ids(given, count, f"{kind}_ids")
            )
            if patterns is not None and ids != list(found):
                raise ConfigError(
                    f"{kind}_names select {list(found)}, but {kind}_ids are {ids}. Give one or the other."
                )
            setattr(result, f"{kind}_ids", ids)
        return result


class _ByName:
    """Stands for a Warp function in a pickle, and comes back as that function, as a Python one would."""

    def __init__(self, function: wp.Function) -> None:
        self._name = to_dict(function)
        if "<" in self._name:
            raise pickle.PicklingError(f"Cannot pickle {self._name}. Define it at the top level of a module.")

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_type, (self._name,)


def _picklable(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _ByName(each) if isinstance(each, wp.Function) else each for name, each in values.items()}


@configclass
class TermCfg:
    """A function and its arguments. It is the base of every term's cfg, and an env cfg's `success` is one."""

    func: Any = MISSING
    """A `wp.func`; or, on torch tensors, `func(env, **params)` or a `ManagerTermBase`. Or its `"module:name"`."""
    params: dict[str, Any] = dataclasses.field(default_factory=dict, kw_only=True)
    """The function's arguments, by name. Numbers among them may be changed while the env runs."""

    def __deepcopy__(self, _: object) -> Self:
        """As `clone` does it, because Gymnasium copies what a task is registered with."""
        result = copy.copy(self)
        vars(result).update(clone(vars(self)))
        return result

    def __copy__(self) -> Self:
        result = object.__new__(type(self))
        vars(result).update(vars(self))
        return result

    def __getstate__(self) -> dict[str, Any]:
        """For pickle alone, since both kinds of copy are defined above."""
        return _picklable(vars(self)) | {"params": _picklable(self.params)}


class ManagerTermBase:
    """A torch term with a state of its own. Calls get `env` and the cfg's `params`."""

    holds_task_state: ClassVar[bool] = True
    """Whether snapshots keep the arrays and numbers among its attributes."""

    def __init__(self, cfg: Any, env: Any) -> None:
        self.cfg, self._env, self.num_envs, self.device = cfg, env, env.num_envs, env.device

    def reset(self, env_ids: Any = None) -> Any:
        """These envs begin new episodes."""


@configclass
class RewardTermCfg(TermCfg):
    """One part of the reward. Its function returns one number for each env."""

    weight: float = MISSING
    """The term adds `weight * value * step_dt` to each step's reward, so a weight is a reward per second."""

    def check(self) -> None:
        require_vector(1, weight=[self.weight])


@configclass
class TerminationTermCfg(TermCfg):
    """A condition that ends an episode. Its function returns one bool for each env."""

    time_out: bool = False
    """Whether it truncates an episode, so that trainers bootstrap past it."""


@configclass
class EventTermCfg(TermCfg):
    """A change to some envs, such as a reset of a robot, a push, or new masses. Its function returns nothing."""

    mode: Literal["prestartup", "startup", "reset", "interval"] = MISSING
    """Start-up events run when the env is made, and again when it is seeded. Before them, and before the stage is
    parsed, a "prestartup" event in torch may edit it."""
    interval_range_s: tuple[float, float] | None = None
    """For the mode "interval": the least and the most seconds between two calls. Each env draws its own waits."""
    is_global_time: bool = by_keyword(False)
    """Whether all envs wait together instead, whatever their resets."""
    resample_interval_on_reset: bool = by_keyword(True)
    """Whether a reset starts an env's wait anew."""
    min_step_count_between_reset: int = by_keyword(0)
    """A reset event passes over an env in which it ran fewer steps ago."""

    def check(self) -> None:
        if self.mode == "interval":
            require_range(interval_range_s=self.interval_range_s)
        if not (isinstance(rest := self.min_step_count_between_reset, int) and 0 <= rest < 2**30):
            raise ConfigError(f"min_step_count_between_reset must be a number of steps, got {rest!r}.")


@configclass
class CurriculumTermCfg(TermCfg):
    """It runs for the envs whose episodes end, before they reset. The number or dict that it returns is logged."""


def _require_steps(**values: object) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, int) and 0 <= value <= MAX_HISTORY):
            raise ConfigError(f"{name} must be a number of steps from 0 to {MAX_HISTORY}, got {value!r}.")


@configclass
class ObservationTermCfg(TermCfg):
    """One part of an observation group.

    The function's value passes through the fields below in their order: modifiers, noise, clip, scale, delay and
    history. After a reset, the first value stands in for those before it.
    """

    modifiers: list[ModifierCfg] | None = by_keyword(None)
    """Torch functions or filters that change the value, in order."""
    noise: NoiseCfg | NoiseModelCfg | None = None
    """It applies only if the group has `enable_corruption`."""
    clip: tuple[float, float] | None = None
    """`(lower, upper)`, in the value's own units."""
    scale: float | tuple[float, ...] | None = None
    """One factor, or one for each element."""
    delay_min_lag: int = 0
    """The least delay, in env steps."""
    delay_max_lag: int = 0
    """The most delay, in env steps. Each env draws its own at each reset."""
    delay_hold_prob: float = by_keyword(1.0)
    """The chance at each step that an env keeps its lag, and does not draw another."""
    history_length: int = 0
    """Steps to show, oldest first."""
    flatten_history_dim: bool = by_keyword(True)
    """If False, the history is a dimension of its own, after the env's."""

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

    __takes_members__ = True

    enable_corruption: bool = False
    """Whether the terms' noise applies."""
    concatenate_terms: bool = True
    """If False, the group is a dict of tensors by term."""
    history_length: int | None = None
    """Steps of history for every term, in place of each term's own."""
    terms: dict[str, ObservationTermCfg | None] = {}
    """Terms by name. They follow those that are declared as attributes."""
    flatten_terms: bool = by_keyword(True)
    """If False, a torch term keeps its shape, as an image needs."""
    concatenate_dim: int = by_keyword(-1)
    """Counted without the env's dimension."""
    flatten_history_dim: bool = by_keyword(True)
    """With the group's `history_length`: if False, the history is a dimension of its own, after the env's."""
    history_order: Literal["term", "time"] = by_keyword("term")
    """With the group's `history_length`: by "term", a term's steps lie together, and by "time", a step's terms do."""

    def check(self) -> None:
        _require_steps(history_length=self.history_length)


_NEEDED = {
    RewardTermCfg: ("func", "params", "weight"),
    EventTermCfg: ("func", "params", "mode"),
    ObservationGroupCfg: ("enable_corruption",),
}


def _serves_as(cfg: object, kind: type) -> bool:
    """A cfg of another library's class does, if it has the fields that are needed."""
    if isinstance(cfg, TermCfg | ObservationGroupCfg | type):
        return isinstance(cfg, kind)
    needed = _NEEDED.get(kind, ("func", "params") if issubclass(kind, TermCfg) else ("class_type",))
    return all(hasattr(cfg, name) for name in needed)


def members(holder: Any, kind: type[T], where: str, settings: Container[str] = ()) -> dict[str, T]:
    """The terms of a configclass or a dict, without those that are None."""
    if holder is not None and (isinstance(holder, kind) or not (is_cfg(holder) or isinstance(holder, dict))):
        raise ConfigError(
            f"{where} must be a dict of terms by name, or a configclass instance that has them as fields."
        )
    found = {name: each for name, each in children(holder).items() if each is not None and name not in settings}
    for name, each in found.items():
        if not _serves_as(each, kind):
            raise ConfigError(f"{where}.{name} must be a {kind.__name__} or None, got {type(each).__name__}.")
    return found
