"""The errors that isogym raises for bad input. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable

__all__ = ["CapacityError", "ConfigError", "IsogymError", "LifecycleError", "UnavailableError", "UnsupportedError"]


class IsogymError(Exception):
    """Base of the errors below."""


class CapacityError(IsogymError, RuntimeError):
    """Memory ran out, or an engine dropped contacts or constraints. The message names the setting to change."""


class ConfigError(IsogymError, ValueError):
    """A setting, name, file or argument is wrong."""


class LifecycleError(IsogymError, RuntimeError):
    """A call came too early (before the first reset) or too late (after a stop or a close)."""


class UnavailableError(IsogymError, RuntimeError):
    """The backend cannot run on this machine. The message says how to get it."""


class UnsupportedError(IsogymError, NotImplementedError):
    """The scene asks for physics that the backend lacks."""

    features: tuple[str, ...] = ()
    """The `Feature`s that the scene needs and the backend does not declare. Other refusals leave it empty."""


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> ConfigError:
    """An error that names the valid choices and suggests the nearest."""
    choices = list(choices)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return ConfigError(f"Unknown {kind} {name!r}.{hint} Valid choices: {', '.join(choices) or 'none'}.")
