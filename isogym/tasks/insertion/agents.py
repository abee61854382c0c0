"""Trainer settings."""

from isogym.tasks.recipes import STEADY, tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def peg_ppo() -> RslRlPpoCfg:
    return RslRlPpoCfg(
        num_steps_per_env=32,
        max_iterations=500,
        algorithm=PpoAlgorithmCfg(learning_rate=1e-4, entropy_coef=0.0, desired_kl=0.008, gamma=0.995),
        goal=["success_rate>=0.9"],
        **mlp_models([512, 128, 64], obs_normalization=True),
    )


def peg_gpu() -> RslRlPpoCfg:
    """With longer steps, some seeds settle outside the hole before they have learned from their rare entries."""
    return tuned(
        peg_ppo(),
        [256, 128, 128],
        steps=32,
        iterations=70,
        epochs=4,
        batches=8,
        kl=0.008,
        clip=0.2,
        gamma=0.99,
        entropy=0.002,
        std=1.0,
        num_envs=2048,
        **STEADY,
    )
