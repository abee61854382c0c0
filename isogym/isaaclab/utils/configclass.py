"""Isaac Lab's `configclass`: isogym's, with that version's field order, copying and methods."""

import copy
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, dataclass_transform

from isogym import configs
from isogym.configs.base import children, is_cfg
from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.utils.dict import class_to_dict, update_class_from_dict
from isogym.isaaclab.utils.string import ResolvableString

__all__ = ["MISSING", "checked_apply", "clone", "configclass", "instantiate", "replace", "validate"]

T = TypeVar("T")
MISSING: Any = dataclasses.MISSING

_REFERENCE = re.compile(r"(\{DIR\}|[A-Za-z_]\w*)(\.\w+)*:[A-Za-z_]\w*")
_IMMUTABLE = (bool, int, float, str, type(None))


class MissingValuesError(ConfigError, TypeError):
    """Isaac Lab raises a TypeError for unset fields."""


@dataclass_transform(field_specifiers=(dataclasses.field,))
def configclass(cls: type[T]) -> type[T]:
    """A dataclass whose fields need no annotation, and whose instances share nothing with what they were given.

    In 2.x a class's annotated fields come before its others, which decides the order of terms.
    """
    if "__dataclass_fields__" in vars(cls):
        return cls
    cls.__configclass_own_fields__ = frozenset({*vars(cls), *inspect.get_annotations(cls)})  # type: ignore[attr-defined]
    inherited = getattr(cls, "__dataclass_fields__", {})
    annotations = {}
    for name, (annotation, default) in _new_fields(cls).items():
        annotations[name] = annotation
        if "ClassVar" in str(annotation):
            continue
        if name in vars(cls):
            delattr(cls, name)  # set again below, since isogym takes the order from the class's namespace
        by_keyword = name in inherited and inherited[name].kw_only
        is_class = isinstance(default, type)  # stays readable on the cfg class
        setattr(cls, name, dataclasses.field(default=default, kw_only=by_keyword) if is_class else default)
    cls.__annotations__ = annotations
    cls.__post_init__ = _ending_in_a_copy(getattr(cls, "__post_init__", None))  # type: ignore[attr-defined]
    for name, method in _METHODS.items():
        if name not in annotations:
            setattr(cls, name, method)
    return configs.configclass(cls)


def _new_fields(cls: type) -> dict[str, tuple[Any, Any]]:
    """The annotation and default of each field that `cls`, or an undecorated base, declares or overrides."""
    found: dict[str, tuple[Any, Any]] = {}
    inherited: dict[str, dataclasses.Field[Any]] = {}
    for base in reversed(cls.__mro__[:-1]):
        members, annotated = vars(base), inspect.get_annotations(base)
        if "__dataclass_fields__" in members:
            inherited |= members["__dataclass_fields__"]
            found = {name: each for name, each in found.items() if name not in members["__dataclass_fields__"]}
            continue
        for name in dict.fromkeys([*annotated, *members] if versions.is_2x() else [*members, *annotated]):
            known = inherited.get(name)
            if name not in members:
                found[name] = (annotated[name], found[name][1] if name in found else copy.copy(known) or MISSING)
            elif name in annotated or _is_field(name, members[name]):
                found[name] = (annotated.get(name, known.type if known else Any), members[name])
    return found


def _is_field(name: str, value: Any) -> bool:
    if name.startswith(("__", "_abc_")) or name in _METHODS:
        return False
    if isinstance(value, type):
        return value.__name__ != name
    if inspect.isfunction(value):
        return not {"self", "cls"} & inspect.signature(value).parameters.keys()
    return not hasattr(type(value), "__get__")


def _ending_in_a_copy(post_init: Callable[..., None] | None) -> Callable[..., None]:
    if post_init is None:
        return _own_values
    if post_init is _own_values or getattr(post_init, "ends_in_a_copy", False):
        return post_init

    @functools.wraps(post_init)
    def combined(self: Any, *args: Any, **kwargs: Any) -> None:
        post_init(self, *args, **kwargs)
        _own_values(self)

    combined.ends_in_a_copy = True  # type: ignore[attr-defined]
    return combined


def _own_values(cfg: Any) -> None:
    """Give each field a copy of its own, and in 3.0 make each "module:name" callable."""
    borrowed = {name for name, field in cfg.__dataclass_fields__.items() if field.metadata.get("copy") is False}
    values = vars(cfg)
    for name, value in values.items():
        if name in borrowed or callable(value):
            continue
        if not isinstance(value, _IMMUTABLE):
            value = configs.clone(value)
        values[name] = value if versions.is_2x() else _with_references(value, type(cfg), name)


def _with_references(value: Any, owner: type, field: str) -> Any:
    if type(value) is str and _REFERENCE.fullmatch(value):
        return ResolvableString(value.replace("{DIR}", _declaring_package(owner, field)))
    if is_cfg(value):
        vars(value).update({name: _with_references(each, type(value), name) for name, each in vars(value).items()})
    elif type(value) is dict:
        return {key: _with_references(each, owner, field) for key, each in value.items()}
    elif type(value) in (list, tuple):
        return type(value)(_with_references(each, owner, field) for each in value)
    return value


def _declaring_package(cls: type, field: str) -> str:
    owners = (base for base in cls.__mro__ if field in vars(base).get("__configclass_own_fields__", vars(base)))
    module = next(owners, cls).__module__
    return module.rpartition(".")[0] or module


def replace(cfg: T, /, **changes: Any) -> T:
    """A new cfg with some fields changed. Unlike isogym's own `replace`, it runs `__post_init__` again."""
    return dataclasses.replace(cfg, **changes)  # type: ignore[type-var]


def clone(cfg: T) -> T:
    """`replace` with no changes."""
    return replace(cfg)


def validate(cfg: Any) -> Any:
    """Call the cfg's own `validate`."""
    return cfg.validate()


def _validate(cfg: Any, prefix: str = "") -> list[str]:
    """Refuse unset fields, then call each `validate_config` in the tree, the innermost first."""
    nodes = list(_innermost_first(cfg, prefix))
    if unset := [path for path, node in nodes if isinstance(node, type(MISSING))]:
        raise MissingValuesError(f"{type(cfg).__name__} needs a value for: {', '.join(unset)}.")
    for _, node in nodes:
        if is_cfg(node) and hasattr(node, "validate_config"):
            node.validate_config()
    return []


def _innermost_first(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    for key, child in children(node).items():
        yield from _innermost_first(child, f"{path}.{key}" if path else str(key))
    yield path, node


def instantiate(cfg: Any, *args: Any, **kwargs: Any) -> Any:
    """`cfg.class_type(cfg, ...)`."""
    return cfg.class_type(cfg, *args, **kwargs)


def checked_apply(src: Any, target: Any) -> None:
    """Copy each field of the dataclass `src` to `target`, which must have them all."""
    for field in dataclasses.fields(src):
        if not hasattr(target, field.name):
            raise AttributeError(f"{type(target).__name__} has no {field.name!r}, which {type(src).__name__} sets.")
        setattr(target, field.name, getattr(src, field.name))


_METHODS = {
    "to_dict": class_to_dict,
    "from_dict": update_class_from_dict,
    "replace": replace,
    "copy": clone,
    "validate": _validate,
}
