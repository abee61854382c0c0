"""Library terms that choose their Warp function, or make its tables, once they know the env."""

import functools
import inspect
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import warp as wp

from isogym.errors import ConfigError, unknown_name

Form = tuple[wp.Function, Mapping[str, Any]]
"""A Warp function, and values for its parameters."""

_SELECTORS = ("asset_cfg", "sensor_cfg", "command_name")


class LiveParams(Mapping[str, Any]):
    """The entries of `sources` that a Warp function takes. The first source with a name gives its present value."""

    def __init__(self, function: wp.Function, *sources: Mapping[str, Any]) -> None:
        self._values = values = ChainMap[str, Any](*sources)  # type: ignore[arg-type]
        selectors = [name for name in _SELECTORS if values.get(name) is not None]
        self._names = dict.fromkeys(selectors + [name for name in function.input_types if name in values])

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def checked_defaults(name: str, parameters: list[inspect.Parameter], params: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of a term's parameters, once `params` is known to have all the others and no more."""
    names = [each.name for each in parameters]
    for key in params.keys() - set(names):
        raise unknown_name(f"parameter of {name}", key, names)
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    for key in names:
        if key not in params and key not in defaults:
            raise ConfigError(f"{name} needs params[{key!r}].")
    return defaults


def prepared(prepare: Callable[..., Form]) -> Any:
    """A Warp term from `prepare(env, **params)`, which returns the function and any arguments that it has made.

    The function gets the other `params` live. The term can also be called, as `env.call_term` would be.
    """
    parameters = list(inspect.signature(prepare).parameters.values())[1:]

    def as_warp(env: Any, params: Mapping[str, Any]) -> Form:
        defaults = checked_defaults(prepare.__name__, parameters, params)
        function, made = prepare(env, **params)
        return function, LiveParams(function, made, params, defaults)

    @functools.wraps(prepare)
    def term(env: Any, env_ids: Any = None, **params: Any) -> Any:
        function, arguments = as_warp(env, params)
        return env.call_term(function, env_ids, **arguments)

    vars(term).update(as_warp=as_warp, prepare=prepare)
    return term
