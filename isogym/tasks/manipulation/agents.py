"""Trainer settings."""

from typing import Any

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
