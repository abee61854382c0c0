"""The equalities that PhysX holds in its own solver: loops, and linear couplings. This needs no engine."""

import math

from isogym.model import Compliance, Connect, JointCoupling, Mimic, SceneModel, Weld


def mimics(scene: SceneModel) -> dict[int, tuple[int, int, Mimic]]:
    """By their columns, the couplings that can be mimic joints, each with its articulation's and follower's index."""
    models, found = list(scene.articulations.values()), dict[int, tuple[int, int, Mimic]]()
    for column, each in enumerate(scene.equalities):
        if not (isinstance(each, JointCoupling) and each.active and each.leader) or any(each.coefficients[2:]):
            continue
        (robot, follower), (other, leader) = scene.joint_at(each.follower), scene.joint_at(each.leader)
        joints, (offset, multiplier) = models[robot].joints, each.coefficients[:2]
        is_taken = joints[follower].mimic or any(own[:2] == (robot, follower) for own in found.values())
        if robot == other and follower != leader and multiplier and not is_taken:
            offset += joints[follower].reference - multiplier * joints[leader].reference
            found[column] = robot, follower, Mimic(leader, multiplier, offset)
    return found


def loops(scene: SceneModel) -> list[Connect | Weld]:
    return [each for each in scene.equalities if isinstance(each, Connect | Weld) and each.active]


def engine_holds(scene: SceneModel) -> list[bool]:
    """For each equality, whether it is left to PhysX, which cannot switch one on or off."""
    geared = mimics(scene)
    return [column in geared or isinstance(each, Connect | Weld) for column, each in enumerate(scene.equalities)]


def gains(compliance: Compliance, dt: float) -> tuple[float, float, float]:
    """MuJoCo's constraint at depth: the stiffness, 1/s², and damping, 1/s, that it asks for, and its softness."""
    impedance, time_constant = compliance.solimp[1], max(compliance.time_constant, 2 * dt)
    stiffness = 1 / (impedance * math.pow(time_constant * compliance.damping_ratio, 2))
    return stiffness, 2 / (impedance * time_constant), (1 - impedance) / impedance
