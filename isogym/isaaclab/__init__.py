"""Isaac Lab's names and conventions over isogym. Importing this changes nothing; `install` does."""

import logging
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from isogym.errors import LifecycleError
from isogym.isaaclab import finder, versions

__all__ = ["install"]


def install(
    version: str, asset_map: Mapping[str, Any] | str | os.PathLike[str] | None = None, physics: Any = None
) -> None:
    """Make imports of `isaaclab` and its companion packages resolve to isogym, for the rest of this process.

    `version` is "3.0", "2.x", or one of 2.0 to 2.3, such as "2.1" or "2.3.2". `asset_map` says which local files
    stand for the cloud's assets: a dict, or a file that holds one. `physics` is the backend that runs in place of the
    cfg's, by name or as its cfg; by default, `fused`. A second call may only change those two.
    """
    wanted = versions.parse(version)
    if versions.installed is None:
        if loaded := finder.already_imported():
            raise LifecycleError(f"The real {loaded} is already imported. Call isogym.isaaclab.install() before it.")
        versions.installed = wanted
        sys.meta_path.insert(0, finder.Finder())
        _warn_of_another_version()
    elif versions.installed != wanted:
        raise LifecycleError(
            f"Isaac Lab {versions.installed.name} is already installed in this process, so {version} cannot be."
        )
    if isinstance(asset_map, str | os.PathLike):  # it is read later, perhaps after a change of directory
        versions.asset_map = Path(asset_map).expanduser().absolute()
    elif asset_map is not None:
        versions.asset_map = asset_map
    if physics is not None:
        versions.physics = physics


def _warn_of_another_version() -> None:
    real = finder.real_version()
    if real is not None and (real == "2.x") != versions.is_2x():
        logging.getLogger(__name__).warning(
            "Your Isaac Lab is %s, but isogym stands for %s, whose quaternions are in another order. If the project "
            "was written for %s, choose that version.",
            *(real, versions.current().name, real),
        )
