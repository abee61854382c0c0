"""Spaces: their short forms, their samples, and their text."""

import json
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from isogym.errors import ConfigError


def _is_shape(spec: Any) -> bool:
    return isinstance(spec, int | np.integer) or (type(spec) is list and all(isinstance(each, int) for each in spec))


def _is_choice(spec: Any) -> bool:
    return isinstance(spec, set) and len(spec) == 1


def spec_to_gym_space(spec: Any) -> gym.Space:
    """`3` and `[4, 4]` are boxes, `{2}` is discrete, and `[{2}, {3}]` multi-discrete. Tuples and dicts nest."""
    if isinstance(spec, gym.Space):
        return spec
    if _is_shape(spec):
        return spaces.Box(-np.inf, np.inf, tuple(np.atleast_1d(spec).tolist()))
    if _is_choice(spec):
        return spaces.Discrete(*spec)
    if isinstance(spec, list) and all(map(_is_choice, spec)):
        return spaces.MultiDiscrete([count for (count,) in spec])
    if isinstance(spec, tuple):
        return spaces.Tuple(map(spec_to_gym_space, spec))
    if isinstance(spec, dict):
        return spaces.Dict({name: spec_to_gym_space(each) for name, each in spec.items()})
    raise ConfigError(f"{spec!r} is no space. Give a Gymnasium space, a length, a list, a set, a tuple or a dict.")


def sample_space(space: gym.Space, device: str, batch_size: int = -1, fill_value: float | None = None) -> Any:
    """Tensors with a first axis of `batch_size`, or of one. A discrete space has one column."""
    if isinstance(space, spaces.Dict):
        return {name: sample_space(each, device, batch_size, fill_value) for name, each in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(sample_space(each, device, batch_size, fill_value) for each in space)
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete):
        raise ConfigError(f"A {type(space).__name__} space is not supported. Use Box, Discrete or MultiDiscrete.")
    count, dtype = max(batch_size, 1), torch.float32 if isinstance(space, spaces.Box) else torch.long
    shape = (count, *((1,) if isinstance(space, spaces.Discrete) else space.shape))
    if fill_value is not None:
        return torch.full(shape, fill_value, dtype=dtype, device=device)
    return torch.tensor(batch_space(space, count).sample(), dtype=dtype, device=device).reshape(shape)


def _described(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return {"type": "gymnasium", "space": type(space).__name__, "spaces": _each(serialize_space, space.spaces)}
    if isinstance(space, gym.Space):
        if (fields := _FIELDS.get(type(space).__name__)) is None:
            raise ConfigError(f"A {type(space).__name__} space cannot be written as text.")
        values = {name: np.asarray(getattr(space, name)).tolist() for name in fields}
        return {"type": "gymnasium", "space": type(space).__name__, **values, "dtype": str(space.dtype)}
    kind = type(spec_to_gym_space(space)).__name__
    if kind in ("Discrete", "MultiDiscrete"):
        space = next(iter(space)) if kind == "Discrete" else [count for (count,) in space]
    return {"type": "python", "space": kind, "value": _each(serialize_space, space) if kind in _NESTING else space}


_FIELDS = {"Box": ("low", "high", "shape"), "Discrete": ("n", "start"), "MultiDiscrete": ("nvec", "start")}
_NESTING = ("Dict", "Tuple")


def _each(function: Callable[[Any], Any], parts: Any) -> Any:
    if isinstance(parts, dict):
        return {name: function(each) for name, each in parts.items()}
    return tuple(map(function, parts))


def serialize_space(space: Any) -> str:
    """A space or a short form as JSON, which Hydra can carry. None stays None."""
    return None if space is None else json.dumps(_described(space))  # type: ignore[return-value]


def deserialize_space(string: str) -> Any:
    """The reverse of `serialize_space`."""
    data = json.loads(string)
    kind = data["space"]
    if kind not in (*_FIELDS, *_NESTING):
        raise ConfigError(f"{string} describes no space.")
    if data["type"] == "python":
        value = data["value"]
        if kind in _NESTING:
            return _each(deserialize_space, value)
        return {value} if kind == "Discrete" else [{count} for count in value] if kind == "MultiDiscrete" else value
    if kind in _NESTING:
        return getattr(spaces, kind)(_each(deserialize_space, data["spaces"]))
    if kind == "Box":
        dtype = np.dtype(data.get("dtype", "float32"))
        return spaces.Box(np.array(data["low"], dtype), np.array(data["high"], dtype), data["shape"], dtype.type)
    return getattr(spaces, kind)(**{name: data[name] for name in _FIELDS[kind] if name in data})


def _with_spaces(env_cfg: Any, convert: Callable[[Any], Any]) -> Any:
    for name in vars(env_cfg).keys() & {"observation_space", "action_space", "state_space"}:
        setattr(env_cfg, name, convert(getattr(env_cfg, name)))
    for name in vars(env_cfg).keys() & {"observation_spaces", "action_spaces"}:
        setattr(env_cfg, name, _each(convert, getattr(env_cfg, name)))
    return env_cfg


def replace_env_cfg_spaces_with_strings(env_cfg: Any) -> Any:
    """In place."""
    return _with_spaces(env_cfg, serialize_space)


def replace_strings_with_env_cfg_spaces(env_cfg: Any) -> Any:
    """In place."""
    return _with_spaces(env_cfg, lambda each: deserialize_space(each) if isinstance(each, str) else each)
