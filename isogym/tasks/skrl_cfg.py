"""Settings for skrl. Those that its agents take keep that library's own names."""

from typing import Literal

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.tasks.agent_cfg import Activation, AgentCfg, cnn_settings, require_layers
from isogym.tasks.rsl_rl_cfg import RslRlPpoCfg

__all__ = ["SkrlPpoCfg", "SkrlSacCfg"]


@configclass
class SkrlCfg(AgentCfg):
    hidden_dims: list[int] = MISSING
    """Of the policy, and of each critic."""
    activation: Activation = "elu"
    cnn_channels: list[int] = []
    """Puts convolutions before the other layers, for observations that are `[C, H, W]`."""
    cnn_kernel_sizes: list[int] = []
    cnn_stride: int = 2
    obs_normalization: bool = True
    learning_rate: float = 1e-3
    discount_factor: float = 0.99
    grad_norm_clip: float = 1.0

    def check(self) -> None:
        super().check()
        require_layers(self.hidden_dims)
        cnn_settings(self)
        require_positive(learning_rate=self.learning_rate)
        require_non_negative(discount_factor=self.discount_factor, grad_norm_clip=self.grad_norm_clip)


@configclass
class SkrlPpoCfg(SkrlCfg):
    algorithm: Literal["ppo", "ippo", "mappo"] = "ppo"
    """With several agents, IPPO's critics see their own agent's observations, and MAPPO's the state."""
    init_std: float = 1.0
    value_normalization: bool = True
    desired_kl: float | None = 0.01
    """The learning rate adapts to keep each epoch near this. None fixes the rate."""
    learning_epochs: int = 5
    mini_batches: int = 4
    gae_lambda: float = 0.95
    ratio_clip: float = 0.2
    value_clip: float = 0.2
    entropy_loss_scale: float = 0.0
    value_loss_scale: float = 1.0

    def check(self) -> None:
        super().check()
        require_count(learning_epochs=self.learning_epochs, mini_batches=self.mini_batches)
        require_positive(init_std=self.init_std, ratio_clip=self.ratio_clip)
        require_non_negative(desired_kl=self.desired_kl, gae_lambda=self.gae_lambda, value_clip=self.value_clip)

    @classmethod
    def like(cls, ppo: RslRlPpoCfg) -> "SkrlPpoCfg":
        """The nearest to a task's settings for rsl_rl."""
        algorithm = ppo.algorithm
        return cls(
            num_steps_per_env=ppo.num_steps_per_env,
            max_iterations=ppo.max_iterations,
            clip_actions=ppo.clip_actions,
            hidden_dims=list(ppo.actor.hidden_dims),
            activation=ppo.actor.activation,
            cnn_channels=list(ppo.actor.cnn_channels),
            cnn_kernel_sizes=list(ppo.actor.cnn_kernel_sizes),
            cnn_stride=ppo.actor.cnn_stride,
            obs_normalization=ppo.actor.obs_normalization,
            init_std=ppo.init_std,
            learning_rate=algorithm.learning_rate,
            desired_kl=algorithm.desired_kl if algorithm.schedule == "adaptive" else None,
            discount_factor=algorithm.gamma,
            gae_lambda=algorithm.lam,
            grad_norm_clip=algorithm.max_grad_norm,
            learning_epochs=algorithm.num_learning_epochs,
            mini_batches=algorithm.num_mini_batches,
            ratio_clip=algorithm.clip_param,
            entropy_loss_scale=algorithm.entropy_coef,
            value_loss_scale=algorithm.value_loss_coef,
        )


@configclass
class SkrlSacCfg(SkrlCfg):
    algorithm: Literal["sac"] = "sac"
    clip_actions: float | None = 1.0
    """The policy's actions are squashed to ± this."""
    memory_size: int = 1_000_000
    """Transitions in the replay buffer, over all envs. A checkpoint does not hold them."""
    batch_size: int = 1024
    gradient_steps: int = 1
    """For each step of the envs."""
    learning_starts: int = 16
    """Steps of the envs that only fill the buffer."""
    polyak: float = 0.005
    initial_entropy_value: float = 0.01

    def check(self) -> None:
        super().check()
        require_count(memory_size=self.memory_size, batch_size=self.batch_size, gradient_steps=self.gradient_steps)
        require_non_negative(learning_starts=self.learning_starts)
        require_positive(
            clip_actions=self.clip_actions, polyak=self.polyak, initial_entropy_value=self.initial_entropy_value
        )
