"""Each env's episode: its clock, its outcome, and the statistics of those that have ended."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import torch
import warp as wp

from isogym.envs.tallies import Tallies
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.arrays import struct_fields

DIVERGED = "Episode/diverged"
_OUTCOMES = "reward terminated truncated done success diverged divergences last_return last_length".split()


@wp.struct
class EpisodeState:
    total_steps: wp.array[int]
    length: wp.array[int]
    reward: wp.array[float]
    terminated: wp.array[wp.bool]
    truncated: wp.array[wp.bool]
    done: wp.array[wp.bool]
    success: wp.array[wp.bool]
    diverged: wp.array[wp.bool]
    divergences: wp.array[int]
    """Since the env was made."""
    running_return: wp.array[float]
    last_return: wp.array[float]
    last_length: wp.array[int]
    terms: wp.array2d[float]
    """This step's reward terms."""
    running_terms: wp.array2d[float]
    metrics: wp.array2d[float]
    """Values that are logged as they stand when an episode ends."""
    ended: wp.array2d[float]
    """Sums over the episodes that ended since the last collection: `_TOTALS`, terms, metrics."""


_TOTALS = len(("count", "return", "length", "success", "diverged"))


@wp.func(inline=True)
def count_step(env: int, episode: EpisodeState) -> None:
    episode.total_steps[env] = episode.total_steps[env] + 1
    episode.length[env] = episode.length[env] + 1


@wp.func(inline=True)
def timed_out(env: int, episode: EpisodeState, max_length: int) -> bool:
    return episode.length[env] >= max_length


@wp.func(inline=True)
def mark_done(env: int, episode: EpisodeState) -> None:
    if episode.diverged[env]:
        episode.terminated[env] = True
        episode.truncated[env] = False
    episode.done[env] = episode.terminated[env] or episode.truncated[env]


@wp.func(inline=True)
def survived(env: int, episode: EpisodeState) -> bool:
    return episode.truncated[env] and not episode.terminated[env]


@wp.func
def never(env: int) -> bool:
    return False


@wp.func(inline=True)
def sum_terms(env: int, episode: EpisodeState) -> float:
    total = float(0.0)
    for term in range(episode.terms.shape[1]):
        value = wp.where(episode.diverged[env], 0.0, episode.terms[env, term])
        wp.atomic_add(episode.running_terms, env, term, value)
        total += value
    return total


@wp.func(inline=True)
def close_step(env: int, episode: EpisodeState) -> None:
    if episode.diverged[env]:
        episode.reward[env] = 0.0
        episode.success[env] = False
        episode.divergences[env] = episode.divergences[env] + 1
        wp.atomic_add(episode.ended, env, 4, 1.0)
        for term in range(episode.terms.shape[1]):
            episode.terms[env, term] = 0.0
    total = episode.running_return[env] + episode.reward[env]
    episode.running_return[env] = total
    if episode.done[env]:
        episode.last_return[env] = total
        episode.last_length[env] = episode.length[env]
        wp.atomic_add(episode.ended, env, 0, 1.0)
        wp.atomic_add(episode.ended, env, 1, total)
        wp.atomic_add(episode.ended, env, 2, float(episode.length[env]))
        wp.atomic_add(episode.ended, env, 3, wp.where(episode.success[env], 1.0, 0.0))
        for term in range(episode.terms.shape[1]):
            wp.atomic_add(episode.ended, env, _TOTALS + term, episode.running_terms[env, term])
        for metric in range(episode.metrics.shape[1]):
            wp.atomic_add(episode.ended, env, _TOTALS + episode.terms.shape[1] + metric, episode.metrics[env, metric])


@wp.func(inline=True)
def begin_episode(env: int, episode: EpisodeState, actions: wp.array2d[float]) -> None:
    episode.length[env] = 0
    episode.running_return[env] = 0.0
    for term in range(episode.terms.shape[1]):
        episode.running_terms[env, term] = 0.0
    for index in range(actions.shape[1]):
        actions[env, index] = 0.0


@dataclass(frozen=True)
class EpisodeStatistics:
    """Means over some episodes. With none, they are NaN."""

    episodes: int
    mean_return: float
    mean_episode_length: float
    success_rate: float
    reward_terms: dict[str, float]
    """Each term's sum over an episode."""
    metrics: dict[str, float]
    diverged: int = 0
    """How many of them ended because they went non-finite."""


