"""Which Python values a call reads and changes.

A profile hook sees each Python frame of the call. From a frame's arguments and globals, and from what its callees
return, the watcher follows the attribute names that the frame's code mentions, and every item of a container. That
is a superset of what the frame can read. Objects that the call itself makes are passed through, and not watched.
"""

import collections
import contextlib
import cProfile
import enum
import functools
import gc
import inspect
import operator
import pathlib
import re
import sys
import types
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import warp as wp

UNREADABLE = (AttributeError, IndexError, ValueError)
"""What reading a place raises once it is gone."""
_MOST_PLACES, _MOST_ARRAY_BYTES = 20_000, 2**16

_PLAIN = (
    *(type(None), bool, int, float, complex, str, bytes, range, slice, type(...), enum.Enum, np.generic, np.dtype),
    *(pathlib.PurePath, re.Pattern, types.BuiltinFunctionType, types.CodeType, types.GenericAlias, types.UnionType),
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.GetSetDescriptorType, types.MethodWrapperType),
    *(operator.attrgetter, operator.itemgetter, contextlib.nullcontext),
)
_PURE = frozenset(
    "abc bisect builtins cmath collections collections_abc contextlib copy dataclasses enum functools importlib "
    "inspect itertools math numbers numpy operator re sre string tensordict torch types typing warnings warp "
    "weakrefset".split()
)
"""Packages whose code keeps no state that decides a result, other than in the objects that it is given."""
_UNWATCHED = _PURE | sys.stdlib_module_names
_OWN = ("isogym.sim.capture", "isogym.sim.dispatch")
_IMPURE_BUILTINS = frozenset("breakpoint eval exec globals input open print".split())
_WARP_WITHOUT_EFFECT = re.compile(r"\w*(to|from)_torch|(is|type)_\w+|__(len|getitem|str|repr|del|eq|hash)__")
_REFLECTION = frozenset("getattr vars __dict__ attrgetter fields asdict astuple".split())


@dataclass(frozen=True)
class Place:
    """Somewhere that holds a value: `get(key)` reads it."""

    get: Callable[[Any], Any]
    key: Any
    label: str
    """As the code would spell it."""
    holder: Any = None
    """A dict or a list in which `key` can be assigned."""

    def read(self) -> Any:
        return self.get(self.key)


