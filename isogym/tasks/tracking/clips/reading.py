"""From files and folders to clips."""

import logging
from pathlib import Path
from typing import Literal

from isogym.configs import configclass
from isogym.configs.checks import require_positive
from isogym.errors import ConfigError, unknown_name
from isogym.tasks.tracking.clips.checks import require_plausible
from isogym.tasks.tracking.clips.clip import Clip
from isogym.tasks.tracking.clips.csv_files import read_csv
from isogym.tasks.tracking.clips.npz_files import MOST_BYTES, read_npz
from isogym.tasks.tracking.clips.skeleton import Skeleton

SHIPPED_CLIPS = Path(__file__).parents[1] / "g1_clips"
"""The folder of those that scripts/make_clips.py makes."""
_READERS = {".csv": read_csv, ".npz": read_npz}


@configclass
class ClipsCfg:
    """Which files to read, and what they may leave unsaid. It is read once, when the env is made."""

    path: str | Path | list[str] | None = None
    """A CSV or NPZ file, a folder of them, or a list of either. None is the shipped clips."""
    exclude: list[str] = []
    """Patterns of the files to leave out, such as "fall*"."""
    fps: float | None = None
    """The frame rate of the files that hold none."""
    quaternion_order: Literal["xyzw", "wxyz", None] = None
    """Of the files that do not name it. None finds each one's from its motion."""
    joint_names: list[str] | None = None
    """The joints that the clips move, in the order of a CSV's columns. None is all the robot's, in its own order."""

    def check(self) -> None:
        require_positive(fps=1 if self.fps is None else self.fps)
        if self.quaternion_order not in ("xyzw", "wxyz", None):
            raise unknown_name("quaternion_order", self.quaternion_order, ("xyzw", "wxyz", "None"))


def read_clips(cfg: ClipsCfg, skeleton: Skeleton) -> list[Clip]:
    """At their files' own rates. A folder's are in the order of their paths, subfolders included."""
    for path in filter(Path.is_dir, _paths(cfg)):
        if others := [str(each) for each in _visible(path) if each.suffix.lower() not in _READERS]:
            shown = ", ".join(others[:5]) + ", ..." * (len(others) > 5)
            logging.getLogger("isogym").warning(
                "In %s, these are neither CSV nor NPZ, and are not read: %s", path, shown
            )
    if not (files := clip_files(cfg)):
        given = ", ".join(map(str, _paths(cfg)))
        raise ConfigError(f"There is no CSV or NPZ file in {given}{' that is not excluded' * bool(cfg.exclude)}.")
    return [_read(file, name, cfg, skeleton) for file, name in files]


def clip_files(cfg: ClipsCfg) -> list[tuple[Path, str]]:
    """The files that `read_clips` would read, each with its name as a clip."""
    return [each for path in _paths(cfg) for each in _files(path) if not any(map(each[0].match, cfg.exclude))]


def _paths(cfg: ClipsCfg) -> list[Path]:
    given = SHIPPED_CLIPS if cfg.path is None else cfg.path
    return [Path(each).expanduser() for each in (given if isinstance(given, list | tuple) else [given])]


def _visible(folder: Path) -> list[Path]:
    """Its files, relative to it. Hidden ones are those that editors and archivers leave behind."""
    inside = sorted(each.relative_to(folder) for each in folder.rglob("*") if each.is_file())
    return [each for each in inside if not any(part.startswith((".", "~$")) for part in each.parts)]


def _files(path: Path) -> list[tuple[Path, str]]:
    if not path.is_dir():
        return [(path, path.stem)]
    clips = [each for each in _visible(path) if each.suffix.lower() in _READERS]
    return [(path / each, each.with_suffix("").as_posix()) for each in clips]


def _read(file: Path, name: str, cfg: ClipsCfg, skeleton: Skeleton) -> Clip:
    try:
        if (size := file.stat().st_size) > MOST_BYTES:
            raise ConfigError(f"It has {size:,} bytes, and a clip may have {MOST_BYTES:,}.")
        if (reader := _READERS.get(file.suffix.lower())) is None:
            raise ConfigError("A clip is a .csv or an .npz file.")
        clip = reader(name, file.read_bytes(), skeleton, cfg.fps, cfg.quaternion_order)
        require_plausible(clip, skeleton)
    except (ConfigError, OSError) as error:
        raise ConfigError(f"{file}: {getattr(error, 'strerror', None) or error}") from None
    return clip
