"""Settings that are accepted but have no meaning here. Each is listed once in a process."""

import atexit
import dataclasses
import functools
import logging
from collections.abc import Iterable
from typing import Any

_log = logging.getLogger(__name__)
_accepted: dict[str, str] = {}
_listed: set[str] = set()


def accept(setting: str, why: str = "") -> None:
    """Note a setting, such as `accept("SimulationCfg.log_dir", "use Python's logging")`, for the next `report`."""
    _accepted.setdefault(setting, why)


def accept_changed(cfg: Any, names: Iterable[str] | None = None, why: str = "") -> None:
    """Note those fields of a cfg, all by default, that differ from the defaults of the layer's own class."""
    owner = next((each for each in type(cfg).__mro__ if each.__module__.startswith("isogym.")), type(cfg))
    fields = getattr(owner, "__dataclass_fields__", {})
    for name in vars(cfg) if names is None else names:
        if name not in fields or repr(getattr(cfg, name)) != repr(_default(fields[name])):
            accept(f"{owner.__name__}.{name}", why)


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def accepted() -> dict[str, str]:
    """Every setting noted so far, with its reason."""
    return dict(_accepted)


@atexit.register
def report() -> None:
    """Log the settings not listed before, grouped by reason. An env calls this once it is built."""
    by_reason: dict[str, list[str]] = {}
    for setting, why in _accepted.items():
        if setting not in _listed:
            by_reason.setdefault(why, []).append(setting)
    _listed.update(_accepted)
    if by_reason:
        lines = [f"  {', '.join(settings)}{why and f' ({why})'}" for why, settings in by_reason.items()]
        _log.warning("Accepted, with no meaning in isogym:\n%s", "\n".join(lines))


@functools.cache
def say_once(message: str) -> None:
    """Log something that the layer does otherwise than Isaac Lab."""
    logging.getLogger("isogym").warning("%s", message)
