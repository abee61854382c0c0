"""Action terms, each of which takes some columns of the action."""

import abc
import dataclasses
import functools
import inspect
from typing import Any

import torch
import warp as wp

from isogym.configs import MISSING, configclass
from isogym.configs.base import resolve_type
from isogym.envs.layout import ActionLayout, custom_action
from isogym.envs.managers.cfg import ManagerTermBase, SceneEntityCfg, members, require_bounds
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.terms import naming
from isogym.envs.stages import Stage
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray


@configclass
class ActionTermCfg:
    """The base of the cfgs of action terms. The terms take the action's columns in the order that they are declared."""

    class_type: str | type = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    asset_name: str = "robot"
    """The scene entity that the term drives."""
    clip: tuple[float, float] | None = dataclasses.field(default=None, kw_only=True)
    """`(lower, upper)` bounds on the policy's raw action, applied before any scale or offset."""

    def check(self) -> None:
        require_bounds(self.clip)


class ActionTerm(abc.ABC):
    """The base of action terms in Warp.

    Each `issue_` method sends per-env Warp functions to `self.run`. It is called once and then replayed, so numbers
    that may change are read through `self.live`. `self.first` is the term's first column of the `[N, A]` actions.
    """

    size: int
    """How many columns of the action it takes."""
    applies_at_each_physics_step = False
    """Whether `issue_apply` reads the robot's state, which must then be refreshed between physics steps."""
    needs_asset = True
    """Whether `self.asset` is looked up from the cfg's `asset_name`."""
    needs_joints = True
    """Whether that entity must have joints."""

    def __init__(self, cfg: Any, hooks: TermContext, path: str, first: int) -> None:
        self.cfg, self.path, self.first, self.live = cfg, path, first, hooks.live
        self.sim, self.run = hooks.env.sim, hooks.env.sim.dispatcher.run
        if self.needs_asset:
            entity = SceneEntityCfg(cfg.asset_name, ".*" if self.needs_joints else None).resolved(hooks.env.scene)
            self.asset = hooks.env.scene[entity.name]
        self.clip = hooks.live.view(f"{path}.clip", 2, lambda: cfg.clip or (-wp.inf, wp.inf))

    @abc.abstractmethod
    def issue_process(self, actions: ProxyArray) -> None:
        """Turn this step's actions, `[N, A]` for all terms together, into targets. It runs once an env step."""

    def issue_apply(self, actions: ProxyArray) -> None:  # noqa: B027
        """Before each physics step, if `applies_at_each_physics_step`."""

    def issue_reset(self, envs: ProxyArray) -> None:  # noqa: B027
        """After the reset events."""

    def layout(self, name: str) -> ActionLayout:
        """What an exported policy's metadata says of this term."""
        return custom_action(name, self.size, self)


class TorchActionTerm(ManagerTermBase, abc.ABC):
    """An action term on tensors. Its cfg's `class_type` names it, and it is made as `class_type(cfg, env)`."""

    applies_at_each_physics_step = True
    """If False, `apply_actions` reads no state, so a step may call it only before its first physics step."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        try:
            self._asset = env.scene[cfg.asset_name]
        except KeyError as error:
            raise ConfigError(*error.args) from None

    @property
    @abc.abstractmethod
    def action_dim(self) -> int:
        """How many columns of the action it takes."""

    @property
    @abc.abstractmethod
    def raw_actions(self) -> torch.Tensor:
        """`[N, action_dim]`, as it was last given them."""

    @property
    @abc.abstractmethod
    def processed_actions(self) -> torch.Tensor:
        """What it made of them."""

    @abc.abstractmethod
    def process_actions(self, actions: torch.Tensor) -> None:
        """Once an env step, with its `[N, action_dim]` columns."""

    @abc.abstractmethod
    def apply_actions(self) -> None:
        """Before each physics step."""

    def layout(self, name: str) -> ActionLayout:
        """What an exported policy's metadata says of it."""
        return custom_action(name, self.action_dim, self)


def require_warp_constructor(kind: type, torch_base: type, *arguments: object) -> None:
    try:
        inspect.signature(kind).bind(*arguments)
    except TypeError:
        raise ConfigError(
            f"{kind.__name__} is no Warp term. One in torch, made as (cfg, env), derives from {torch_base.__name__}."
        ) from None


