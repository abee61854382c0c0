"""Native resources that the parts of one simulation share."""

import contextlib
import dataclasses
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from isogym.configs import MISSING, configclass, validate
from isogym.configs.base import children, resolve_type
from isogym.configs.frozen import freeze
from isogym.errors import ConfigError

Role = Literal["material_writer", "renderer", "visualizer", "other"]
"""In the order of teardown."""


@configclass
class BackendCfg:
    """Names a resource that must be closed. `class_type(cfg)` builds it, and the result has `close()`."""

    role: ClassVar[Role] = "other"
    """Its kind, which decides when it closes: material writers first, then renderers, visualizers and the rest."""
    class_type: Any = dataclasses.field(default_factory=lambda: MISSING, kw_only=True)
    """The resource's class, or its `"module:Class"`."""


class Resources:
    """One simulation's open resources, each with the cfg that named it."""

    def __init__(self) -> None:
        self._entries: list[tuple[Any, Any]] = []
        self._by_role: dict[str, list[Any]] = {}  # each env step asks for the visualizers

    def get_or_create(self, cfg: Any) -> Any:
        for known, resource in self._entries:
            if type(known) is type(cfg) and _equal(known, cfg):
                return resource
        validate(cfg)
        resource = resolve_type(cfg.class_type)(cfg)
        if isinstance(cfg, BackendCfg) and not callable(getattr(resource, "close", None)):
            raise ConfigError(f"{type(resource).__name__} is made from a BackendCfg, so it needs a close() method.")
        self._entries.append((freeze(cfg), resource))
        self._by_role.setdefault(_role(cfg), []).append(resource)
        return resource

    def with_role(self, role: Role) -> list[Any]:
        return [*self._by_role.get(role, ())]

    def close(self, resource: Any) -> None:
        cfg = next((cfg for cfg, known in self._entries if known is resource), None)
        if cfg is None:
            raise ConfigError(f"This {type(resource).__name__} is not an open resource of this simulation.")
        if isinstance(cfg, BackendCfg):
            resource.close()
        self._entries = [entry for entry in self._entries if entry[1] is not resource]
        self._by_role[_role(cfg)] = [each for each in self._by_role[_role(cfg)] if each is not resource]

    def close_all(self) -> None:
        """By role, and then the newest first. One that fails stays for a retry, and the others still close."""
        ranked = sorted(self._entries, key=lambda entry: -get_args(Role).index(_role(entry[0])))
        with contextlib.ExitStack() as stack:
            for _, resource in ranked:
                stack.callback(self._close_if_open, resource)

    def _close_if_open(self, resource: Any) -> None:
        if any(known is resource for _, known in self._entries):  # another's close() may have closed it
            self.close(resource)


def _role(cfg: object) -> Role:
    return getattr(cfg, "role", "other")


def _equal(first: Any, second: Any) -> bool:
    """As `==`, which fails on cfgs that hold arrays."""
    ours, theirs = children(first), children(second)
    if not ours:
        return bool(np.array_equal(first, second) if isinstance(first, np.ndarray) else first == second)
    alike = type(first) is type(second) or not dataclasses.is_dataclass(first)
    return alike and ours.keys() == theirs.keys() and all(_equal(ours[key], theirs[key]) for key in ours)
