"""Settings for skrl. Those that its agents take keep that library's own names."""

from typing import Literal

from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.tasks.agent_cfg import Activation, AgentCfg, cnn_settings, require_layers
from isogym.tasks.rsl_rl_cfg import RslRlPpoCfg

__all__ = ["SkrlPpoCfg", "SkrlSacCfg"]


@configclass
class SkrlCfg(AgentCfg):
    """The networks and the optimiser, which all of skrl's algorithms have."""

    hidden_dims: list[int] = MISSING
    """The widths of the hidden layers, of the policy and of each critic."""
    activation: Activation = "elu"
    """The function after each hidden layer."""
    cnn_channels: list[int] = []
    """The output channels of each convolution that goes before those layers, for observations that are `[C, H, W]`."""
    cnn_kernel_sizes: list[int] = []
    """The side of each convolution's kernel, in pixels."""
    cnn_stride: int = 2
    """The stride of every convolution."""
    obs_normalization: bool = True
    """Scale observations by their running mean and deviation."""
    learning_rate: float = 1e-3
    """Adam's rate. Where it adapts, this is the first one."""
    discount_factor: float = 0.99
    """The weight of the next step's value, gamma."""
    grad_norm_clip: float = 1.0
    """A longer gradient is scaled down to this length. Zero turns that off."""

    def check(self) -> None:
        super().check()
        require_layers(self.hidden_dims)
        cnn_settings(self)
        require_positive(learning_rate=self.learning_rate)
        require_non_negative(discount_factor=self.discount_factor, grad_norm_clip=self.grad_norm_clip)


@configclass
class SkrlPpoCfg(SkrlCfg):
    """skrl's PPO, or for several agents its IPPO or MAPPO."""

    algorithm: Literal["ppo", "ippo", "mappo"] = "ppo"
    """With several agents, IPPO's critics see their own agent's observations, and MAPPO's the state."""
    init_std: float = 1.0
    """The deviation of each action at the start of training."""
    value_normalization: bool = True
    """Scale the critic's targets by their running mean and deviation."""
    desired_kl: float | None = 0.01
    """The learning rate adapts to keep each epoch's KL divergence near this. None fixes the rate."""
    learning_epochs: int = 5
    """The passes over each iteration's samples."""
    mini_batches: int = 4
    """The gradient steps in each pass."""
    gae_lambda: float = 0.95
    """The λ of generalised advantage estimation: 0 trusts the critic, and 1 the rewards that followed."""
    ratio_clip: float = 0.2
    """How far from 1 an action's ratio of probabilities can go and still be rewarded."""
    value_clip: float = 0.2
    """How far an update may move a predicted value. Zero turns that off."""
    entropy_loss_scale: float = 0.0
    """The weight of the bonus for the policy's entropy."""
    value_loss_scale: float = 1.0
    """The weight of the critic's loss."""

    def check(self) -> None:
        super().check()
        require_count(learning_epochs=self.learning_epochs, mini_batches=self.mini_batches)
        require_positive(init_std=self.init_std, ratio_clip=self.ratio_clip)
        require_non_negative(desired_kl=self.desired_kl, gae_lambda=self.gae_lambda, value_clip=self.value_clip)

    @classmethod
    def like(cls, ppo: RslRlPpoCfg) -> "SkrlPpoCfg":
        """The settings that come nearest to a task's settings for rsl_rl."""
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
    """skrl's soft actor-critic, which `algorithm` names."""

    algorithm: Literal["sac"] = "sac"
    clip_actions: float | None = 1.0
    """The policy's actions are squashed to ± this."""
    memory_size: int = 1_000_000
    """Transitions in the replay buffer, over all envs. A checkpoint does not hold them."""
    batch_size: int = 1024
    """The transitions in one gradient step."""
    gradient_steps: int = 1
    """The gradient steps after each step of the envs."""
    learning_starts: int = 16
    """Steps of the envs that only fill the buffer."""
    polyak: float = 0.005
    """The share by which the target critics move toward the critics at each gradient step."""
    initial_entropy_value: float = 0.01
    """The first weight of the entropy bonus."""

    def check(self) -> None:
        super().check()
        require_count(memory_size=self.memory_size, batch_size=self.batch_size, gradient_steps=self.gradient_steps)
        require_non_negative(learning_starts=self.learning_starts)
        require_positive(
            clip_actions=self.clip_actions, polyak=self.polyak, initial_entropy_value=self.initial_entropy_value
        )
