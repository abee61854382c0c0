"""Named alternatives for any cfg field."""

import functools
from collections.abc import Sequence
from typing import Any

from isogym.configs.base import children, clone, configclass, is_cfg, walk
from isogym.errors import ConfigError


class PresetCfg:
    """Subclass this with one field for each alternative, and a `default`. It may stand at any cfg field."""

    def __init_subclass__(cls) -> None:
        configclass(cls)
        if "default" not in cls.__dataclass_fields__:  # type: ignore[attr-defined]
            raise ConfigError(f"{cls.__name__} needs a `default` alternative.")

    def __setattr__(self, name: str, value: object) -> None:
        # Otherwise `cfg.sim.physics.iterations = 4` would look like a setting and change nothing.
        alternatives = getattr(self, "__dataclass_fields__", {})
        if name not in alternatives:
            raise ConfigError(
                f"{name!r} is not an alternative of {type(self).__name__}. "
                f"Set it on one of them ({', '.join(alternatives)}), or resolve the presets first."
            )
        super().__setattr__(name, value)


def preset(default: Any, **alternatives: Any) -> Any:
    """A `PresetCfg` written in place: `armature=preset(default=0.0, fused=0.01)`."""
    values = clone({"default": default, **alternatives})
    return _preset_of(tuple(values), *values.values())


def _preset_of(names: tuple[str, ...], *values: Any) -> PresetCfg:
    return _preset_class(names)(*values)


@functools.cache
def _preset_class(names: tuple[str, ...]) -> type[PresetCfg]:
    def reduce(cfg: PresetCfg) -> tuple[Any, ...]:  # pickle cannot find this class by its name
        return _preset_of, (names, *vars(cfg).values())

    return type("Preset", (PresetCfg,), {"__annotations__": dict.fromkeys(names, Any), "__reduce__": reduce})


def preset_names(cfg: object) -> list[str]:
    """Every alternative offered anywhere in a tree."""
    return sorted({name for _, node in walk(cfg) if isinstance(node, PresetCfg) for name in vars(node)})


def resolve_presets(cfg: Any, names: Sequence[str] = ()) -> Any:
    """A copy of the tree in which each preset is its first alternative among `names`, or else its default."""
    return _resolve(clone(cfg), names)


def _resolve(node: Any, names: Sequence[str]) -> Any:
    while isinstance(node, PresetCfg):
        node = getattr(node, next((name for name in names if name in vars(node)), "default"))
    resolved = {key: _resolve(child, names) for key, child in children(node).items()}
    if is_cfg(node):
        vars(node).update(resolved)
    elif isinstance(node, dict):
        node.update(resolved)
    elif type(node) in (list, tuple):
        return type(node)(resolved.values())
    return node
