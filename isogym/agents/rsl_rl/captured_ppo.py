"""rsl_rl's PPO, in a form that never reads a value on the host, so that CUDA graphs can hold it."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.env import VecEnv
from rsl_rl.modules import GaussianDistribution
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.agents.learner import require_samples
from isogym.agents.ranks import average
from isogym.agents.rsl_rl.branches import Branches
from isogym.errors import ConfigError

LOSSES = ("value", "surrogate", "entropy")
STATISTICS = ("Optimizer/learning_rate", "Model/mean_policy_std")
RATES, RATE_FACTOR = (1e-5, 1e-2), 1.5

Stage = Callable[..., dict[str, Tensor]]
Run = Callable[..., dict[str, Tensor]]


def _call(name: str, stage: Stage, *arguments: Any) -> dict[str, Tensor]:
    return stage(*arguments)


class CapturedPPO(PPO):
    """From the same weights and seed, an iteration has the same rollout and the same update as one of `PPO`."""

    def __init__(self, *arguments: Any, device: str = "cpu", **options: Any) -> None:
        self._rate = torch.zeros((), device=device)
        super().__init__(*arguments, device=device, **options)
        obstacles = {
            "a recurrent model": self.actor.is_recurrent or self.critic.is_recurrent,
            "a mirror loss": self.symmetry
            and (self.symmetry.use_mirror_loss or not self.symmetry.use_data_augmentation),
            "RND": self.rnd,
            "mixed precision": self.use_mixed_precision,
            "a distribution other than GaussianDistribution": type(self.actor.distribution) is not GaussianDistribution,
            "an optimizer other than Adam": type(self.optimizer) is not torch.optim.Adam,
        }
        if found := [name for name, present in obstacles.items() if present]:
            raise ConfigError(f"The captured runner cannot train with {' or '.join(found)}. Use the stock one.")
        self._on_device: dict[str, Any] = {"lr": self._rate, "fused": True, "capturable": self._rate.is_cuda}
        self.optimizer: Any = torch.optim.Adam(self.optimizer.param_groups[0]["params"], **self._on_device)
        shared = {*self.actor.parameters()} & {*self.critic.parameters()}
        storage, self._branches = self.storage, Branches(device, is_parallel=not (shared or self.is_multi_gpu))
        require_samples(self.num_mini_batches, storage.values.numel())
        storage.distribution_params = (torch.zeros_like(storage.actions), torch.zeros_like(storage.actions))
        self.env_rewards = torch.zeros_like(storage.rewards)
        """The last rollout's, before time-outs were bootstrapped."""
        self._time_outs = torch.zeros_like(storage.rewards)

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
        storage, distribution = self.storage, self.actor.distribution
        means, deviations = storage.distribution_params
        self.prepare()
        distribution.update(means[0])
        deviations.copy_(distribution.std)
        latest = observations
        for step in range(storage.num_transitions_per_env):
            storage.observations[step].copy_(latest)
            drawn = run("act", self._act, latest)
            mean = means[step].copy_(drawn["mean"])
            actions = torch.addcmul(mean, deviations[step], drawn["noise"], out=storage.actions[step])
            latest, rewards, dones, extras = env.step(actions)
            self.env_rewards[step, :, 0] = rewards
            storage.dones[step, :, 0] = dones
            if "time_outs" in extras:
                self._time_outs[step, :, 0] = extras["time_outs"]
        observations.copy_(latest)
        return run("returns", self._evaluate, observations)

    def prepare(self) -> None:
        """Before a rollout, for a subclass that keeps copies of the weights."""

    def _output(self, model: nn.Module, observations: TensorDict) -> Tensor:
        return model(observations)

    def _act(self, observations: TensorDict) -> dict[str, Tensor]:
        mean = self._output(self.actor, observations)
        return {"mean": mean, "noise": torch.randn_like(mean)}

    def _evaluate(self, observations: TensorDict) -> dict[str, Tensor]:
        storage, distribution = self.storage, self.actor.distribution
        # No weight changed meanwhile, so one large batch gives what a call at each step would.
        storage.values.copy_(self._output(self.critic, storage.observations.flatten(0, 1)).view_as(storage.values))
        distribution.update(storage.distribution_params[0])
        storage.actions_log_prob.copy_(distribution.log_prob(storage.actions)[..., None])
        torch.addcmul(self.env_rewards, storage.values, self._time_outs, value=self.gamma, out=storage.rewards)
        self.compute_returns(observations)

        groups = {
            f"observation group {name!r}": (storage.observations[name], last) for name, last in observations.items()
        }
        results = groups | {"rewards": (self.env_rewards,)}
        return {name: ~torch.stack([each.isfinite().all() for each in parts]).all() for name, parts in results.items()}

    def compute_returns(self, obs: TensorDict) -> None:
        """Generalised advantages: A[t] = error[t] + gamma lam going[t] A[t + 1]. They stay at their address."""
        storage = self.storage
        going, advantages = self.gamma * (1 - storage.dones), storage.advantages
        following = torch.cat([storage.values[1:], self._output(self.critic, obs)[None]])
        torch.sub(torch.addcmul(storage.rewards, going, following), storage.values, out=advantages)
        for step in reversed(range(len(advantages) - 1)):
            advantages[step].addcmul_(going[step], advantages[step + 1], value=self.lam)
        torch.add(advantages, storage.values, out=storage.returns)
        if not self.normalize_advantage_per_mini_batch and advantages.numel() > 1:
            deviation, mean = torch.std_mean(advantages)
            advantages.sub_(mean).div_(deviation + 1e-8)

    def draw_order(self) -> Tensor:
        return torch.randperm(self.storage.values.numel(), device=self.device)

    def augmented(self) -> tuple[TensorDict, Tensor]:
        """The storage's observations and actions, then their mirror images. This calls the task's Python."""
        samples = {"obs": self.storage.observations.flatten(0, 1), "actions": self.storage.actions.flatten(0, 1)}
        return self.symmetry.data_augmentation_func(env=self.symmetry.env, **samples)

    def optimize(self, order: Tensor, *augmented: Any) -> dict[str, Tensor]:
        """Every epoch over the storage, or over what `augmented` gave. Returns `LOSSES` and `STATISTICS` as one row."""
        storage, count = self.storage, self.num_mini_batches
        edges = itertools.pairwise(len(order) * index // count for index in range(count + 1))
        samples = augmented or (storage.observations.flatten(0, 1), storage.actions.flatten(0, 1))
        losses = self._descend_all([order[first:last] for first, last in edges], *samples)
        with torch.no_grad():
            for model in (self.actor, self.critic):
                model.update_normalization(storage.observations.flatten(0, 1))
            return {"report": torch.cat([losses, torch.stack([self._rate, self.actor.output_std.mean()])])}

    def _descend_all(self, batches: list[Tensor], observations: TensorDict, actions: Tensor) -> Tensor:
        """Returns the means of `LOSSES`."""
        storage, stored = self.storage, self.storage.values.numel()
        copies = torch.arange(0, len(actions), stored, device=self.device)[:, None]
        targets = (storage.values, storage.returns, storage.advantages, storage.actions_log_prob)

        def gathered(batch: Tensor) -> list[Any]:
            rows = (batch + copies).flatten()
            repeated = [each.flatten(0, 1)[rows % stored] for each in targets]
            old_distribution = [each.flatten(0, 1)[batch] for each in storage.distribution_params]
            return [observations[rows], actions[rows], *repeated, *old_distribution]

        # Each epoch has the same mini-batches, so they are gathered once.
        losses = [self._descend(*each) for each in list(map(gathered, batches)) * self.num_learning_epochs]
        return torch.stack([*itertools.chain(*losses)]).view(-1, len(LOSSES)).mean(0)

    def _descend(
        self,
        observations: TensorDict,
        actions: Tensor,
        old_values: Tensor,
        returns: Tensor,
        advantages: Tensor,
        old_log_prob: Tensor,
        *old_distribution: Tensor,
    ) -> list[Tensor]:
        distribution, branches = self.actor.distribution, self._branches
        self.optimizer.zero_grad()
        with branches.beside("critic"):
            value = self._value_loss(observations, old_values, returns)
            (value * self.value_loss_coef).backward()
        distribution.update(self.actor(observations))  # sampling would check the deviations on the host
        if self.desired_kl is not None and self.schedule == "adaptive":
            with branches.beside("rate"):
                self._adapt_rate(old_distribution)
        surrogate = self._surrogate_loss(actions, advantages, old_log_prob)
        with torch.set_grad_enabled(bool(self.entropy_coef)):
            entropy = -distribution.entropy.mean()
        surrogate.add(entropy, alpha=self.entropy_coef).backward()
        branches.join()

        if self.is_multi_gpu:
            self.reduce_parameters()
        with branches.beside("critic"):
            nn.utils.clip_grad_norm_(self.critic.parameters(), self.max_grad_norm)
        nn.utils.clip_grad_norm_(self.actor.parameters(), self.max_grad_norm)
        branches.join()
        self.optimizer.step()
        return [value.detach(), surrogate.detach(), entropy.detach()]

    def _surrogate_loss(self, actions: Tensor, advantages: Tensor, old_log_prob: Tensor) -> Tensor:
        if self.normalize_advantage_per_mini_batch and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        ratio, bound = (self.actor.distribution.log_prob(actions)[:, None] - old_log_prob).exp(), self.clip_param
        return -torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - bound, 1 + bound)).mean()

    def _value_loss(self, observations: TensorDict, old_values: Tensor, returns: Tensor) -> Tensor:
        values, bound = self.critic(observations), self.clip_param
        errors = (values - returns).square()
        if self.use_clipped_value_loss:
            errors = errors.maximum((old_values + (values - old_values).clamp(-bound, bound) - returns).square())
        return errors.mean()

    @torch.no_grad()
    def _adapt_rate(self, old_distribution: tuple[Tensor, ...]) -> None:
        of_originals = [each[: len(old_distribution[0])] for each in self.actor.output_distribution_params]
        divergence = average(self.actor.get_kl_divergence(old_distribution, of_originals).mean())
        slower, faster = (
            (self._rate / RATE_FACTOR).clamp(min=RATES[0]),
            (self._rate * RATE_FACTOR).clamp(max=RATES[1]),
        )
        too_small = (divergence > 0) & (divergence < self.desired_kl / 2)
        self._rate.copy_(
            torch.where(divergence > 2 * self.desired_kl, slower, torch.where(too_small, faster, self._rate))
        )

    def learned_tensors(self) -> list[Tensor]:
        """All that an update changes. Each keeps its address."""
        moments = [each for state in self.optimizer.state.values() for each in state.values()]
        models = [each for model in (self.actor, self.critic) for each in (*model.parameters(), *model.buffers())]
        return [self._rate, *models, *moments]

    def save(self) -> dict[str, Any]:
        """As the stock `PPO` would have saved it."""
        return _with_optimizer(super().save(), lr=self.learning_rate, fused=None, capturable=False)

    def load(self, loaded_dict: dict[str, Any], load_cfg: dict[str, Any] | None, strict: bool) -> bool:
        if "optimizer_state_dict" in loaded_dict:  # these decide where the step counts go
            loaded_dict = _with_optimizer(loaded_dict, fused=True, capturable=self._rate.is_cuda)
        resumes = super().load(loaded_dict, load_cfg, strict)
        self.optimizer.param_groups[0].update(self._on_device)
        return resumes


def _with_optimizer(state: dict[str, Any], **settings: Any) -> dict[str, Any]:
    optimizer = state["optimizer_state_dict"]
    groups = [group | settings for group in optimizer["param_groups"]]
    return state | {"optimizer_state_dict": optimizer | {"param_groups": groups}}
