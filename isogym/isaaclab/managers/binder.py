"""How the core's managers find and call Isaac Lab's terms."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import torch

from isogym.envs import managers as core
from isogym.isaaclab.managers.cfg import ManagerTermBaseCfg
from isogym.isaaclab.managers.entities import SceneEntityCfg


class LabBinder(core.TermBinder):
    """The layer's managers resolve the entities, and hand in their own copies of the cfgs."""

    own_attributes = ("core_env", "_manager_host", "obs_buf", "obs_dict")
    applies_startup, long_lengths, refuses_late_edits = False, True, True

    def __init__(self, core_env: Any, facade: Any) -> None:
        super().__init__(core_env, facade)
        self.terms: dict[str, Any] = {}
        """By the env cfg's field."""

    def cfgs(self, field: str) -> Any:
        return self.terms.get(field)

    @contextlib.contextmanager
    def showing(self, field: str, terms: Any) -> Iterator[Self]:
        """Meanwhile, these stand in for the step's own terms."""
        own, self.terms[field] = self.terms.get(field), terms
        try:
            yield self
        finally:
            self.terms[field] = own

    def is_entity(self, value: object) -> bool:
        return isinstance(value, SceneEntityCfg)

    def resolve_entity(self, entity: Any) -> Any:
        return entity

    def select_entity(self, entity: Any) -> core.SceneEntityCfg:
        joints, bodies = (
            None if isinstance(ids, slice) else torch.as_tensor(ids).tolist()
            for ids in (entity.joint_ids, entity.body_ids)
        )
        return core.SceneEntityCfg(entity.name, joint_ids=joints, body_ids=bodies)

    def instantiate(self, kind: type, cfg: Any) -> Any:
        term = kind(cfg, self.env)
        if isinstance(cfg, ManagerTermBaseCfg):
            cfg.func = term
        return term
