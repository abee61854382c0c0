"""Isaac Lab's curriculum terms."""

import dis
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from isogym.envs.mdp.curricula import read_address, write_address
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.managers import ManagerTermBase
from isogym.isaaclab.mdp.stock import StockClass, class_since


@class_since("2.2")
class modify_reward_weight(StockClass):
    """Sets a reward term's weight once more than `num_steps` env steps have passed, and gives the present weight."""

    is_schedule = True

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._term_cfg = env.reward_manager.get_term_cfg(cfg.params["term_name"])

    def __call__(self, env: Any, env_ids: Any, term_name: str, weight: float, num_steps: int) -> float:
        if self._term_cfg.weight != weight and env.common_step_counter > num_steps:
            self._term_cfg.weight = weight
        return self._term_cfg.weight


def _follows_the_step_count(function: Any) -> bool:
    """Whether `function(env, env_ids, value, ...)` reads the step counter, and neither the ids nor the old value.

    It then gives the same whenever it is called, so it may run between steps, and not at each reset.
    """
    if not inspect.isfunction(function) or function.__code__.co_argcount < 3:
        return False
    code = function.__code__
    env, *others = code.co_varnames[:3]
    if set(code.co_cellvars) & {env, *others}:
        return False
    attributes = set()
    for instruction, following in itertools.pairwise(dis.get_instructions(code)):
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if "LOAD_FAST" in instruction.opname and set(names) & set(others):
            return False
        if "LOAD_FAST" in instruction.opname and env in names:
            attributes.add(following.argval if following.opname == "LOAD_ATTR" else None)
    return "common_step_counter" in attributes and attributes <= {
        "common_step_counter",
        "max_episode_length",
        "step_dt",
    }


class modify_env_param(ManagerTermBase):
    """Sets the value at a dotted path from the env to `modify_fn(env, env_ids, value, **modify_params)`.

    `modify_fn` returns `NO_CHANGE` to leave it. One that reads only the step counter runs between steps.
    """

    NO_CHANGE = object()

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        if "address" not in cfg.params:
            raise ConfigError(f"{type(self).__name__} needs params['address'].")
        self._address = cfg.params["address"]
        is_stock_call = type(self).__call__ is modify_env_param.__call__
        self.is_schedule = is_stock_call and _follows_the_step_count(cfg.params.get("modify_fn"))

    def __call__(
        self,
        env: Any,
        env_ids: Any,
        address: str,
        modify_fn: Callable[..., Any],
        modify_params: dict[str, Any] | None = None,
    ) -> None:
        value = modify_fn(env, env_ids, read_address(env, self._address), **modify_params or {})
        if value is not self.NO_CHANGE:
            write_address(env, self._address, value)


class modify_term_cfg(modify_env_param):
    """The same, where "rewards.energy.weight" is short for "reward_manager.cfg.energy.weight"."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._address = self._address.replace("s.", "_manager.cfg.", 1)


def _between(initial: Any, final: Any, like: Any, share: float) -> Any:
    if isinstance(like, Sequence) and not isinstance(like, str | bytes):
        parts = [_between(*each, share) for each in zip(initial, final, like, strict=False)]
        return type(like)(parts)  # type: ignore[call-arg]
    value = initial + share * (final - initial)
    return int(value) if isinstance(like, int) else value


if not versions.is_2x():

    class DifficultyScheduler(ManagerTermBase):
        """A level for each env: up by one after a success, and down by one after a failure.

        Success is the `succeeded` of a reward term's class. `difficulty_frac` is the mean level over the highest.
        """

        def __init__(self, cfg: Any, env: Any) -> None:
            super().__init__(cfg, env)
            first = float(cfg.params.get("init_difficulty", 0))
            self.current_difficulties = torch.full((env.num_envs,), first, device=env.device)
            self.difficulty_frac = 0.0

        def get_state(self) -> torch.Tensor:
            return self.current_difficulties

        def set_state(self, state: torch.Tensor) -> None:
            self.current_difficulties.copy_(state)

        def __call__(
            self,
            env: Any,
            env_ids: Any,
            init_difficulty: int = 0,
            min_difficulty: int = 0,
            max_difficulty: int = 50,
            promotion_only: bool = False,
            success_term_name: str = "success",
        ) -> float:
            succeeded = env.reward_manager.get_term_cfg(success_term_name).func.succeeded[env_ids]
            levels = self.current_difficulties[env_ids] + torch.where(succeeded, 1.0, 0.0 if promotion_only else -1.0)
            self.current_difficulties[env_ids] = levels.clamp(min_difficulty, max_difficulty)
            self.difficulty_frac = float(self.current_difficulties.mean()) / max(max_difficulty, 1)
            return self.difficulty_frac

    def initial_final_interpolate_fn(
        env: Any, env_ids: Any, data: Any, initial_value: Any, final_value: Any, difficulty_term_str: str
    ) -> Any:
        """A `modify_fn` that follows a `DifficultyScheduler` between two values, once it is a tenth of the way."""
        share = env.curriculum_manager.get_term_cfg(difficulty_term_str).func.difficulty_frac
        return modify_env_param.NO_CHANGE if share < 0.1 else _between(initial_value, final_value, data, share)
