"""The manager of observations."""

from functools import cached_property
from typing import Any

import torch

from isogym.envs.managers.observations import ObservationManager as CoreObservationManager
from isogym.errors import UnsupportedError
from isogym.isaaclab.managers.base import StockManager, members, table
from isogym.isaaclab.managers.cfg import ObservationGroupCfg, ObservationTermCfg
from isogym.isaaclab.managers.terms import ManagerTermBase
from isogym.isaaclab.utils.dict import class_to_dict


class ObservationManager(StockManager):
    """A second one may be made with other groups, as for a low-level policy."""

    _field, _kind = "observations", ObservationGroupCfg

    def __init__(self, cfg: Any, env: Any) -> None:
        self._groups: dict[str, dict[str, Any]] = {}
        self._obs_buffer: dict[str, Any] | None = None
        super().__init__(cfg, env)

    def _prepare_terms(self) -> None:
        super()._prepare_terms()
        for name, group in self._named.items():
            settings = ObservationGroupCfg.__dataclass_fields__
            self._groups[name] = members(group, ObservationTermCfg, f"observations.{name}", settings)
            for cfg in self._groups[name].values():
                cfg.noise = cfg.noise if group.enable_corruption else None
                if group.history_length is not None:
                    cfg.history_length, cfg.flatten_history_dim = group.history_length, group.flatten_history_dim
                if cfg.scale is not None:
                    cfg.scale = torch.as_tensor(cfg.scale, dtype=torch.float32, device=self.device)

    def _empty_groups(self) -> list[str]:
        """Those that are dicts without terms, which the core never sees."""
        return [name for name, terms in self._groups.items() if not (terms or self._named[name].concatenate_terms)]

    def completed(self, by_group: dict[str, Any], empty: type = dict) -> dict[str, Any]:
        """What the core gives by group, and `empty()` for each group without terms."""
        return {name: by_group[name] if terms else empty() for name, terms in self._groups.items()}

    def _function_terms(self) -> dict[str, Any]:
        return {f"{group}.{name}": cfg for group, terms in self._groups.items() for name, cfg in terms.items()}

    def _bind(self, build: Any) -> None:
        empty = self._empty_groups()
        super()._bind(lambda field, groups: build(field, {name: groups[name] for name in groups if name not in empty}))
        for cfg in self._function_terms().values():
            if isinstance(cfg.func, ManagerTermBase):  # it has been called, to learn its shape
                cfg.func.reset(torch.arange(self.num_envs, device=self.device))

    def _bind_alone(self) -> None:
        terms = self._function_terms().values()
        if any(cfg.history_length > 1 or getattr(cfg, "delay_max_lag", 0) for cfg in terms):
            raise UnsupportedError(
                "Only the env's own ObservationManager keeps histories and delays. Add the group to cfg.observations, "
                "or keep a CircularBuffer in the term."
            )
        self._bind(lambda field, groups: self._host.build_other_manager(field, groups, CoreObservationManager))

    def __str__(self) -> str:
        return "".join(
            table(
                f"<ObservationManager> group {group!r} has the shape {self.group_obs_dim[group]}.",
                ["Name", "Shape"],
                zip(terms, self.group_obs_term_dim[group], strict=True),
            )
            for group, terms in self._groups.items()
        )

    @cached_property
    def _group_obs_term_names(self) -> dict[str, list[str]]:
        return {group: list(terms) for group, terms in self._groups.items()}

    @cached_property
    def _group_obs_term_cfgs(self) -> dict[str, list[Any]]:
        return {group: list(terms.values()) for group, terms in self._groups.items()}

    @property
    def active_terms(self) -> dict[str, list[str]]:
        """By group."""
        return self._group_obs_term_names

    @property
    def group_obs_dim(self) -> dict[str, Any]:
        """One env's shape of each group or, where the terms stay apart, a list of theirs."""
        return self.completed(self._core.group_obs_dim, list)

    @property
    def group_obs_term_dim(self) -> dict[str, list[tuple[int, ...]]]:
        return self.completed(self._core.group_obs_term_dim, list)

    @property
    def group_obs_concatenate(self) -> dict[str, bool]:
        return {name: group.concatenate_terms for name, group in self._named.items()}

    _group_obs_dim, _group_obs_term_dim = group_obs_dim, group_obs_term_dim
    _group_obs_concatenate = group_obs_concatenate

    def compute(self, update_history: bool = False) -> dict[str, Any]:
        """All groups, anew. A history gains one entry in each env step, however often this is called."""
        self._obs_buffer = {group: self.compute_group(group) for group in self._groups}
        return self._obs_buffer

    def compute_group(self, group_name: str, update_history: bool = False) -> Any:
        """A new tensor, or a dict of them by term."""
        self._host.end_manual_step()
        if self._is_hosted:
            self._host.sync_terms()
        return {} if group_name in self._empty_groups() else self._core.compute_group(group_name)

    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        log = super().reset(env_ids)
        if self is getattr(self._env, "observation_manager", None):
            self._host.forget_histories(env_ids)
        return log

    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        """Of the last observations, each named `group-term`."""
        observed, rows = getattr(self._env, "obs_buf", None) or self._obs_buffer or self.compute(), []
        for group, terms in self._groups.items():
            if self.group_obs_concatenate[group]:
                axis = self._named[group].concatenate_dim
                parts = observed[group][env_idx].split([each[axis] for each in self.group_obs_term_dim[group]], axis)
            else:
                parts = [observed[group][name][env_idx] for name in terms]
            rows += [(f"{group}-{name}", part.flatten().tolist()) for name, part in zip(terms, parts, strict=True)]
        return rows

    def serialize(self) -> dict[str, dict[str, Any]]:
        def describe(cfg: Any) -> dict[str, Any]:
            return cfg.func.serialize() if isinstance(cfg.func, ManagerTermBase) else {"cfg": class_to_dict(cfg)}

        return {group: {name: describe(cfg) for name, cfg in terms.items()} for group, terms in self._groups.items()}
