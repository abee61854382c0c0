"""Make the G1's shipped clips: a walk along a curve, and some exercises.

python scripts/make_clips.py [FOLDER]

Each is a list of footsteps, and angles for the waist and the arms. The centre of mass follows from the steps as a
linear inverted pendulum's does, and the legs from both by inverse kinematics.
"""

import dataclasses
from pathlib import Path

import numpy as np
import tyro
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from isogym.tasks.robots import G1_CFG
from isogym.tasks.tracking.clips import SHIPPED_CLIPS, Clip, Skeleton
from isogym.tasks.tracking.g1 import CLIP_JOINTS
from isogym.usd.inspection import load_robot

FPS, GRAVITY = 30, 9.81
ANKLE_HEIGHT, HALF_STANCE, ANKLE_TO_MID_SOLE, PENDULUM_LENGTH = 0.035, 0.11, 0.035, 0.66
SIDES = {"left": 1, "right": -1}
BENT_LEG = [-0.35, 0.0, 0.0, 0.7, -0.35, 0.0]
Keys = dict[float, float]
"""Values by time, s."""


@dataclasses.dataclass(frozen=True)
class Step:
    side: str
    lifts: float
    lands: float
    place: tuple[float, float, float]
    """The ankle's x and y, and the foot's yaw."""
    arc: tuple[float, float, float] = (0.0, 0.0, 0.07)
    """How far the foot is from the straight way there, when it has gone half."""


def eased(keys: Keys | dict[float, tuple[float, ...]], times: np.ndarray) -> np.ndarray:
    """Smoothly through the keys, with no overshoot, and at rest before the first and after the last."""
    (first, *_, last), values = keys, list(keys.values())
    return PchipInterpolator([first - 99, *keys, last + 99], [values[0], *values, values[-1]])(times)


def foot_path(side: str, steps: list[Step], times: np.ndarray) -> np.ndarray:
    """`[T, 4]`: x, y, yaw and z."""
    path = np.tile([0.0, SIDES[side] * HALF_STANCE, 0.0, ANKLE_HEIGHT], (len(times), 1))
    for step in (each for each in steps if each.side == side):
        phase = ((times - step.lifts) / (step.lands - step.lifts)).clip(0, 1)[:, None]
        path[:, :3] += (step.place - path[:, :3]) * phase**2 * (3 - 2 * phase)
        path[:, [0, 1, 3]] += step.arc * np.sin(np.pi * phase) ** 2
    return path


def centre_of_mass(feet: dict[str, np.ndarray], steps: list[Step], times: np.ndarray) -> np.ndarray:
    """`[T, 2]`, such that the centre of pressure, c - c̈ h / g, is under the foot that stands."""
    on_left = {times[0]: 0.5, times[-1]: 0.5}
    for step in steps:
        on_left |= {step.lifts - 0.5: 0.5, step.lands + 0.5: 0.5}
    on_left = {at: share for at, share in on_left.items() if all(not s.lifts - 0.4 < at < s.lands + 0.4 for s in steps)}
    on_left |= {at: float(step.side == "right") for step in steps for at in (step.lifts, step.lands)}
    share = np.interp(times, *np.transpose(sorted(on_left.items())))[:, None]
    left, right = (
        x[:, :2] + ANKLE_TO_MID_SOLE * np.stack([np.cos(x[:, 2]), np.sin(x[:, 2])], 1) for x in feet.values()
    )
    differences = np.diff(np.eye(len(times)), axis=0) * FPS
    pendulum = np.eye(len(times)) + PENDULUM_LENGTH / GRAVITY * differences.T @ differences
    return np.linalg.solve(pendulum, share * left + (1 - share) * right)


def perform(skeleton: Skeleton, name: str, seconds: float, steps: list[Step], keys: dict[str, Keys]) -> Clip:
    """`keys` has the pelvis's "height" and "pitch", and joints without their side, which move as mirror images."""
    times = np.arange(round(seconds * FPS) + 1) / FPS
    feet = {side: foot_path(side, steps, times) for side in SIDES}
    centre, masses = centre_of_mass(feet, steps, times), np.array([body.mass for body in skeleton.model.bodies])
    turns = np.stack([(feet["left"][:, 2] + feet["right"][:, 2]) / 2, eased(keys["pitch"], times)], axis=1)
    upper = np.zeros((len(times), len(CLIP_JOINTS) - 12))
    for column, joint in enumerate(each.removesuffix("_joint") for each in CLIP_JOINTS[12:]):
        side, _, part = joint.partition("_")
        if own := keys.get(joint) or keys.get(part):
            upper[:, column] = eased(own, times) * (-1 if side == "right" and part.endswith(("roll", "yaw")) else 1)
    links = [body.name for body in skeleton.model.bodies]

    def posed(unknowns: np.ndarray) -> Clip:
        """The root's x and y, then the legs' angles."""
        position = np.column_stack([unknowns[:, :2], eased(keys["height"], times)])
        return Clip(
            name, times, position, Rotation.from_euler("ZY", turns).as_quat(), np.hstack([unknowns[:, 2:], upper])
        )

    def misses(unknowns: np.ndarray) -> np.ndarray:
        poses = skeleton.link_motion(posed(unknowns))[0].astype(float)
        centres = poses[..., :3] + Rotation.from_quat(poses[..., 3:]).apply([b.com for b in skeleton.model.bodies])
        parts = [np.average(centres[..., :2], axis=1, weights=masses) - centre]
        for side, path in feet.items():
            foot = poses[:, links.index(f"{side}_ankle_roll_link")]
            turn = Rotation.from_quat(foot[:, 3:]) * Rotation.from_euler("Z", -path[:, 2:3])
            parts += [foot[:, :3] - path[:, [0, 1, 3]], turn.as_rotvec()]
        return np.hstack(parts)

    unknowns = np.hstack([centre, np.tile(BENT_LEG, (len(times), 2))])
    for _ in range(8):  # Newton's method, for all frames at once
        miss = misses(unknowns)
        slopes = np.stack([misses(unknowns + 0.001 * unit) - miss for unit in np.eye(14)], axis=2) / 0.001
        unknowns -= np.linalg.solve(slopes, miss[..., None])[..., 0].clip(-0.5, 0.5)
    legs, limits = unknowns[:, 2:], np.transpose([joint.limits for joint in skeleton.joints[:12]])
    is_wrong = (np.abs(misses(unknowns)) > 1e-4).any(axis=1) | (legs != legs.clip(*limits)).any(axis=1)
    if is_wrong.any():
        raise SystemExit(f"In {name}, the legs do not reach their steps within their limits, at {times[is_wrong]} s.")
    return posed(unknowns)


