"""Trainer settings."""

from isogym.tasks.inhand.cfg import GOALS_TO_SUCCEED
from isogym.tasks.recipes import STEADY, tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def reorient_ppo() -> RslRlPpoCfg:
    return RslRlPpoCfg(
        num_steps_per_env=16,
        max_iterations=10_000,
        algorithm=PpoAlgorithmCfg(learning_rate=5e-4, entropy_coef=0.005, desired_kl=0.016),
        goal=[f"goals>={GOALS_TO_SUCCEED}"],
        **mlp_models([1024, 512, 256, 128], obs_normalization=True),
    )


def reorient_gpu() -> RslRlPpoCfg:
    return tuned(
        reorient_ppo(),
        [512, 256, 128],
        steps=6,
        iterations=1300,
        epochs=4,
        batches=4,
        kl=0.03,
        clip=0.2,
        gamma=0.95,
        lam=0.8,
        entropy=0.002,
        std=0.5,
        stages=[(500, {"gamma": 0.97})],
        **STEADY,
    )
