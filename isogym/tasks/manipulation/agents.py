"""Trainer settings."""

from typing import Any

from isogym.tasks.recipes import STEADY, narrowing, tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def _models() -> dict[str, Any]:
    return mlp_models([256, 128, 64], obs_normalization=True)


def reach_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.01, num_learning_epochs=8)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=1000, algorithm=algorithm, **mlp_models([64, 64]))


def lift_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-4, entropy_coef=0.006, gamma=0.98)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=1000, algorithm=algorithm, **_models())


def suction_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-4, entropy_coef=0.006, gamma=0.98)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=400, algorithm=algorithm, **_models())


def drawer_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=5e-4, entropy_coef=0.001, desired_kl=0.02)
    return RslRlPpoCfg(num_steps_per_env=96, max_iterations=300, algorithm=algorithm, **_models())


def reach_gpu() -> RslRlPpoCfg:
    return tuned(
        reach_ppo(),
        [128, 128, 128],
        steps=5,
        iterations=400,
        epochs=4,
        batches=4,
        kl=0.06,
        clip=0.2,
        gamma=0.933,
        entropy=0.002,
        std=1.1,
    )


def lift_quick() -> RslRlPpoCfg:
    return tuned(
        lift_ppo(),
        [256, 128, 128],
        steps=12,
        iterations=1100,
        epochs=4,
        batches=8,
        kl=0.02,
        clip=0.2,
        gamma=0.98,
        lam=0.9,
        entropy=0.008,
        std=1.0,
        stages=[(480, {"entropy_coef": 0.002}), (760, {"entropy_coef": 0.001}), *narrowing({760: 0.01, 960: 0.005})],
        **STEADY,
    )


def suction_gpu() -> RslRlPpoCfg:
    return tuned(
        suction_ppo(),
        [128, 128, 128],
        steps=16,
        iterations=300,
        epochs=4,
        batches=4,
        kl=0.02,
        clip=0.2,
        gamma=0.98,
        entropy=0.003,
        std=1.0,
        least_critic_rate=0.001,
    )
