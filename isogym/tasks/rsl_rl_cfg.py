"""Settings for rsl_rl, under that library's own names."""

import math
from collections.abc import Callable
from typing import Any, Literal

from isogym.configs import MISSING, clone, configclass, replace, to_dict
from isogym.configs.checks import require_count, require_non_negative, require_positive
from isogym.errors import ConfigError, unknown_name
from isogym.tasks.agent_cfg import Activation, AgentCfg, cnn_settings, require_layers

__all__ = [
    "DistillationAlgorithmCfg",
    "MlpCfg",
    "PpoAlgorithmCfg",
    "RslRlDistillationCfg",
    "RslRlPpoCfg",
    "RslRlSacCfg",
    "SacAlgorithmCfg",
    "SymmetryCfg",
    "mlp_models",
]

_STAGED = ("desired_kl", "entropy_coef", "gamma", "lam", "clip_param", "num_learning_epochs", "num_mini_batches")


@configclass
class MlpCfg:
    """One network: fully connected layers, with a recurrent layer or convolutions before them if asked."""

    hidden_dims: list[int] = MISSING
    """The width of each hidden layer."""
    activation: Activation = "elu"
    """The function after each hidden layer."""
    obs_normalization: bool = False
    """Whether the network first subtracts a running mean from each observation, and divides by its deviation."""
    rnn_type: Literal["lstm", "gru", None] = None
    """Puts a recurrent layer before the others."""
    rnn_hidden_dim: int = 64
    """The size of the recurrent layer's state."""
    rnn_num_layers: int = 1
    """How many recurrent layers are stacked."""
    cnn_channels: list[int] = []
    """Puts convolutions before the other layers, for observations that are `[C, H, W]`."""
    cnn_kernel_sizes: list[int] = []
    """Each convolution's side, in pixels."""
    cnn_stride: int = 2
    """Of every convolution."""

    def check(self) -> None:
        require_layers(self.hidden_dims)
        require_count(rnn_hidden_dim=self.rnn_hidden_dim, rnn_num_layers=self.rnn_num_layers)
        cnn_settings(self)
        if self.cnn_channels and (self.rnn_type or self.obs_normalization):
            raise ConfigError("rsl_rl's CNN takes neither a recurrent layer nor obs_normalization.")

    def model_dict(self, init_std: float | None = None) -> dict[str, Any]:
        """With `init_std`, the model is a Gaussian policy."""
        left_out = ("cnn_",) if self.rnn_type else ("cnn_", "rnn_")
        settings = {name: value for name, value in to_dict(self).items() if not name.startswith(left_out)}
        if init_std is not None:
            settings["distribution_cfg"] = {"class_name": "GaussianDistribution", "init_std": init_std}
        if self.cnn_channels:
            return {"class_name": "CNNModel", "cnn_cfg": cnn_settings(self), **settings}
        return {"class_name": "RNNModel" if self.rnn_type else "MLPModel", **settings}


@configclass
class SymmetryCfg:
    """How PPO uses a task's left-right symmetry. By default, it does not."""

    data_augmentation_func: str | Callable[..., Any] | None = None
    """`(env, obs, actions)` to both with their mirror images appended, or its `"module:name"`. Either may be None.

    By default, the images follow from the robot's geometry and the task's terms.
    """
    use_data_augmentation: bool = False
    """Whether each mini-batch also holds the mirror images of its samples."""
    use_mirror_loss: bool = False
    """Whether a loss draws the policy toward mirrored actions for mirrored observations."""
    mirror_loss_coeff: float = 1.0
    """That loss's weight."""
    is_optional: bool = False
    """Where the task turns out to have no symmetry, or a model is recurrent, warn and train without."""

    @property
    def is_used(self) -> bool:
        """Whether either use of the symmetry is on."""
        return self.use_data_augmentation or self.use_mirror_loss

    def check(self) -> None:
        require_non_negative(mirror_loss_coeff=self.mirror_loss_coeff)

    def settings(self) -> dict[str, Any]:
        """As rsl_rl takes them."""
        function = self.data_augmentation_func or "isogym.agents.symmetry:with_mirror_images"
        own = {name: value for name, value in vars(self).items() if name != "is_optional"}
        return own | {"data_augmentation_func": function}


