"""Rewards and terminations."""

from typing import TYPE_CHECKING

import torch

from isogym.envs.managers.base import TermManager
from isogym.envs.managers.cfg import RewardTermCfg, TerminationTermCfg

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks


class RewardManager(TermManager):
    """A term that is called for each element gives their sum."""

    def __init__(self, hooks: "TermHooks") -> None:
        super().__init__(hooks, "rewards", RewardTermCfg)
        self._require_scalars()
        step_dt = hooks.env.step_dt
        self._weights = [
            hooks.live.add(f"{term.path}.weight", 1, lambda cfg=term.cfg: cfg.weight, lambda weight: weight * step_dt)  # type: ignore[misc]
            for term in self._terms.values()
        ]

    def issue(self) -> None:
        code = self._hooks.code()
        for column, (term, weight) in enumerate(zip(self._terms.values(), self._weights, strict=True)):
            term.issue_python()
            code.add(f"sum_{column} = float(0.0)")
            value, indent = term.evaluate(code)
            code.add(f"sum_{column} += float({value})", indent=indent)
            code.add(f"{code.name(self._hooks.episodes.terms)}[env, {column}] = sum_{column} * live[{weight}]")
        code.issue()


class TerminationManager(TermManager):
    """A term that is called for each element holds if it does for any. An episode's time limit always holds."""

    def __init__(self, hooks: "TermHooks") -> None:
        super().__init__(hooks, "terminations", TerminationTermCfg)
        self._require_scalars()
        self._columns = {name: hooks.add_metric(f"Episode_Termination/{name}") for name in self._terms}

    @property
    def terminated(self) -> torch.Tensor:
        return self._hooks.episodes.terminated.torch

    @property
    def time_outs(self) -> torch.Tensor:
        return self._hooks.episodes.truncated.torch

    @property
    def dones(self) -> torch.Tensor:
        return self.terminated | self.time_outs

    def get_term(self, name: str) -> torch.Tensor:
        self.get_term_cfg(name)
        return self._hooks.episodes.metrics.torch[:, self._columns[name]] > 0

    def issue(self) -> None:
        code, episodes = self._hooks.code(), self._hooks.episodes
        for term, column in zip(self._terms.values(), self._columns.values(), strict=True):
            term.issue_python()
            code.add(f"holds_{column} = float(0.0)")
            value, indent = term.evaluate(code)
            code.add(f"holds_{column} = wp.where(bool({value}), 1.0, holds_{column})", indent=indent)
            flags = code.name(episodes.truncated if term.cfg.time_out else episodes.terminated)
            code.add(f"{code.name(episodes.metrics)}[env, {column}] = holds_{column}")
            code.add(f"if holds_{column} > 0.0:", f"    {flags}[env] = True")
        code.issue()
