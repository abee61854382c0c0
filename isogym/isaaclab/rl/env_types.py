"""Which envs a trainer's wrapper takes."""

from typing import Any

from isogym.errors import ConfigError
from isogym.isaaclab.envs import DirectMARLEnv
from isogym.isaaclab.envs.base import EnvFacade

__all__ = ["check_env_type"]


def check_env_type(env: Any, *, allow_multi_agent: bool = False, allow_manager_based_env: bool = False) -> None:
    """Refuse what is not one of the layer's envs, bare or in Gymnasium's wrappers."""
    bare = getattr(env, "unwrapped", env)
    if not isinstance(bare, EnvFacade):
        raise ConfigError(
            f"This wrapper takes an env of isaaclab.envs, got {type(bare).__name__}. "
            "The wrappers for isogym's own envs are in isogym.agents."
        )
    if isinstance(bare, DirectMARLEnv) and not allow_multi_agent:
        raise ConfigError("This wrapper takes one agent. Pass the env through multi_agent_to_single_agent first.")
