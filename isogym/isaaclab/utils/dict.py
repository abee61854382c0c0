"""`isaaclab.utils.dict`: cfgs to dicts and back, as hydra and the trainers need them."""

import enum
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from isogym.errors import ConfigError
from isogym.isaaclab import versions
from isogym.isaaclab.utils.string import ResolvableString, callable_to_string, string_to_callable, string_to_slice

__all__ = [
    "class_to_dict",
    "dict_to_md5_hash",
    "print_dict",
    "replace_slices_with_strings",
    "replace_strings_with_slices",
    "to_dict",
    "update_class_from_dict",
    "update_dict",
    "update_from_dict",
]


def class_to_dict(obj: Any) -> Any:
    """An object's attributes as nested dicts. Functions and classes become "module:name"; tensors stay."""
    if isinstance(obj, ResolvableString):
        return str(obj)
    if isinstance(obj, enum.Enum):
        return obj.value
    if type(obj) in (list, tuple):
        return type(obj)(map(_plain, obj))
    if isinstance(obj, torch.Tensor) or not (isinstance(obj, dict) or hasattr(obj, "__dict__")):
        return obj
    members = obj if isinstance(obj, dict) else vars(obj)
    return {key: _plain(value) for key, value in members.items() if not str(key).startswith("__")}


def _plain(value: Any) -> Any:
    return callable_to_string(value) if callable(value) and not isinstance(value, str) else class_to_dict(value)


def update_class_from_dict(obj: Any, data: Mapping[str, Any], _ns: str = "") -> None:
    """Set an object's attributes from nested dicts, in place. Each key must exist, and keep its type."""
    for key, value in data.items():
        path = f"{_ns}/{key}"
        if not (key in obj if isinstance(obj, dict) else hasattr(obj, key)):
            raise KeyError(f"The cfg has no {path}.")
        if isinstance(obj, dict):
            obj[key] = _merged(obj[key], value, path)
        elif (merged := _merged(old := getattr(obj, key), value, path)) is not old:
            setattr(obj, key, merged)


def _merged(old: Any, new: Any, path: str) -> Any:
    if isinstance(new, Mapping):
        update_class_from_dict(old, new, path)
        return old
    if isinstance(new, list | tuple):
        return _merged_sequence(old, new, path)
    if new is None or (isinstance(new, Iterable) and not isinstance(new, str)):
        return new
    if callable(old) and isinstance(new, str):
        if new == _plain(old):  # which keeps nested classes and lambdas, whose names cannot be loaded
            return old
        return string_to_callable(new) if versions.is_2x() else ResolvableString(new)
    if isinstance(old, enum.Enum):
        return type(old)(new)
    if old is None or isinstance(new, type(old)) or (callable(old) and callable(new)):
        return new
    if isinstance(old, float) and isinstance(new, int):
        return float(new)
    raise ConfigError(f"{path} must be of type {type(old).__name__}, got {new!r}.")


def _merged_sequence(old: Any, new: list[Any] | tuple[Any, ...], path: str) -> Any:
    if type(old) in (list, tuple) and list(class_to_dict(old)) == list(new):
        return old
    if any(isinstance(each, Mapping) for each in new):
        if old is None or len(old) != len(new):
            raise ConfigError(f"{path} must keep its {len(old or ())} items, got {len(new)}.")
        new = [_merged(old[index], each, f"{path}/{index}") for index, each in enumerate(new)]
    return tuple(new) if isinstance(old, tuple) else new


to_dict = class_to_dict
update_from_dict = update_class_from_dict


def dict_to_md5_hash(data: Any) -> str:
    """A hash of a dict or cfg, whatever the order of its keys."""
    return hashlib.md5(json.dumps(class_to_dict(data), sort_keys=True).encode()).hexdigest()


def update_dict(orig_dict: dict[Any, Any], new_dict: Mapping[Any, Any]) -> dict[Any, Any]:
    """`dict.update` at every depth. Returns `orig_dict`."""
    for key, value in new_dict.items():
        orig_dict[key] = update_dict(orig_dict.get(key, {}), value) if isinstance(value, Mapping) else value
    return orig_dict


def _map_leaves(node: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(node, dict):
        return {key: _map_leaves(value, change) for key, value in node.items()}
    return [_map_leaves(each, change) for each in node] if isinstance(node, list) else change(node)


def replace_slices_with_strings(data: Any) -> Any:
    """A copy that hydra can hold."""
    return _map_leaves(data, lambda x: repr(x).replace(" ", "") if isinstance(x, slice) else x)


def replace_strings_with_slices(data: Any) -> Any:
    """Undoes `replace_slices_with_strings`."""
    return _map_leaves(data, lambda x: string_to_slice(x) if isinstance(x, str) and x.startswith("slice(") else x)


def print_dict(val: Any, nesting: int = -4, start: bool = True) -> None:
    """Print nested dicts, one key a line, indented by `nesting + 4`."""
    if not isinstance(val, dict):
        print(callable_to_string(val) if callable(val) else val)
        return
    if not start:
        print()
    for key, value in val.items():
        print(f"{' ' * (nesting + 4)}{key}: ", end="")
        print_dict(value, nesting + 4, start=False)
