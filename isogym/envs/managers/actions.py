"""Action terms, each of which takes some columns of the action."""

import abc
import dataclasses
from typing import TYPE_CHECKING, Any

import torch
import warp as wp

from isogym.configs import MISSING, configclass
from isogym.configs.base import resolve_type
from isogym.envs.layout import ActionLayout
from isogym.envs.managers.cfg import SceneEntityCfg, members, require_bounds
from isogym.envs.managers.terms import naming
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks


@configclass
class ActionTermCfg:
    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    asset_name: str = "robot"
    clip: tuple[float, float] | None = dataclasses.field(default=None, kw_only=True)
    """Of the raw action."""

    def check(self) -> None:
        require_bounds(self.clip)


class ActionTerm(abc.ABC):
    """Each `issue_` method sends per-env Warp functions to `run`. `first` is the term's first column."""

    size: int
    applies_at_each_physics_step = False
    needs_joints = True

    def __init__(self, cfg: Any, hooks: "TermHooks", path: str, first: int) -> None:
        self.cfg, self.path, self.first, self.live = cfg, path, first, hooks.live
        self.sim, self.run = hooks.env.sim, hooks.env.sim.dispatcher.run
        self.asset = hooks.env.scene[
            SceneEntityCfg(cfg.asset_name, ".*" if self.needs_joints else None).resolved(hooks.env.scene).name
        ]
        self.clip = hooks.live.view(f"{path}.clip", 2, lambda: cfg.clip or (-wp.inf, wp.inf))

    @abc.abstractmethod
    def issue_process(self, actions: ProxyArray) -> None:
        """Once an env step."""

    def issue_apply(self, actions: ProxyArray) -> None:  # noqa: B027
        """Before each physics step, if `applies_at_each_physics_step`."""

    def issue_reset(self, envs: ProxyArray) -> None:  # noqa: B027
        """After the reset events."""

    def layout(self, name: str) -> ActionLayout:
        return ActionLayout(name, self.size, clip=self.cfg.clip)


class ActionManager:
    def __init__(self, hooks: "TermHooks") -> None:
        self._hooks, self.total_action_dim = hooks, 0
        self.terms: dict[str, ActionTerm] = {}
        for name, cfg in members(hooks.env.cfg.actions, ActionTermCfg, "actions").items():
            with naming(f"actions.{name}"):
                self.terms[name] = resolve_type(cfg.class_type)(cfg, hooks, f"actions.{name}", self.total_action_dim)
            self.total_action_dim += self.terms[name].size
        if not self.total_action_dim:
            raise ConfigError("actions needs a term, such as JointPositionActionCfg.")

    @property
    def active_terms(self) -> list[str]:
        return list(self.terms)

    @property
    def action(self) -> torch.Tensor:
        return self._hooks.actions.torch

    @property
    def prev_action(self) -> torch.Tensor:
        """The one before, as rewards and terminations see it."""
        return self._hooks.previous_actions.torch

    def get_term(self, name: str) -> ActionTerm:
        if name not in self.terms:
            raise unknown_name("action", name, self.terms)
        return self.terms[name]
