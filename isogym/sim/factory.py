"""Classes that a backend can replace."""

import abc
import functools
import importlib
from typing import TypeVar

from isogym.sim.context import SimulationContext

_Made = TypeVar("_Made")


class _Factory(abc.ABCMeta):
    def __call__(cls: type[_Made], *args: object, **kwargs: object) -> _Made:
        chosen: type = cls
        if FactoryBase in cls.__bases__:
            package = SimulationContext.current().physics_manager.package
            chosen = backend_version(package, cls.__module__, cls.__name__) or cls
        return type.__call__(chosen, *args, **kwargs)


class FactoryBase(metaclass=_Factory):
    """Calling a direct subclass makes the active backend's class of the same name, or else the subclass itself.

    The backend keeps its class at the same path: `isogym.assets.articulation` becomes `<package>.assets.articulation`.
    """


@functools.cache
def backend_version(package: str, module: str, name: str) -> type | None:
    """The class `name` from the module of `package` that has the same path as the core's `module`, if there is one."""
    path = f"{package}.{module.partition('.')[2]}"
    try:
        return getattr(importlib.import_module(path), name, None)
    except ModuleNotFoundError as error:
        if f"{path}.".startswith(f"{error.name}."):
            return None
        raise  # the module is there, and something that it imports is not
