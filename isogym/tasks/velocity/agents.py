"""Trainer settings."""

from isogym.configs import replace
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
        iterations=480,
        epochs=3,
        batches=6,
        kl=0.05,
        clip=0.28,
        gamma=0.982,
        entropy=0.003,
        std=0.6,
        mirrored=True,
        num_envs=2048,
        least_std=0.15,
        stages=narrowing({240: 0.025, 380: 0.0125}),
        **STEADY,
    )


def go1_flat_cpu() -> RslRlPpoCfg:
    return tuned(
        go1_flat_ppo(),
        [128, 128],
        steps=8,
        iterations=800,
        epochs=4,
        batches=3,
        kl=0.05,
        clip=0.25,
        gamma=0.985,
        lam=0.97,
        entropy=0.008,
        std=0.8,
        mirrored=True,
        num_envs=512,
        least_std=0.15,
        stages=[(350, {"entropy_coef": 0.003}), *narrowing({350: 0.025, 600: 0.012})],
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


def g1_flat_gpu() -> RslRlPpoCfg:
    """The waist's deviation would shrink until its KL divergence left no room for any other joint to learn."""
    return tuned(
        g1_flat_ppo(),
        [256, 128, 128],
        steps=16,
        iterations=460,
        epochs=4,
        batches=16,
        kl=0.05,
        clip=0.3,
        gamma=0.99,
        entropy=0.003,
        std=0.5,
        mirrored=True,
        least_std=0.1,
        stages=narrowing({120: 0.025, 240: 0.012}),
        **STEADY,
    )


def g1_rough_gpu() -> RslRlPpoCfg:
    """It looks further ahead at first, or it would learn to stand still."""
    return tuned(
        g1_rough_ppo(),
        [512, 256, 128],
        steps=24,
        iterations=1320,
        epochs=4,
        batches=16,
        kl=0.05,
        clip=0.3,
        gamma=0.995,
        entropy=0.004,
        std=0.6,
        mirrored=True,
        least_std=0.06,
        stages=[
            (200, {"gamma": 0.99}),
            (860, {"entropy_coef": 0.002}),
            *narrowing({200: 0.03, 460: 0.02, 1120: 0.012}),
        ],
        **STEADY,
    )


def g1_flat_cpu() -> RslRlPpoCfg:
    return replace(g1_flat_gpu(), max_iterations=280)


def g1_rough_cpu() -> RslRlPpoCfg:
    return replace(g1_rough_gpu(), max_iterations=660)
