"""How a cfg differs from a record of it, as the overrides that undo the difference."""

import re
from collections.abc import Iterator
from typing import Any

from isogym.configs.base import children, is_cfg, to_dict, walk


def overrides_toward(recorded: Any, node: Any, path: str = "") -> Iterator[str]:
    """`recorded` is an earlier `to_dict(node)`. Code, files and whole cfgs that came or went cannot be set this way."""
    is_gone = node is None and isinstance(recorded, dict)
    if is_cfg(node) or (isinstance(node, dict) and any(map(is_cfg, node.values()))):
        for name, child in children(node).items():
            if isinstance(recorded, dict) and name in recorded:
                yield from overrides_toward(recorded[name], child, f"{path}.{name}" if path else name)
    elif to_dict(node) != recorded and _is_plain(node) and _is_plain(recorded) and not is_gone:
        yield f"{path}={recorded!r}"


def lasting_differences(recorded: Any, node: Any, path: str = "") -> Iterator[str]:
    """The paths of what `overrides_toward` cannot bring back: terms and entities that came or went, code and files."""
    if isinstance(recorded, dict) and (is_cfg(node) or isinstance(node, dict)):
        present = {str(name): child for name, child in children(node).items()}
        for name in recorded | present:
            below = f"{path}.{name}" if path else name
            if name in recorded and name in present:
                yield from lasting_differences(recorded[name], present[name], below)
            elif _is_member(recorded.get(name) or to_dict(present.get(name)), node):
                yield below
    elif _identity(recorded) != _identity(to_dict(node)):
        yield path


def _is_member(value: Any, holder: Any) -> bool:
    """Whether it is a term or an entity, and not just a field that its cfg's class has gained or lost."""
    return isinstance(value, dict) and (isinstance(holder, dict) or "func" in value)


def _identity(value: Any) -> str | bool:
    """Of a name or a path, without what differs between installs. Of anything else, only whether it is a whole cfg."""
    if not isinstance(value, str):
        return isinstance(value, dict)
    text = re.sub(r" at 0x\w+", "", value)
    return re.split(r"[/\\:]", text)[-1] if "isogym" in text else text


def _is_plain(value: Any) -> bool:
    return all(
        isinstance(each, int | float | list | tuple | dict | None)
        or (isinstance(each, str) and not {*each} & {*"/\\:<"})
        for _, each in walk(value)
    )
