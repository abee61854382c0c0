"""A module with one of Isaac Lab's paths, whose names come from provider modules of ours."""

import difflib
import importlib
import types
from collections.abc import Iterator
from typing import Any

from isogym.errors import UnsupportedError
from isogym.isaaclab import modules, versions


class UnsupportedImportError(UnsupportedError, ModuleNotFoundError):
    """Not an AttributeError, since `from x import y` would replace that one's message with its own."""


class Alias(types.ModuleType):
    """Imports its providers when a name is first asked for."""

    def _providers(self) -> Iterator[types.ModuleType]:
        return (importlib.import_module(f"isogym.isaaclab.{each}") for each in modules.PROVIDERS[self.__name__])

    def _exported(self) -> list[str]:
        return list(dict.fromkeys(name for provider in self._providers() for name in _exports(provider)))

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *self._exported()})

    def __setattr__(self, name: str, value: Any) -> None:
        if not (isinstance(value, Alias) and value.__name__ in modules.HIDDEN_BY_A_FUNCTION):
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return list(dict.fromkeys([*self._exported(), *modules.starred_submodules(self.__name__)]))
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        value = vars(self)[name] = self._find(name)
        return value

    def _find(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if modules.is_served(path) and path not in modules.HIDDEN_BY_A_FUNCTION:
            return importlib.import_module(path)
        for provider in self._providers():
            value = getattr(provider, name, self)
            if value is not self and (not isinstance(value, types.ModuleType) or name in _exports(provider)):
                return value
        if submodule := modules.starred_submodules(self.__name__).get(name):
            return importlib.import_module(submodule)
        for provider in self._providers():
            if advice := getattr(provider, "UNSUPPORTED", {}).get(name):
                raise UnsupportedImportError(f"isogym does not support {path}. {advice}")
        raise AttributeError(describe_missing(self, name))


def describe_missing(module: Alias, name: str) -> str:
    """A message for a name that the layer lacks: the nearest that it has, and what to use instead."""
    nearest = difflib.get_close_matches(name, module._exported(), n=1, cutoff=0.8)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    advice = modules.advice_for(f"{module.__name__}.{name}")
    return f"isogym's {module.__name__} {versions.current().name} has no {name!r}. {hint}{advice}"


def _exports(provider: types.ModuleType) -> list[str]:
    if hasattr(provider, "__all__"):
        return list(provider.__all__)
    public = {name: value for name, value in vars(provider).items() if name[0] != "_" and name != "UNSUPPORTED"}
    return [name for name, value in public.items() if not isinstance(value, types.ModuleType)]
