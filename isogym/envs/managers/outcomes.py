"""Rewards and terminations."""

import torch

from isogym.envs import episodes
from isogym.envs.managers.base import TermManager
from isogym.envs.managers.cfg import RewardTermCfg, TerminationTermCfg
from isogym.envs.managers.context import TermContext
from isogym.envs.stages import Stage


class RewardManager(TermManager[RewardTermCfg]):
    """Sums `weight * value * step_dt` over the reward terms.

    A term that is called for each joint or body gives their sum. A torch term is not called while its weight is 0.
    """

    def __init__(self, hooks: TermContext) -> None:
        super().__init__(hooks, "rewards", RewardTermCfg)
        self._require_scalars()
        step_dt = hooks.env.step_dt
        self._weights = [
            hooks.live.add(f"{term.path}.weight", 1, lambda cfg=term.cfg: cfg.weight, lambda weight: weight * step_dt)  # type: ignore[misc]
            for term in self.bound_terms.values()
        ]
        hooks.episodes.name_columns(self.active_terms, hooks.episodes.metric_names)
        self._in_torch = self._torch_terms()
        self._blocks = [hooks.block(term.path, term.compute) for term in self._in_torch]
        self.sync()

    @property
    def step_rewards(self) -> torch.Tensor:
        """`[N, terms]`: each term's part of this step's reward."""
        return self._context.episodes.terms.torch

    @property
    def episode_sums(self) -> dict[str, torch.Tensor]:
        """`[N]` views: each term's part of the return so far."""
        sums = self._context.episodes.running_terms.torch
        return {name: sums[:, column] for column, name in enumerate(self._cfgs)}

    def sync(self) -> None:
        """A block reads only this flag, so that it stays captured while a weight changes."""
        for term in self._in_torch:
            term.is_called = bool(term.cfg.weight != 0)

    def stages(self) -> list[Stage]:
        reads = ("state", "actions", "commands", "terminated")
        in_torch = [Stage.of(block, reads, ("reward",)) for block in self._blocks]
        return [*in_torch, Stage("rewards", self.issue, reads, ("reward",))]

    def issue(self) -> None:
        """Evaluate the Warp terms, and sum all."""
        code, record = self._context.code(), self._context.episodes
        for column, (term, weight) in enumerate(zip(self.bound_terms.values(), self._weights, strict=True)):
            code.add(f"sum_{column} = float(0.0)")
            value, indent = term.evaluate(code)
            code.add(f"sum_{column} += float({value})", indent=indent)
            code.add(f"{code.name(record.terms)}[env, {column}] = sum_{column} * live[{weight}]")
        code.issue()
        self._context.sim.dispatcher.run(episodes.sum_terms, record.state, outputs=[record.reward])


class TerminationManager(TermManager[TerminationTermCfg]):
    """Ends an episode when any termination term holds. One that is called for each joint or body holds if any does."""

    def __init__(self, hooks: TermContext) -> None:
        super().__init__(hooks, "terminations", TerminationTermCfg)
        self._require_scalars()
        self._columns = {name: hooks.add_metric(f"Episode_Termination/{name}") for name in self._cfgs}
        self._blocks = [hooks.block(term.path, term.compute) for term in self._torch_terms()]

    @property
    def terminated(self) -> torch.Tensor:
        """`[N]` bool: the envs whose episodes the task ended in this step."""
        return self._context.episodes.terminated.torch

    @property
    def time_outs(self) -> torch.Tensor:
        """`[N]` bool: the envs that reached the time limit, or met a term with `time_out=True`."""
        return self._context.episodes.truncated.torch

    @property
    def dones(self) -> torch.Tensor:
        """`[N]` bool: the envs whose episodes ended in this step, for either reason."""
        return self.terminated | self.time_outs

    def get_term(self, name: str) -> torch.Tensor:
        """`[N]` bool: where this one term held in this step."""
        self.get_term_cfg(name)
        return self._context.episodes.metrics.torch[:, self._columns[name]] > 0

    def stages(self) -> list[Stage]:
        """They only raise flags, which the env lowers before."""
        uses = ("state", "length"), ("terminated", "truncated")
        return [*(Stage.of(block, *uses) for block in self._blocks), Stage("terminations", self.issue, *uses)]

    def issue(self) -> None:
        code, record = self._context.code(), self._context.episodes
        for term, column in zip(self.bound_terms.values(), self._columns.values(), strict=True):
            code.add(f"holds_{column} = float(0.0)")
            value, indent = term.evaluate(code)
            code.add(f"holds_{column} = wp.where(bool({value}), 1.0, holds_{column})", indent=indent)
            flags = code.name(record.truncated if getattr(term.cfg, "time_out", False) else record.terminated)
            code.add(f"{code.name(record.metrics)}[env, {column}] = holds_{column}")
            code.add(f"if holds_{column} > 0.0:", f"    {flags}[env] = True")
        code.issue()
