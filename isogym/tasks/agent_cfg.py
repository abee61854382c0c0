"""What the settings of every trainer share."""

from dataclasses import field
from typing import Any, Literal

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_non_negative
from isogym.errors import ConfigError
from isogym.tasks.goal import Condition

Activation = Literal["elu", "relu", "selu", "tanh", "gelu", "swish"]


@configclass
class AgentCfg:
    """The settings that every trainer has."""

    num_steps_per_env: int = MISSING
    """The env steps that each env takes in one iteration."""
    max_iterations: int = MISSING
    """The number of iterations to train for."""
    save_interval: int = 50
    """Iterations between checkpoints."""
    clip_actions: float | None = None
    """Actions are clamped to ± this before the env gets them. None leaves them as they are."""
    goal: list[str] = field(default_factory=lambda: ["success_rate>0.95"], kw_only=True)
    """Conditions on an evaluation's figures, for `isogym train --stop_at_goal`."""
    num_envs: int | None = field(default=None, kw_only=True)
    """The number of envs that these settings were tuned for, and so the default of `isogym train`."""

    def check(self) -> None:
        require_count(
            num_steps_per_env=self.num_steps_per_env,
            max_iterations=self.max_iterations,
            save_interval=self.save_interval,
        )
        require_non_negative(clip_actions=self.clip_actions)
        require_count(conditions_in_goal=len([Condition.parse(each) for each in self.goal]))


def require_layers(hidden_dims: list[int]) -> None:
    require_count(layers=len(hidden_dims), hidden_dims=min(hidden_dims, default=1))


def cnn_settings(cfg: Any) -> dict[str, Any]:
    """The arguments of rsl_rl's `CNN`, from a cfg's `cnn_` fields."""
    if len(cfg.cnn_channels) != len(cfg.cnn_kernel_sizes):
        raise ConfigError("cnn_channels and cnn_kernel_sizes must each have one entry for each layer.")
    for size in (*cfg.cnn_channels, *cfg.cnn_kernel_sizes, cfg.cnn_stride):
        require_count(**{"each cnn_ setting": size})
    layers = {"output_channels": list(cfg.cnn_channels), "kernel_size": list(cfg.cnn_kernel_sizes)}
    return layers | {"stride": cfg.cnn_stride, "activation": cfg.activation}
