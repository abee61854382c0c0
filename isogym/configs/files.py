"""Writing a file that is never seen half-written."""

import contextlib
import functools
import glob
import os
import secrets
import time
from pathlib import Path

from isogym.errors import ConfigError

_ABANDONED_AFTER = 600.0
"""Seconds without a write. A process id would not tell, since the writer may be on another machine."""


def write_whole(path: Path, contents: bytes) -> None:
    """Replace the file in one step: a reader sees the old one or the new one, whenever this process dies.

    The contents go to a `.partial` file first. A failure removes it, and a later process removes one that a kill left.
    """
    if _had_partials(path.parent.absolute()):
        remove_partials(path.parent, glob.escape(path.name), _ABANDONED_AFTER)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")  # others may be writing `path` too
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@functools.lru_cache
def _had_partials(folder: Path) -> bool:
    """When this process first wrote there. A look before each write would grow slow as the folder fills."""
    return any(folder.glob("*.partial"))


def remove_partials(folder: Path, pattern: str, older_than: float = 0.0) -> None:
    """Delete what `write_whole` left of the files that match `pattern`, if last written over so many seconds ago."""
    for partial in folder.glob(f"{pattern}.*.partial"):
        with contextlib.suppress(OSError):
            if not older_than or time.time() - partial.stat().st_mtime > older_than:
                partial.unlink()
