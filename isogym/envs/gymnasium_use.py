"""Gymnasium's arguments and wrappers that do not fit a batch of envs in torch.

`gym.make` applies its wrappers without telling the env, so they are found among the env's callers.
"""

import numbers
import sys
import warnings
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

from isogym.envs.cfg import require_seed
from isogym.errors import ConfigError, unknown_name

_METHODS = ("__init__", "reset", "render")
"""Those from which the checks are called, and which a task may override."""
_TO_NUMPY = "Wrap the env in isogym.envs.NumpyVectorEnv first"
_NEED_NUMPY = ("RecordEpisodeStatistics", "NormalizeReward", "DictInfoToList", "ArrayConversion")
_NEED_EVERY_PICTURE = ("RecordVideo", "HumanRendering")
_REMEDIES = {
    "TimeLimit": "Each env has its own clock: set cfg.episode_length_s, or give max_episode_steps to gym.make_vec.",
    "PassiveEnvChecker": "Leave out disable_env_checker=False.",
}


def _calling_objects(env: object) -> Iterator[Any]:
    """Gymnasium's objects whose methods led to the present method of `env`, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package == "gymnasium":
            if (caller := frame.f_locals.get("self")) is not None:
                yield caller
        elif package != "isogym" and (frame.f_code.co_name not in _METHODS or frame.f_locals.get("self") is not env):
            return
        frame = frame.f_back


def _stock_names(wrapper: object) -> list[str]:
    return [kind.__name__ for kind in type(wrapper).__mro__ if kind.__module__.startswith("gymnasium.wrappers.")]


def check_arguments(env: object, given: Mapping[str, Any], own: tuple[str, ...], num_envs: int | None) -> None:
    """Of a new env: what Gymnasium passed on beside the env's `own` arguments, and how it is being batched."""
    for name, value in given.items():
        if name == "autoreset_mode":
            if value not in (AutoresetMode.SAME_STEP, AutoresetMode.SAME_STEP.value, "same_step"):
                raise ConfigError(f"An env resets in the step that ends its episode. {_TO_NUMPY}, for {value!r}.")
        elif name == "disable_env_checker":
            if value is False:
                raise ConfigError("Gymnasium's checker is for single envs. Leave out disable_env_checker=False.")
        elif name == "vectorization_mode":  # a spec records it, and gym.make(spec) hands it back
            if value not in (None, gym.VectorizeMode.VECTOR_ENTRY_POINT, "vector_entry_point"):
                warnings.warn(f"vectorization_mode={value!r} has no effect: the env is a batch itself.", stacklevel=3)
        elif not name.endswith("_entry_point") and name != "default_agent":
            raise unknown_name("argument", name, own)
    for caller in _calling_objects(env):
        if isinstance(caller, SyncVectorEnv | AsyncVectorEnv):
            message = (
                f"{type(caller).__name__} takes single envs, and this is a batch that resets itself. Leave out "
                "vectorization_mode, vector_kwargs and wrappers, and use isogym.envs.NumpyVectorEnv for NumPy arrays."
            )
            if num_envs != 1:
                raise ConfigError(message)
            warnings.warn(message, stacklevel=3)
            return


def check_wrappers(env: object) -> None:
    """Call it in `reset`. It refuses the wrappers that would fail on tensors, and warns of those for one env."""
    for caller in _calling_objects(env):
        if getattr(caller, "unwrapped", None) is not env or not (names := _stock_names(caller)):
            return  # from here outward, the values may have been converted
        if isinstance(caller, gym.Wrapper):
            warnings.warn(
                f"Gymnasium's {names[0]} is for a single env, and gives wrong results on a batch. "
                + _REMEDIES.get(names[0], "Use the wrappers in gymnasium.wrappers.vector."),
                stacklevel=3,
            )
        elif not type(caller).step.__module__.startswith("gymnasium."):
            return  # a subclass with a step of its own, which may be written for tensors
        elif isinstance(caller, VectorWrapper) and set(names) & set(_NEED_NUMPY):
            raise ConfigError(f"Gymnasium's {names[0]} cannot take this env's tensors and `info`. {_TO_NUMPY}.")


def check_filming(env: object, num_envs: int) -> None:
    """Call it in `render`, which gives one picture where these wrappers want one of each env."""
    for caller in _calling_objects(env):
        if num_envs > 1 and isinstance(caller, VectorWrapper) and set(_stock_names(caller)) & set(_NEED_EVERY_PICTURE):
            raise ConfigError(
                f"Gymnasium's {type(caller).__name__} needs a picture of each env, and render() draws only "
                "cfg.viewer.env_index. Make the env with num_envs=1, or use `isogym play --video FILE`."
            )


def one_seed(seed: Any, num_envs: int) -> int | None:
    """Gymnasium takes a seed `s` for the list `[s, s + 1, ...]`, so that list stands for `s`. Others are refused."""
    if isinstance(seed, list | tuple):
        first = seed[0] if seed else None
        spelled = [first + index if isinstance(first, numbers.Integral) else None for index in range(num_envs)]
        if list(seed) != spelled:
            raise ConfigError(
                "One seed gives every env a stream of its own, so reset() takes no list of unrelated seeds. "
                'To seed some envs, pass options={"reset_mask": bools} with it.'
            )
        seed = first
    require_seed(seed)
    return seed
