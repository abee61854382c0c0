"""Isaac Lab's cloud paths. Nothing is downloaded: each path is looked up in the asset map."""

import io
import os
from pathlib import Path

from isogym.isaaclab import versions
from isogym.isaaclab.asset_map import find_asset, resolve_asset

_RELEASE = "6.2" if not versions.is_2x() else "5.1" if versions.at_least("2.2") else "4.5"

NUCLEUS_ASSET_ROOT_DIR = f"https://omniverse-content-production.s3-us-west-2.amazonaws.com/Assets/Isaac/{_RELEASE}"
NVIDIA_NUCLEUS_DIR = f"{NUCLEUS_ASSET_ROOT_DIR}/NVIDIA"
ISAAC_NUCLEUS_DIR = f"{NUCLEUS_ASSET_ROOT_DIR}/Isaac"
ISAACLAB_NUCLEUS_DIR = f"{ISAAC_NUCLEUS_DIR}/IsaacLab"
NEWTON_ASSET_DIR = os.environ.get(
    "NEWTON_ASSET_DIR", "https://raw.githubusercontent.com/newton-physics/newton-assets/main"
)


def check_file_path(path: str) -> int:
    """1 if the file is on this machine, itself or through the asset map, and else 0."""
    source = find_asset(path)
    return int(source is not None and Path(source.path).is_file())


def retrieve_file_path(path: str, download_dir: str | None = None, force_download: bool = False) -> str:
    """The absolute path of the local file that stands for `path`."""
    return resolve_asset(path).path


def read_file(path: str) -> io.BytesIO:
    """The content of the local file that stands for `path`."""
    return io.BytesIO(Path(retrieve_file_path(path)).read_bytes())
