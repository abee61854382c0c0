"""Trainer settings."""

from isogym.tasks.ppo_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def cartpole_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.005)
    return RslRlPpoCfg(num_steps_per_env=16, max_iterations=150, algorithm=algorithm, **mlp_models([32, 32]))
