"""What the managers of function terms share."""

from typing import TYPE_CHECKING, Any

from isogym.envs.managers.cfg import TermCfg, members
from isogym.envs.managers.terms import bind_term
from isogym.errors import ConfigError, unknown_name

if TYPE_CHECKING:
    from isogym.envs.managers.hooks import TermHooks


class TermManager:
    def __init__(self, hooks: "TermHooks", field: str, kind: type) -> None:
        self._hooks, self._field = hooks, field
        cfgs = members(getattr(hooks.env.cfg, field), kind, field)
        self._terms: dict[str, Any] = {name: bind_term(hooks, f"{field}.{name}", cfg) for name, cfg in cfgs.items()}

    @property
    def active_terms(self) -> list[str]:
        return list(self._terms)

    def get_term_cfg(self, name: str) -> Any:
        """The env's own, so a change to its numbers takes effect."""
        if name not in self._terms:
            raise unknown_name(f"term of {self._field}", name, self._terms)
        return self._terms[name].cfg

    def set_term_cfg(self, name: str, cfg: TermCfg) -> None:
        if cfg.func != (own := self.get_term_cfg(name)).func:
            raise ConfigError(f"{self._field}.{name}: a term's function is fixed once the env is made.")
        vars(own).update(vars(cfg))

    def _require_scalars(self) -> None:
        for term in self._terms.values():
            if term.width != 1:
                raise ConfigError(f"{term.path} must return one number, and returns {term.width}.")
