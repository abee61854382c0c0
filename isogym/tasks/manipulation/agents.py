"""Trainer settings."""

from typing import Any

from isogym.configs import replace
from isogym.tasks.recipes import STEADY, tuned
from isogym.tasks.rsl_rl_cfg import DistillationAlgorithmCfg, MlpCfg, PpoAlgorithmCfg, RslRlPpoCfg, mlp_models
from isogym.tasks.rsl_rl_pixels_cfg import RslRlPixelDistillationCfg


def _models() -> dict[str, Any]:
    return mlp_models([256, 128, 64], obs_normalization=True)


def reach_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.01, num_learning_epochs=8)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=1000, algorithm=algorithm, **mlp_models([64, 64]))


def lift_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-4, entropy_coef=0.006, gamma=0.98)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=1000, algorithm=algorithm, **_models())


def stand_in_ppo() -> RslRlPpoCfg:
    return lift_ppo()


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


def lift_gpu() -> RslRlPpoCfg:
    """With more noise at first, or a shorter horizon, it long bats the cube about instead of taking it."""
    return tuned(
        lift_ppo(),
        [256, 128, 128],
        steps=12,
        iterations=1800,
        epochs=4,
        batches=8,
        kl=0.01,
        clip=0.2,
        gamma=0.985,
        lam=0.9,
        entropy=0.0,
        std=0.15,
        least_std=0.13,
        stages=[(730, {"least_std": 0.7, "gamma": 0.99})],
        **STEADY,
    )


def lift_pixels() -> RslRlPixelDistillationCfg:
    """Huber's loss, since the teacher's actions are huge where the student has knocked the cube far away."""
    return RslRlPixelDistillationCfg(
        num_envs=2048,
        num_steps_per_env=16,
        max_iterations=300,
        save_interval=100,
        goal=["success_rate>0.9"],
        student=MlpCfg([512, 256, 128], obs_normalization=True),
        algorithm=DistillationAlgorithmCfg(learning_rate=1e-3, num_learning_epochs=1, loss_type="huber"),
        num_mini_batches=2,
        estimated_group="cube",
        guided_share=0.15,
        final_rate_factor=0.02,
    )


def stand_in_gpu() -> RslRlPpoCfg:
    return tuned(
        stand_in_ppo(),
        [256, 128, 128],
        steps=12,
        iterations=700,
        epochs=4,
        batches=8,
        kl=0.02,
        clip=0.2,
        gamma=0.985,
        lam=0.9,
        entropy=0.005,
        std=0.6,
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


def drawer_gpu() -> RslRlPpoCfg:
    """Once the hand is at the handle, much noise has to find the pull. Without it, half the seeds settle there."""
    return tuned(
        drawer_ppo(),
        [256, 128, 64],
        steps=32,
        iterations=430,
        epochs=4,
        batches=8,
        kl=0.02,
        clip=0.2,
        gamma=0.995,
        entropy=0.001,
        std=1.0,
        num_envs=2048,
        stages=[(first, {"least_std": std}) for first, std in ((50, 1.5), (120, 3.0), (240, 1.0), (320, 0.3))],
        **STEADY,
    )


def reach_cpu() -> RslRlPpoCfg:
    return replace(reach_gpu(), num_envs=512)
