"""Which local file stands for a path that a project names."""

import collections
import dataclasses
import json
import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import isogym.tasks
from isogym.errors import ConfigError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.notices import say_once

_SHIPPED = "isogym:"
_ROBOTS = Path(isogym.tasks.__file__).parent / "robots"


class MissingAssetError(ConfigError, FileNotFoundError):
    """Isaac Lab raises a FileNotFoundError."""


@dataclasses.dataclass(frozen=True)
class AssetSource:
    """One entry of the map. An option that is None keeps what the project's cfg says."""

    path: str
    """A file or a folder, "isogym:go1" for a shipped robot, or "" to leave a prop out."""
    merge_fixed_joints: bool | None = None
    keep_links: list[str] = dataclasses.field(default_factory=list)
    """Regexes of the links that merging leaves alone, by the file's names."""
    rename: dict[str, str] = dataclasses.field(default_factory=dict)
    """From the file's names of bodies and joints to the project's."""
    ignore: list[str] = dataclasses.field(default_factory=list)
    packages: dict[str, str] = dataclasses.field(default_factory=dict)
    fix_base: bool | None = None
    self_collision: bool | None = None
    stiffness: dict[str, float] | None = None
    """By joint regex: the gains that the original's file has, for the actuators that give none."""
    damping: dict[str, float] | None = None
    armature: dict[str, float] | None = None
    joint_order: list[str] | None = None
    """The original's, where the version's rule would not give it."""
    body_order: list[str] | None = None
    sort_siblings: bool | None = None
    """Whether the original lists a body's children by their joints' names, as one made from a URDF does."""
    looks: str | None = None
    """Another file of the same robot, whose visual meshes it wears, as for a `FileCfg`."""
    looks_links: dict[str, str] = dataclasses.field(default_factory=dict)
    """From that file's names of links to the project's."""


_KINDS: dict[str, tuple[type, Any, str]] = {
    **dict.fromkeys(["path", "looks"], (str, None, "a string")),
    **dict.fromkeys(
        ["merge_fixed_joints", "fix_base", "self_collision", "sort_siblings"], (bool, None, "true or false")
    ),
    **dict.fromkeys(["keep_links", "ignore", "joint_order", "body_order"], (list, str, "a list of strings")),
    **dict.fromkeys(["rename", "packages", "looks_links"], (dict, str | os.PathLike, "a table of strings")),
    **dict.fromkeys(["stiffness", "damping", "armature"], (dict, int | float, "a table of numbers, by joint regex")),
}
"""Each option's type, that of its items, and their description."""
_BACKSLASHES = "In double quotes a backslash starts an escape: write paths with /."

_HUMANOID_JOINTS = {"abdomen_z": "lower_waist:0", "abdomen_y": "lower_waist:1", "abdomen_x": "pelvis"} | {
    f"{side}_{ours}": f"{side}_{theirs}"
    for side in ("right", "left")
    for ours, theirs in {
        **{"hip_x": "thigh:0", "hip_y": "thigh:1", "hip_z": "thigh:2", "knee": "shin"},
        **{"ankle_y": "foot:0", "ankle_x": "foot:1"},
        **{"shoulder1": "upper_arm:0", "shoulder2": "upper_arm:2", "elbow": "lower_arm"},
    }.items()
}

STAND_INS = {
    "Cartpole/cartpole.usd": AssetSource("isogym:cartpole"),
    "CartDoublePendulum/cart_double_pendulum.usd": AssetSource("isogym:cart_double_pendulum"),
    "Ant/ant_instanceable.usd": AssetSource("isogym:ant"),
    "Ant/ant.usd": AssetSource("isogym:ant"),
    "Humanoid/humanoid_instanceable.usd": AssetSource("isogym:humanoid", rename=_HUMANOID_JOINTS),
    "Humanoid/humanoid.usd": AssetSource("isogym:humanoid", rename=_HUMANOID_JOINTS),
    "Go1/go1.usd": AssetSource("isogym:go1", sort_siblings=True),
    "FrankaEmika/panda_instanceable.usd": AssetSource("isogym:franka"),
    "FrankaEmika/Legacy/panda_instanceable.usd": AssetSource("isogym:franka"),
    "FrankaEmika/franka_panda.usda": AssetSource(
        "isogym:franka",
        stiffness={"panda_joint[1-4]": 400.0, "panda_joint[5-7]": 120.0, "panda_finger.*": 2000.0},
        damping={"panda_joint[1-4]": 50.0, "panda_joint[5-7]": 15.0, "panda_finger.*": 100.0},
        armature={".*": 0.1},
    ),
    "g1_29dof_rev_1_0.usd": AssetSource("isogym:g1"),
    "g1_29dof_rev_1_0.urdf": AssetSource("isogym:g1"),
}
"""The files that are of the same robots as shipped ones. Their meshes, and some of their numbers, differ."""


def _parse(file: Path) -> Any:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"Cannot read the asset map {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"The asset map {file} is not UTF-8. Save it in that encoding.") from None
    is_json = file.suffix.lower() == ".json"
    try:
        return json.loads(text, object_pairs_hook=_once_each) if is_json else tomllib.loads(text)
    except ValueError as error:
        hint = _BACKSLASHES if "\\" in text else "" if is_json else "Keys and paths go in double quotes."
        raise ConfigError(
            f"The asset map {file} is not valid {'JSON' if is_json else 'TOML'}: {error}. {hint}"
        ) from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in collections.Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{name!r} is given twice")
    return dict(pairs)


