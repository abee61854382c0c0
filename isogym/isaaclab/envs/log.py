"""`extras["log"]` of a term-based env."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import torch

from isogym.envs.episodes import DIVERGED, EpisodeStatistics
from isogym.isaaclab import versions


class EpisodeLog(MutableMapping[str, Any]):
    """Means over the episodes that ended since it was last read, and what the task itself stores here.

    Only a read waits for the device. As in Isaac Lab, the values stay until other episodes have ended.
    """

    def __init__(self, env: Any) -> None:
        self._env, self.is_stale = env, False
        self._stored: dict[str, Any] = {}
        self._means: dict[str, Any] = {}
        self._steps_at_last_read = 0

    def _current(self) -> dict[str, Any]:
        if self.is_stale and not self._env.core_env.closed:
            self.is_stale, statistics, steps = (
                False,
                self._env.core_env.episodes.collect(),
                self._env.common_step_counter,
            )
            if statistics.episodes:
                means = self._named(statistics, max(steps - self._steps_at_last_read, 1))
                self._means = dict(zip(means, torch.tensor(list(means.values())), strict=True))
                for key in self._stored.keys() & means.keys():  # trainers write back what they have read
                    del self._stored[key]
            self._steps_at_last_read = steps
        return self._means | self._stored

    def _named(self, statistics: EpisodeStatistics, steps: int) -> dict[str, float]:
        env, means = self._env, {}
        for name, total in statistics.reward_terms.items():
            means[f"Episode_Reward/{name}"] = total / env.max_episode_length_s
        commands = env.command_manager._terms.items()
        short = {
            f"Metrics/{name}/{key}": f"Metrics/{key}" for name, term in commands for key in term.metrics_of_the_task
        }
        for key, value in statistics.metrics.items():
            is_count = key.startswith("Episode_Termination/") and not versions.at_least("2.3")
            means[short.get(key, key)] = value * statistics.episodes / steps if is_count else value
        return means | ({DIVERGED: float(statistics.diverged)} if statistics.diverged else {})

    def __getitem__(self, key: str) -> Any:
        return self._current()[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._stored[key] = value

    def __delitem__(self, key: str) -> None:
        del (self._stored if key in self._stored else self._means)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._current())

    def __len__(self) -> int:
        return len(self._current())

    def __repr__(self) -> str:
        return repr(self._current())

    def copy(self) -> dict[str, Any]:
        return self._current()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._current(),)
