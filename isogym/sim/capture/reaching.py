"""The Python values that code could read, from the objects that it has and the names that it mentions."""

import collections
import contextlib
import functools
import gc
import operator
import types
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.sim.capture.libraries import holds_users_values, is_library, is_numpy_random
from isogym.sim.capture.places import PLAIN, Identity, Place, RenewedDict, is_same, read_or_none

_MOST_PLACES, _MOST_ARRAY_BYTES = 20_000, 2**16
EVERY_NAME = frozenset(["*"])
_CACHE = type(functools.cache(len))

Found = Iterator[tuple[str, Any]]
"""Values, each after its label."""


class Reach:
    """Objects that the call itself makes are passed through, and not watched."""

    def __init__(self, device: str, refuse: Callable[[str], None]) -> None:
        self._device, self._refuse = torch.device(device), refuse
        self.places: dict[Identity, Place] = {}
        self.first: dict[Identity, Any] = {}
        """The value that each place held when it was first reached."""
        self.storages: set[int] = set()
        """Of the tensors among those values."""
        self.fetched: set[str] = set()
        """The names that the `attrgetter`s among them fetch."""
        self._keys: dict[int, tuple[Any, str, set[Any]]] = {}
        self._lasting: dict[int, str] = {}
        self._visited: dict[tuple[int, frozenset[str], bool], Any] = {}

    def end(self) -> None:
        """Let go of all but the first values."""
        self._visited.clear()

    def changes(self) -> list[tuple[Place, Any]]:
        """The places whose value is no longer the first one seen, each with that one."""
        pairs = ((self.places[identity], old) for identity, old in self.first.items())
        return [(place, old) for place, old in pairs if not is_same(old, read_or_none(place))]

    def additions(self) -> list[tuple[Any, Any, str]]:
        """The new items and attributes: each one's dict, its key and its label."""
        alive = []
        for holder, form, keys in self._keys.values():
            with contextlib.suppress(ReferenceError):
                alive += [(holder, key, form.replace("{}", str(key))) for key in holder.keys() - keys]
        return alive

    def undo(self) -> None:
        additions = self.additions()
        for place, old in self.changes():
            if place.put is not None:
                place.put(old)
            elif place.holder is not None:
                place.holder[place.key] = old
        for holder, key, _ in additions:
            del holder[key]

    def item(self, holder: Any, key: Any, label: str) -> Any:
        """Watch `holder[key]`, and return it."""
        if (identity := (id(holder), key)) not in self.places:
            is_mapping, is_fixed = hasattr(holder, "keys"), isinstance(holder, types.MappingProxyType)
            get = holder.get if is_mapping else holder.__getitem__
            if type(holder) is RenewedDict:
                get = functools.partial(operator.getitem, holder := weakref.proxy(holder))
            self._add(identity, Place(get, key, label, None if is_fixed else holder))
        return read_or_none(self.places[identity])

    def _attribute(self, owner: Any, name: str, label: str) -> Any:
        """One that lies in no dict which can be written."""
        if (identity := (id(owner), name)) not in self.places:
            put = functools.partial(setattr, owner, name)
            self._add(identity, Place(operator.attrgetter(name), owner, label, put=put))
        return read_or_none(self.places[identity])

    def _measure(self, owner: Any, get: Any, label: str, put: Any = None) -> None:
        if (identity := (id(owner), get)) not in self.places:
            held = _weakly(owner)
            self._add(identity, Place(get, held, label, put=put and functools.partial(put, held), is_computed=True))

    def _add(self, identity: Identity, place: Place) -> None:
        self.places[identity], self.first[identity] = place, read_or_none(place)
        if len(self.places) == _MOST_PLACES:
            self._refuse(f"it reaches more than {_MOST_PLACES:,} Python values, such as `{place.label}`")

    def _note_keys(self, holder: Any, form: str) -> None:
        if id(holder) not in self._keys and isinstance(holder, dict):
            self._keys[id(holder)] = _weakly(holder), form, set(holder)

    def visit(self, value: Any, label: str, names: frozenset[str], lasts: bool) -> None:
        """`lasts` says that the value was there before the call."""
        value = _behind_proxy(value)
        if isinstance(value, PLAIN) or len(self.places) >= _MOST_PLACES:
            return
        if lasts:
            self._lasting.setdefault(id(value), label)
        lasts, label = id(value) in self._lasting, self._lasting.get(id(value), label)
        if (visit := (id(value), names, lasts)) not in self._visited:
            self._visited[visit] = value  # held, so that no other object takes its id
            for name, inner in self._contents(value, label, names, lasts):
                self.visit(inner, name, names, lasts)

    def visit_attribute(self, owner: Any, name: str | None, names: frozenset[str]) -> None:
        """For a look-up by a name that the code has computed. None is for all of them."""
        owner = _behind_proxy(owner)
        if (label := self._lasting.get(id(owner))) is None or is_library(owner) or isinstance(owner, torch.Tensor):
            return
        own = _own_attributes(owner)
        if name is None:
            self._measure(own, len, f"the attributes of {label}")
        elif name not in own and hasattr(owner, "__dict__"):
            self._add((id(owner), ("has", name)), Place(vars(owner).__contains__, name, f"{label}.{name}"))
        for spelled, value in self._attributes(owner, label, list(own) if name is None else [name], lasts=True):
            self.visit(value, spelled, names, lasts=True)

    def _contents(self, value: Any, label: str, names: frozenset[str], lasts: bool) -> Found:
        if isinstance(value, torch.Tensor | np.ndarray | wp.array):
            if lasts and not isinstance(value, wp.array):
                self._watch_array(value, label)
        elif isinstance(value, dict | types.MappingProxyType | list | collections.deque | tuple | frozenset | set):
            yield from self._items(value, label, lasts)
            if not is_library(type(value)):
                yield from self._named(value, label, names, lasts)
        elif isinstance(value, types.FunctionType):
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # an empty cell
                    yield name, self._attribute(cell, "cell_contents", name) if lasts else cell.cell_contents
            yield from ((label, each) for each in (value.__defaults__, value.__kwdefaults__))
            yield from self._named(value, label, names, lasts)
        elif isinstance(value, types.MethodType):
            yield from (("self", value.__self__), (label, value.__func__))
        elif isinstance(value, functools.partial):
            yield from ((label, each) for each in (value.func, value.args, value.keywords))
        elif isinstance(value, weakref.ref):
            yield label, value()
        elif isinstance(value, operator.attrgetter):
            self.fetched.update(name for path in value.__reduce__()[1] for name in path.split("."))
        elif isinstance(value, _CACHE):  # what it returns was there before the call
            for held in gc.get_referents(value):
                yield from ((f"{label}()", each) for each in (list(held.values()) if type(held) is dict else [held]))
        elif isinstance(value, torch.nn.Module):
            yield from self._module_contents(value, label, lasts)
            yield from self._named(value, label, names, lasts)
        elif holds_users_values(value):
            yield from self._attributes(value, label, [*_own_attributes(value), *names], lasts)
        elif is_numpy_random(value, names):
            self._refuse("it draws with NumPy")
        elif is_library(value):
            return
        elif hasattr(value, "__dict__") or hasattr(value, "__slots__"):
            yield from self._named(value, label, names, lasts)
        elif lasts:
            self._refuse(f"it uses `{label}`, a {type(value).__name__}, whose state cannot be watched")
        else:  # an iterator or a view of a dict
            yield from ((label, each) for each in gc.get_referents(value) if not isinstance(each, type))

    def _items(self, container: Any, label: str, lasts: bool) -> Found:
        is_mapping = hasattr(container, "keys")
        if not lasts or isinstance(container, tuple | frozenset | set):
            if lasts and isinstance(container, set):
                self._measure(container, frozenset, label, _refill)
            values = list(container.values() if is_mapping else container)
            yield from ((f"{label}[{index}]", each) for index, each in enumerate(values))
            return
        self._note_keys(container, f"{label}['{{}}']")
        self._measure(container, len, f"len({label})", None if is_mapping else _resize)
        for key in list(container) if is_mapping else range(len(container)):
            spelled = f"{label}[{key!r}]"
            yield spelled, self.item(container, key, spelled)

    def _named(self, value: Any, label: str, names: frozenset[str], lasts: bool) -> Found:
        own = _own_attributes(value)
        if names is EVERY_NAME:
            return self._attributes(value, label, list(own), lasts)
        if lasts and "__dict__" in names:
            self.visit_attribute(value, None, names - {"__dict__"})
        if lasts and "AttributeError" in names and own and not isinstance(value, types.ModuleType):
            self._measure(own, len, f"the attributes of {label}")
        return self._attributes(value, label, names, lasts)

    def _attributes(self, value: Any, label: str, names: Iterable[str], lasts: bool) -> Found:
        own, is_class = _own_attributes(value), isinstance(value, type)
        classes = [each for each in (value if is_class else type(value)).__mro__ if not is_library(each)]
        if lasts and not is_class and hasattr(value, "__dict__"):
            self._note_keys(own, f"{label}.{{}}")
        for name in names:
            spelled = f"{label}.{name}"
            if name in own:
                yield spelled, self.item(own, name, spelled) if lasts else own[name]
            elif (owner := next((each for each in classes if name in vars(each)), None)) is not None:
                found = vars(owner)[name]
                if isinstance(found, types.MemberDescriptorType):
                    yield spelled, self._attribute(value, name, spelled) if lasts else getattr(value, name, None)
                elif hasattr(found, "__get__") and not isinstance(found, types.FunctionType):
                    yield spelled, getattr(found, "fget", None) or getattr(found, "__func__", found)
                else:  # a class outlives the call, and a subclass or an instance may come to have its own
                    self.visit(self._attribute(classes[0], name, spelled), spelled, frozenset(names), lasts=True)
                    yield spelled, found
                    if lasts and not is_class and hasattr(value, "__dict__"):
                        self.item(own, name, spelled)

    def _module_contents(self, module: torch.nn.Module, label: str, lasts: bool) -> Found:
        if lasts:
            self._attribute(module, "training", f"{label}.training")
        if not isinstance(module, torch.jit.ScriptModule):
            settings = [name for name, each in vars(module).items() if isinstance(each, int | float | tuple)]
            parts = ["_parameters", "_buffers", "_modules", "_forward_hooks", "_forward_pre_hooks"]
            yield from self._attributes(module, label, parts + settings, lasts)

    def _watch_array(self, array: torch.Tensor | np.ndarray, label: str) -> None:
        if isinstance(array, torch.Tensor) and array.device == self._device:
            self.storages.add(array.untyped_storage()._cdata)
        elif array.nbytes > _MOST_ARRAY_BYTES or str(array.device) != "cpu":
            self._refuse(f"it uses `{label}`, which is large and not on the env's device")
        else:
            self._measure(array, _host_bytes, label, _put_host_bytes)


def _own_attributes(value: Any) -> dict[str, Any]:
    return {} if isinstance(value, type) else getattr(value, "__dict__", {})


def _weakly(holder: Any) -> Any:
    return weakref.proxy(holder) if type(holder) is RenewedDict else holder


def _behind_proxy(value: Any) -> Any:
    try:
        return value.__getattribute__.__self__ if type(value) in weakref.ProxyTypes else value
    except ReferenceError:
        return None


def _refill(container: set[Any], members: frozenset[Any]) -> None:
    container.clear()
    container.update(members)


def _resize(container: list[Any], length: int) -> None:
    """Its items have places of their own."""
    container.extend([None] * (length - len(container)))
    for _ in range(len(container) - length):
        container.pop()


def _as_numpy(array: torch.Tensor | np.ndarray) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.detach().numpy()


def _host_bytes(array: torch.Tensor | np.ndarray) -> bytes:
    return _as_numpy(array).tobytes()


def _put_host_bytes(array: torch.Tensor | np.ndarray, contents: bytes) -> None:
    target = _as_numpy(array)
    target[...] = np.frombuffer(contents, target.dtype).reshape(target.shape)
