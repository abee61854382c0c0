"""What every form of clip must satisfy."""

import logging
import re
from collections.abc import Callable, Sequence

import numpy as np

from isogym.errors import ConfigError
from isogym.tasks.tracking.clips.clip import Clip
from isogym.tasks.tracking.clips.skeleton import Skeleton

_PAST_A_LIMIT = 0.35
"""Radians. Retargeting overshoots a little."""
_HIGHEST, _DEEPEST = 5.0, -0.05
"""Metres."""
_RATES = (5, 2000)
"""Frames a second."""


def joint_key(name: str) -> str:
    """What `left_knee_joint`, `LeftKnee` and `left_knee_joint_dof (rad)` have in common."""
    return re.sub(r"(joint)?(dof|pos|angle)?(rad)?$", "", re.sub(r"[^a-z\d]", "", name.lower()))


def require_all_joints(skeleton: Skeleton, keys: Sequence[str]) -> list[int]:
    """The place of each of the skeleton's joints among a file's `joint_key`s."""
    counts = {name: keys.count(joint_key(name)) for name in skeleton.joint_names}
    if missing := [name for name, count in counts.items() if not count]:
        raise ConfigError(
            f"It lacks {', '.join(missing)}. A joint that is left out of the clips' joint_names keeps its default."
        )
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ConfigError(f"It has {repeated[0]} more than once.")
    return [keys.index(joint_key(name)) for name in skeleton.joint_names]


def unit_quaternions(values: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """Without their rounding. `place` names a row."""
    lengths = np.linalg.norm(values, axis=1)
    if (wrong := np.abs(lengths - 1) > 0.05).any():
        row = int(wrong.argmax())
        raise ConfigError(f"The root's quaternion in {place(row)} has a length of {lengths[row]:.3g}, and not 1.")
    return values / lengths[:, None]


def require_plausible(clip: Clip, skeleton: Skeleton) -> None:
    """Wrong units and a wrong order of joints show in the rate, in the root's height and at the joints' limits."""
    rate = 1 / np.median(np.diff(clip.times))
    if not _RATES[0] <= rate <= _RATES[1] or np.diff(clip.times).max() > 1:
        raise ConfigError(
            f"It has {rate:.3g} frames a second, and up to {np.diff(clip.times).max():.3g} s between two. Times "
            f"must be in seconds, at {_RATES[0]} to {_RATES[1]} frames a second, with no gap over 1 s."
        )
    if not 0 < (height := np.median(clip.root_pos[:, 2])) < _HIGHEST:
        raise ConfigError(f"Its root's median z is {height:.3g}. A clip must be in metres, with the floor at zero.")
    lower, upper = np.array([joint.limits for joint in skeleton.joints]).T
    excess = np.maximum(lower - clip.joint_pos, clip.joint_pos - upper)
    shares = (excess > _PAST_A_LIMIT).mean(axis=0)
    for joint in np.flatnonzero((shares > 0.05) | (excess > np.pi).any(axis=0)):
        frame = excess[:, joint].argmax()
        raise ConfigError(
            f"{skeleton.joint_names[joint]} is far outside its limits, {lower[joint]:.2f} to {upper[joint]:.2f}, in "
            f"{shares[joint]:.1%} of the frames, as at {clip.joint_pos[frame, joint]:.4g} in frame {frame}. Angles "
            "must be in radians, and joints that have no names in the order of the clips' joint_names."
        )
    if (lowest := np.median(skeleton.link_motion(clip)[0][..., 2].min(axis=1))) < _DEEPEST:
        logging.getLogger("isogym").warning("The clip %s is mostly %.2f m or more into the floor.", clip.name, -lowest)