class _InTorch:
    """The blocks of a torch action term."""

    def __init__(self, context: TermContext, path: str, term: TorchActionTerm, columns: slice) -> None:
        self._context, self._term, self._columns = context, term, columns
        context.torch_parts[path] = term
        context.python_readers.append(lambda: term.cfg)
        self.process = context.block(path, self._process, is_early=True)
        self.apply = context.block(f"{path}.apply", lambda: term.apply_actions(), is_early=True)
        reset = context.binder.reset_of(term)
        self.reset = context.block(f"{path}.reset", reset) if reset else None

    def _process(self) -> None:
        actions = self._context.actions.torch[:, self._columns].clone()  # the term may keep it
        if isinstance(clip := getattr(self._term.cfg, "clip", None), tuple | list):
            actions = actions.clamp(*clip)
        self._term.process_actions(actions)


class ActionManager:
    """Hands each action term its columns of the action."""

    def __init__(self, hooks: TermContext) -> None:
        self._context, self.total_action_dim = hooks, 0
        self.terms: dict[str, Any] = {}
        self.action_term_dim: list[int] = []
        self._in_torch: dict[str, _InTorch] = {}
        for name, cfg in members(hooks.binder.cfgs("actions"), ActionTermCfg, "actions").items():
            with naming(f"actions.{name}"):
                self.action_term_dim.append(self._add(name, cfg))
            self.total_action_dim += self.action_term_dim[-1]

    def _add(self, name: str, cfg: Any) -> int:
        context, kind, path, first = (
            self._context,
            resolve_type(cfg.class_type),
            f"actions.{name}",
            self.total_action_dim,
        )
        if not (isinstance(kind, type) and issubclass(kind, TorchActionTerm)):
            require_warp_constructor(kind, TorchActionTerm, cfg, context, path, first)
            self.terms[name] = kind(cfg, context, path, first)
            return self.terms[name].size
        term = self.terms[name] = context.binder.instantiate(kind, cfg)
        self._in_torch[name] = _InTorch(context, path, term, slice(first, first + term.action_dim))
        return term.action_dim

    @property
    def active_terms(self) -> list[str]:
        """The terms' names, in the order of their columns."""
        return list(self.terms)

    @property
    def action(self) -> torch.Tensor:
        """`[N, A]`: this step's raw actions. They are zero in an env that has just reset."""
        return self._context.actions.torch

    @property
    def prev_action(self) -> torch.Tensor:
        """`[N, A]`: while rewards and terminations are computed, the actions of the step before."""
        return self._context.previous_actions.torch

    @property
    def applies_at_each_physics_step(self) -> bool:
        return any(term.applies_at_each_physics_step for term in self.terms.values())

    def get_term(self, name: str) -> Any:
        """The `ActionTerm` or `TorchActionTerm` of that name."""
        if name not in self.terms:
            raise unknown_name("action", name, self.terms)
        return self.terms[name]

    def stages(self) -> list[Stage]:
        """Once an env step."""
        uses, actions = (("actions",), ("targets",)), self._context.actions
        return [
            Stage.of(self._in_torch[name].process, *uses)
            if name in self._in_torch
            else Stage(term.path, functools.partial(term.issue_process, actions), *uses)
            for name, term in self.terms.items()
        ]

    def apply_stages(self, is_repeat: bool = False) -> list[Stage]:
        """Before each physics step. After the first one, torch terms whose targets hold are left out."""
        uses, actions = (("actions", "state"), ("targets",)), self._context.actions
        held = self._in_torch if is_repeat and not self.applies_at_each_physics_step else {}
        return [
            Stage.of(self._in_torch[name].apply, *uses)
            if name in self._in_torch
            else Stage(f"{term.path}.apply", functools.partial(term.issue_apply, actions), *uses)
            for name, term in self.terms.items()
            if getattr(type(term), "issue_apply", None) is not ActionTerm.issue_apply and name not in held
        ]

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        uses, stages = (("done", "state"), ("targets",)), []
        for name, term in self.terms.items():
            if name in self._in_torch:
                stages += [Stage.of(reset, *uses, where=envs)] if (reset := self._in_torch[name].reset) else []
            elif type(term).issue_reset is not ActionTerm.issue_reset:
                stages.append(Stage(f"{term.path}.reset", functools.partial(term.issue_reset, envs), *uses))
        return stages
