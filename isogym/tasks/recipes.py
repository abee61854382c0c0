"""What the shipped tasks' tuned settings have in common."""

from typing import Any

from isogym.configs import replace
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models

SHARED = {"runner": "fused", "init_gain": 1.0, "adam_betas": (0.9, 0.99), "log_interval": 10, "save_interval": 200}
STEADY: dict[str, Any] = {"rate_factor": 1.1, "least_critic_rate": 0.001}
"""For many gradient steps in an iteration, over which rsl_rl's schedule would swing the rate between its bounds."""


def tuned(
    classic: RslRlPpoCfg,
    hidden_dims: list[int],
    *,
    steps: int,
    iterations: int,
    epochs: int,
    batches: int,
    kl: float,
    clip: float,
    gamma: float,
    entropy: float,
    std: float,
    lam: float = 0.95,
    mirrored: bool = False,
    num_envs: int = 4096,
    **settings: Any,
) -> RslRlPpoCfg:
    """`classic`, with normalised observations, the fastest runner, and these changes. `settings` are the cfg's own."""
    symmetry = replace(classic.algorithm.symmetry_cfg, use_data_augmentation=mirrored, is_optional=mirrored)
    algorithm = PpoAlgorithmCfg(
        desired_kl=kl,
        num_learning_epochs=epochs,
        num_mini_batches=batches,
        gamma=gamma,
        lam=lam,
        clip_param=clip,
        entropy_coef=entropy,
        use_clipped_value_loss=False,
        symmetry_cfg=symmetry,
    )
    sizes = {"num_envs": num_envs, "num_steps_per_env": steps, "max_iterations": iterations}
    models = mlp_models(hidden_dims, obs_normalization=True)
    return replace(classic, **sizes, **models, algorithm=algorithm, init_std=std, **SHARED | settings)


def narrowing(kls: dict[int, float]) -> list[tuple[int, dict[str, float]]]:
    """Stages that lower `desired_kl` at these iterations. Long steps find a behaviour, and short ones polish it."""
    return [(iteration, {"desired_kl": kl}) for iteration, kl in kls.items()]