class Watcher:
    def __init__(self, device: str) -> None:
        self._device = torch.device(device)
        self.seen: dict[tuple[int, Any], tuple[Place, Any]] = {}
        """Each place, with the value that it held when it was first reached."""
        self.storages: set[int] = set()
        """Of the tensors among those values."""
        self.obstacle: str | None = None
        self._lasting: dict[int, str] = {}
        self._importing: types.FrameType | None = None
        self._visited: dict[tuple[int, int], Any] = {}

    @contextlib.contextmanager
    def watching(self, function: Callable[..., object]) -> Iterator[None]:
        self._visit(function, "", frozenset(["__call__"]), lasts=True)
        with self.paused(self._on_event):
            yield
        self._visited.clear()

    @staticmethod
    @contextlib.contextmanager
    def paused(hook: Any = None) -> Iterator[None]:
        before = sys.getprofile()
        sys.setprofile(hook)
        try:
            yield
        finally:
            sys.setprofile(before if callable(before) else None)
            if isinstance(before, cProfile.Profile):
                before.enable()

    def changes(self) -> list[tuple[Place, Any]]:
        """The places whose value is no longer the first one seen, each with that one."""
        return [(place, old) for place, old in self.seen.values() if not is_same(old, read_or_none(place))]

    def undo(self) -> None:
        """Put back the first values seen in dicts and attributes."""
        for place, old in self.changes():
            if isinstance(place.holder, dict):
                place.holder[place.key] = old

    def _refuse(self, reason: str) -> None:
        self.obstacle = self.obstacle or reason

    def _on_event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        if self.obstacle or self._importing:
            self._importing = None if frame is self._importing and event == "return" else self._importing
        elif event == "call":
            if _is_watched(frame):
                self._enter(frame)
            elif frame.f_code.co_name == "_find_and_load":  # an import runs once
                self._importing = frame
            elif frame.f_back and _is_watched(frame.f_back):
                self._check_library_call(frame)
        elif event == "return":
            if (caller := frame.f_back) and _is_watched(caller) and not isinstance(argument, torch.Tensor):
                self._visit(argument, f"{frame.f_code.co_name}()", _names(caller.f_code), lasts=False)
        elif event == "c_call" and _is_watched(frame):
            self._check_c_call(argument)

    def _enter(self, frame: types.FrameType) -> None:
        scope, names = frame.f_globals, _names(frame.f_code)
        given = dict(frame.f_locals)
        if strings := {each for each in given.values() if isinstance(each, str)}:
            names = _interned(names | {part for each in strings for part in each.split(".")})
        for name in names & scope.keys():
            self._visit(self._note(scope, name, name), name, names, lasts=True)
        for name, value in given.items():
            self._visit(value, name, names, lasts=False)

    def _check_library_call(self, frame: types.FrameType) -> None:
        name, module = frame.f_code.co_name, frame.f_globals["__name__"]
        if _package(module) == "warp" and not _WARP_WITHOUT_EFFECT.fullmatch(name) and not _is_property(frame):
            self._refuse(f"it calls Warp's {name}")
        elif _package(module) not in _PURE and not module.startswith(_OWN):
            self._refuse(f"it calls {module}.{name}")

    def _check_c_call(self, function: Any) -> None:
        owner = getattr(function, "__self__", None)
        module = function.__module__ or type(owner).__module__
        if isinstance(owner, torch.Tensor | dict | list | tuple | str | set):
            return
        package, name = _package(module), function.__name__
        is_impure = package == "builtins" and name in _IMPURE_BUILTINS
        if is_impure or package not in _PURE or module.startswith("numpy.random"):
            self._refuse(f"it calls {name if is_impure else f'{module}.{name}'}")

    def _note(self, holder: Any, key: Any, label: str, get: Any = None) -> Any:
        """Watch `holder[key]`, or `get(holder)`, and return its value."""
        if (identity := (id(holder), key)) in self.seen:
            return read_or_none(self.seen[identity][0])
        if get is not None:
            place = Place(get, holder, label)
        else:
            reader = holder.get if hasattr(holder, "keys") else holder.__getitem__
            place = Place(reader, key, label, holder if isinstance(holder, dict | list) else None)
        if len(self.seen) == _MOST_PLACES:
            self._refuse(f"it reaches more than {_MOST_PLACES:,} Python values, such as `{label}`")
        self.seen[identity] = place, (value := read_or_none(place))
        return value

    def _visit(self, value: Any, label: str, names: frozenset[str], lasts: bool) -> None:
        """`lasts` says that the value was there before the call."""
        if isinstance(value, _PLAIN) or self.obstacle:
            return
        if lasts and id(value) not in self._lasting:
            self._lasting[id(value)] = label
        lasts, label = id(value) in self._lasting, self._lasting.get(id(value), label)
        if (visit := (id(value), id(names) + lasts)) not in self._visited:
            self._visited[visit] = value  # held, so that no other object takes its id
            for name, inner in self._contents(value, label, names, lasts):
                self._visit(inner, name, names, lasts)

    def _contents(self, value: Any, label: str, names: frozenset[str], lasts: bool) -> Iterator[tuple[str, Any]]:
        def item(holder: Any, key: Any, name: str, get: Any = None) -> tuple[str, Any]:
            return name, self._note(holder, key, name, get) if lasts else get(holder) if get else holder.get(key)

        if isinstance(value, torch.Tensor | np.ndarray | wp.array):
            self._watch_array(value, label, lasts)
        elif isinstance(value, dict | types.MappingProxyType):
            item(value, len, f"len({label})", len)
            yield from (item(value, key, f"{label}[{key!r}]") for key in list(value))
            yield from self._attributes(value, label, names, item)
        elif isinstance(value, list | collections.deque):
            item(value, len, f"len({label})", len)
            for index, each in enumerate(list(value)):
                yield item(value, index, f"{label}[{index}]") if lasts else (label, each)
        elif isinstance(value, tuple | frozenset | set):
            if isinstance(value, set):
                item(value, set, label, frozenset)
            yield from ((f"{label}[{index}]", each) for index, each in enumerate(value))
        elif isinstance(value, types.FunctionType):
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # an empty cell
                    yield item(cell, "cell", name, _cell_contents)
            yield from ((label, each) for each in (value.__defaults__, value.__kwdefaults__))
            yield from (item(vars(value), name, f"{label}.{name}") for name in names & vars(value).keys())
        elif isinstance(value, types.MethodType):
            yield from (("self", value.__self__), (label, value.__func__))
        elif isinstance(value, functools.partial):
            yield from ((label, each) for each in (value.func, value.args, value.keywords))
        elif isinstance(value, torch.nn.Module):
            yield from self._module_contents(value, label, item)
            yield from self._attributes(value, label, names, item)
        elif isinstance(value, collections.ChainMap | collections.UserDict | collections.UserList):
            yield from (item(vars(value), name, label) for name in list(vars(value)))
        elif _is_numpy_random(value, names):
            self._refuse("it draws with NumPy")
        elif _is_library(value):
            return
        elif hasattr(value, "__dict__") or hasattr(value, "__slots__"):
            yield from self._attributes(value, label, names, item)
        elif lasts:
            self._refuse(f"it uses `{label}`, a {type(value).__name__}, whose state cannot be watched")
        else:  # an iterator or a view of a dict
            yield from ((label, each) for each in gc.get_referents(value) if not isinstance(each, type))

    def _attributes(self, value: Any, label: str, names: frozenset[str], item: Any) -> Iterator[tuple[str, Any]]:
        own = getattr(value, "__dict__", {}) if not isinstance(value, type) else {}
        classes = [
            each for each in (value if isinstance(value, type) else type(value)).__mro__ if not _is_library(each)
        ]
        if not names.isdisjoint(_REFLECTION):  # the name may be one that the code builds
            names = names | {name for name, each in own.items() if isinstance(each, (*_PLAIN, tuple, torch.Tensor))}
        if isinstance(own, dict) and not names.isdisjoint({"hasattr", "getattr", "setattr"}):
            item(own, len, f"the attributes of {label}", len)
        for name in names:
            spelled = f"{label}.{name}"
            if name in own:
                yield item(own, name, spelled)
            elif (owner := next((each for each in classes if name in vars(each)), None)) is not None:
                found = vars(owner)[name]
                if isinstance(found, types.MemberDescriptorType):
                    yield item(value, name, spelled, _attribute(name))
                elif hasattr(found, "__get__") and not isinstance(found, types.FunctionType):
                    yield spelled, getattr(found, "fget", None) or getattr(found, "__func__", found)
                else:
                    yield item(owner, name, spelled, _attribute(name))
                    if isinstance(own, dict) and not isinstance(value, type):
                        item(own, name, spelled)  # the instance may come to have its own

    def _module_contents(self, module: torch.nn.Module, label: str, item: Any) -> Iterator[tuple[str, Any]]:
        item(module, "training", f"{label}.training", operator.attrgetter("training"))
        if not isinstance(module, torch.jit.ScriptModule):
            settings = [name for name, each in vars(module).items() if isinstance(each, int | float | tuple)]
            for name in ("_parameters", "_buffers", "_modules", "_forward_hooks", "_forward_pre_hooks", *settings):
                yield item(vars(module), name, f"{label}.{name}")

    def _watch_array(self, array: torch.Tensor | np.ndarray | wp.array, label: str, lasts: bool) -> None:
        if isinstance(array, wp.array) or not lasts:
            return
        if isinstance(array, torch.Tensor) and array.device == self._device:
            self.storages.add(array.untyped_storage()._cdata)
        elif array.nbytes > _MOST_ARRAY_BYTES or str(array.device) != "cpu":
            self._refuse(f"it uses `{label}`, which is large and not on the env's device")
        else:
            self._note(array, bytes, label, _host_bytes)


