"""Settings for rsl_rl's runners, in the classes that Isaac Lab gives them.

A task may register an `RslRlOnPolicyRunnerCfg` as its `rsl_rl_cfg`, or a script may hand `runner_dict()` to a runner.
"""

from collections.abc import Callable, Collection
from typing import Any, Literal

from isogym.configs import MISSING, configclass
from isogym.errors import UnsupportedError
from isogym.tasks.rsl_rl_cfg import MlpCfg, PpoAlgorithmCfg, RslRlPpoCfg, SymmetryCfg
from isogym.tasks.rsl_rl_settings import current_settings

__all__ = [
    "RslRlBaseRunnerCfg",
    "RslRlCNNModelCfg",
    "RslRlDistillationAlgorithmCfg",
    "RslRlDistillationRunnerCfg",
    "RslRlDistillationStudentTeacherCfg",
    "RslRlDistillationStudentTeacherRecurrentCfg",
    "RslRlMLPModelCfg",
    "RslRlOnPolicyRunnerCfg",
    "RslRlPpoActorCriticCfg",
    "RslRlPpoActorCriticRecurrentCfg",
    "RslRlPpoAlgorithmCfg",
    "RslRlRNNModelCfg",
    "RslRlRndCfg",
    "RslRlSymmetryCfg",
]

Scale = Literal["scalar", "log"]
Optimizer = Literal["adam", "adamw", "sgd", "rmsprop"]


@configclass
class RslRlMLPModelCfg:
    """One network. With a `distribution_cfg`, it is a stochastic policy."""

    @configclass
    class DistributionCfg:
        """The distribution from which a policy draws its actions."""

        class_name: str = MISSING
        """The class that rsl_rl builds: one of its own by name, or "module:Class"."""

    @configclass
    class GaussianDistributionCfg(DistributionCfg):
        """A Gaussian whose deviations are learned, and the same in every state."""

        class_name: str = "GaussianDistribution"
        """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
        init_std: float = MISSING
        """The first deviation of each action's noise, in the actions' own units."""
        std_type: Scale = "scalar"
        """Whether the deviation itself is learned, or its logarithm."""
        std_range: tuple[float, float] = (1e-6, 1e6)
        """The least and the greatest deviation."""

    @configclass
    class HeteroscedasticGaussianDistributionCfg(GaussianDistributionCfg):
        """A Gaussian whose deviations are outputs of the network."""

        class_name: str = "HeteroscedasticGaussianDistribution"
        """The class that rsl_rl builds: one of its own by name, or "module:Class"."""

    class_name: str = "MLPModel"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    hidden_dims: list[int] = MISSING
    """The width of each hidden layer."""
    activation: str = MISSING
    """The function after each hidden layer."""
    obs_normalization: bool = False
    """Whether the network first subtracts a running mean from each observation, and divides by its deviation."""
    distribution_cfg: DistributionCfg | None = None
    """None gives a network without noise, such as a critic."""
    stochastic: bool = MISSING
    """With the next three, rsl_rl 4's way to give a `distribution_cfg`."""
    init_noise_std: float = MISSING
    """The first deviation of each action's noise, in the actions' own units."""
    noise_std_type: Scale = "scalar"
    """Whether the deviation itself is learned, or its logarithm."""
    state_dependent_std: bool = False
    """Whether the deviations are outputs of the network."""


@configclass
class RslRlRNNModelCfg(RslRlMLPModelCfg):
    """A recurrent layer, "lstm" or "gru", before the others."""

    class_name: str = "RNNModel"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    rnn_type: str = MISSING
    """Either "lstm" or "gru"."""
    rnn_hidden_dim: int = MISSING
    """The size of the recurrent layer's state."""
    rnn_num_layers: int = MISSING
    """How many recurrent layers are stacked."""


@configclass
class RslRlCNNModelCfg(RslRlMLPModelCfg):
    """Convolutions over each `[C, H, W]` group, before the other layers."""

    @configclass
    class CNNCfg:
        """A list has a value for each layer."""

        output_channels: list[int] = MISSING
        """Of each convolution."""
        kernel_size: int | list[int] = MISSING
        """A convolution's side, in pixels."""
        stride: int | list[int] = 1
        """The pixels between the places at which a convolution is applied."""
        dilation: int | list[int] = 1
        """The pixels between a convolution's taps."""
        padding: str = "none"
        """How the edge is extended: "none", "zeros", "reflect", "replicate" or "circular"."""
        norm: str | list[str] = "none"
        """One of "none", "batch" or "layer"."""
        activation: str = MISSING
        """The function after each hidden layer."""
        max_pool: bool | list[bool] = False
        """Whether max pooling follows a convolution."""
        global_pool: str = "none"
        """One of "none", "max" or "avg", over the last layer's height and width."""
        flatten: bool = True
        """Whether the result is one row for each env."""

    class_name: str = "CNNModel"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    cnn_cfg: CNNCfg = MISSING
    """The convolutions."""


