"""Names that a project may import and mention, though isogym does not implement them."""

import sys
from typing import Any, NoReturn

from isogym.errors import UnsupportedError
from isogym.isaaclab import notices
from isogym.isaaclab.utils.configclass import configclass

TENDONS = "The layer cannot set tendons. Those in the robot's file are simulated as it states them."
ONE_ENV = "The stage holds one env, which stands for all: use isaaclab.sim.find_matching_prims."


class _AnyFields(type):
    """Of cfg classes that take any keyword, and have any nested cfg class."""

    def __call__(cls, *args: Any, **values: Any) -> Any:
        declared = {name: values.pop(name) for name in cls.__dataclass_fields__ if name in values}
        cfg = super().__call__(*args, **declared)
        vars(cfg).update(values)
        return cfg

    def __getattr__(cls, name: str) -> Any:
        if not (name[0].isupper() and name.endswith("Cfg")):
            raise AttributeError(name)
        nested = _open_cfg(name, cls.__module__, {"__qualname__": f"{cls.__qualname__}.{name}"})
        setattr(cls, name, nested)
        return nested


def _open_cfg(name: str, module: str, members: dict[str, Any], base: type = object) -> Any:
    def replace(self: Any, /, **changes: Any) -> Any:
        return type(self)(**{**vars(self), **changes})

    def assign(self: Any, name: str, value: Any) -> None:
        vars(self)[name] = value

    cls: Any = configclass(_AnyFields(name, (base,), {"__module__": module, "__setattr__": assign, **members}))
    cls.replace = cls.copy = replace
    return cls


def _caller() -> str:
    return sys._getframe(2).f_globals["__name__"]


def open_cfg(name: str, /, **defaults: Any) -> Any:
    """A cfg class with any fields, for a part of another that is itself inert or refused."""
    return _open_cfg(name, _caller(), defaults)


def inert_cfg(name: str, why: str, base: type = object, /, **defaults: Any) -> Any:
    """A cfg class with any fields and no meaning here. It is listed when a tree that holds it is validated."""
    return _open_cfg(name, _caller(), {"validate_config": lambda self: notices.accept(name, why), **defaults}, base)


def refused_cfg(name: str, advice: str, /, **defaults: Any) -> Any:
    """A cfg class with any fields. It may stand in an unused preset, but a tree that holds it fails `validate`."""

    def refuse(self: Any) -> NoReturn:
        raise UnsupportedError(f"isogym does not support {name}. {advice}")

    return _open_cfg(name, _caller(), {"validate_config": refuse, "check": refuse, **defaults})


def refused(name: str, advice: str) -> Any:
    """A class or function that may be imported, named in annotations and subclassed, but not called."""

    def refuse(cls: type, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError(f"isogym does not support {name}. {advice}")

    return type(name, (), {"__new__": refuse, "__module__": _caller(), "__doc__": f"Not supported. {advice}"})
