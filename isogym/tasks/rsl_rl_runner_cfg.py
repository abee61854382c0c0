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
        class_name: str = MISSING

    @configclass
    class GaussianDistributionCfg(DistributionCfg):
        class_name: str = "GaussianDistribution"
        init_std: float = MISSING
        std_type: Scale = "scalar"
        std_range: tuple[float, float] = (1e-6, 1e6)

    @configclass
    class HeteroscedasticGaussianDistributionCfg(GaussianDistributionCfg):
        class_name: str = "HeteroscedasticGaussianDistribution"

    class_name: str = "MLPModel"
    hidden_dims: list[int] = MISSING
    activation: str = MISSING
    obs_normalization: bool = False
    distribution_cfg: DistributionCfg | None = None
    stochastic: bool = MISSING
    """With the next three, rsl_rl 4's way to give a `distribution_cfg`."""
    init_noise_std: float = MISSING
    noise_std_type: Scale = "scalar"
    state_dependent_std: bool = False


@configclass
class RslRlRNNModelCfg(RslRlMLPModelCfg):
    """A recurrent layer, "lstm" or "gru", before the others."""

    class_name: str = "RNNModel"
    rnn_type: str = MISSING
    rnn_hidden_dim: int = MISSING
    rnn_num_layers: int = MISSING


@configclass
class RslRlCNNModelCfg(RslRlMLPModelCfg):
    """Convolutions over each `[C, H, W]` group, before the other layers."""

    @configclass
    class CNNCfg:
        """A list has a value for each layer."""

        output_channels: list[int] = MISSING
        kernel_size: int | list[int] = MISSING
        stride: int | list[int] = 1
        dilation: int | list[int] = 1
        padding: str = "none"
        norm: str | list[str] = "none"
        activation: str = MISSING
        max_pool: bool | list[bool] = False
        global_pool: str = "none"
        flatten: bool = True

    class_name: str = "CNNModel"
    cnn_cfg: CNNCfg = MISSING


@configclass
class RslRlPpoActorCriticCfg:
    """Both networks, as rsl_rl 2 and 3 describe them. An unset normalisation follows `empirical_normalization`."""

    class_name: str = "ActorCritic"
    init_noise_std: float = MISSING
    noise_std_type: Scale = "scalar"
    state_dependent_std: bool = False
    actor_obs_normalization: bool = MISSING
    critic_obs_normalization: bool = MISSING
    actor_hidden_dims: list[int] = MISSING
    critic_hidden_dims: list[int] = MISSING
    activation: str = MISSING


@configclass
class RslRlPpoActorCriticRecurrentCfg(RslRlPpoActorCriticCfg):
    """The same, each with a recurrent layer."""

    class_name: str = "ActorCriticRecurrent"
    rnn_type: str = MISSING
    rnn_hidden_dim: int = MISSING
    rnn_num_layers: int = MISSING


@configclass
class RslRlDistillationStudentTeacherCfg:
    """A student and its teacher, as rsl_rl 2 and 3 describe them."""

    class_name: str = "StudentTeacher"
    init_noise_std: float = MISSING
    noise_std_type: Scale = "scalar"
    student_obs_normalization: bool = MISSING
    teacher_obs_normalization: bool = MISSING
    student_hidden_dims: list[int] = MISSING
    teacher_hidden_dims: list[int] = MISSING
    activation: str = MISSING


@configclass
class RslRlDistillationStudentTeacherRecurrentCfg(RslRlDistillationStudentTeacherCfg):
    """The same, with a recurrent student."""

    class_name: str = "StudentTeacherRecurrent"
    rnn_type: str = MISSING
    rnn_hidden_dim: int = MISSING
    rnn_num_layers: int = MISSING
    teacher_recurrent: bool = MISSING


@configclass
class RslRlRndCfg:
    """A reward for curiosity, by random network distillation on the observation set "rnd_state"."""

    @configclass
    class WeightScheduleCfg:
        mode: str = "constant"

    @configclass
    class LinearWeightScheduleCfg(WeightScheduleCfg):
        mode: str = "linear"
        final_value: float = MISSING
        initial_step: int = MISSING
        final_step: int = MISSING

    @configclass
    class StepWeightScheduleCfg(WeightScheduleCfg):
        mode: str = "step"
        final_step: int = MISSING
        final_value: float = MISSING

    weight: float = 0.0
    """For a second, as a reward term's is."""
    weight_schedule: WeightScheduleCfg | None = None
    reward_normalization: bool = False
    state_normalization: bool = False
    learning_rate: float = 1e-3
    num_outputs: int = 1
    predictor_hidden_dims: list[int] = [-1]
    """-1 is the size of the input."""
    target_hidden_dims: list[int] = [-1]