@configclass
class RslRlPpoActorCriticCfg:
    """Both networks, as rsl_rl 2 and 3 describe them. An unset normalisation follows `empirical_normalization`."""

    class_name: str = "ActorCritic"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    init_noise_std: float = MISSING
    """The first deviation of each action's noise, in the actions' own units."""
    noise_std_type: Scale = "scalar"
    """Whether the deviation itself is learned, or its logarithm."""
    state_dependent_std: bool = False
    """Whether the deviations are outputs of the network."""
    actor_obs_normalization: bool = MISSING
    """Whether the actor normalises its observations by their running mean and deviation."""
    critic_obs_normalization: bool = MISSING
    """The same, for the critic."""
    actor_hidden_dims: list[int] = MISSING
    """The width of each of the actor's hidden layers."""
    critic_hidden_dims: list[int] = MISSING
    """The width of each of the critic's hidden layers."""
    activation: str = MISSING
    """The function after each hidden layer."""


@configclass
class RslRlPpoActorCriticRecurrentCfg(RslRlPpoActorCriticCfg):
    """The same, each with a recurrent layer."""

    class_name: str = "ActorCriticRecurrent"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    rnn_type: str = MISSING
    """Either "lstm" or "gru"."""
    rnn_hidden_dim: int = MISSING
    """The size of the recurrent layer's state."""
    rnn_num_layers: int = MISSING
    """How many recurrent layers are stacked."""


@configclass
class RslRlDistillationStudentTeacherCfg:
    """A student and its teacher, as rsl_rl 2 and 3 describe them."""

    class_name: str = "StudentTeacher"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    init_noise_std: float = MISSING
    """The first deviation of each action's noise, in the actions' own units."""
    noise_std_type: Scale = "scalar"
    """Whether the deviation itself is learned, or its logarithm."""
    student_obs_normalization: bool = MISSING
    """Whether the student normalises its observations by their running mean and deviation."""
    teacher_obs_normalization: bool = MISSING
    """The same, for the teacher."""
    student_hidden_dims: list[int] = MISSING
    """The width of each of the student's hidden layers."""
    teacher_hidden_dims: list[int] = MISSING
    """The width of each of the teacher's hidden layers."""
    activation: str = MISSING
    """The function after each hidden layer."""


@configclass
class RslRlDistillationStudentTeacherRecurrentCfg(RslRlDistillationStudentTeacherCfg):
    """The same, with a recurrent student."""

    class_name: str = "StudentTeacherRecurrent"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    rnn_type: str = MISSING
    """Either "lstm" or "gru"."""
    rnn_hidden_dim: int = MISSING
    """The size of the recurrent layer's state."""
    rnn_num_layers: int = MISSING
    """How many recurrent layers are stacked."""
    teacher_recurrent: bool = MISSING
    """Whether the teacher has such a layer too."""


@configclass
class RslRlRndCfg:
    """A reward for curiosity, by random network distillation on the observation set "rnd_state"."""

    @configclass
    class WeightScheduleCfg:
        """How the weight changes in training. This one keeps it constant."""

        mode: str = "constant"
        """The schedule's name in rsl_rl."""

    @configclass
    class LinearWeightScheduleCfg(WeightScheduleCfg):
        """The weight moves evenly to `final_value`, between two steps."""

        mode: str = "linear"
        """The schedule's name in rsl_rl."""
        final_value: float = MISSING
        """The weight at the end."""
        initial_step: int = MISSING
        """The env step at which the weight begins to change."""
        final_step: int = MISSING
        """The env step from which the weight is `final_value`."""

    @configclass
    class StepWeightScheduleCfg(WeightScheduleCfg):
        """The weight jumps to `final_value` at one step."""

        mode: str = "step"
        """The schedule's name in rsl_rl."""
        final_step: int = MISSING
        """The env step from which the weight is `final_value`."""
        final_value: float = MISSING
        """The weight at the end."""

    weight: float = 0.0
    """For a second, as a reward term's is."""
    weight_schedule: WeightScheduleCfg | None = None
    """None keeps the weight constant."""
    reward_normalization: bool = False
    """Whether the curiosity reward is divided by the running deviation of its discounted sum."""
    state_normalization: bool = False
    """Whether its observations are normalised by their running mean and deviation."""
    learning_rate: float = 1e-3
    """The optimiser's rate."""
    num_outputs: int = 1
    """How many numbers the two networks give."""
    predictor_hidden_dims: list[int] = [-1]
    """-1 is the size of the input."""
    target_hidden_dims: list[int] = [-1]
    """The hidden layers of the fixed, random network whose output the predictor learns."""


