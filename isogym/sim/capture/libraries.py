"""Which code is watched, and which calls into the rest have an effect or a source that no replay would have."""

import argparse
import collections
import functools
import inspect
import re
import sys
import types
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import torch

_PURE = frozenset(
    "abc bisect builtins cmath collections collections_abc contextlib copy dataclasses enum functools importlib "
    "inspect itertools math numbers numpy operator re sre string tensordict torch types typing warnings warp "
    "weakref weakrefset".split()
)
"""Packages whose code keeps no state that decides a result, other than in the objects that it is given."""
_EXCEPTIONS = re.compile(
    r"(manual_)?seed(_all)?|[gs]et_rng_state\w*|fork_rng|save(z|txt|z_compressed)?|load(txt)?|(to|from)_?file|backward"
)
"""The functions of torch and NumPy that do."""
_UNWATCHED = _PURE | sys.stdlib_module_names
_OWN = ("isogym.sim.capture", "isogym.sim.dispatch")
_IMPURE_BUILTINS = frozenset("breakpoint eval exec globals input open print getattr hasattr setattr vars".split())
"""The last four are seen here only under another name, since the watcher stands in for them."""
_WARP_WITHOUT_EFFECT = re.compile(r"\w*(to|from)_torch|(is|type)_\w+|__(len|getitem|str|repr|del|eq|hash)__")


def python_effect(frame: types.FrameType) -> str | None:
    """The name of the library function that has begun in this frame, unless a replay may leave it out."""
    name, module = frame.f_code.co_name, frame.f_globals.get("__name__") or ""
    package, kind = _package(module), type(frame.f_locals.get("self"))
    if package == "warp":
        is_property = isinstance(getattr(kind, name, None), property) and name != "__array_interface__"
        return None if is_property or _WARP_WITHOUT_EFFECT.fullmatch(name) else f"Warp's {name}"
    if _package(kind.__module__) in _UNWATCHED - _PURE:  # `os.environ` inherits its `get`
        return f"{kind.__module__}.{name}"
    is_pure = module.startswith(_OWN) or (package in _PURE and not _EXCEPTIONS.fullmatch(name))
    return None if is_pure else f"{module}.{name}"


def c_effect(function: Any) -> str | None:
    """The same for a function that is written in C."""
    owner, name = getattr(function, "__self__", None), function.__name__
    if isinstance(owner, torch.Tensor | dict | list | tuple | str | set):
        return None
    module = function.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__
    if (package := _package(module)) == "builtins":
        return name if name in _IMPURE_BUILTINS else None
    is_pure = package in _PURE and not module.startswith("numpy.random") and not _EXCEPTIONS.fullmatch(name)
    return None if is_pure else f"{module}.{name}"


def _package(module: str) -> str:
    """A C module, such as `_operator`, counts with its Python one."""
    return module.partition(".")[0].lstrip("_").removeprefix("frozen_").removesuffix("_external")


def is_watched(frame: types.FrameType) -> bool:
    return _is_watched_module(frame.f_globals.get("__name__") or "")


@functools.cache
def _is_watched_module(name: str) -> bool:
    return name == "__main__" or (name.partition(".")[0] not in _UNWATCHED and not name.startswith(_OWN))


def is_library(value: Any) -> bool:
    """Whether the watcher leaves a module, a class or an object closed."""
    if isinstance(value, types.ModuleType):
        return not _is_watched_module(value.__name__)
    if isinstance(value, type):
        return not _is_watched_module(value.__module__ or "")
    if isinstance(value, types.SimpleNamespace | argparse.Namespace) or holds_users_values(value):
        return False
    # Calls of its methods are checked. But an iterator's state changes with no call at all.
    is_container = isinstance(value, Iterator | Collection) and not type(value).__module__.startswith(("torch", "warp"))
    return not is_container and is_library(type(value))


def holds_users_values(value: Any) -> bool:
    """Whether a library's object keeps them in attributes, which its own, unwatched methods may read by any name."""
    holders = collections.ChainMap | collections.UserDict | collections.UserList | torch.distributions.Distribution
    return isinstance(value, holders) or type(value).__module__.startswith("tensordict")


def is_numpy_random(value: Any, names: frozenset[str]) -> bool:
    """For code that mentions these names. Its functions are Cython's, whose calls no hook sees."""
    owner = getattr(value, "__self__", value) if inspect.isroutine(value) else value
    is_generator = isinstance(owner, np.random.Generator | np.random.RandomState)
    return is_generator or value is np.random or (value is np and "random" in names)
