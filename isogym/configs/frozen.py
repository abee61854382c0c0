"""Making a tree of cfgs read-only."""

import dataclasses
import weakref
from typing import Any, NoReturn

import numpy as np

from isogym.errors import ConfigError

_frozen: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def _refuse(*_: object, **__: object) -> NoReturn:
    raise ConfigError("This cfg names a shared resource, so it is read-only. Change a copy: replace(cfg, ...).")


def set_unless_frozen(cfg: object, name: str, value: object) -> None:
    (_refuse if id(cfg) in _frozen else object.__setattr__)(cfg, name, value)


def _read_only(container: type, mutators: str) -> type:
    methods: dict[str, Any] = dict.fromkeys(mutators.split(), _refuse)
    methods["__reduce_ex__"] = lambda self, _: (container, (container(self),))  # a copy is writable
    return type(f"ReadOnly{container.__name__.title()}", (container,), methods)


_List = _read_only(list, "__setitem__ __delitem__ __iadd__ __imul__ append clear extend insert pop remove reverse sort")
_Dict = _read_only(dict, "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update")


def freeze(node: Any) -> Any:
    """Cfgs are frozen in place; their lists, dicts and arrays become read-only ones. A clone is writable again."""
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        vars(node).update({name: freeze(value) for name, value in vars(node).items()})
        _frozen[id(node)] = node
    elif isinstance(node, dict):
        return _Dict({key: freeze(value) for key, value in node.items()})
    elif type(node) in (list, tuple):
        return (_List if isinstance(node, list) else tuple)(map(freeze, node))
    elif isinstance(node, np.ndarray):
        node = node.copy()
        node.flags.writeable = False
    return node
