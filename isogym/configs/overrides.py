"""Dotted overrides, such as `sim.dt=0.005`."""

import ast
import types
import typing
from collections.abc import Iterable
from typing import Any, Literal

from isogym.configs.base import is_cfg
from isogym.errors import ConfigError, unknown_name

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}


def apply_overrides(cfg: object, overrides: Iterable[str]) -> None:
    """Set each `path=value` in place, checked against the field's type.

    Below a dict, the rest of the path is the key, so that it can be a regex: `joint_gears..*_hip=20`.
    """
    for override in overrides:
        path, separator, text = override.partition("=")
        try:
            if not separator:
                raise ConfigError("Write it as path=value.")
            _assign(cfg, Any, path, text)
        except ConfigError as error:
            raise ConfigError(f"Override {override!r}: {error}") from None


def _assign(node: Any, hint: Any, path: str, text: str) -> Any:
    """`node` with the value at `path` changed."""
    if not path:
        return _parse(text, _hint_from_value(node) if hint is Any else hint)
    if is_cfg(node):
        name, _, rest = path.partition(".")
        if name not in vars(node):
            raise unknown_name(f"field of {type(node).__name__}", name, vars(node))
        setattr(node, name, _assign(getattr(node, name), _field_hint(type(node), name), rest, text))
        return node
    dict_hints = [option for option in _options(hint) if typing.get_origin(option) is dict]
    if not isinstance(node, dict):
        if not dict_hints:
            raise ConfigError(f"The value {node!r} has no field {path!r}.")
        node = {} if node is None else {".*": node}
    value_hint = typing.get_args(dict_hints[0])[1] if dict_hints else Any
    for key, value in node.items():
        if path == key or (path.startswith(f"{key}.") and (is_cfg(value) or isinstance(value, dict))):
            node[key] = _assign(value, value_hint, path[len(key) + 1 :], text)
            return node
    if any(is_cfg(value) for value in node.values()):
        raise unknown_name("key", path.partition(".")[0], node)
    node[path] = _parse(text, value_hint)
    return node


def _field_hint(cls: Any, name: str) -> Any:
    field = cls.__dataclass_fields__.get(name)
    if field is None or not isinstance(field.type, str):
        return field.type if field else Any
    try:
        return typing.get_type_hints(cls)[name]
    except NameError:  # a name imported only for the type checker
        return Any


def _hint_from_value(value: object) -> Any:
    if type(value) is int:
        return int | float
    return Any if value is None else type(value)


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (types.UnionType, typing.Union) else (hint,)


class _Words(ast.NodeTransformer):
    """Reads bare words as the constants or strings that a shell user means."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))


def _parse(text: str, hint: Any) -> Any:
    try:
        value = ast.literal_eval(_Words().visit(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, ValueError, TypeError):
        value = text
    for candidate in (value, text):
        try:
            return _convert(candidate, hint)
        except TypeError:
            continue
    raise ConfigError(f"Expected {hint.__name__ if isinstance(hint, type) else hint}, got {text!r}.")


def _convert(value: Any, hint: Any) -> Any:
    """`value` as a `hint`, or a TypeError."""
    for option in _options(hint):
        origin, arguments = typing.get_origin(option) or option, typing.get_args(option)
        try:
            if origin is Any or (origin is Literal and value in arguments):
                return value
            if origin is float and type(value) in (int, float):
                return float(value)
            if origin in (tuple, list) and isinstance(value, tuple | list):
                fixed = origin is tuple and arguments and ... not in arguments
                hints = arguments if fixed else (arguments[:1] or (Any,)) * len(value)
                return origin(_convert(item, each) for item, each in zip(value, hints, strict=True))
            if origin is dict and isinstance(value, dict):
                return {key: _convert(item, arguments[1] if arguments else Any) for key, item in value.items()}
            if origin is type(value):
                return value
        except (TypeError, ValueError):
            continue
    raise TypeError(hint)
