"""Which Isaac Lab the layer stands for in this process."""

import dataclasses
import re
from typing import Any

from isogym.errors import ConfigError, LifecycleError

_LAST_PATCH = {(2, 0): 2, (2, 1): 1, (2, 2): 1, (2, 3): 2, (3, 0): 0}


@dataclasses.dataclass(frozen=True)
class Version:
    """`release` is (major, minor, patch). Plain "2.x" has the last of its releases, and is not `exact`."""

    name: str = dataclasses.field(compare=False)
    release: tuple[int, int, int]
    exact: bool = True


installed: Version | None = None
asset_map: Any = None
"""As given to `install`: a mapping, the path of a file, or None."""
physics: Any = None
"""As given to `install`: a backend's name, its cfg, or None."""


def parse(name: str) -> Version:
    """A version without a patch number means that series' last release."""
    if name == "2.x":
        return Version(name, (2, 3, 2), exact=False)
    match = re.fullmatch(r"(\d+)\.(\d+)(?:\.(\d+))?", name) if isinstance(name, str) else None
    if match is None or (series := (int(match[1]), int(match[2]))) not in _LAST_PATCH:
        raise ConfigError(f"Unknown Isaac Lab version {name!r}. Give '3.0', '2.x', or one of '2.0' to '2.3'.")
    return Version(name, (*series, int(match[3] or _LAST_PATCH[series])))


def current() -> Version:
    """The installed version. It cannot change, so a module may ask while it is imported."""
    if installed is None:
        raise LifecycleError('Call isogym.isaaclab.install("3.0") or install("2.x") first.')
    return installed


def is_2x() -> bool:
    """Whether quaternions are wxyz, data are plain tensors and joints are in breadth-first order."""
    return current().release[0] == 2


def at_least(release: str, *, plain: bool = True) -> bool:
    """Whether the version is `release` or later. Where 2.0 to 2.3 disagree, `plain` answers for "2.x"."""
    version, first = current(), tuple(map(int, release.split(".")))
    if not version.exact and (2, 0, 0) < first <= version.release:
        return plain
    return version.release >= first
