"""How well a policy does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from isogym.agents.graphs import Graph
from isogym.envs import DirectRLEnv
from isogym.envs.buffers import cloned

Policy = Callable[[dict[str, Tensor]], Tensor]
"""From observation groups to actions. With an attribute `is_replayable`, a CUDA graph may stand in for its calls."""

SCORED_ENVS = 1024
_STEPS_BETWEEN_CHECKS = 32
MEANS = ("mean_return", "mean_episode_length", "success_rate")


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

    def figures(self) -> dict[str, float]:
        """By the names that a goal may use. A metric also goes by the last part of its name."""
        metrics = {name.rpartition("/")[2]: value for name, value in self.metrics.items()} | self.metrics
        return self.reward_rates | metrics | {name: getattr(self, name) for name in MEANS}

    @classmethod
    def names(cls, env: DirectRLEnv) -> list[str]:
        """Those of the `figures` of any evaluation in this env."""
        rates, metrics = (dict.fromkeys(each, 0.0) for each in (env.episodes.term_names, env.episodes.metric_names))
        return list(cls(0, 0.0, 0.0, 0.0, rates, metrics).figures())


def acting_steps(
    env: DirectRLEnv, policy: Policy, observations: dict[str, Tensor], after_step: Callable[[], None]
) -> Iterator[int]:
    """Steps on without end, and yields how many it has taken. `after_step` may only change tensors in place."""

    def step(seen: dict[str, Tensor]) -> dict[str, Tensor]:
        seen = env.step(policy(seen).reshape(env.action_shape))[0]
        after_step()
        return seen

    def two_steps() -> dict[str, Tensor]:  # they end in the observation buffer that they began in
        for name, values in step(step(kept)).items():
            kept[name].copy_(values)
        return kept

    is_plain = getattr(policy, "is_replayable", False) and type(env).step is DirectRLEnv.step and env.device != "cpu"
    graph, revision, steps = None, None, 0
    while True:
        if not is_plain or env.stepper.capture_obstacle():
            observations, steps, graph = step(observations), steps + 1, None
        else:
            if revision != (revision := env.stepper.sync()) or graph is None:
                kept, graph = cloned(observations), Graph(two_steps, torch.cuda.Stream(env.device))
            observations, steps = graph(), steps + 2
        yield steps


@torch.no_grad()
def evaluate(env: DirectRLEnv, policy: Policy, seed: int | None = None) -> Evaluation:
    """One fresh, complete episode in each env. Counting later ones too would favour the envs that fail early."""
    observations, _ = env.reset(seed=seed)
    env.episodes.collect()
    ended = env.episodes.ended.torch
    first = torch.zeros_like(ended)

    def keep_first() -> None:
        torch.where(first[:, :1] > 0, first, ended, out=first)

    for turn, steps in enumerate(acting_steps(env, policy, observations, keep_first)):
        if steps >= env.max_episode_length or (turn % _STEPS_BETWEEN_CHECKS == 0 and first[:, 0].all()):
            break
    means = env.episodes.statistics(first)
    seconds = means.mean_episode_length * env.step_dt
    rates = {name: total / seconds for name, total in means.reward_terms.items()}
    return Evaluation(
        means.episodes, means.mean_return, means.mean_episode_length, means.success_rate, rates, means.metrics
    )
