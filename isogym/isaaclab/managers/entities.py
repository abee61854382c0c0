"""Choosing joints, bodies and other parts of a scene's entity."""

from typing import Any

import torch

from isogym.errors import ConfigError, unknown_name
from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.sim.capture import constant

_PARTS = {
    "joint": ("find_joints", "joint_names"),
    "fixed_tendon": ("find_fixed_tendons", "fixed_tendon_names"),
    "body": ("find_bodies", "body_names"),
    "object_collection": ("find_objects", "object_names"),
}
"""For each prefix of a cfg's fields, the entity's search and its list of names."""


@configclass
class SceneEntityCfg:
    """An entity, and some of its parts, by regex or by id. Ids that select everything are `slice(None)`."""

    name: str = MISSING
    joint_names: str | list[str] | None = None
    joint_ids: Any = slice(None)
    fixed_tendon_names: str | list[str] | None = None
    fixed_tendon_ids: Any = slice(None)
    body_names: str | list[str] | None = None
    body_ids: Any = slice(None)
    object_collection_names: str | list[str] | None = None
    object_collection_ids: Any = slice(None)
    preserve_order: bool = False
    """Whether the order is that of the patterns, and not of the entity."""

    def resolve(self, scene: Any) -> None:
        """Fill in ids from names, as lists, or names from ids."""
        if self.name not in (entities := list(scene.keys())):
            raise unknown_name("scene entity", self.name, entities)
        for part in _PARTS:
            self._resolve_part(scene[self.name], part)

    def _resolve_part(self, entity: Any, part: str) -> None:
        patterns, ids = getattr(self, f"{part}_names"), getattr(self, f"{part}_ids")
        has_ids = not (isinstance(ids, slice) and ids == slice(None))
        if patterns is None and not has_ids:
            return
        search, listing = _PARTS[part]
        if not hasattr(entity, search):
            raise ConfigError(f"{self.name!r} has no {part}_names to choose from.")
        names = list(getattr(entity, listing))
        if has_ids:
            ids = list(range(len(names))[ids]) if isinstance(ids, slice) else torch.as_tensor(ids).reshape(-1).tolist()
        if patterns is None:
            if not all(-len(names) <= index < len(names) for index in ids):
                raise ConfigError(f"{self.name!r} has {len(names)} {part}_names, and no {part}_ids {ids}.")
            patterns = [names[index] for index in ids]
        else:
            patterns = [patterns] if isinstance(patterns, str) else patterns
            found = list(getattr(entity, search)(patterns, preserve_order=self.preserve_order)[0])
            if has_ids and sorted(found) != sorted(index % len(names) for index in ids):
                raise ConfigError(f"{part}_names {patterns} of {self.name!r} are {found}, but {part}_ids is {ids}.")
            if not has_ids:
                ids = slice(None) if patterns == names and part != "object_collection" else found
        setattr(self, f"{part}_names", patterns)
        setattr(self, f"{part}_ids", ids)

    def finalize(self, device: str) -> None:
        """Turn lists of ids into tensors. In 3.0 a manager does this once its terms are built."""
        for part in _PARTS:
            if not isinstance(ids := getattr(self, f"{part}_ids"), slice):
                setattr(self, f"{part}_ids", constant(torch.as_tensor(ids).tolist(), device, torch.long))
