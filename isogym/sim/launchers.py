"""What must run before a simulation can be made: the automatic choices, and the applications that cfgs need."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

from isogym.configs.base import children, is_cfg, resolve_type, walk
from isogym.sim.cfg import PhysicsCfg


class Launcher:
    """Starts an application when it is made. A cfg asks for one by naming its class in `launcher_type`."""

    is_kit: ClassVar[bool] = False
    """Kit must start before anything else."""

    def __init__(self, cfg: Any) -> None:
        """`cfg` is the whole tree that is being launched."""

    def close(self) -> None:
        """Stop the application."""


# An application belongs to the process, so simulations that live together share it.
_running: dict[type[Launcher], Launcher] = {}
_users: Counter[type[Launcher]] = Counter()


def needs_kit(cfg: Any) -> bool:
    return any(kind.is_kit for kind in (*_launcher_types(cfg), *_running))


@contextlib.contextmanager
def launch_simulation(cfg: Any) -> Iterator[Any]:
    """Resolve a tree's automatic physics in place, and run its launchers, each once, for as long as the block lasts."""
    kit = needs_kit(cfg)
    for _, node in list(walk(cfg)):
        for name, child in children(node).items() if is_cfg(node) and not isinstance(node, PhysicsCfg) else ():
            if isinstance(child, PhysicsCfg) and (chosen := child.resolve(kit)) is not child:
                setattr(node, name, chosen)
    cfg = cfg.resolve(kit) if isinstance(cfg, PhysicsCfg) else cfg
    with contextlib.ExitStack() as stack:
        for kind in sorted(_launcher_types(cfg), key=lambda kind: not kind.is_kit):
            if kind not in _running:
                _running[kind] = kind(cfg)
            _users[kind] += 1
            stack.callback(_release, kind)
        yield cfg


def _launcher_types(node: Any) -> list[type[Launcher]]:
    named = getattr(node, "launcher_type", None) if is_cfg(node) else None
    # The cfgs inside an automatic choice are only its candidates.
    inside = [] if isinstance(node, PhysicsCfg) and node.is_automatic else children(node).values()
    found = [resolve_type(named)] if named else []
    return list(dict.fromkeys(found + [kind for child in inside for kind in _launcher_types(child)]))


def _release(kind: type[Launcher]) -> None:
    _users[kind] -= 1
    if not _users[kind]:
        _running.pop(kind).close()
