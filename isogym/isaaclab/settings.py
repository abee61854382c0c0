"""Each field of a scene's cfg is translated, or has no meaning here, or is refused. Its declaration says which."""

import dataclasses
import functools
import sys
from typing import Any

from isogym.configs.base import clone, is_cfg, to_dict, walk
from isogym.errors import UnsupportedError
from isogym.isaaclab import notices
from isogym.isaaclab.utils.configclass import configclass

NO_KIT = "there is no Kit"
LOOKS = "it only changes how things look"
SOLVER = "it tunes another engine's solver"
IMPORTER = "it steers Isaac Sim's importer"
CLONING = "envs are always cloned in the engine, and never touch"
NO_GAP = "Shapes need no gap to be stable. Set it to 0, or give a spawner's collision_props a rest_offset."


def inert(default: Any, why: str) -> Any:
    """A field with no meaning here. `review` lists it if it is changed."""
    return dataclasses.field(default_factory=functools.partial(clone, default), metadata={"inert": why})


def refused(default: Any, advice: str, *harmless: Any) -> Any:
    """A field that isogym cannot honour. `review` raises unless it has its default or a `harmless` value."""
    metadata = {"refused": advice, "harmless": harmless}
    return dataclasses.field(default_factory=functools.partial(clone, default), metadata=metadata)


def inert_settings(name: str, why: str, /, *bases: type, **defaults: Any) -> Any:
    """A cfg class all of whose own fields are `inert`."""
    members = {field: inert(default, why) for field, default in defaults.items()}
    members |= {"__module__": sys._getframe(1).f_globals["__name__"], "__doc__": f"Accepted, but {why}."}
    return configclass(type(name, bases, members))


def review(tree: Any) -> None:
    """List the inert fields that a tree of cfgs changes, and raise for the refused ones."""
    for _, cfg in walk(tree):
        owners = (each for each in type(cfg).__mro__ if each.__module__.startswith("isogym.isaaclab."))
        if not is_cfg(cfg) or (owner := next(owners, None)) is None:
            continue
        for field in dataclasses.fields(owner):
            rule, value = field.metadata, getattr(cfg, field.name, None)
            make_default: Any = field.default_factory
            if not rule.keys() & {"inert", "refused"} or to_dict(value) == to_dict(make_default()):
                continue
            if "inert" in rule:
                notices.accept(f"{owner.__name__}.{field.name}", rule["inert"])
            elif value not in rule["harmless"]:
                raise UnsupportedError(
                    f"isogym does not support {owner.__name__}.{field.name}={value!r:.80}. {rule['refused']}"
                )
