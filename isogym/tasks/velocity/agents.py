"""Trainer settings."""

from isogym.tasks.recipes import STEADY, narrowing, tuned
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
        iterations=300,
        epochs=3,
        batches=8,
        kl=0.06,
        clip=0.28,
        gamma=0.978,
        entropy=0.003,
        std=0.6,
        mirrored=True,
        stages=narrowing({220: 0.02}),
    )


def go1_flat_cpu() -> RslRlPpoCfg:
    return tuned(
        go1_flat_ppo(),
        [128, 128],
        steps=16,
        iterations=260,
        epochs=4,
        batches=4,
        kl=0.05,
        clip=0.25,
        gamma=0.97,
        entropy=0.01,
        std=0.85,
        mirrored=True,
        num_envs=512,
        stages=narrowing({200: 0.02}),
        **STEADY,
    )


def go1_rough_gpu() -> RslRlPpoCfg:
    return tuned(
        go1_rough_ppo(),
        [256, 128, 128],
        steps=8,
        iterations=900,
        epochs=3,
        batches=8,
        kl=0.02,
        clip=0.2,
        gamma=0.973,
        entropy=0.005,
        std=0.6,
        mirrored=True,
        stages=narrowing({700: 0.01}),
    )


def g1_flat_quick() -> RslRlPpoCfg:
    """With a floor on the deviation it does not learn to turn, and in a longer run it tracks worse again."""
    return tuned(
        g1_flat_ppo(),
        [256, 128, 128],
        steps=8,
        iterations=560,
        epochs=4,
        batches=8,
        kl=0.05,
        clip=0.3,
        gamma=0.99,
        entropy=0.008,
        std=0.8,
        mirrored=True,
        stages=narrowing({240: 0.025, 430: 0.0125}),
        **STEADY,
    )


def g1_rough_quick() -> RslRlPpoCfg:
    return tuned(
        g1_rough_ppo(),
        [512, 256, 128],
        steps=12,
        iterations=1800,
        epochs=4,
        batches=8,
        kl=0.06,
        clip=0.3,
        gamma=0.99,
        lam=0.98,
        entropy=0.002,
        std=0.6,
        mirrored=True,
        least_critic_rate=0.001,
        stages=narrowing({230: 0.044, 460: 0.033, 700: 0.024, 1100: 0.012}),
    )