@configclass
class RslRlSymmetryCfg:
    """Mirrored samples, a mirror loss, or both."""

    use_data_augmentation: bool = False
    use_mirror_loss: bool = False
    data_augmentation_func: Callable[..., Any] = MISSING
    mirror_loss_coeff: float = 0.0


@configclass
class RslRlPpoAlgorithmCfg:
    """The arguments of rsl_rl's `PPO`."""

    class_name: str = "PPO"
    num_learning_epochs: int = MISSING
    num_mini_batches: int = MISSING
    learning_rate: float = MISSING
    schedule: str = MISSING
    gamma: float = MISSING
    lam: float = MISSING
    entropy_coef: float = MISSING
    desired_kl: float = MISSING
    max_grad_norm: float = MISSING
    optimizer: Optimizer = "adam"
    value_loss_coef: float = MISSING
    use_clipped_value_loss: bool = MISSING
    clip_param: float = MISSING
    normalize_advantage_per_mini_batch: bool = False
    share_cnn_encoders: bool = False
    use_mixed_precision: bool = False
    rnd_cfg: RslRlRndCfg | None = None
    symmetry_cfg: RslRlSymmetryCfg | None = None


@configclass
class RslRlDistillationAlgorithmCfg:
    """The arguments of rsl_rl's `Distillation`."""

    class_name: str = "Distillation"
    num_learning_epochs: int = MISSING
    learning_rate: float = MISSING
    gradient_length: int = MISSING
    max_grad_norm: float | None = None
    optimizer: Optimizer = "adam"
    loss_type: Literal["mse", "huber"] = "mse"


@configclass
class RslRlBaseRunnerCfg:
    """What the runners share. The seed, the device and the names of runs are for the script that trains."""

    seed: int = 42
    device: str = "cuda:0"
    num_steps_per_env: int = MISSING
    init_at_random_ep_len: bool = True
    max_iterations: int = MISSING
    empirical_normalization: bool = MISSING
    obs_groups: dict[str, list[str]] = MISSING
    """The observation groups that each network reads."""
    clip_actions: float | None = None
    check_for_nan: bool = True
    save_interval: int = MISSING
    experiment_name: str = MISSING
    run_name: str = ""
    logger: Literal["tensorboard", "neptune", "wandb"] = "tensorboard"
    neptune_project: str = "isaaclab"
    wandb_project: str = "isaaclab"
    resume: bool = False
    load_run: str = ".*"
    load_checkpoint: str = "model_.*.pt"

    def runner_dict(self, groups: Collection[str] = ("policy",)) -> dict[str, Any]:
        """What the installed rsl_rl's runners take, for an env with these observation groups."""
        return current_settings(self, groups)


@configclass
class RslRlOnPolicyRunnerCfg(RslRlBaseRunnerCfg):
    """PPO, with either an `actor` and a `critic` or a `policy`."""

    class_name: str = "OnPolicyRunner"
    actor: RslRlMLPModelCfg = MISSING
    critic: RslRlMLPModelCfg = MISSING
    algorithm: RslRlPpoAlgorithmCfg = MISSING
    torch_compile_mode: str | None = None
    policy: RslRlPpoActorCriticCfg = MISSING

    def as_ppo_cfg(self) -> RslRlPpoCfg:
        """For `isogym train`, whose own flags choose the seed, the device and the logs."""
        return _ppo_cfg(self.runner_dict(("policy", "critic")))


@configclass
class RslRlDistillationRunnerCfg(RslRlBaseRunnerCfg):
    """Distillation, with either a `student` and a `teacher` or a `policy`."""

    class_name: str = "DistillationRunner"
    student: RslRlMLPModelCfg = MISSING
    teacher: RslRlMLPModelCfg = MISSING
    algorithm: RslRlDistillationAlgorithmCfg = MISSING
    policy: RslRlDistillationStudentTeacherCfg = MISSING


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
