"""What Isaac Lab's managers share: a copy of the cfg, and the core's manager that runs it."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar

from isogym.configs import clone
from isogym.envs.managers.terms import naming
from isogym.envs.stages import Stage, issue_each
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.managers.cfg import ManagerTermBaseCfg
from isogym.isaaclab.managers.host import host_of
from isogym.isaaclab.managers.params import check_call, entities_of, resolve_params
from isogym.isaaclab.managers.terms import ManagerTermBase
from isogym.isaaclab.utils.string import resolve_matching_names
from isogym.sim import ProxyArray


def members(holder: Any, kind: type, where: str, settings: Iterable[str] = ()) -> dict[str, Any]:
    """The cfgs in a dict or on an object, in order, without those that are None."""
    found = {} if holder is None else holder if isinstance(holder, dict) else vars(holder)
    found = {name: each for name, each in found.items() if each is not None and name not in settings}
    for name, each in found.items():
        if not isinstance(each, kind):
            raise ConfigError(f"{where}.{name} must be a {kind.__name__} or None, got {type(each).__name__}.")
    return found


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [["Index", *header], *([str(index), *map(str, row)] for index, row in enumerate(rows))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join([title, *("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), ""])


class ManagerBase:
    """The base of a project's own managers, which the env's code calls itself."""

    def __init__(self, cfg: Any, env: Any) -> None:
        self.cfg, self._env = clone(cfg), env
        self._resolve_terms_handle = None
        if self.cfg:
            self._prepare_terms()

    @property
    def num_envs(self) -> int:
        return self._env.num_envs

    @property
    def device(self) -> str:
        return self._env.device

    @property
    def active_terms(self) -> Any:
        raise NotImplementedError

    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        """These envs begin new episodes. Returns values for the log."""
        return {}

    def find_terms(self, name_keys: str | Sequence[str]) -> list[str]:
        """The names that match these regexes."""
        terms = self.active_terms
        names = [name for group in terms.values() for name in group] if isinstance(terms, dict) else terms
        return resolve_matching_names(name_keys, names)[1]

    def _prepare_terms(self) -> None:
        raise NotImplementedError

    def _resolve_common_term_cfg(self, term_name: str, term_cfg: Any, min_argc: int = 1) -> None:
        """Make a term ready to call. `min_argc` counts the arguments that the manager gives it."""
        if not isinstance(term_cfg, ManagerTermBaseCfg):
            raise ConfigError(f"{term_name} must be a ManagerTermBaseCfg, got {type(term_cfg).__name__}.")
        with naming(term_name):
            check_call(term_cfg, min_argc)
            resolve_params(term_cfg, self._env)
            if isinstance(term_cfg.func, type):
                term_cfg.func = term_cfg.func(term_cfg, self._env)
        self._finalize(term_cfg)

    def _finalize(self, cfg: Any) -> None:
        for entity in () if versions.is_2x() else entities_of(cfg):
            entity.finalize(self.device)


class StockManager(ManagerBase):
    """A view of one of the core's managers. The env's step runs the core's, and calls none of these methods.

    They serve code that calls them itself: an overridden `step`, or an env class of a project's own.
    """

    _field: ClassVar[str]
    """Of the env's cfg."""
    _kind: ClassVar[type]
    _given: ClassVar[int] = 1
    """How many arguments of a term's function are not in its params."""
    _is_read_by_terms: ClassVar[bool] = False
    """In a project's own env it is then bound at once, and otherwise when it is first used."""

    def __init__(self, cfg: Any, env: Any) -> None:
        self._named: dict[str, Any] = {}
        self._bound: Any = None
        self._stages: dict[str, tuple[Stage, ...]] = {}
        super().__init__(cfg, env)
        self._host = host_of(env, self._field)
        self._is_hosted = not self._host.steps_through(self._field)
        if self._is_hosted and self._is_read_by_terms:
            self._bind_alone()
        elif not self._is_hosted and cfg is getattr(env.cfg, self._field, None) and self._host.takes_managers:
            self.serve_env()

    def _prepare_terms(self) -> None:
        self._named = members(self.cfg, self._kind, self._field)

    def _function_terms(self) -> dict[str, Any]:
        return {name: cfg for name, cfg in self._named.items() if isinstance(cfg, ManagerTermBaseCfg)}

    def _ready(self, name: str, cfg: Any) -> None:
        with naming(f"{self._field}.{name}"):
            check_call(cfg, self._given)
            resolve_params(cfg, self._env)

    def _bind(self, build: Callable[[str, Any], Any]) -> None:
        terms = self._function_terms()
        for name, cfg in terms.items():
            self._ready(name, cfg)
        self._bound = build(self._field, self._named)
        for cfg in terms.values():
            self._finalize(cfg)

    def serve_env(self) -> None:
        """Become the manager that the env's step runs."""
        if self._bound is None:
            self._bind(self._host.build_manager)

    @property
    def _core(self) -> Any:
        if self._bound is None:
            self._bind_alone()
        return self._bound

    def _bind_alone(self) -> None:
        if not self._is_hosted or self._field in self._host.binder.terms:
            raise UnsupportedError(
                f"An env has one {type(self).__name__}. Add these terms to the other one, "
                "or call them from a ManagerBase subclass."
            )
        self.serve_env()

    def _run(self, *parts: str) -> None:
        _ = self._core
        for part in parts:
            self._host.run_part(part)

    @property
    def overridden(self) -> list[str]:
        """Those of a step's methods that a subclass replaces."""
        methods = ("apply", "apply_action", "compute", "compute_group", "process_action", "reset")
        own = [kind for kind in type(self).__mro__ if not kind.__module__.startswith("isogym.")]
        return [name for name in methods if any(name in vars(each) for each in (self, *own))]

    @property
    def active_terms(self) -> Any:
        return list(self._named)

    @cached_property
    def _term_names(self) -> list[str]:
        return list(self._named)

    @cached_property
    def _term_cfgs(self) -> list[Any]:
        return list(self._named.values())

    @cached_property
    def _class_term_cfgs(self) -> list[Any]:
        return [cfg for cfg in self._term_cfgs if isinstance(cfg.func, ManagerTermBase)]

    def get_term_cfg(self, term_name: str) -> Any:
        """The manager's own, so a change to its numbers takes effect."""
        if term_name not in self._named:
            raise unknown_name(f"term of {self._field}", term_name, self._named)
        return self._named[term_name]

    def set_term_cfg(self, term_name: str, cfg: Any) -> None:
        """The term takes this cfg's values. Its function cannot change."""
        own = self.get_term_cfg(term_name)
        if cfg is not own:
            cfg = copy.copy(cfg)
            cfg.func = own.func if cfg.func is type(own.func) else cfg.func
            self._ready(term_name, cfg)
            self._finalize(cfg)
            self._core.set_term_cfg(term_name, cfg)

    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        """Returns values for the log, unless the env is a term-based one, which keeps the log itself."""
        self._run_for(env_ids, self._core.reset_stages)
        return self._log(slice(None) if env_ids is None else env_ids) if self._is_hosted else {}

    def _log(self, env_ids: Any) -> dict[str, Any]:
        return {}

    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        """Each term's name, with its values in one env."""
        return []

    @cached_property
    def _chosen(self) -> ProxyArray:
        return self._host.new_mask()

    def _run_for(self, env_ids: Any, stages: Callable[[ProxyArray], list[Stage]]) -> None:
        core = self._host
        core.end_manual_step()
        core.sync_terms()
        if stages.__name__ not in self._stages:
            self._stages[stages.__name__] = tuple(stages(self._chosen))
        self._chosen.torch.copy_(core.sim.select_envs(env_ids).torch)
        core.sim.dispatcher.replay(issue_each, self._stages[stages.__name__])

    def _require_step_dt(self, dt: float | None) -> None:
        if dt is None or abs(dt - self._host.step_dt) > 1e-9:
            raise UnsupportedError(f"A {type(self).__name__} runs once an env step, with dt=env.step_dt; got {dt}.")
