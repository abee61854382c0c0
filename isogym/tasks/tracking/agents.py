"""Trainer settings."""

from isogym.configs import replace
from isogym.tasks.recipes import STEADY, narrowing, tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def g1_tracking_ppo() -> RslRlPpoCfg:
    """BeyondMimic's, for a tenth of its iterations."""
    return RslRlPpoCfg(
        num_steps_per_env=24,
        max_iterations=3000,
        goal=["success_rate>=0.95", "error_body_pos<0.06"],
        algorithm=PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.005),
        **mlp_models([512, 256, 128], obs_normalization=True),
    )


def g1_tracking_gpu() -> RslRlPpoCfg:
    return tuned(
        g1_tracking_ppo(),
        [512, 256, 128],
        steps=12,
        iterations=1200,
        epochs=4,
        batches=8,
        kl=0.04,
        clip=0.25,
        gamma=0.98,
        entropy=0.002,
        std=0.5,
        least_std=0.1,
        stages=narrowing({600: 0.025, 1000: 0.012}),
        **STEADY,
    )


def g1_tracking_many() -> RslRlPpoCfg:
    """For hours of clips in one policy."""
    return replace(g1_tracking_gpu(), max_iterations=7200, stages=narrowing({3600: 0.025, 6000: 0.012}))
