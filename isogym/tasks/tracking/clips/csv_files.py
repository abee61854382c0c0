"""Clips as CSV: the root's position and quaternion, then the joints' angles."""

import dataclasses
import logging
import re
from collections.abc import Sequence

import numpy as np

from isogym.errors import ConfigError
from isogym.tasks.tracking.clips.checks import joint_key, require_all_joints, unit_quaternions
from isogym.tasks.tracking.clips.clip import Clip
from isogym.tasks.tracking.clips.sheets import Sheet, read_sheet
from isogym.tasks.tracking.clips.skeleton import Skeleton

_ROOT_COLUMNS = 7
_TIME = re.compile(r"t|time(stamp)?(s|sec|seconds|ms)?|seconds")
_POSITION = re.compile(r"(?:root|base|pelvis)?(?:joint)?(?:p|pos|position|t|trans|translate|translation)?([xyz])m?")
_QUATERNION = re.compile(r"(?:root|base|pelvis)?(?:joint)?(?:q|quat|quaternion|r|rot|rotation|ori|orientation)([xyzw])")
_SLIP_TIME = 0.2
"""Seconds. A link's speed counts as the distance that it covers in this time."""
_MOST_UNPLANTED, _SLACK, _CLEAR_LEAD = 0.5, 0.005, 0.05
"""Metres."""

logger = logging.getLogger("isogym")


def read_csv(name: str, contents: bytes, skeleton: Skeleton, fps: float | None, quaternion_order: str | None) -> Clip:
    sheet = read_sheet(contents)
    keys = [joint_key(each) for each in sheet.header or ()]
    times, others = _split_clock(sheet, keys, fps)
    joints = _joint_columns(skeleton, keys, others)
    root = [column for column in others if column not in joints]
    position, quaternion = _named(_POSITION, "xyz", keys, root), _named(_QUATERNION, "xyzw", keys, root)
    is_named = bool(quaternion)
    if not (position and quaternion) and len(root) != _ROOT_COLUMNS:
        names = ", ".join(sheet.header[column] for column in root[:12]) if sheet.header else ""
        raise ConfigError(f"Besides the joints, it needs x, y, z, qx, qy, qz and qw. It has: {names or 'nothing'}.")
    position = position or [column for column in root if column not in quaternion][:3]
    quaternion = quaternion or [column for column in root if column not in position]
    spare = [sheet.header[column] for column in root if sheet.header and column not in position + quaternion]
    if unread := sheet.unread + spare:
        logger.warning("The clip %s has columns that are not read: %s.", name, ", ".join(unread))
    quaternions = unit_quaternions(sheet.values[:, quaternion], lambda row: f"line {sheet.lines[row]}")
    clip = Clip(name, times, sheet.values[:, position], quaternions, sheet.values[:, joints])
    readings = {"xyzw": clip, "wxyz": dataclasses.replace(clip, root_quat=np.roll(quaternions, -1, axis=1))}
    if not quaternion_order:
        return readings[_planted_order(readings, skeleton, is_named)]
    return readings["xyzw" if is_named else quaternion_order]


def _split_clock(sheet: Sheet, keys: list[str], fps: float | None) -> tuple[np.ndarray, list[int]]:
    """Each row's time, and the columns that neither hold it nor count the rows."""
    values, columns = sheet.values, list(range(sheet.values.shape[1]))
    if not columns:
        raise ConfigError("It holds no numbers.")
    timed = next((column for column, key in enumerate(keys) if _TIME.fullmatch(key)), None)
    steps = np.diff(values[:, 0])
    is_count = (values[:, 0] % 1 == 0).all() and (steps > 0).all()
    if timed != 0 and is_count:
        if (steps != 1).any() and timed is None:
            line = sheet.lines[np.argmax(steps != 1) + 1]
            raise ConfigError(f"Its first column counts frames, and skips some at line {line}. Give it a time column.")
        del columns[0]
    if timed is not None:
        if (late := np.diff(values[:, timed]) <= 0).any():
            raise ConfigError(f"Its time does not rise at line {sheet.lines[late.argmax() + 1]}.")
        seconds = values[:, timed] / (1000 if keys[timed].endswith("ms") else 1)
        return _unrounded(seconds), [column for column in columns if column != timed]
    if sheet.hollow_lines and not is_count:
        raise ConfigError(
            f"Line {sheet.hollow_lines[0]} has only empty cells. Fill it in if it is a frame, or delete it."
        )
    if fps is None:
        raise ConfigError(
            "It has no column called time, so its frame rate is unknown. Give the clips' fps, as in "
            "env.commands.motion.clips.fps=30, which is LAFAN1's."
        )
    return np.arange(len(values)) / fps, columns


