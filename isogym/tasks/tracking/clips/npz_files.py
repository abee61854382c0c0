"""Clips as NPZ, in mjlab's form and in BeyondMimic's. The two differ only in the order of their joints and links."""

import io
import itertools
import zipfile
import zlib

import numpy as np

from isogym.errors import ConfigError
from isogym.tasks.tracking.clips.checks import joint_key, require_all_joints, unit_quaternions
from isogym.tasks.tracking.clips.clip import Clip
from isogym.tasks.tracking.clips.skeleton import Skeleton

MOST_BYTES = 2**30
_NEEDED = ("joint_pos", "body_pos_w", "body_quat_w")
_MOST_MISFIT = 0.05
"""Metres. Makers' files of one robot differ by a centimetre or two, and a wrong order by tens of them."""


def read_npz(name: str, contents: bytes, skeleton: Skeleton, fps: float | None, quaternion_order: str | None) -> Clip:
    """Its velocities are not read: they may disagree with its poses, and each form takes them at another point."""
    arrays = _arrays(contents)
    angles, positions, quaternions = (_finite(arrays, key) for key in _NEEDED)
    if angles.ndim != 2 or len(angles) < 2:
        raise ConfigError(f"joint_pos must be [frames, joints], with two or more frames, and is {list(angles.shape)}.")
    for key, values, width in zip(_NEEDED[1:], (positions, quaternions), (3, 4), strict=True):
        if values.ndim != 3 or values.shape[::2] != (len(angles), width) or not values.size:
            raise ConfigError(f"{key} must be [{len(angles)}, links, {width}], and is {list(values.shape)}.")
    times = np.arange(len(angles)) / _rate(arrays, fps)
    root_quat = unit_quaternions(quaternions[:, 0], "frame {}".format)
    turns = {"wxyz": np.roll(root_quat, -1, axis=1), "xyzw": root_quat}
    readings = []
    for (form, columns), order in itertools.product(_joint_orders(arrays, skeleton).items(), turns):
        if quaternion_order in (None, order):
            clip = Clip(name, times, positions[:, 0], turns[order], angles[:, columns])
            readings.append((_misfit(clip, skeleton, positions, columns), f"{form} and {order}", clip))
    misfit, _, clip = min(readings, key=lambda reading: reading[0])
    if misfit > _MOST_MISFIT:
        tried = "; ".join(f"{distance:.2g} m with {reading}" for distance, reading, _ in readings)
        raise ConfigError(f"Its joints' angles do not put this robot's links at its body_pos_w. They miss by {tried}.")
    return clip


def _arrays(contents: bytes) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            if (size := sum(each.file_size for each in archive.infolist())) > MOST_BYTES:
                raise ConfigError(f"It unpacks to {size:,} bytes, and a clip may have {MOST_BYTES:,}.")
        with np.load(io.BytesIO(contents), allow_pickle=False) as file:
            if missing := [key for key in _NEEDED if key not in file]:
                raise ConfigError(f"It lacks {', '.join(missing)}. It has: {', '.join(file) or 'nothing'}.")
            return {key: file[key] for key in (*_NEEDED, "fps", "joint_names") if key in file}
    except ConfigError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError) as error:
        raise ConfigError(f"It is no whole NPZ file of plain arrays: {error}") from None


def _finite(arrays: dict[str, np.ndarray], key: str) -> np.ndarray:
    if arrays[key].dtype.kind not in "fiu":
        raise ConfigError(f"{key} must hold numbers, and holds {arrays[key].dtype}.")
    if len(bad := np.argwhere(~np.isfinite(arrays[key]))):
        raise ConfigError(
            f"{key}{bad[0].tolist()} is {arrays[key][*bad[0]]}. It has {len(bad)} such value(s): fill them in, or cut "
            "those frames off."
        )
    return arrays[key].astype(float)


def _rate(arrays: dict[str, np.ndarray], fps: float | None) -> float:
    if "fps" in arrays:
        if (own := _finite(arrays, "fps")).size != 1 or own.item() <= 0:
            raise ConfigError(f"Its fps must be one positive number, and is {own}.")
        return own.item()
    if fps is None:
        raise ConfigError("It has no fps. Give the clips' fps, as in env.commands.motion.clips.fps=50.")
    return fps


def _joint_orders(arrays: dict[str, np.ndarray], skeleton: Skeleton) -> dict[str, list[int]]:
    """For each form that the file may have, its column of each of the skeleton's joints."""
    count, width = len(skeleton.joints), arrays["joint_pos"].shape[1]
    if "joint_names" in arrays:
        names = arrays["joint_names"].astype(str).ravel()
        if len(names) != width:
            raise ConfigError(f"It has {len(names)} joint_names for the {width} columns of joint_pos.")
        return {"its joint_names": require_all_joints(skeleton, [joint_key(name) for name in names])}
    if width != count:
        raise ConfigError(
            f"It has {width} joints and no names for them, and needs {count}. For a clip of other joints, list them as "
            "the clips' joint_names."
        )
    return {"mjlab's order": list(range(count)), "BeyondMimic's order": np.argsort(skeleton.breadth_first()).tolist()}


def _misfit(clip: Clip, skeleton: Skeleton, positions: np.ndarray, columns: list[int]) -> float:
    """The mean distance from the file's place for it, of the link that lies furthest from there.

    Link 0 is the root, and link j + 1 hangs on joint j. Of a file with other links, the nearest counts.
    """
    frames = slice(None, None, max(len(positions) // 500, 1))
    own = skeleton.link_motion(clip)[0][frames, [joint.body for joint in skeleton.joints], :3]
    distances = np.linalg.norm(own[:, :, None] - positions[frames, None], axis=3).mean(axis=0)
    if positions.shape[1] == len(columns) + 1:
        return float(distances[range(len(columns)), np.add(columns, 1)].max())
    return float(distances.min(axis=1).max())
