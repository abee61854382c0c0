"""The import hook: it stands in front of a real Isaac Lab, and finds the parts that stay the user's own."""

import importlib.abc
import importlib.metadata
import importlib.util
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from isogym.isaaclab import modules, versions
from isogym.isaaclab.aliases import Alias, UnsupportedImportError, describe_missing


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        try:
            return self._find(name)
        except ModuleNotFoundError:
            # Only an import gets the advice. `importlib.util.find_spec` asks whether a module exists, and expects None.
            if sys._getframe(2).f_code is importlib.util.find_spec.__code__:
                return None
            raise

    def _find(self, name: str) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if name == "pxr.PhysxSchema" and not PathFinder.find_spec(name, sys.modules["pxr"].__path__):
            raise UnsupportedImportError("pxr.PhysxSchema comes with Isaac Sim. Set its values in the spawn cfg.")
        if package not in modules.PACKAGES and not package.startswith("isaaclab_"):
            return None
        parent_name, _, child = name.rpartition(".")
        parent = sys.modules.get(parent_name)
        if not modules.under(name, modules.NEVER_USERS_COPY):
            if rest and not isinstance(parent, Alias):
                return None
            if modules.under(name, modules.USERS_COPY_FIRST) and (spec := self._users_copy(name)):
                return spec
        if modules.is_served(name):
            return ModuleSpec(name, self, origin="isogym", is_package=True)
        if isinstance(parent, Alias):  # `from x import y` ends here too, and would otherwise give no hint
            raise UnsupportedImportError(describe_missing(parent, child))
        if package in modules.PACKAGES:  # a package of 3.0's, which must not come from the real one either
            raise UnsupportedImportError(f"Isaac Lab {versions.current().name} has no {name}. Choose version 3.0.")
        spec = self._users_copy(name)
        if spec is None and name == "isaaclab_tasks":
            message = "isaaclab_tasks comes from your own copy of Isaac Lab. Install that, or put it on PYTHONPATH."
            raise ModuleNotFoundError(message, name=name)
        return spec

    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        return Alias(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        pass

    def _users_copy(self, name: str) -> ModuleSpec | None:
        package, *inner = name.split(".")
        spec = self._without_us(package)
        if spec is None and (wheel := self._without_us("isaaclab")):  # 2.x wheels keep their packages inside this one
            folders = [str(Path(each, "source", package)) for each in wheel.submodule_search_locations or ()]
            spec = PathFinder.find_spec(package, folders)
        if spec is None or not inner:
            return spec
        return PathFinder.find_spec(name, [str(Path(at, *inner[:-1])) for at in spec.submodule_search_locations or ()])

    def _without_us(self, package: str) -> ModuleSpec | None:
        specs = (each.find_spec(package, None) for each in sys.meta_path if each is not self)
        return next((spec for spec in specs if spec is not None and spec.origin is not None), None)


def real_version() -> str | None:
    """Which of "2.x" and "3.0" the user's own Isaac Lab is, if one is installed."""
    for distribution in importlib.metadata.distributions(name="isaaclab"):
        # A checkout of 2.x installs this package as 0.x.
        return "2.x" if distribution.version.partition(".")[0] in ("0", "1", "2") else "3.0"
    return None


def already_imported() -> str | None:
    """A package of Isaac Lab or Isaac Sim that the layer would stand in for, if one is loaded."""
    return next((name for name in sorted(modules.PACKAGES) if name.startswith("isaac") and name in sys.modules), None)
