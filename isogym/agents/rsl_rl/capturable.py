"""What the algorithms share that never read a value on the host, so that CUDA graphs can hold them."""

from collections.abc import Callable
from typing import Any

import torch
from rsl_rl.env import VecEnv
from rsl_rl.modules import GaussianDistribution
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.agents.rsl_rl.memory import Memory
from isogym.errors import ConfigError, UnsupportedError

STATISTICS = ("Optimizer/learning_rate", "Model/mean_policy_std")

Stage = Callable[..., dict[str, Tensor]]
Run = Callable[..., dict[str, Tensor]]


class UncapturableError(ConfigError, UnsupportedError):
    """Settings that only a stock runner takes."""


def _call(name: str, stage: Stage, *arguments: Any) -> dict[str, Tensor]:
    return stage(*arguments)


class Capturable:
    """Goes before one of rsl_rl's algorithms among a class's bases."""

    storage: RolloutStorage
    use_mixed_precision: bool
    roles: tuple[str, str]
    """The attributes that hold its two models. The first acts."""
    losses: tuple[str, ...]

    def __init__(self, *arguments: Any, device: str = "cpu", **options: Any) -> None:
        self._rate = torch.zeros((), device=device)
        super().__init__(*arguments, device=device, **options)  # type: ignore[call-arg]
        self._models = [getattr(self, role) for role in self.roles]
        if found := [name for name, is_present in self._obstacles().items() if is_present]:
            raise UncapturableError(f"The captured runner cannot train with {' or '.join(found)}. Use the stock one.")
        self._on_device: dict[str, Any] = {"lr": self._rate, "fused": True, "capturable": self._rate.is_cuda}
        self.optimizer: Any = torch.optim.Adam(self.optimizer.param_groups[0]["params"], **self._on_device)
        self._memories = {model: Memory(model, self.storage.num_envs) for model in self._models if model.is_recurrent}
        self.env_rewards = torch.zeros_like(self.storage.rewards)
        """The last rollout's, before time-outs were bootstrapped."""
        self._time_outs, self._means = torch.zeros_like(self.env_rewards), torch.zeros_like(self.storage.actions)
        self._deviations = torch.zeros_like(self._means)

    def _obstacles(self) -> dict[str, Any]:
        return {
            "a distribution other than GaussianDistribution": type(self._models[0].distribution)
            is not GaussianDistribution,
            "an optimizer other than Adam": type(self.optimizer) is not torch.optim.Adam,
        }

    @property
    def learning_rate(self) -> float:
        return self._rate.item()

    @learning_rate.setter
    def learning_rate(self, rate: float | Tensor) -> None:
        self._rate.fill_(float(rate))

    @torch.no_grad()
    def collect(self, env: VecEnv, observations: TensorDict, run: Run = _call) -> dict[str, Tensor]:
        """Fill the storage, and move `observations` on in place. Returns which of the env's results were not finite.

        `run(name, stage, *arguments)` calls the parts between the env's steps, each of which a graph can hold.
        """
        storage, acting = self.storage, self._models[0]
        self.prepare()
        acting.distribution.update(self._means[0])
        self._deviations.copy_(acting.distribution.std)
        latest = observations
        for step in range(storage.num_transitions_per_env):
            storage.observations[step].copy_(latest)
            drawn = run("act", self._act, latest)
            mean = self._means[step].copy_(drawn["mean"])
            actions = torch.addcmul(mean, self._deviations[step], drawn["noise"], out=storage.actions[step])
            latest, rewards, dones, extras = env.step(actions)
            self.env_rewards[step, :, 0] = rewards
            storage.dones[step, :, 0] = dones
            if "time_outs" in extras:
                self._time_outs[step, :, 0] = extras["time_outs"]
            if acting in self._memories:
                self._memories[acting].forget(storage.dones[step])
        observations.copy_(latest)
        return run("returns", self._conclude, observations)

    def prepare(self) -> None:
        """Before a rollout."""
        for memory in self._memories.values():
            memory.mark()

    def _output(self, model: nn.Module, observations: TensorDict) -> Tensor:
        """For the next step, which a recurrent model does not take."""
        return self._memories[model].peek(observations) if model in self._memories else model(observations)

    def _follow(self, model: nn.Module) -> Tensor:
        """Over the whole rollout, `[steps * envs, size]`. No weight changed meanwhile, so one large batch will do."""
        if model in self._memories:
            return self._memories[model].catch_up(self.storage.observations, self.storage.dones)
        return self._output(model, self.storage.observations.flatten(0, 1))

    def _act(self, observations: TensorDict) -> dict[str, Tensor]:
        acting = self._models[0]
        mean = (
            self._memories[acting].advance(observations)
            if acting in self._memories
            else self._output(acting, observations)
        )
        return {"mean": mean, "noise": torch.randn_like(mean)}

    def _conclude(self, observations: TensorDict) -> dict[str, Tensor]:
        self._label(observations)
        stored = self.storage.observations
        groups = {
            f"observation group {name!r}": (stored[name], last)
            for name, last in observations.items()
            if stored[name].is_floating_point()
        }
        results = groups | {"rewards": (self.env_rewards,)}
        return {name: ~torch.stack([each.isfinite().all() for each in parts]).all() for name, parts in results.items()}

    def _label(self, observations: TensorDict) -> None:
        """Work out what the update aims at, from the storage and the observations that follow it."""
        raise NotImplementedError

    def update_arguments(self) -> tuple[Any, ...]:
        """Those of `optimize`. This runs in Python."""
        return ()

    def optimize(self, *arguments: Any) -> dict[str, Tensor]:
        """One update. Its "report" is `losses` and `STATISTICS` as one row."""
        raise NotImplementedError

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._rate.device.type, torch.bfloat16, self.use_mixed_precision, cache_enabled=False)

    @torch.no_grad()
    def _end_update(self, losses: Tensor, trained: list[Any]) -> dict[str, Tensor]:
        for model in trained:
            model.update_normalization(self.storage.observations.flatten(0, 1))
        return {"report": torch.cat([losses, torch.stack([self._rate, self._models[0].output_std.mean()])])}

    def learned_tensors(self) -> list[Tensor]:
        """All that an iteration changes. Each keeps its address."""
        moments = [each for state in self.optimizer.state.values() for each in state.values()]
        models = [each for model in self._models for each in (*model.parameters(), *model.buffers())]
        return [self._rate, *models, *moments, *(memory.state for memory in self._memories.values())]

    def save(self) -> dict[str, Any]:
        """As the stock algorithm would have saved it."""
        return _with_optimizer(super().save(), lr=self.learning_rate, fused=None, capturable=False)  # type: ignore[misc]

    def load(self, loaded_dict: dict[str, Any], load_cfg: dict[str, Any] | None, strict: bool) -> bool:
        if "optimizer_state_dict" in loaded_dict:  # these decide where the step counts go
            loaded_dict = _with_optimizer(loaded_dict, fused=True, capturable=self._rate.is_cuda)
        resumes = super().load(loaded_dict, load_cfg, strict)  # type: ignore[misc]
        self.learning_rate = self.optimizer.param_groups[0]["lr"]
        self.optimizer.param_groups[0].update(self._on_device)
        return resumes


def _with_optimizer(state: dict[str, Any], **settings: Any) -> dict[str, Any]:
    optimizer = state["optimizer_state_dict"]
    groups = [group | settings for group in optimizer["param_groups"]]
    return state | {"optimizer_state_dict": optimizer | {"param_groups": groups}}
