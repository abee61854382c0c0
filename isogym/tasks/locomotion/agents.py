"""Trainer settings."""

from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def ant_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=5e-4)
    return RslRlPpoCfg(num_steps_per_env=32, max_iterations=1000, algorithm=algorithm, **mlp_models([400, 200, 100]))


def humanoid_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=5e-4, value_loss_coef=2.0)
    models = mlp_models([400, 200, 100], obs_normalization=True)
    return RslRlPpoCfg(num_steps_per_env=32, max_iterations=1000, algorithm=algorithm, **models)