def read_map(given: Any) -> dict[str, AssetSource]:
    """The entries of a dict, or of a TOML or JSON file, with their paths made absolute."""
    folder = Path.cwd()
    if isinstance(given, str | os.PathLike):
        file = Path(given).expanduser().absolute()
        given, folder = _parse(file), file.parent
    if not isinstance(given, Mapping):
        raise ConfigError(f"An asset map is a dict, or a TOML or JSON file that holds one; got {given!r:.80}.")
    entries = {"/".join(_parts(str(key))): _entry(str(key), value, folder) for key, value in given.items()}
    if len(entries) < len(given):
        raise ConfigError("Two keys of the asset map differ only in their slashes. Keep one.")
    return entries


def _entry(key: str, value: Any, folder: Path) -> AssetSource:
    options = dict(value) if isinstance(value, Mapping) else {"path": value}
    if isinstance(options.get("path"), os.PathLike):
        options["path"] = os.fspath(options["path"])
    if "path" not in options or not _parts(key):
        raise ConfigError(
            f"The asset map's {key!r} needs a key that is the end of a path, and a `path`. "
            "In TOML, a key with a dot goes in quotes."
        )
    for name, option in options.items():
        if name not in _KINDS:
            raise unknown_name(f"option of the asset map's {key!r},", name, _KINDS)
        kind, item_kind, description = _KINDS[name]
        items = option.values() if isinstance(option, dict) else option if isinstance(option, list) else ()
        if not isinstance(option, kind) or not all(isinstance(item, item_kind) for item in items):
            raise ConfigError(f"In the asset map's {key!r}, {name} must be {description}; got {option!r}.")
        if not all(0 <= item < math.inf for item in items if isinstance(item, int | float)):
            raise ConfigError(f"In the asset map's {key!r}, {name} must be finite and not negative; got {option!r}.")
    if re.search(r"[\x00-\x1f]", key + options["path"]):
        raise ConfigError(f"The asset map's {key!r} = {options['path']!r} holds a control character. {_BACKSLASHES}")
    if options["path"] and not options["path"].startswith(_SHIPPED):
        options["path"] = _under(folder, options["path"])
    if options.get("looks"):
        options["looks"] = _under(folder, options["looks"])
    options["packages"] = {name: _under(folder, each) for name, each in options.get("packages", {}).items()}
    return AssetSource(**options)


def _under(folder: Path, path: str | os.PathLike[str]) -> str:
    """A map that was written on Windows serves everywhere."""
    return str(folder / Path(os.fspath(path).replace("\\", "/")).expanduser())


def _local(path: str) -> Path:
    return Path(path).expanduser().absolute()


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[\\/]", path) if part)


def _look_up(path: str, entries: Mapping[str, AssetSource]) -> AssetSource | None:
    """By the key that reaches furthest into the path, and of those the longest. The rest lies in its folder."""
    parts, by_parts = _parts(path), {_parts(key): source for key, source in entries.items()}
    for end in range(len(parts), 0, -1):
        for start in range(end):
            source = by_parts.get(parts[start:end])
            if source and end == len(parts):
                return source
            if source and (not source.path or Path(source.path).is_dir()):
                return dataclasses.replace(source, path=source.path and str(Path(source.path, *parts[end:])))
    return None


def find_asset(path: str | os.PathLike[str]) -> AssetSource | None:
    """From the user's map, else the file itself if it exists, else a shipped robot."""
    path = os.fspath(path)
    source = _look_up(path, read_map(versions.asset_map or {}))
    if source is None and _local(path).is_file():
        return AssetSource(str(_local(path)))
    source = source or _look_up(path, STAND_INS)
    if source and source.path.startswith(_SHIPPED):
        name, shipped = source.path.removeprefix(_SHIPPED), {each.stem: each for each in _ROBOTS.glob("*.usda")}
        if name not in shipped:
            raise unknown_name("shipped robot", name, shipped)
        return dataclasses.replace(source, path=str(shipped[name]))
    return source


def resolve_asset(path: str | os.PathLike[str]) -> AssetSource:
    """`find_asset`, which logs a substitute and raises for a miss."""
    source, path = find_asset(path), os.fspath(path)
    if source is None:
        ends = "/".join(_parts(path)[-2:]), "/".join(["path/to/your", *_parts(path)[-1:]])
        key, file = (json.dumps(each, ensure_ascii=False) for each in ends)
        raise MissingAssetError(
            f"No local file stands for {path}, and isogym downloads nothing. Add this line to an asset map:\n"
            f"    {key} = {file}\n"
            "A robot may be a USD, URDF or MJCF file. Give the map, a TOML file, to `isogym isaaclab --assets` "
            "or to install(version, asset_map)."
        )
    if source.path and not Path(source.path).is_file():
        raise MissingAssetError(f"The asset map gives {source.path} for {path}, and there is no such file.")
    if source.path != str(_local(path)):
        say_once(f"{source.path} stands in for {path}." if source.path else f"The asset map leaves out {path}.")
    return source
