"""The managers of actions and of commands."""

from functools import cached_property
from typing import Any

from torch import Tensor

from isogym.isaaclab.managers.base import StockManager, table
from isogym.isaaclab.managers.cfg import ActionTermCfg, CommandTermCfg
from isogym.sim.arrays import store


class _ClassManager(StockManager):
    _is_read_by_terms = True

    @cached_property
    def _terms(self) -> dict[str, Any]:
        return self._core.terms

    def get_term(self, name: str) -> Any:
        return self._core.get_term(name)

    @property
    def has_debug_vis_implementation(self) -> bool:
        return any(term.has_debug_vis_implementation for term in self._terms.values())

    def set_debug_vis(self, debug_vis: bool) -> None:
        for term in self._terms.values():
            term.set_debug_vis(debug_vis)

    def serialize(self) -> dict[str, Any]:
        return {name: term.serialize() for name, term in self._terms.items()}


class ActionManager(_ClassManager):
    """Its terms take the action's columns in turn."""

    _field, _kind = "actions", ActionTermCfg

    def __str__(self) -> str:
        rows = zip(self.active_terms, self.action_term_dim, strict=True)
        return table(f"<ActionManager> has {self.total_action_dim} columns.", ["Name", "Dimension"], rows)

    @property
    def total_action_dim(self) -> int:
        return self._core.total_action_dim

    @property
    def action_term_dim(self) -> list[int]:
        return self._core.action_term_dim

    @property
    def action(self) -> Tensor:
        """The last one, as it was given. It is zero in an env that has just reset."""
        return self._core.action

    @property
    def prev_action(self) -> Tensor:
        """The one before `action`."""
        return self._core.prev_action

    _action, _prev_action = action, prev_action

    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        parts = self.action[env_idx].split(self.action_term_dim)
        return [(name, part.tolist()) for name, part in zip(self.active_terms, parts, strict=True)]

    def process_action(self, action: Tensor) -> None:
        """Once an env step."""
        core = self._host
        core.begin_manual_step()
        self.prev_action.copy_(self.action)
        store(self.action, action, "actions")
        core.run_part("actions")
        core.run_part("begin physics")

    def apply_action(self) -> None:
        """Before each physics step."""
        self._host.run_part("apply")

    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        for actions in (self.action, self.prev_action):
            actions[slice(None) if env_ids is None else env_ids] = 0.0
        return super().reset(env_ids)


class CommandManager(_ClassManager):
    _field, _kind = "commands", CommandTermCfg

    def __str__(self) -> str:
        rows = [(name, type(term).__name__) for name, term in self._terms.items()]
        return table(f"<CommandManager> has {len(rows)} terms.", ["Name", "Type"], rows)

    def get_command(self, name: str) -> Tensor:
        return self._core.get_command(name)

    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        return [(name, term.command[env_idx].tolist()) for name, term in self._terms.items()]

    def _log(self, env_ids: Any) -> dict[str, Any]:
        return self._host.logged("Metrics/")

    def compute(self, dt: float) -> None:
        """Update the metrics, draw for the envs whose wait is over, and update the commands."""
        self._require_step_dt(dt)
        core = self._host
        core.end_manual_step()
        core.run_part("torch commands")