def read_or_none(place: Place) -> Any:
    try:
        return place.read()
    except UNREADABLE:
        return None


def is_same(old: Any, new: Any) -> bool:
    """Numbers, strings and tuples of them by value; anything else by identity."""
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    if isinstance(old, tuple):
        return len(old) == len(new) and all(map(is_same, old, new))
    return isinstance(old, (*_PLAIN, frozenset)) and bool(old == new)


_cell_contents = operator.attrgetter("cell_contents")


_attribute = functools.cache(operator.attrgetter)


def _host_bytes(array: torch.Tensor | np.ndarray) -> bytes:
    return (array if isinstance(array, np.ndarray) else array.detach().numpy()).tobytes()


def _package(module: str) -> str:
    """A C module, such as `_operator`, counts with its Python one."""
    return module.partition(".")[0].lstrip("_").removeprefix("frozen_").removesuffix("_external")


def _is_watched(frame: types.FrameType) -> bool:
    return _is_watched_module(frame.f_globals.get("__name__") or "")


@functools.cache
def _is_watched_module(name: str) -> bool:
    return name == "__main__" or (name.partition(".")[0] not in _UNWATCHED and not name.startswith(_OWN))


def _is_library(value: Any) -> bool:
    if isinstance(value, types.SimpleNamespace):
        return False
    if isinstance(value, types.ModuleType):
        return not _is_watched_module(value.__name__)
    if isinstance(value, type):
        return not _is_watched_module(value.__module__ or "")
    # Calls of its methods are checked. But an iterator's state changes with no call at all.
    is_container = isinstance(value, Iterator | Collection) and not type(value).__module__.startswith(("torch", "warp"))
    return not is_container and _is_library(type(value))


def _is_numpy_random(value: Any, names: frozenset[str]) -> bool:
    owner = getattr(value, "__self__", value) if inspect.isroutine(value) else value
    is_generator = isinstance(owner, np.random.Generator | np.random.RandomState)
    return is_generator or value is np.random or (value is np and "random" in names)


def _is_property(frame: types.FrameType) -> bool:
    owner = frame.f_locals.get("self")
    return isinstance(getattr(type(owner), frame.f_code.co_name, None), property)


@functools.cache
def _interned(names: frozenset[str]) -> frozenset[str]:
    return names


@functools.cache
def _names(code: types.CodeType) -> frozenset[str]:
    """That the code, or code nested in it, could use for an attribute or a global."""
    names = set(code.co_names)
    for each in code.co_consts:
        for part in each if isinstance(each, tuple | frozenset) else (each,):
            if isinstance(part, str):
                names.update(name for name in part.split(".") if name.isidentifier())
            elif isinstance(part, types.CodeType):
                names |= _names(part)
    return _interned(frozenset(names))
