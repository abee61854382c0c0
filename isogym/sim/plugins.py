"""Things that a user chooses by name, and that other packages can add through entry points."""

import importlib.metadata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from isogym.configs.base import resolve_type
from isogym.errors import UnavailableError, unknown_name


@dataclass(frozen=True)
class Plugins:
    """One family of them, such as the renderers. Each is named as `"module:name"`, and imported only when chosen."""

    option: str
    """What messages call the choice, as in `renderer=warp`."""
    group: str
    """The entry point group."""
    built_in: Mapping[str, str]
    """No package can replace these."""
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """These serve until a package offers the name."""

    def targets(self) -> dict[str, str]:
        """Every name, those of installed packages included, with what it stands for."""
        installed = {each.name: each.value for each in importlib.metadata.entry_points(group=self.group)}
        return {**self.built_in, **self.placeholders, **installed, **self.built_in}

    def load(self, name: str) -> Any:
        """Import what a name stands for."""
        targets = self.built_in if name in self.built_in else self.targets()
        if name not in targets:
            raise unknown_name(self.option, name, targets)
        try:
            return resolve_type(targets[name])
        except (ImportError, AttributeError) as error:
            raise UnavailableError(f"{self.option}={name}: cannot import {targets[name]}: {error}") from error