@configclass
class PpoAlgorithmCfg:
    """The arguments of rsl_rl's `PPO`."""

    learning_rate: float = 1e-3
    """Adam's first rate."""
    schedule: Literal["adaptive", "fixed"] = "adaptive"
    """With "adaptive", the rate rises or falls to keep each update near `desired_kl`, and with "fixed" it stays."""
    desired_kl: float = 0.01
    """The KL divergence between the policies before and after an update that the adaptive schedule aims at."""
    num_learning_epochs: int = 5
    """Passes over each rollout."""
    num_mini_batches: int = 4
    """Gradient steps in each pass."""
    gamma: float = 0.99
    """The discount of rewards, for each env step."""
    lam: float = 0.95
    """The lambda of generalised advantage estimation: 0 trusts the critic, and 1 the rewards that followed."""
    clip_param: float = 0.2
    """How far from 1 the ratio of an action's new and old probabilities may move, and still count."""
    entropy_coef: float = 0.0
    """The weight of the bonus for the policy's entropy, which keeps it exploring."""
    value_loss_coef: float = 1.0
    """The weight of the critic's loss."""
    use_clipped_value_loss: bool = True
    """Whether the critic's change in an update is clipped too, by `clip_param`."""
    normalize_advantage_per_mini_batch: bool = False
    """Whether advantages are normalised in each mini-batch, and not over the rollout."""
    max_grad_norm: float = 1.0
    """A longer gradient is scaled down to this length."""
    symmetry_cfg: SymmetryCfg = SymmetryCfg()
    """How the task's left-right symmetry is used."""
    use_mixed_precision: bool = False
    """The update's products are in bfloat16. The fused runner's are always in float16."""

    def check(self) -> None:
        require_count(num_learning_epochs=self.num_learning_epochs, num_mini_batches=self.num_mini_batches)
        require_positive(learning_rate=self.learning_rate, desired_kl=self.desired_kl, clip_param=self.clip_param)
        require_non_negative(gamma=self.gamma, lam=self.lam, max_grad_norm=self.max_grad_norm)


class _ChoosesRunner:
    runner: str
    """Which runner trains."""

    def is_captured_on(self, device: str) -> bool:
        """Whether its `runner` replays iterations as graphs on this device."""
        return device != "cpu" if self.runner == "auto" else self.runner != "stock"


@configclass
class RslRlPpoCfg(AgentCfg, _ChoosesRunner):
    """PPO with rsl_rl: the networks, the algorithm's values, and which runner trains."""

    runner: Literal["auto", "fused", "captured", "stock"] = "auto"
    """The captured one replays each iteration as CUDA graphs, and "auto" chooses it on CUDA. The fused one also has
    kernels of its own for MLPs, in float16. Where it cannot run, the captured one takes its place."""
    init_std: float = 1.0
    """The first deviation of each action's noise, in the actions' own units."""
    actor: MlpCfg = MlpCfg()
    """The policy's network, which reads the "policy" group."""
    critic: MlpCfg = MlpCfg()
    """The value's network. It reads the "critic" group if the env has one, and else "policy"."""
    algorithm: PpoAlgorithmCfg = PpoAlgorithmCfg()
    """The algorithm's own values."""
    log_interval: int = 1
    """Iterations between reports. In between, a captured or fused runner does not wait for the GPU."""
    init_gain: float | None = None
    """The hidden layers' first weights have a deviation of this over the root of their inputs, the last layers' a
    far smaller one, and the biases are zero. None keeps torch's own draws."""
    adam_betas: tuple[float, float] = (0.9, 0.999)
    """The decay of Adam's two moments, for each gradient step."""
    least_critic_rate: float = 0.0
    """The critic learns at least this fast, where the adaptive schedule slows the actor."""
    stages: list[tuple[int, dict[str, float]]] = []
    """From each of these iterations on, `least_std` or some of `algorithm`'s values change, as in
    `(200, {"desired_kl": 0.01})`."""
    least_std: float = 0.0
    """No action's deviation falls below this. One that has reached it stays there until a stage lowers it."""
    rate_factor: float = 1.5
    """By which the adaptive schedule changes the rate at a gradient step. With many steps in an iteration, rsl_rl's 1.5
    swings the rate so widely that few of them count."""
    reward_scale: float = 1.0
    """The critic learns the values of the rewards times this, and learns them soonest if they stay within about 10."""

    @property
    def is_recurrent(self) -> bool:
        """Whether either network has a recurrent layer."""
        return bool(self.actor.rnn_type or self.critic.rnn_type)

    def values_at(self, iteration: int) -> dict[str, float]:
        """`least_std`, and those of `algorithm` that `stages` have changed by then."""
        begun = [values for first, values in sorted(self.stages, key=lambda stage: stage[0]) if first <= iteration]
        return {"least_std": self.least_std} | {name: value for values in begun for name, value in values.items()}

    def check(self) -> None:
        super().check()
        require_positive(init_std=self.init_std, reward_scale=self.reward_scale)
        require_count(log_interval=self.log_interval)
        require_positive(init_gain=1 if self.init_gain is None else self.init_gain)
        require_non_negative(least_critic_rate=self.least_critic_rate, least_std=self.least_std)
        if not 1 < self.rate_factor < math.inf:
            raise ConfigError(f"rate_factor must be more than 1, got {self.rate_factor}.")
        if not all(0 < each < 1 for each in self.adam_betas):
            raise ConfigError(f"adam_betas must lie between 0 and 1, got {self.adam_betas}.")
        for _, values in self.stages:
            for name in values.keys() - {*_STAGED, "least_std"}:
                raise unknown_name("value of a stage,", name, [*_STAGED, "least_std"])
            require_non_negative(least_std=values.get("least_std"))
            replace(self.algorithm, **{name: values[name] for name in values.keys() & _STAGED}).check()
        symmetry = self.algorithm.symmetry_cfg
        if self.is_recurrent and symmetry.is_used and not symmetry.is_optional:
            raise ConfigError("rsl_rl cannot use symmetry with a recurrent model.")

    def runner_dict(self, has_critic_group: bool = False) -> dict[str, Any]:
        """What `OnPolicyRunner` takes. The actor sees only the "policy" group."""
        symmetry = self.algorithm.symmetry_cfg
        extensions = {"rnd_cfg": None, "symmetry_cfg": symmetry.settings() if symmetry.is_used else None}
        return {
            "num_steps_per_env": self.num_steps_per_env,
            "save_interval": self.save_interval,
            "obs_groups": {"actor": ["policy"], "critic": ["critic" if has_critic_group else "policy"]},
            "actor": self.actor.model_dict(self.init_std),
            "critic": self.critic.model_dict(),
            "algorithm": {"class_name": "PPO", **to_dict(self.algorithm), **extensions},
        }


