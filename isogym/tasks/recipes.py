"""What the shipped tasks' tuned settings have in common."""

from typing import Any

from isogym.configs import replace
from isogym.tasks.rsl_rl_cfg import RslRlPpoCfg, mlp_models


def tuned(
    classic: RslRlPpoCfg,
    hidden_dims: list[int],
    *,
    steps: int,
    iterations: int,
    init_std: float,
    num_envs: int | None = None,
    mirrored: bool = False,
    stages: list[tuple[int, dict[str, float]]] | None = None,
    **algorithm: Any,
) -> RslRlPpoCfg:
    """`classic`, with normalised observations, the fastest runner, and these changes."""
    cfg = replace(
        classic,
        **mlp_models(hidden_dims, obs_normalization=True),
        algorithm=replace(classic.algorithm, use_clipped_value_loss=False, **algorithm),
        num_steps_per_env=steps,
        max_iterations=iterations,
        num_envs=num_envs,
        init_std=init_std,
        init_gain=1.0,
        stages=stages or [],
        runner="fused",
        log_interval=10,
        save_interval=200,
    )
    symmetry = cfg.algorithm.symmetry_cfg
    symmetry.use_data_augmentation = symmetry.is_optional = mirrored
    return cfg
