"""The managers of rewards and of terminations."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from isogym.isaaclab import versions
from isogym.isaaclab.managers.base import StockManager, table
from isogym.isaaclab.managers.cfg import RewardTermCfg, TerminationTermCfg


class RewardManager(StockManager):
    _field, _kind = "rewards", RewardTermCfg

    def __str__(self) -> str:
        rows = [(name, cfg.weight) for name, cfg in self._named.items()]
        return table(f"<RewardManager> has {len(rows)} terms.", ["Name", "Weight"], rows)

    @cached_property
    def _episode_sums(self) -> dict[str, Tensor]:
        return self._core.episode_sums

    @cached_property
    def _reward_buf(self) -> Tensor:
        return self._host.episodes.reward.torch

    @property
    def _step_reward(self) -> Tensor:
        """`[N, terms]`: weighted, for each second."""
        return self._core.step_rewards / self._env.step_dt

    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        return list(zip(self.active_terms, self._step_reward[env_idx, :, None].tolist(), strict=True))

    def compute(self, dt: float) -> Tensor:
        """This step's rewards, which it adds to the episode's sums."""
        self._require_step_dt(dt)
        self._run("rewards")
        return self._host.episodes.reward.torch

    def _log(self, env_ids: Any) -> dict[str, Any]:
        means = self._host.episodes.running_terms.torch[env_ids].mean(0) / self._env.max_episode_length_s
        return {f"Episode_Reward/{name}": mean for name, mean in zip(self._named, means.unbind(), strict=True)}

    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        log, episodes = super().reset(env_ids), self._host.episodes
        for sums in (episodes.running_terms, episodes.running_return):
            sums.torch[slice(None) if env_ids is None else env_ids] = 0.0
        return log


class TerminationManager(StockManager):
    _field, _kind, _is_read_by_terms = "terminations", TerminationTermCfg, True

    def __str__(self) -> str:
        rows = [(name, cfg.time_out) for name, cfg in self._named.items()]
        return table(f"<TerminationManager> has {len(rows)} terms.", ["Name", "Time out"], rows)

    @property
    def terminated(self) -> Tensor:
        return self._core.terminated

    @property
    def time_outs(self) -> Tensor:
        return self._core.time_outs

    @property
    def dones(self) -> Tensor:
        return self._core.dones

    _terminated_buf, _truncated_buf = terminated, time_outs

    @cached_property
    def _term_name_to_term_idx(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._named)}

    @property
    def _term_dones(self) -> Tensor:
        return torch.stack([self.get_term(name) for name in self._named], dim=1)

    def get_term(self, name: str) -> Tensor:
        """Where that term held in this step."""
        return self._core.get_term(name)

    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        return [(name, [float(self.get_term(name)[env_idx])]) for name in self._named]

    def _log(self, env_ids: Any) -> dict[str, Any]:
        total = torch.mean if versions.at_least("2.3") else torch.sum
        return {f"Episode_Termination/{name}": total(self.get_term(name)[env_ids].float()) for name in self._named}

    def compute(self) -> Tensor:
        """Which envs end their episodes in this step."""
        self._run("end physics", "dones", "mark")
        return self.dones
