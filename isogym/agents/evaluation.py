"""How well a policy does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
    """How a policy did, as means over one complete episode in each env."""

    episodes: int
    """The number of episodes."""
    mean_return: float
    """The mean of their summed rewards."""
    mean_episode_length: float
    """Their mean length, in env steps."""
    success_rate: float
    """The share of them that the task counts as successes."""
    reward_rates: dict[str, float]
    """Each reward term's mean for a second. The locomotion tasks' `progress` is the speed toward the target, m/s."""
    metrics: dict[str, float]
    """The means of the task's own metrics, such as a command's errors, by name."""

    def figures(self) -> dict[str, float]:
        """All its numbers, by the names that a goal may use. A metric also goes by the last part of its name."""
        metrics = {name.rpartition("/")[2]: value for name, value in self.metrics.items()} | self.metrics
        return self.reward_rates | metrics | {name: getattr(self, name) for name in MEANS}

    @classmethod
    def names(cls, env: DirectRLEnv) -> list[str]:
        """The keys that `figures` has for any evaluation in this env."""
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


class FirstEpisodes:
    """Each env's first after a reset. Counting later ones too would favour the envs that fail early."""

    def __init__(self, env: DirectRLEnv) -> None:
        self._env = env
        self.running = torch.ones(env.num_envs, dtype=torch.bool, device=env.device)

    def after_step(self) -> None:
        self.running &= ~self._env.episodes.done.torch

    def run_out(self, steps: Iterable[int]) -> None:
        """`steps` steps the env, calls `after_step`, and yields how many it has taken."""
        for turn, taken in enumerate(steps):
            if taken >= self._env.max_episode_length or (turn % _STEPS_BETWEEN_CHECKS == 0 and not self.running.any()):
                break


def evaluate(env: DirectRLEnv, policy: Policy, seed: int | None = None) -> Evaluation:
    """Resets the env, and runs a policy for one complete episode in each of its envs."""
    return _evaluation(env, _first_totals(env, policy, seed))


def evaluate_together(env: DirectRLEnv, policies: Sequence[Policy], seed: int | None = None) -> list[Evaluation]:
    """Policies without memory take the envs in turn. A GPU steps several thousand almost as fast as one thousand."""
    count = len(policies)

    def joined(seen: dict[str, Tensor]) -> Tensor:
        shares = [{group: values[index::count] for group, values in seen.items()} for index in range(count)]
        return torch.stack([policy(share) for policy, share in zip(policies, shares, strict=True)], 1).flatten(0, 1)

    joined.is_replayable = all(getattr(each, "is_replayable", False) for each in policies)  # type: ignore[attr-defined]
    totals = _first_totals(env, joined, seed)
    return [_evaluation(env, totals[index::count]) for index in range(count)]


@torch.no_grad()
def _first_totals(env: DirectRLEnv, policy: Policy, seed: int | None) -> Tensor:
    """Rows of `Episodes.ended`."""
    observations, _ = env.reset(seed=seed)
    env.episodes.collect()
    first, ended = FirstEpisodes(env), env.episodes.ended.torch
    totals = torch.zeros_like(ended)

    def keep() -> None:
        torch.where(first.running[:, None], ended, totals, out=totals)
        first.after_step()

    first.run_out(acting_steps(env, policy, observations, keep))
    return totals


def _evaluation(env: DirectRLEnv, totals: Tensor) -> Evaluation:
    means = env.episodes.statistics(totals)
    seconds = means.mean_episode_length * env.step_dt
    rates = {name: total / seconds for name, total in means.reward_terms.items()}
    return Evaluation(
        means.episodes, means.mean_return, means.mean_episode_length, means.success_rate, rates, means.metrics
    )
