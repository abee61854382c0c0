"""`isaaclab.utils.module`: a package whose `__init__.pyi` says what it exports."""

import ast
import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

__all__ = ["lazy_export"]


def lazy_export(
    *, packages: Sequence[str] | None = None
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Give the calling package the names that its stub imports, each loaded when it is first used.

    A name that the stub does not list is looked for in `packages`, then in the packages that the stub star-imports.
    """
    namespace = sys._getframe(1).f_globals
    package, stub = namespace["__name__"], Path(namespace["__file__"]).with_suffix(".pyi")
    sources: dict[str, tuple[str, str]] = {}
    fallbacks = list(packages or ())
    for node in ast.parse(stub.read_bytes()).body if stub.exists() else ():
        if not isinstance(node, ast.ImportFrom):
            continue
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        if node.names[0].name != "*":
            sources |= {each.asname or each.name: (module, each.name) for each in node.names}
        elif node.level:
            sources |= {name: (module, name) for name in _public_names(module)}
        else:
            fallbacks.append(module)

    def find(name: str) -> Any:
        if name in sources:
            module, member = sources[name]
            if module == package:
                return importlib.import_module(f"{package}.{member}")
            return getattr(__import__(module, fromlist=[member]), member)
        if any(module == f"{package}.{name}" for module, _ in sources.values()):
            return importlib.import_module(f"{package}.{name}")
        for fallback in () if name.startswith("__") else map(importlib.import_module, fallbacks):
            if hasattr(fallback, name):
                return getattr(fallback, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    def get(name: str) -> Any:
        namespace[name] = find(name)
        return namespace[name]

    def names() -> list[str]:
        return sorted({*sources, *(name for fallback in fallbacks for name in _public_names(fallback))})

    namespace.update(__getattr__=get, __dir__=names, __all__=list(sources))
    return get, names, namespace["__all__"]


def _public_names(module_name: str) -> list[str]:
    module = importlib.import_module(module_name)
    return getattr(module, "__all__", None) or [name for name in dir(module) if not name.startswith("_")]
