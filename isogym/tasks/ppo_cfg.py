"""Settings for rsl_rl's PPO, under that library's own names."""

from typing import Any, Literal

from isogym.configs import MISSING, configclass, to_dict
from isogym.configs.base import require_count, require_non_negative, require_positive

__all__ = ["MlpCfg", "PpoAlgorithmCfg", "RslRlPpoCfg", "mlp_models"]


@configclass
class MlpCfg:
    hidden_dims: list[int] = MISSING
    activation: Literal["elu", "relu", "selu", "tanh", "gelu", "swish"] = "elu"
    obs_normalization: bool = False

    def check(self) -> None:
        require_count(layers=len(self.hidden_dims), hidden_dims=min(self.hidden_dims, default=1))


@configclass
class PpoAlgorithmCfg:
    learning_rate: float = 1e-3
    schedule: Literal["adaptive", "fixed"] = "adaptive"
    desired_kl: float = 0.01
    num_learning_epochs: int = 5
    num_mini_batches: int = 4
    gamma: float = 0.99
    lam: float = 0.95
    clip_param: float = 0.2
    entropy_coef: float = 0.0
    value_loss_coef: float = 1.0
    use_clipped_value_loss: bool = True
    max_grad_norm: float = 1.0

    def check(self) -> None:
        require_count(num_learning_epochs=self.num_learning_epochs, num_mini_batches=self.num_mini_batches)
        require_positive(learning_rate=self.learning_rate, desired_kl=self.desired_kl, clip_param=self.clip_param)
        require_non_negative(gamma=self.gamma, lam=self.lam, max_grad_norm=self.max_grad_norm)


@configclass
class RslRlPpoCfg:
    num_steps_per_env: int = MISSING
    max_iterations: int = MISSING
    save_interval: int = 50
    init_std: float = 1.0
    clip_actions: float | None = None
    actor: MlpCfg = MlpCfg()
    critic: MlpCfg = MlpCfg()
    algorithm: PpoAlgorithmCfg = PpoAlgorithmCfg()

    def check(self) -> None:
        require_count(
            num_steps_per_env=self.num_steps_per_env,
            max_iterations=self.max_iterations,
            save_interval=self.save_interval,
        )
        require_positive(init_std=self.init_std)
        require_non_negative(clip_actions=self.clip_actions)

    def runner_dict(self, has_critic_group: bool = False) -> dict[str, Any]:
        """What `OnPolicyRunner` takes. The actor sees only the "policy" group."""
        distribution = {"class_name": "GaussianDistribution", "init_std": self.init_std}
        return {
            "num_steps_per_env": self.num_steps_per_env,
            "save_interval": self.save_interval,
            "obs_groups": {"actor": ["policy"], "critic": ["critic" if has_critic_group else "policy"]},
            "actor": {"class_name": "MLPModel", "distribution_cfg": distribution, **to_dict(self.actor)},
            "critic": {"class_name": "MLPModel", **to_dict(self.critic)},
            "algorithm": {"class_name": "PPO", "rnd_cfg": None, "symmetry_cfg": None, **to_dict(self.algorithm)},
        }


def mlp_models(hidden_dims: list[int], obs_normalization: bool = False) -> dict[str, Any]:
    """An `actor` and a `critic` of one size, as arguments of `RslRlPpoCfg`."""
    return {name: MlpCfg(list(hidden_dims), obs_normalization=obs_normalization) for name in ("actor", "critic")}
