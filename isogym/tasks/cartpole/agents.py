"""Trainer settings."""

from typing import Any

from isogym.configs import replace
from isogym.tasks.recipes import SHARED, narrowing
from isogym.tasks.rsl_rl_cfg import MlpCfg, PpoAlgorithmCfg, RslRlPpoCfg, SymmetryCfg, mlp_models
from isogym.tasks.skrl_cfg import SkrlSacCfg


def cartpole_ppo() -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=0.005, symmetry_cfg=SymmetryCfg(f"{__name__}:mirror"))
    return RslRlPpoCfg(num_steps_per_env=16, max_iterations=150, algorithm=algorithm, **mlp_models([32, 32]))


def cartpole_camera_ppo() -> RslRlPpoCfg:
    return RslRlPpoCfg(
        num_steps_per_env=64,
        max_iterations=100,
        clip_actions=1.0,
        actor=MlpCfg([64], "relu", cnn_channels=[8, 16, 16], cnn_kernel_sizes=[5, 3, 3]),
        critic=MlpCfg([32, 32]),
        algorithm=PpoAlgorithmCfg(3e-4, "fixed", num_learning_epochs=4, num_mini_batches=16, value_loss_coef=2.0),
    )


def cartpole_sac() -> SkrlSacCfg:
    rates: dict[str, Any] = {"learning_rate": 1e-3, "polyak": 0.1, "batch_size": 512}
    return SkrlSacCfg(num_steps_per_env=16, max_iterations=500, hidden_dims=[64, 64], obs_normalization=False, **rates)


def mirror(env: Any, obs: Any = None, actions: Any = None) -> tuple[Any, Any]:
    """Seen from the other side of the rail, every observation and action changes its sign."""
    import torch

    return tuple(None if each is None else torch.cat([each, -each]) for each in (obs, actions))  # type: ignore[return-value]


def cartpole_gpu() -> RslRlPpoCfg:
    """With long steps or normalised observations, some seeds learn to leave the rail at once."""
    cfg = replace(cartpole_ppo(), max_iterations=120, **SHARED)
    cfg.algorithm.num_learning_epochs, cfg.algorithm.use_clipped_value_loss = 2, False
    cfg.algorithm.symmetry_cfg.use_data_augmentation = cfg.algorithm.symmetry_cfg.is_optional = True
    return cfg


def cartpole_cpu() -> RslRlPpoCfg:
    return replace(cartpole_gpu(), num_envs=512, max_iterations=100, stages=narrowing({60: 0.003}))
