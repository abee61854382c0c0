"""What the settings of every trainer share."""

from typing import Literal

from isogym.configs import MISSING, configclass
from isogym.configs.base import require_count, require_non_negative

Activation = Literal["elu", "relu", "selu", "tanh", "gelu", "swish"]


@configclass
class AgentCfg:
    num_steps_per_env: int = MISSING
    """Env steps in one iteration."""
    max_iterations: int = MISSING
    save_interval: int = 50
    """Iterations between checkpoints."""
    clip_actions: float | None = None

    def check(self) -> None:
        require_count(
            num_steps_per_env=self.num_steps_per_env,
            max_iterations=self.max_iterations,
            save_interval=self.save_interval,
        )
        require_non_negative(clip_actions=self.clip_actions)


def require_layers(hidden_dims: list[int]) -> None:
    require_count(layers=len(hidden_dims), hidden_dims=min(hidden_dims, default=1))
