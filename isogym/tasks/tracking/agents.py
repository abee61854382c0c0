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
    """Short rollouts, mirrored samples and actions that stay noisy each cut the failures by half or more."""
    return tuned(
        g1_tracking_ppo(),
        [512, 256, 128],
        steps=8,
        iterations=800,
        epochs=5,
        batches=4,
        kl=0.025,
        clip=0.25,
        gamma=0.99,
        lam=0.9,
        entropy=0.006,
        std=0.6,
        mirrored=True,
        stages=narrowing({500: 0.0125}),
        **STEADY,
    )


def g1_tracking_many() -> RslRlPpoCfg:
    """For hours of clips in one policy: a wider network, and fresh samples in place of more epochs."""
    models = mlp_models([1024, 512, 256], obs_normalization=True)
    cfg = replace(g1_tracking_gpu(), num_envs=8192, max_iterations=4000, **models)
    cfg.algorithm.num_learning_epochs = 2
    cfg.stages = [(1800, {"desired_kl": 0.016, "entropy_coef": 0.004}), *narrowing({3100: 0.01})]
    return cfg
