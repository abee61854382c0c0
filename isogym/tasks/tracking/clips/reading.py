"""From files and folders to clips."""

import logging
from collections.abc import Iterator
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
    given = SHIPPED_CLIPS if cfg.path is None else cfg.path
    paths = [Path(each).expanduser() for each in (given if isinstance(given, list | tuple) else [given])]
    files = [each for path in paths for each in _files(path) if not any(map(each[0].match, cfg.exclude))]
    if not files:
        raise ConfigError(f"There is no CSV or NPZ file in {given}{' that is not excluded' * bool(cfg.exclude)}.")
    return [_read(file, name, cfg, skeleton) for file, name in files]


def _files(path: Path) -> Iterator[tuple[Path, str]]:
    """With each one's name as a clip. Hidden files are those that editors and archivers leave behind."""
    if not path.is_dir():
        yield path, path.stem
        return
    inside = sorted(each.relative_to(path) for each in path.rglob("*") if each.is_file())
    visible = [each for each in inside if not any(part.startswith((".", "~$")) for part in each.parts)]
    if others := [str(each) for each in visible if each.suffix.lower() not in _READERS]:
        shown = ", ".join(others[:5]) + ", ..." * (len(others) > 5)
        logging.getLogger("isogym").warning("In %s, these are neither CSV nor NPZ, and are not read: %s", path, shown)
    yield from ((path / each, each.with_suffix("").as_posix()) for each in visible if each.suffix.lower() in _READERS)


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