@configclass
class RslRlSymmetryCfg:
    """Mirrored samples, a mirror loss, or both."""

    use_data_augmentation: bool = False
    """Whether each mini-batch also holds the mirror images of its samples."""
    use_mirror_loss: bool = False
    """Whether a loss draws the policy toward mirrored actions for mirrored observations."""
    data_augmentation_func: Callable[..., Any] = MISSING
    """From `(env, obs, actions)` to both, with their mirror images appended."""
    mirror_loss_coeff: float = 0.0
    """That loss's weight."""


@configclass
class RslRlPpoAlgorithmCfg:
    """The arguments of rsl_rl's `PPO`."""

    class_name: str = "PPO"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    num_learning_epochs: int = MISSING
    """Passes over each rollout."""
    num_mini_batches: int = MISSING
    """Gradient steps in each pass."""
    learning_rate: float = MISSING
    """The optimiser's rate."""
    schedule: str = MISSING
    """With "adaptive", the rate rises or falls to keep each update near `desired_kl`, and with "fixed" it stays."""
    gamma: float = MISSING
    """The discount of rewards, for each env step."""
    lam: float = MISSING
    """The lambda of generalised advantage estimation: 0 trusts the critic, and 1 the rewards that followed."""
    entropy_coef: float = MISSING
    """The weight of the bonus for the policy's entropy, which keeps it exploring."""
    desired_kl: float = MISSING
    """The KL divergence between the policies before and after an update that the adaptive schedule aims at."""
    max_grad_norm: float = MISSING
    """A longer gradient is scaled down to this length."""
    optimizer: Optimizer = "adam"
    """Only "adam" trains under the captured runners."""
    value_loss_coef: float = MISSING
    """The weight of the critic's loss."""
    use_clipped_value_loss: bool = MISSING
    """Whether the critic's change in an update is clipped too, by `clip_param`."""
    clip_param: float = MISSING
    """How far from 1 the ratio of an action's new and old probabilities may move, and still count."""
    normalize_advantage_per_mini_batch: bool = False
    """Whether advantages are normalised in each mini-batch, and not over the rollout."""
    share_cnn_encoders: bool = False
    """Whether the critic uses the actor's convolutions."""
    use_mixed_precision: bool = False
    """Whether the update's products are in bfloat16."""
    rnd_cfg: RslRlRndCfg | None = None
    """A reward for curiosity, or None."""
    symmetry_cfg: RslRlSymmetryCfg | None = None
    """How the task's left-right symmetry is used."""


@configclass
class RslRlDistillationAlgorithmCfg:
    """The arguments of rsl_rl's `Distillation`."""

    class_name: str = "Distillation"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    num_learning_epochs: int = MISSING
    """Passes over each rollout."""
    learning_rate: float = MISSING
    """The optimiser's rate."""
    gradient_length: int = MISSING
    """Env steps whose losses make one gradient."""
    max_grad_norm: float | None = None
    """A longer gradient is scaled down to this length."""
    optimizer: Optimizer = "adam"
    """Only "adam" trains under the captured runners."""
    loss_type: Literal["mse", "huber"] = "mse"
    """Of the difference between the student's actions and the teacher's."""


@configclass
class RslRlBaseRunnerCfg:
    """What the runners share. The seed, the device and the names of runs are for the script that trains."""

    seed: int = 42
    """For the env and the networks' first weights."""
    device: str = "cuda:0"
    """Where the networks train."""
    num_steps_per_env: int = MISSING
    """Env steps in one iteration."""
    init_at_random_ep_len: bool = True
    """Whether the first episodes begin part of the way through, so that they do not all end together."""
    max_iterations: int = MISSING
    """Rollouts, each with its update."""
    empirical_normalization: bool = MISSING
    """With a `policy`, whether the networks that do not say for themselves normalise their observations."""
    obs_groups: dict[str, list[str]] = MISSING
    """The observation groups that each network reads."""
    clip_actions: float | None = None
    """Actions are kept within this of zero before the env takes them. None leaves them as they are."""
    check_for_nan: bool = True
    """Whether training stops at an observation or a reward that is not finite."""
    save_interval: int = MISSING
    """Iterations between checkpoints."""
    experiment_name: str = MISSING
    """The folder that holds this task's runs."""
    run_name: str = ""
    """Follows the time in the name of a run's folder."""
    logger: Literal["tensorboard", "neptune", "wandb"] = "tensorboard"
    """Where the scalars go."""
    neptune_project: str = "isaaclab"
    """The project, when logging to Neptune."""
    wandb_project: str = "isaaclab"
    """The project, when logging to Weights & Biases."""
    resume: bool = False
    """Whether to go on from `load_checkpoint`."""
    load_run: str = ".*"
    """A regex of run folders. The last that matches is taken."""
    load_checkpoint: str = "model_.*.pt"
    """A regex of checkpoints in that run. The last that matches is taken."""

    def runner_dict(self, groups: Collection[str] = ("policy",)) -> dict[str, Any]:
        """What the installed rsl_rl's runners take, for an env with these observation groups."""
        return current_settings(self, groups)


