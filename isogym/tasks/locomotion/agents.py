"""Trainer settings."""

from isogym.configs import replace
from isogym.tasks.recipes import STEADY, narrowing, tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def ant_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=5e-4)
    return RslRlPpoCfg(num_steps_per_env=32, max_iterations=1000, algorithm=algorithm, **mlp_models([400, 200, 100]))


def humanoid_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=5e-4, value_loss_coef=2.0)
    models = mlp_models([400, 200, 100], obs_normalization=True)
    return RslRlPpoCfg(num_steps_per_env=32, max_iterations=1000, algorithm=algorithm, **models)


def ant_gpu() -> RslRlPpoCfg:
    return tuned(
        ant_ppo(),
        [128, 128],
        steps=16,
        iterations=800,
        epochs=3,
        batches=4,
        kl=0.04,
        clip=0.25,
        gamma=0.99,
        entropy=0.006,
        std=0.8,
        stages=narrowing({200: 0.027, 400: 0.018, 600: 0.012}),
    )


def humanoid_gpu() -> RslRlPpoCfg:
    return tuned(
        humanoid_ppo(),
        [256, 128, 128],
        steps=16,
        iterations=300,
        epochs=4,
        batches=4,
        kl=0.05,
        clip=0.25,
        gamma=0.98,
        entropy=0.001,
        std=0.8,
        least_critic_rate=0.001,
        stages=narrowing({240: 0.02}),
    )


def ant_cpu() -> RslRlPpoCfg:
    sizes = {"num_envs": 256, "num_steps_per_env": 32, "max_iterations": 400}
    return replace(ant_gpu(), **sizes, stages=narrowing({200: 0.02}), **STEADY)
