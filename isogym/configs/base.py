"""`configclass`, and the walks over a tree of cfgs."""

import copy
import dataclasses
import functools
import inspect
import json
import pkgutil
import typing
from collections.abc import Iterator
from typing import Any, Literal, TypeVar, dataclass_transform

from isogym.configs.frozen import set_unless_frozen
from isogym.configs.typos import check_assignment, check_declarations
from isogym.errors import ConfigError, unknown_name

T = TypeVar("T")

MISSING: Any = dataclasses.MISSING
"""The default of a field that must be set before the cfg is used."""


@dataclass_transform(field_specifiers=(dataclasses.field,))
def configclass(cls: type[T]) -> type[T]:
    """A dataclass whose defaults may be mutable (each instance gets a copy), `MISSING` or unannotated."""
    if "__dataclass_fields__" in vars(cls):
        return cls
    annotations = dict(inspect.get_annotations(cls))
    inherited = getattr(cls, "__dataclass_fields__", {})
    fields = {}
    for name in dict.fromkeys([*vars(cls), *annotations]):
        value = vars(cls).get(name, MISSING)
        if name not in annotations and name not in inherited and not _declares_field(cls, name, value):
            continue
        fields[name] = annotations.get(name, inherited[name].type if name in inherited else Any)
        if "ClassVar" not in str(fields[name]) and not isinstance(value, dataclasses.Field):
            factory, by_keyword = functools.partial(clone, value), name in inherited and inherited[name].kw_only
            setattr(cls, name, dataclasses.field(default_factory=factory, kw_only=by_keyword))
    cls.__annotations__ = fields
    for method in (replace, clone, to_dict, validate):
        if not hasattr(cls, method.__name__):
            setattr(cls, method.__name__, method)
    if cls.__setattr__ is object.__setattr__:
        cls.__setattr__ = set_field  # type: ignore[method-assign]
    check_declarations(cls, fields)
    return dataclasses.dataclass(cls)


def by_keyword(default: Any) -> Any:
    """A field that can only be given by name, so the others keep their positions. The default must not be mutable."""
    return dataclasses.field(default_factory=lambda: default, kw_only=True)


def set_field(cfg: Any, name: str, value: object) -> None:
    """The `__setattr__` of every `configclass`."""
    if name not in cfg.__dataclass_fields__:
        check_assignment(cfg, name, value)
    set_unless_frozen(cfg, name, value)


def _declares_field(cls: type, name: str, value: object) -> bool:
    nested_class = isinstance(value, type) and value.__qualname__ == f"{cls.__qualname__}.{name}"
    return not (name.startswith("_") or hasattr(value, "__get__") or nested_class)


def is_cfg(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def resolve_type(named: Any) -> Any:
    """A class or function, given itself or as `"module:name"`."""
    return pkgutil.resolve_name(named) if isinstance(named, str) else named


def clone(cfg: T) -> T:
    """A deep copy. It shares Warp's functions and arrays, which cannot be copied."""
    return copy.deepcopy(cfg, {id(each): each for _, each in walk(cfg) if type(each).__module__.startswith("warp.")})


def replace(cfg: T, **changes: Any) -> T:
    """A deep copy with some fields changed. `__post_init__` does not run again, so it cannot undo them."""
    result = clone(cfg)
    for name, value in changes.items():
        if name not in vars(result):
            raise unknown_name(f"field of {type(cfg).__name__}", name, vars(result))
        setattr(result, name, value)
    return result


def children(node: object) -> dict[Any, Any]:
    """What a cfg, dict, list or tuple holds, by field name, key or index."""
    if is_cfg(node):
        return dict(vars(node))
    if isinstance(node, dict):
        return dict(node)
    return dict(enumerate(node)) if isinstance(node, list | tuple) else {}


def walk(node: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in a tree, with its dotted path."""
    yield path, node
    for key, child in children(node).items():
        yield from walk(child, f"{path}.{key}" if path else str(key))


def to_dict(cfg: object) -> Any:
    """The tree as values that JSON can hold. Anything else becomes its text."""
    if isinstance(cfg, list | tuple):
        return [to_dict(item) for item in cfg]
    if is_cfg(cfg) or isinstance(cfg, dict):
        return {str(key): to_dict(value) for key, value in children(cfg).items()}
    function = getattr(cfg, "func", cfg)  # a Warp function wraps a Python one
    if hasattr(function, "__qualname__"):
        return f"{function.__module__}:{function.__qualname__}"
    return cfg if isinstance(cfg, bool | int | float | str | None) else str(cfg)


def strict_json(value: Any) -> Any:
    """With None for each NaN and infinity, which JSON lacks."""
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


def validate(cfg: object) -> None:
    """Refuse unset fields, then run the `check()` of every cfg in the tree that has one."""
    nodes = list(walk(cfg))
    if unset := [path for path, node in nodes if isinstance(node, type(MISSING))]:
        raise ConfigError(f"{type(cfg).__name__} needs a value for: {', '.join(unset)}.")
    for path, node in nodes:
        if is_cfg(node):
            try:
                _require_choices(node)
                getattr(node, "check", lambda: None)()
            except ConfigError as error:
                raise ConfigError(f"{path or type(cfg).__name__}: {error}") from None


def _require_choices(cfg: Any) -> None:
    for field in dataclasses.fields(cfg):
        value, choices = getattr(cfg, field.name), typing.get_args(field.type)
        if typing.get_origin(field.type) is Literal and not is_cfg(value) and value not in choices:
            raise unknown_name(field.name, value, map(str, choices))
