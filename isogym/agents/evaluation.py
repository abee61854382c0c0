"""How well a policy does."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from isogym.envs import DirectRLEnv

Policy = Callable[[dict[str, Tensor]], Tensor]
"""From observation groups to actions."""

_STEPS_BETWEEN_CHECKS = 32


@dataclass(frozen=True)
class Evaluation:
    episodes: int
    mean_return: float
    mean_episode_length: float
    """In env steps."""
    success_rate: float
    reward_rates: dict[str, float]
    """Each reward term's mean for a second. The locomotion tasks' `progress` is the speed toward the target, m/s."""
    metrics: dict[str, float]


@torch.no_grad()
def evaluate(env: DirectRLEnv, policy: Policy, seed: int | None = None) -> Evaluation:
    """One fresh, complete episode in each env. Counting later ones too would favour the envs that fail early."""
    observations, _ = env.reset(seed=seed)
    env.episodes.collect()
    ended = env.episodes.ended.torch
    first = torch.zeros_like(ended)
    for step in range(env.max_episode_length):
        observations, *_ = env.step(policy(observations).reshape(env.action_shape))
        first = torch.where(first[:, :1] > 0, first, ended)
        if step % _STEPS_BETWEEN_CHECKS == 0 and first[:, 0].all():
            break
    means = env.episodes.statistics(first)
    seconds = means.mean_episode_length * env.step_dt
    rates = {name: total / seconds for name, total in means.reward_terms.items()}
    return Evaluation(
        means.episodes, means.mean_return, means.mean_episode_length, means.success_rate, rates, means.metrics
    )
