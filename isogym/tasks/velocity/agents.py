"""Trainer settings."""

from isogym.tasks.recipes import tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def _ppo(
    iterations: int, hidden: list[int], entropy: float, goal: tuple[float, float], normalized: bool = False
) -> RslRlPpoCfg:
    """`goal` is the most velocity error, m/s, and the least share of episodes without a fall."""
    return RslRlPpoCfg(
        num_steps_per_env=24,
        max_iterations=iterations,
        goal=[f"error_vel_xy<{goal[0]}", f"time_out>={goal[1]}"],
        algorithm=PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=entropy),
        **mlp_models(hidden, normalized),
    )


def go1_flat_ppo() -> RslRlPpoCfg:
    return _ppo(300, [128, 128, 128], entropy=0.01, goal=(0.15, 0.9))


def go1_rough_ppo() -> RslRlPpoCfg:
    return _ppo(500, [512, 256, 128], entropy=0.01, goal=(0.16, 0.85))


def g1_flat_ppo() -> RslRlPpoCfg:
    return _ppo(500, [256, 128, 128], entropy=0.008, goal=(0.13, 0.95), normalized=True)


def g1_rough_ppo() -> RslRlPpoCfg:
    cfg = _ppo(2500, [512, 256, 128], entropy=0.005, goal=(0.13, 0.9), normalized=True)
    cfg.algorithm.desired_kl = 0.025  # it sums over 29 actions
    return cfg


def go1_flat_gpu() -> RslRlPpoCfg:
    return tuned(
        go1_flat_ppo(),
        [128, 128, 128],
        steps=8,
        iterations=500,
        init_std=0.6,
        mirrored=True,
        num_learning_epochs=3,
        desired_kl=0.03,
        gamma=0.97,
        entropy_coef=0.003,
    )