def walk(skeleton: Skeleton) -> Clip:
    """Twenty steps, straight and then to the left."""
    steps, place, heading, swing = [], np.zeros(2), 0.0, {0.0: 0.0, 0.8: 0.0}
    for index, stride in enumerate([0.12, 0.2, *[0.26] * 16, 0.15, 0.0]):
        side, lifts = list(SIDES)[index % 2], 1.0 + 0.5 * index
        heading += 0.16 * (7 <= index < 17)
        place = place + stride * np.array([np.cos(heading), np.sin(heading)])
        x, y = place + SIDES[side] * HALF_STANCE * np.array([-np.sin(heading), np.cos(heading)])
        steps.append(Step(side, lifts, lifts + 0.4, (x, y, heading)))
        swing[lifts + 0.45] = 1.3 * stride * SIDES[side]
    arms = {f"{side}_shoulder_pitch": {at: 0.2 + sign * x for at, x in swing.items()} for side, sign in SIDES.items()}
    held = {"height": 0.745, "pitch": 0.03, "shoulder_roll": 0.28, "elbow": 0.8}
    return perform(skeleton, "walk", 12.0, steps, arms | {key: {0: value, 1: value} for key, value in held.items()})


def exercises(skeleton: Skeleton) -> Clip:
    """Each knee raised with the arms out, two squats, a twist each way, and steps to the side and back."""
    steps = [
        Step("left", 1.6, 3.2, (0.0, HALF_STANCE, 0.0), arc=(0.24, -0.1, 0.33)),
        Step("right", 3.8, 5.4, (0.0, -HALF_STANCE, 0.0), arc=(0.24, 0.1, 0.33)),
        Step("left", 12.0, 12.4, (0.0, HALF_STANCE + 0.1, 0.0)),
        Step("right", 12.55, 12.95, (0.0, 0.1 - HALF_STANCE, 0.0)),
        Step("right", 13.4, 13.8, (0.0, -HALF_STANCE, 0.0)),
        Step("left", 13.95, 14.35, (0.0, HALF_STANCE, 0.0)),
    ]
    keys = {
        "height": {5.8: 0.75, 6.6: 0.64, 7.4: 0.75, 8.2: 0.64, 9.0: 0.75, 11.5: 0.75, 12.0: 0.735},
        "pitch": {5.8: 0.0, 6.6: 0.6, 7.4: 0.0, 8.2: 0.6, 9.0: 0.0},
        "waist_yaw": {9.0: 0.0, 9.7: 0.7, 10.8: -0.7, 11.5: 0.0},
        "shoulder_roll": {0.4: 0.28, 1.6: 1.4, 5.4: 1.4, 6.2: 0.28, 8.8: 0.28, 9.5: 1.1, 11.2: 1.1, 12.0: 0.35},
        "shoulder_pitch": {0.4: 0.2, 1.6: 0.0, 5.6: 0.0, 6.6: -1.7, 7.4: -0.6, 8.2: -1.7, 9.2: 0.0},
        "elbow": {0.4: 0.8, 1.6: 1.4, 8.8: 1.4, 9.5: 0.0, 11.2: 0.0, 12.0: 0.8},
    }
    return perform(skeleton, "exercises", 15.0, steps, keys)


def main(folder: tyro.conf.Positional[Path] = SHIPPED_CLIPS) -> None:
    skeleton = Skeleton(load_robot(G1_CFG.spawn)[1], CLIP_JOINTS)
    header = ",".join(["time", "x", "y", "z", "qx", "qy", "qz", "qw", *CLIP_JOINTS])
    folder.mkdir(parents=True, exist_ok=True)
    for clip in (walk(skeleton), exercises(skeleton)):
        rows = np.column_stack([clip.times, clip.root_pos, clip.root_quat, clip.joint_pos]).round(4) + 0.0
        np.savetxt(folder / f"{clip.name}.csv", rows, "%.6g", ",", header=header, comments="")


if __name__ == "__main__":
    tyro.cli(main)