class Episodes:
    """Sums stay apart for each env until they are collected, so they repeat bit for bit.

    They are added atomically only because a GPU thread then need not wait for the old value.
    """

    def __init__(self, sim: SimulationContext, term_names: Sequence[str], long_lengths: bool = False) -> None:
        self._sim, self.state, self.log, self.tallies = sim, EpisodeState(), EpisodeLog(self), Tallies(sim)
        for name, kind in struct_fields(EpisodeState).items():
            if kind.ndim == 1:
                self._allocate(name, dtype=kind.dtype)
        if long_lengths:
            self.long_length: torch.Tensor = sim.zeros(dtype=wp.int64).torch
            """`length` is the low half of each of these."""
            self._set("length", ProxyArray.from_torch(self.long_length.view(torch.int32)[::2]))
        self.name_columns(term_names, [])
        self.outcomes = SimpleNamespace(**{name: getattr(self, name).torch for name in _OUTCOMES})
        """The tensors that each step hands out. A small task's step is short enough for their look-up to show."""

    def name_columns(self, term_names: Sequence[str], metric_names: Sequence[str]) -> None:
        """Before the first step."""
        self.term_names, self.metric_names = list(term_names), list(metric_names)
        self._allocate("terms", len(term_names), contiguous=True)  # a task's reward struct is laid over its rows
        self._allocate("running_terms", len(term_names))
        self._allocate("metrics", len(metric_names))
        self._allocate("ended", _TOTALS + len(term_names) + len(metric_names))

    def _allocate(self, name: str, *columns: int, **options: Any) -> None:
        if (old := vars(self).get(name)) is not None:
            if old.shape[1:] == columns:
                return
            self._sim.allocated_bytes -= old.torch.nbytes
        self._set(name, self._sim.zeros(*columns, **options))

    def _set(self, name: str, array: ProxyArray) -> None:
        setattr(self, name, array)
        setattr(self.state, name, array.warp)

    def __getattr__(self, name: str) -> ProxyArray:
        raise AttributeError(f"Episodes has no field {name!r}.")

    def statistics(self, sums: torch.Tensor) -> EpisodeStatistics:
        """From rows of `ended`."""
        totals = sums.sum(0, dtype=torch.float64)
        count, mean_return, length, success, diverged, *terms = torch.cat([totals[:1], totals[1:] / totals[0]]).tolist()
        metrics = dict(zip(self.metric_names, terms[len(self.term_names) :], strict=True))
        rewards = dict(zip(self.term_names, terms, strict=False))
        diverged = round(diverged * count) if count else 0
        return EpisodeStatistics(int(count), mean_return, length, success, rewards, metrics, diverged)

    def collect(self) -> EpisodeStatistics:
        """The episodes that ended since the last call. This waits for the device."""
        statistics = self.statistics(self.ended.torch)
        statistics = replace(statistics, metrics=statistics.metrics | self.tallies.collect())
        self.ended.torch.zero_()
        self.log.statistics, self.log = statistics, EpisodeLog(self)
        return statistics


class EpisodeLog(Mapping[str, float]):
    """`info["log"]`: means over the episodes that ended since a log was last read. Unread, it costs nothing."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self.statistics: EpisodeStatistics | None = None

    def _values(self) -> dict[str, float]:
        statistics = self.statistics or self._episodes.collect()
        if not statistics.episodes:
            return {}
        return {
            "Episode/return": statistics.mean_return,
            "Episode/length": statistics.mean_episode_length,
            DIVERGED: statistics.diverged,
            "Metrics/success_rate": statistics.success_rate,
            **{f"Episode_Reward/{name}": value for name, value in statistics.reward_terms.items()},
            **statistics.metrics,
        }

    def __getitem__(self, key: str) -> float:
        return self._values()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def __repr__(self) -> str:
        return repr(self._values())

    def __reduce__(self) -> tuple[type[dict[str, float]], tuple[dict[str, float]]]:
        """A pickle or a copy is a plain dict of the values, which counts as reading them."""
        return dict, (self._values(),)
