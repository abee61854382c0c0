"""How large a robot's files may be. docs/robots.md lists these."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

from isogym.errors import UnsupportedError

MAX_BODIES = 256
MAX_COLLIDERS = 1024
MAX_TRIANGLES = 2**22
"""Of a collider that keeps them, or is cut into convex parts."""
MAX_REPLICAS = 4096
"""The elements that MJCF's `<replicate>`, `<composite>` and `<flexcomp>` make."""
MAX_INCLUDE_DEPTH = 16
MAX_FILES = 4096
MAX_XML_BYTES, MAX_MESH_BYTES, MAX_USD_BYTES = 32 * 2**20, 256 * 2**20, 2**30
MAX_IMAGE_PIXELS, MAX_IMAGE_BYTES = 8192**2, 256 * 2**20
"""A larger texture is not decoded. It warns, and is drawn plain."""
MAX_TEXTURE_SIDE = 2048
"""A texture is shrunk to fit."""


def require_at_most(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise UnsupportedError(f"it has {math.ceil(count):,} {what}; the limit is {limit:,}.")


def require_small(file: Path, limit: int) -> None:
    if file.stat().st_size > limit:
        raise UnsupportedError(f"{file.name} is larger than the limit of {limit >> 20} MiB.")


def require_shallow(file: Path, limit: int, includes: Callable[[Path], Iterable[Path]]) -> None:
    """Each file is measured before `includes` reads it. The real reader names a missing one, or a cycle."""
    level, seen = [file], {file.resolve()}
    for _ in range(MAX_INCLUDE_DEPTH + 1):
        for each in level:
            require_small(each, limit)
        found = {path.resolve(): path for each in level for path in includes(each) if path.is_file()}
        level = [path for resolved, path in found.items() if resolved not in seen]
        seen.update(found)
        require_at_most(len(seen), MAX_FILES, "files")
    if level:
        raise UnsupportedError(f"its files include each other more than {MAX_INCLUDE_DEPTH} deep, which is the limit.")
