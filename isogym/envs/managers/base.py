"""What the managers of function terms share."""

from typing import Generic, TypeVar

from isogym.envs.managers.cfg import TermCfg, members
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.terms import TorchTerm, WarpTerm, bind_term, keep_as_bound
from isogym.envs.stages import Stage
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray

Cfg = TypeVar("Cfg", bound=TermCfg)


class TermManager(Generic[Cfg]):
    """Binds the terms under one field of the env's cfg, such as "rewards"."""

    def __init__(self, hooks: TermContext, field: str, kind: type[Cfg]) -> None:
        self._context, self._field = hooks, field
        self._cfgs = members(hooks.binder.cfgs(field), kind, field)
        self.bound_terms: dict[str, WarpTerm | TorchTerm] = {
            name: bind_term(hooks, f"{field}.{name}", cfg) for name, cfg in self._cfgs.items() if self._binds(cfg)
        }
        for term in self.bound_terms.values():
            keep_as_bound(hooks, term)

    def _binds(self, cfg: Cfg) -> bool:
        return True

    @property
    def active_terms(self) -> list[str]:
        """The terms' names, in order."""
        return list(self._cfgs)

    def get_term_cfg(self, name: str) -> Cfg:
        """The cfg that the term runs with. A change to its numbers takes effect at the next step."""
        if name not in self._cfgs:
            raise unknown_name(f"term of {self._field}", name, self._cfgs)
        return self._cfgs[name]

    def set_term_cfg(self, name: str, cfg: Cfg) -> None:
        """Copy the fields of `cfg` into that term's own cfg. The function must be the same."""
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