def _unrounded(times: np.ndarray) -> np.ndarray:
    """Even steps, if that is what they were before a spreadsheet made 0.03 and 0.07 of them."""
    even = np.linspace(times[0], times[-1], len(times))
    digits = next((count for count in range(2, 6) if np.allclose(times, times.round(count), 0, 1e-9)), 9)
    return even if np.abs(times - even).max() < min(10.0**-digits, 0.4 * (even[1] - even[0])) else times


def _joint_columns(skeleton: Skeleton, keys: list[str], columns: list[int]) -> list[int]:
    """By name, if the header has any of the robot's."""
    wanted = [joint_key(name) for name in skeleton.joint_names]
    if set(wanted) & set(keys):
        return require_all_joints(skeleton, keys)
    if len(columns) != _ROOT_COLUMNS + len(wanted):
        raise ConfigError(
            f"It has {len(columns)} columns, and needs {_ROOT_COLUMNS + len(wanted)}: a position, a quaternion and "
            f"{len(wanted)} joints. Without the joints' names in a header, there is no telling which it has. For a "
            "clip of other joints, list them as the clips' joint_names."
        )
    return columns[_ROOT_COLUMNS:]


def _named(pattern: re.Pattern[str], axes: str, keys: list[str], columns: Sequence[int]) -> list[int]:
    """The column of each axis, or none unless each has just one."""
    matches = [(match[1], column) for column in columns if keys and (match := pattern.fullmatch(keys[column]))]
    return [dict(matches)[axis] for axis in axes] if sorted(axis for axis, _ in matches) == sorted(axes) else []


def _planted_order(readings: dict[str, Clip], skeleton: Skeleton, is_named: bool) -> str:
    """Read rightly, a clip mostly has a link at rest on the floor. The usual order wins a tie."""
    usual, other = (_unplanted(readings[each], skeleton) for each in ("xyzw", "wxyz"))
    if min(usual, other) > _MOST_UNPLANTED:
        height = np.median(readings["xyzw"].root_pos[:, 2])
        raise ConfigError(
            "With its quaternions as xyzw or as wxyz, the robot hardly rests on the floor; its root's "
            f"median z is {height:.3g}. A clip must be in metres and radians, with Z up. If it is, give the clips' "
            "quaternion_order."
        )
    is_clear = other < min(0.7 * usual, usual - _CLEAR_LEAD)
    if is_named and is_clear:
        raise ConfigError(
            "Its header names the quaternion's parts, but the robot rests on the floor only with w and x, y, z in each "
            "other's places. Mend the header or, if it is right, give the clips' quaternion_order."
        )
    if is_named or usual < other + _SLACK:
        return "xyzw"
    if not is_clear:
        raise ConfigError("Its quaternions could be xyzw or wxyz. Give the clips' quaternion_order.")
    logger.warning("The clip %s is read as wxyz, since as xyzw its feet leave the floor.", readings["wxyz"].name)
    return "wxyz"


def _unplanted(clip: Clip, skeleton: Skeleton) -> float:
    """By how far the best link misses being at rest on the floor, in metres, on average."""
    poses, velocities = skeleton.link_motion(clip)
    misses = np.abs(poses[..., 2]) + _SLIP_TIME * np.linalg.norm(velocities[..., :3], axis=2)
    return float(misses.min(axis=1).mean())
