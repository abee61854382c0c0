"""A task as per-env Warp functions."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp

from isogym.errors import ConfigError
from isogym.sim import ProxyArray


@dataclass(frozen=True)
class WarpTask:
    """A direct task as Warp functions. Each takes `env: int` first, and may touch only that env's data.

    Its other parameters are filled by name: `cfg` (the task's numbers, live; annotate it `Any`), `actions`, `rng`,
    `step_dt`, `terminated`, `truncated`, `episode_length`, an attribute of the env, or an entity of the scene.
    """

    pre_physics_step: Any = None
    """Takes the actions, once in each env step, before the physics."""
    apply_action: Any = None
    """Runs before each physics step."""
    terminated: Any = None
    """Returns whether the episode ends. The env handles the time limit itself."""
    rewards: Any = None
    """Returns a float, or a `wp.struct` of floats: the terms, which are summed, and logged by name."""
    success: Any = None
    """Returns whether an episode that ends now succeeded. By default, one that reaches its time limit does."""
    reset: Any = None
    """Writes the state in which a new episode starts."""
    observations: Any = None
    """Returns a vector, the "policy" group. For several groups, give a dict. `StackedImages` stands for one."""

    def observation_functions(self) -> Mapping[str, Any]:
        """`observations` as a dict by group."""
        if isinstance(self.observations, Mapping):
            return self.observations
        return {"policy": self.observations} if self.observations else {}

    def reward_terms(self) -> list[str]:
        """The names of the reward's terms. There are none if `rewards` returns a plain float."""
        fields = getattr(result_type(self.rewards), "vars", {}) if self.rewards else {}
        if any(field.type not in (float, wp.float32) for field in fields.values()):
            raise ConfigError(f"Every field of the struct that {self.rewards.key} returns must be a float.")
        return list(fields)


def result_type(function: Any) -> Any:
    result = inspect.get_annotations(function.func, eval_str=True).get("return")
    if result is None:
        raise ConfigError(f"Annotate what {function.key} returns.")
    return result


def bind_arguments(function: Any, lookup: Callable[[str], Any]) -> list[Any]:
    """The values of a function's parameters after `env`, in the form that it declares."""
    if not isinstance(function, wp.Function):
        raise ConfigError(f"{function!r} is not a Warp function. Decorate it with @wp.func.")
    return [convert_argument(lookup(name), declared) for name, declared in list(function.input_types.items())[1:]]


def convert_argument(value: Any, declared: Any) -> Any:
    if isinstance(value, torch.Tensor):
        with contextlib.suppress(RuntimeError):
            return wp.from_torch(value, dtype=getattr(declared, "dtype", None))
        return wp.from_torch(value)  # the dispatcher then says what is wrong with it
    if isinstance(value, int) and declared in (float, wp.float32):
        return float(value)
    return getattr(value, "state", value)


def rows_as(array: ProxyArray, dtype: Any) -> wp.array:
    """A contiguous `[N, K]` array of floats as `[N]` vectors or structs of K floats."""
    return wp.array(ptr=array.warp.ptr, dtype=dtype, shape=len(array), device=array.device)
