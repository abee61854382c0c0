"""rsl_rl's PPO, in a form that CUDA graphs can hold."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.agents.learner import require_samples
from isogym.agents.ranks import average
from isogym.agents.rsl_rl.branches import Branches
from isogym.agents.rsl_rl.capturable import STATISTICS, Capturable, Run, Stage
from isogym.errors import UnsupportedError

__all__ = ["LOSSES", "RATES", "RATE_FACTOR", "STATISTICS", "CapturedPPO", "Run", "Stage"]

LOSSES = ("value", "surrogate", "entropy")
RATES, RATE_FACTOR = (1e-5, 1e-2), 1.5


@dataclass
class _Batch:
    """Each field's rows begin with the samples that were taken. Some go on with their mirror images."""

    observations: TensorDict
    actions: Tensor
    old_values: Tensor
    returns: Tensor
    advantages: Tensor
    old_log_prob: Tensor
    old_means: Tensor
    old_deviations: Tensor
    envs: slice | None = None
    """With a recurrent model: the envs whose whole rollouts these are."""


class CapturedPPO(Capturable, PPO):
    """From the same weights and seed, an iteration has the same rollout and the same update as one of `PPO`."""

    roles = ("actor", "critic")
    losses: tuple[str, ...] = LOSSES
    rate_factor = RATE_FACTOR
    reward_scale = 1.0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        shared = {*self.actor.parameters()} & {*self.critic.parameters()}
        self._branches = Branches(self.device, is_parallel=not (shared or self.is_multi_gpu))
        require_samples(self.num_mini_batches, self.storage.num_envs if self._memories else self.env_rewards.numel())
        self.storage.distribution_params = (self._means, self._deviations)
        self._action_images = None
        if self.symmetry and self.symmetry.use_mirror_loss:
            self._action_images, self.losses = self._mirror_as_matrices(), (*LOSSES, "symmetry")

    def _obstacles(self) -> dict[str, Any]:
        return super()._obstacles() | {"RND": self.rnd}

    @property
    def is_symmetric(self) -> bool:
        return bool(self.symmetry and (self.symmetry.use_data_augmentation or self.symmetry.use_mirror_loss))

    def _mirror_as_matrices(self) -> Tensor:
        """`[images, actions, actions]`, so that no graph has to hold the task's Python."""
        basis = torch.eye(self._means.shape[-1], device=self.device)
        probes = torch.cat([basis, torch.linspace(-2, 3, len(basis), device=self.device)[None]])
        _, images = self.symmetry.data_augmentation_func(env=self.symmetry.env, obs=None, actions=probes)
        matrices, last = images.view(-1, *probes.shape)[1:].split(len(basis), dim=1)
        if not torch.allclose(probes[-1] @ matrices, last[:, 0], atol=1e-2):
            raise UnsupportedError("The captured runner cannot train with a mirror that is not linear.")
        return matrices.clone()

    def _label(self, observations: TensorDict) -> None:
        storage, distribution = self.storage, self.actor.distribution
        storage.values.flatten(0, 1).copy_(self._follow(self.critic))
        distribution.update(self._means)
        storage.actions_log_prob.copy_(distribution.log_prob(storage.actions)[..., None])
        rewards = self.env_rewards if self.reward_scale == 1 else self.reward_scale * self.env_rewards
        torch.addcmul(rewards, storage.values, self._time_outs, value=self.gamma, out=storage.rewards)
        self.compute_returns(observations)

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
        if self._memories:
            return torch.arange(self.storage.num_envs, device=self.device)
        return torch.randperm(self.storage.values.numel(), device=self.device)

    def augmented(self) -> tuple[TensorDict, Tensor]:
        """The storage's observations and actions, then their mirror images. This calls the task's Python."""
        samples = {"obs": self.storage.observations.flatten(0, 1), "actions": self.storage.actions.flatten(0, 1)}
        return self.symmetry.data_augmentation_func(env=self.symmetry.env, **samples)

    def update_arguments(self) -> tuple[Any, ...]:
        return self.draw_order(), *(self.augmented() if self.is_symmetric else ())

    def optimize(self, order: Tensor, *augmented: Any) -> dict[str, Tensor]:
        """Every epoch over the storage, or over what `augmented` gave. Returns `losses` and `STATISTICS` as one row."""
        storage, count = self.storage, self.num_mini_batches
        edges = itertools.pairwise(len(order) * index // count for index in range(count + 1))
        samples = augmented or (storage.observations.flatten(0, 1), storage.actions.flatten(0, 1))
        return self._end_update(self._descend_all(order, [slice(*each) for each in edges], *samples), self._models)

    def _descend_all(self, order: Tensor, parts: list[slice], observations: TensorDict, actions: Tensor) -> Tensor:
        """Returns the means of `losses`."""
        storage, stored = self.storage, self.storage.values.numel()
        copies = torch.arange(0, len(actions), stored, device=self.device)[:, None]
        steps = torch.arange(0, stored, storage.num_envs, device=self.device)[:, None]
        targets = (storage.values, storage.returns, storage.advantages, storage.actions_log_prob)

        def gathered(part: slice) -> _Batch:
            taken = (order[part] + steps).flatten() if self._memories else order[part]
            rows = (taken + copies).flatten()
            used = rows if self.symmetry and self.symmetry.use_data_augmentation else taken
            repeated = [each.flatten(0, 1)[used % stored] for each in targets]
            old = [each.flatten(0, 1)[taken] for each in (self._means, self._deviations)]
            return _Batch(observations[rows], actions[used], *repeated, *old, envs=part)  # type: ignore[misc]

        # Each epoch has the same mini-batches, so they are gathered once.
        losses = [self._descend(batch) for batch in list(map(gathered, parts)) * self.num_learning_epochs]
        return torch.stack([*itertools.chain(*losses)]).view(len(losses), -1).mean(0)

    def _trained_output(self, model: nn.Module, batch: _Batch, rows: int | None = None) -> Tensor:
        with self._precision():
            if memory := self._memories.get(model):
                dones = self.storage.dones[:, batch.envs]
                rollouts = batch.observations.view(dones.shape[:2])
                return memory.unroll(rollouts, dones, memory.start[:, :, batch.envs])[0].float()
            return model(batch.observations[:rows]).float()

    def _descend(self, batch: _Batch) -> list[Tensor]:
        distribution, branches = self.actor.distribution, self._branches
        self.optimizer.zero_grad()
        with branches.beside("critic"):
            value = self._value_loss(batch)
            (value * self.value_loss_coef).backward()
        means = self._trained_output(self.actor, batch)
        distribution.update(means[: len(batch.actions)])  # sampling would check the deviations on the host
        if self.desired_kl is not None and self.schedule == "adaptive":
            with branches.beside("rate"):
                self._adapt_rate(batch)
        with torch.set_grad_enabled(bool(self.entropy_coef)):
            entropy = -distribution.entropy.mean()
        losses = [value, self._surrogate_loss(batch), entropy]
        total = losses[1].add(entropy, alpha=self.entropy_coef)
        if self._action_images is not None:
            own, mirrored = means.view(-1, *batch.old_means.shape).tensor_split([1])
            losses.append(nn.functional.mse_loss(mirrored, own.detach() @ self._action_images))
            total = total.add(losses[-1], alpha=self.symmetry.mirror_loss_coeff)
        total.backward()
        branches.join()

        if self.is_multi_gpu:
            self.reduce_parameters()
        with branches.beside("critic"):
            nn.utils.clip_grad_norm_(self.critic.parameters(), self.max_grad_norm)
        nn.utils.clip_grad_norm_(self.actor.parameters(), self.max_grad_norm)
        branches.join()
        self.optimizer.step()
        return [each.detach() for each in losses]

    def _surrogate_loss(self, batch: _Batch) -> Tensor:
        advantages, taken, bound = batch.advantages, batch.advantages[: len(batch.old_means)], self.clip_param
        if self.normalize_advantage_per_mini_batch and len(taken) > 1:
            advantages = (advantages - taken.mean()) / (taken.std() + 1e-8)
        ratio = (self.actor.distribution.log_prob(batch.actions)[:, None] - batch.old_log_prob).exp()
        return -torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - bound, 1 + bound)).mean()

    def _value_loss(self, batch: _Batch) -> Tensor:
        values, old = self._trained_output(self.critic, batch, len(batch.returns)), batch.old_values
        errors, bound = (values - batch.returns).square(), self.clip_param
        if self.use_clipped_value_loss:
            errors = errors.maximum((old + (values - old).clamp(-bound, bound) - batch.returns).square())
        return errors.mean()

    @torch.no_grad()
    def _adapt_rate(self, batch: _Batch) -> None:
        of_originals = [each[: len(batch.old_means)] for each in self.actor.output_distribution_params]
        divergence = average(self.actor.get_kl_divergence((batch.old_means, batch.old_deviations), of_originals).mean())
        slower, faster = (
            (self._rate / self.rate_factor).clamp(min=RATES[0]),
            (self._rate * self.rate_factor).clamp(max=RATES[1]),
        )
        too_small = (divergence > 0) & (divergence < self.desired_kl / 2)
        self._rate.copy_(
            torch.where(divergence > 2 * self.desired_kl, slower, torch.where(too_small, faster, self._rate))
        )
