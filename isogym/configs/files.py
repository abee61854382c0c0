"""Writing a file that is never seen half-written."""

import os
from pathlib import Path

from isogym.errors import ConfigError


def write_whole(path: Path, contents: bytes) -> None:
    """A reader sees the old file or the new one, whenever this process dies."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")  # another process may be writing it too
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
