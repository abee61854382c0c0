"""What the managers of function terms share."""

from typing import Any

from isogym.envs.managers.cfg import TermCfg, members
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.terms import TorchTerm, WarpTerm, bind_term, keep_as_bound
from isogym.envs.stages import Stage
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray


class TermManager:
    def __init__(self, hooks: TermContext, field: str, kind: type) -> None:
        self._context, self._field = hooks, field
        self._cfgs = members(hooks.binder.cfgs(field), kind, field)
        self.bound_terms: dict[str, WarpTerm | TorchTerm] = {
            name: bind_term(hooks, f"{field}.{name}", cfg) for name, cfg in self._cfgs.items() if self._binds(cfg)
        }
        for term in self.bound_terms.values():
            keep_as_bound(hooks, term)

    def _binds(self, cfg: Any) -> bool:
        return True

    @property
    def active_terms(self) -> list[str]:
        return list(self._cfgs)

    def get_term_cfg(self, name: str) -> Any:
        """The env's own, so a change to its numbers takes effect."""
        if name not in self._cfgs:
            raise unknown_name(f"term of {self._field}", name, self._cfgs)
        return self._cfgs[name]

    def set_term_cfg(self, name: str, cfg: TermCfg) -> None:
        if cfg.func != (own := self.get_term_cfg(name)).func:
            raise ConfigError(f"{self._field}.{name}: a term's function is fixed once the env is made.")
        vars(own).update(vars(cfg))
        if cfg is not own and isinstance(term := self.bound_terms.get(name), TorchTerm):
            term.resolve_entities()

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        """Those of its terms that keep a state."""
        return [stage for term in self.bound_terms.values() for stage in term.reset_stages(envs)]

    def _torch_terms(self) -> list[TorchTerm]:
        return [term for term in self.bound_terms.values() if isinstance(term, TorchTerm)]

    def _require_scalars(self) -> None:
        for term in self.bound_terms.values():
            if term.width != 1:
                raise ConfigError(f"{term.path} must return one number, and returns {term.width}.")
