"""Trainer settings."""

from typing import Any

from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, SymmetryCfg, mlp_models
from isogym.tasks.skrl_cfg import SkrlSacCfg


def cartpole_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.005, symmetry_cfg=SymmetryCfg(f"{__name__}:mirror"))
    return RslRlPpoCfg(num_steps_per_env=16, max_iterations=150, algorithm=algorithm, **mlp_models([32, 32]))


def cartpole_sac() -> SkrlSacCfg:
    rates: dict[str, Any] = {"learning_rate": 1e-3, "polyak": 0.1, "batch_size": 512}
    return SkrlSacCfg(num_steps_per_env=16, max_iterations=500, hidden_dims=[64, 64], obs_normalization=False, **rates)


def mirror(env: Any, obs: Any = None, actions: Any = None) -> tuple[Any, Any]:
    """Seen from the other side of the rail, every observation and action changes its sign."""
    import torch

    return tuple(None if each is None else torch.cat([each, -each]) for each in (obs, actions))  # type: ignore[return-value]