@configclass
class DistillationAlgorithmCfg:
    """The arguments of rsl_rl's `Distillation`."""

    learning_rate: float = 1e-3
    """The optimiser's rate."""
    num_learning_epochs: int = 2
    """Passes over each rollout."""
    gradient_length: int = 1
    """Steps whose losses make one gradient. A recurrent student learns to remember no further back."""
    loss_type: Literal["mse", "huber"] = "mse"
    """Of the difference between the student's actions and the teacher's."""
    max_grad_norm: float = 1.0
    """A longer gradient is scaled down to this length."""

    def check(self) -> None:
        require_count(num_learning_epochs=self.num_learning_epochs, gradient_length=self.gradient_length)
        require_positive(learning_rate=self.learning_rate, max_grad_norm=self.max_grad_norm)


@configclass
class RslRlDistillationCfg(AgentCfg, _ChoosesRunner):
    """A student learns to act as a trained policy does."""

    init_std: float = 0.1
    """The deviation of the noise on the student's actions while it trains."""
    student: MlpCfg = MlpCfg()
    """The network that learns."""
    teacher_group: str | None = None
    """The observation group that the teacher reads. None takes "teacher" if the env has it, and else "policy"."""
    algorithm: DistillationAlgorithmCfg = DistillationAlgorithmCfg()
    """The algorithm's own values."""
    runner: Literal["auto", "captured", "stock"] = "auto"
    """As for PPO."""

    def check(self) -> None:
        super().check()
        require_positive(init_std=self.init_std)

    @classmethod
    def like(cls, ppo: RslRlPpoCfg) -> "RslRlDistillationCfg":
        """Settings for a student of the size of that PPO's actor, with rollouts of the same length."""
        return cls(ppo.num_steps_per_env, ppo.max_iterations, clip_actions=ppo.clip_actions, student=clone(ppo.actor))

    def runner_dict(self, teacher: MlpCfg, teacher_group: str) -> dict[str, Any]:
        """What `DistillationRunner` takes."""
        return {
            "num_steps_per_env": self.num_steps_per_env,
            "save_interval": self.save_interval,
            "obs_groups": {"student": ["policy"], "teacher": [teacher_group]},
            "student": self.student.model_dict(self.init_std),
            "teacher": teacher.model_dict(self.init_std),
            "algorithm": {"class_name": "Distillation", **to_dict(self.algorithm)},
        }


