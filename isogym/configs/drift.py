"""How a cfg differs from a record of it, as the overrides that undo the difference."""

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


def _is_plain(value: Any) -> bool:
    return all(
        isinstance(each, int | float | list | tuple | dict | None)
        or (isinstance(each, str) and not {*each} & {*"/\\:<"})
        for _, each in walk(value)
    )
