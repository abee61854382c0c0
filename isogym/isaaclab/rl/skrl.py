"""`isaaclab_rl.skrl`."""

from collections.abc import Mapping
from typing import Any

from skrl.envs.wrappers.torch import wrap_env
from skrl.utils.runner.torch import Runner

from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab.rl.env_types import check_env_type

__all__ = [
    "SkrlVecEnvWrapper",
    "check_skrl_version",
    "import_skrl_runner",
    "resolve_skrl_agent_cfg_entry_point",
    "resolve_skrl_algorithm",
]


def _require_torch(ml_framework: str) -> None:
    if ml_framework != "torch":
        raise UnsupportedError(f"isogym runs skrl on torch, not on {ml_framework!r}. Pass --ml_framework torch.")


def SkrlVecEnvWrapper(env: Any, ml_framework: str = "torch", wrapper: str = "isaaclab") -> Any:
    """skrl's own wrapper for Isaac Lab, so a time-out is bootstrapped as it is there."""
    check_env_type(env, allow_multi_agent=True)
    _require_torch(ml_framework)
    return wrap_env(env, wrapper)


def check_skrl_version() -> None:
    """isogym's own requirements keep it new enough."""


def import_skrl_runner(ml_framework: str) -> type:
    _require_torch(ml_framework)
    return Runner


def resolve_skrl_agent_cfg_entry_point(agent: str | None, algorithm: str | None) -> str:
    """The key under which a task registers that algorithm's settings."""
    name = (algorithm or "ppo").lower()
    return agent or ("skrl_cfg_entry_point" if name == "ppo" else f"skrl_{name}_cfg_entry_point")


def resolve_skrl_algorithm(agent_cfg: Mapping[str, Any], requested_algorithm: str | None = None) -> str:
    """The algorithm that the settings are for, in lower case."""
    algorithm = str(agent_cfg.get("agent", {}).get("class") or "").lower()
    if not algorithm or algorithm != (requested_algorithm or algorithm).lower():
        raise ConfigError(f"skrl's agent.class is {algorithm!r}, where {requested_algorithm or 'a name'} is needed.")
    return algorithm