@configclass
class SacAlgorithmCfg:
    """The arguments of rsl_rl's `SAC`."""

    num_updates: int = 16
    """Gradient steps in each iteration."""
    batch_size: int = 2048
    """Transitions in each gradient step."""
    replay_buffer_capacity: int = 2_000_000
    """The most transitions that are kept, over all envs."""
    num_warmup_transitions: int = 20_000
    """The actions are uniform, and nothing is learnt, until there are this many."""
    num_return_steps: int = 3
    """Env steps of rewards in each of the critic's targets."""
    gamma: float = 0.98
    """The discount of rewards, for each env step."""
    tau: float = 0.01
    """The share of the way that the target networks move toward the critics at each update."""
    actor_update_interval: int = 2
    """The critics' gradient steps for each of the actor's."""
    actor_learning_rate: float = 1e-3
    """Adam's rate for the policy."""
    critic_learning_rate: float = 1e-3
    """Adam's rate for the critics."""
    alpha_learning_rate: float = 1e-3
    """Adam's rate for the temperature, which weighs entropy against reward."""
    init_alpha: float = 0.01
    """The first temperature."""
    target_entropy_std: float = 0.15
    """The temperature steers toward the entropy of a Gaussian with this deviation."""
    critic_loss_type: Literal["categorical", "mse"] = "categorical"
    """Whether the critics learn a distribution over values, or one value by its squared error."""
    use_mixed_precision: bool = False
    """Whether the update's products are in bfloat16."""

    def check(self) -> None:
        counts = ("num_updates", "batch_size", "replay_buffer_capacity", "num_return_steps", "actor_update_interval")
        require_count(**{name: getattr(self, name) for name in counts})
        require_positive(**{name: value for name, value in vars(self).items() if isinstance(value, float)})
        if self.num_warmup_transitions >= self.replay_buffer_capacity:
            raise ConfigError("replay_buffer_capacity must be more than num_warmup_transitions.")


@configclass
class RslRlSacCfg(AgentCfg):
    """rsl_rl's soft actor-critic."""

    runner: Literal["auto", "captured", "stock"] = "auto"
    """On CUDA, but for "stock", the acting, the storing and the updates replay as graphs."""
    action_bound: float = 1.0
    """The policy's actions lie within this of zero."""
    init_std: float | None = None
    """The first deviation of each action's noise. None takes rsl_rl's own."""
    actor: MlpCfg = MlpCfg()
    """The policy's network."""
    critic: MlpCfg = MlpCfg()
    """The value's network."""
    algorithm: SacAlgorithmCfg = SacAlgorithmCfg()
    """The algorithm's own values."""

    def check(self) -> None:
        super().check()
        require_positive(action_bound=self.action_bound, init_std=1 if self.init_std is None else self.init_std)
        if any(each.rnn_type or each.cnn_channels for each in (self.actor, self.critic)):
            raise ConfigError("SAC takes plain MLPs here. For a recurrent model or an image, train with PPO.")

    @classmethod
    def like(cls, ppo: RslRlPpoCfg) -> "RslRlSacCfg":
        """Untuned settings for a task that has only these for PPO."""
        models = mlp_models([256, 256], obs_normalization=True)
        return cls(4, 4 * ppo.max_iterations, save_interval=200, clip_actions=ppo.clip_actions, **models)

    def actor_dict(self) -> dict[str, Any]:
        """The actor's settings, as rsl_rl's model takes them."""
        bounds = {"init_std": self.init_std, "action_range": (-self.action_bound, self.action_bound)}
        return self.actor.model_dict() | {"distribution_cfg": {"class_name": "SquashedGaussianDistribution", **bounds}}

    def runner_dict(self, has_critic_group: bool = False, device: str = "cpu") -> dict[str, Any]:
        """What `OffPolicyRunner` takes."""
        graphs = {"use_cuda_graph": device != "cpu" and self.runner != "stock"}
        return {
            "num_steps_per_env": self.num_steps_per_env,
            "save_interval": self.save_interval,
            "obs_groups": {"actor": ["policy"], "critic": ["critic" if has_critic_group else "policy"]},
            "actor": self.actor_dict(),
            "critic": self.critic.model_dict() | {"class_name": "QMLPModel"},
            "algorithm": {"class_name": "SAC", **to_dict(self.algorithm), **graphs},
        }


def mlp_models(hidden_dims: list[int], obs_normalization: bool = False) -> dict[str, Any]:
    """An `actor` and a `critic` of one size, as arguments of `RslRlPpoCfg`."""
    return {name: MlpCfg(list(hidden_dims), obs_normalization=obs_normalization) for name in ("actor", "critic")}