@configclass
class RslRlOnPolicyRunnerCfg(RslRlBaseRunnerCfg):
    """PPO, with either an `actor` and a `critic` or a `policy`."""

    class_name: str = "OnPolicyRunner"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    actor: RslRlMLPModelCfg = MISSING
    """The policy's network."""
    critic: RslRlMLPModelCfg = MISSING
    """The value's network."""
    algorithm: RslRlPpoAlgorithmCfg = MISSING
    """The algorithm's own values."""
    torch_compile_mode: str | None = None
    """A mode of `torch.compile` for the networks, or None."""
    policy: RslRlPpoActorCriticCfg = MISSING
    """Both networks in the form of rsl_rl 2 and 3, in place of a cfg for each."""

    def as_ppo_cfg(self) -> RslRlPpoCfg:
        """For `isogym train`, whose own flags choose the seed, the device and the logs."""
        return _ppo_cfg(self.runner_dict(("policy", "critic")))


@configclass
class RslRlDistillationRunnerCfg(RslRlBaseRunnerCfg):
    """Distillation, with either a `student` and a `teacher` or a `policy`."""

    class_name: str = "DistillationRunner"
    """The class that rsl_rl builds: one of its own by name, or "module:Class"."""
    student: RslRlMLPModelCfg = MISSING
    """The network that learns."""
    teacher: RslRlMLPModelCfg = MISSING
    """The trained network whose actions the student learns."""
    algorithm: RslRlDistillationAlgorithmCfg = MISSING
    """The algorithm's own values."""
    policy: RslRlDistillationStudentTeacherCfg = MISSING
    """Both networks in the form of rsl_rl 2 and 3, in place of a cfg for each."""


_IMPLIED: dict[str, tuple[Any, ...]] = {
    "class_name": ("MLPModel", "RNNModel", "GaussianDistribution", "PPO"),
    "std_type": ("scalar",),
    "std_range": ((1e-6, 1e6),),
    "optimizer": ("adam",),
    "obs_groups.actor": (["policy"],),
    "obs_groups.critic": (["policy"], ["critic"]),
}


def _ppo_cfg(settings: dict[str, Any]) -> RslRlPpoCfg:
    def require_implied(path: str, rest: dict[str, Any]) -> None:
        for name, value in rest.items():
            if value not in _IMPLIED.get(name, (None, False)):
                raise UnsupportedError(
                    f"`isogym train` cannot use agent.{path}{name}={value!r}. "
                    "In a script of your own, hand the cfg's runner_dict() to a runner."
                )

    def build(kind: Any, path: str, values: dict[str, Any]) -> Any:
        known = {name: values.pop(name) for name in kind.__dataclass_fields__ if name in values}
        require_implied(f"{path}.", values)
        return kind(**known)

    noise, algorithm = settings["actor"].pop("distribution_cfg", None) or {}, settings["algorithm"]
    init_std = noise.pop("init_std", MISSING)
    require_implied("actor.distribution_cfg.", noise)
    require_implied("", {f"obs_groups.{role}": groups for role, groups in settings["obs_groups"].items()})
    require_implied("", {"torch_compile_mode": settings["torch_compile_mode"]})
    algorithm["symmetry_cfg"] = SymmetryCfg(**algorithm["symmetry_cfg"] or {})
    return RslRlPpoCfg(
        **{name: settings[name] for name in ("num_steps_per_env", "max_iterations", "save_interval", "clip_actions")},
        **{role: build(MlpCfg, role, settings[role]) for role in ("actor", "critic")},
        init_std=init_std,
        algorithm=build(PpoAlgorithmCfg, "algorithm", algorithm),
    )
