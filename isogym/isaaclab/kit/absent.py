"""For Kit modules that a project may import at its top. Whatever it takes from them raises an error when called."""

from typing import Any

from isogym.isaaclab.modules import WITHOUT_KIT
from isogym.isaaclab.unsupported import refused

__all__: list[str] = []


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return refused(name, WITHOUT_KIT)
