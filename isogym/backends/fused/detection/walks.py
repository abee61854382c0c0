"""Where shapes are: each thread walks from a root along one chain of joints, and visits what the links carry.

Positions are in world axes, from the root link's origin, so they keep their precision far from the env's.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import Articulation
from isogym.assets.kinematics import BALL, PRISMATIC, REVOLUTE
from isogym.backends.fused.links import ROOT, Links
from isogym.math.device import quat_from_rotation_vector
from isogym.model import ArticulationModel, pose_vector
from isogym.model.alternatives import each_alternative, has_own_links
from isogym.sim.arrays import records, uploaded

_KINDS = {"revolute": REVOLUTE, "prismatic": PRISMATIC, "ball": BALL}


@dataclass(frozen=True)
class Mount:
    """Where something is fixed."""

    robot: int
    link: int
    pose: np.ndarray
    """4x4, in the link's frame."""
    alternative: int = 0
    """Which of `each_links` carries it."""


def each_links(model: ArticulationModel) -> list[Links]:
    """One, or one for each of a `MultiAssetCfg`'s assets where their links differ. Each then has its own walks."""
    return [
        Links(each, has_whole_balls=True) for each in (each_alternative(model) if has_own_links(model) else [model])
    ]


@wp.struct
class RobotState:
    """What a walk reads of an `ArticulationState`. An array of these lets one kernel serve any number of robots."""

    root_pose: wp.array[wp.transform]
    root_velocity: wp.array[wp.spatial_vector]
    joint_pos: wp.array2d[float]
    joint_vel: wp.array2d[float]
    scale: wp.array[float]
    body_com_pos_b: wp.array2d[wp.vec3]


@wp.struct
class Walk:
    robot: int
    first_step: int
    end_step: int


@wp.struct
class Step:
    """To the next link."""

    offset: wp.transform
    joint: int
    kind: int
    first_visit: int
    end_visit: int


@wp.struct
class Visit:
    pose: wp.transform
    """In the link's frame."""
    solid: int


@wp.struct
class Walks:
    robots: wp.array[RobotState]
    walks: wp.array[Walk]
    steps: wp.array[Step]
    visits: wp.array[Visit]


def is_wide(device: str) -> bool:
    """Whether threads are so many that a short wait for the slowest matters more than the total work."""
    return device != "cpu"


def plan_walks(robots: Sequence[Articulation], mounts: dict[int, Mount], visits_a_walk: int, device: str) -> Walks:
    """Walks that visit each of these solids once. `visits_a_walk` bounds a thread's share where threads are many."""
    links, carried = [each_links(robot.model) for robot in robots], defaultdict(list)
    for solid, mount in mounts.items():
        carried[mount.robot, mount.alternative, mount.link].append(solid)
    walks: list[tuple[int, ...]] = []
    steps: list[tuple[Any, ...]] = []
    visits: list[tuple[Any, ...]] = []
    for robot, alternative, tip in sorted(carried, key=lambda each: -len(links[each[0]][0].chains[each[2]])):
        own = links[robot][alternative]
        while carried[robot, alternative, tip]:
            first, taken = len(steps), {}
            room = visits_a_walk if is_wide(device) else len(mounts)
            chain = own.chains[tip]
            for link in reversed(chain):
                waiting = carried[robot, alternative, link]
                taken[link], waiting[:] = waiting[:room], waiting[room:]
                room -= len(taken[link])
            for link in chain:
                span = len(visits), len(visits) + len(taken[link])
                visits += [(pose_vector(mounts[solid].pose), solid) for solid in taken[link]]
                if link != ROOT:
                    kind = _KINDS[robots[robot].model.joints[link].kind]
                    steps.append((pose_vector(own.offsets[link]), link, kind, *span))
                elif taken[link]:
                    steps.append((pose_vector(np.eye(4)), ROOT, -1, *span))
            walks.append((robot, first, len(steps)))
    plan, states = Walks(), [RobotState() for _ in robots]
    for state, owner in zip(states, robots, strict=True):
        for name in RobotState.vars:  # type: ignore[attr-defined]
            setattr(state, name, getattr(owner.state, name))
    plan.robots = uploaded(states, RobotState, device)
    plan.walks, plan.steps = records(Walk, walks, device), records(Step, steps, device)
    plan.visits = records(Visit, visits, device)
    return plan


@wp.struct
class Frame:
    """A link's pose, its origin's velocity and its spin. The last two are zero unless they were asked for."""

    pose: wp.transform
    velocity: wp.vec3
    spin: wp.vec3


@wp.func(inline=True)
def root_frame(env: int, robot: RobotState, with_velocity: bool) -> Frame:
    frame = Frame()
    frame.pose = wp.transform(wp.vec3(), robot.root_pose[env].q)
    if with_velocity:
        velocity = robot.root_velocity[env]
        frame.spin = wp.spatial_bottom(velocity)
        com = wp.quat_rotate(frame.pose.q, robot.body_com_pos_b[env, 0])
        frame.velocity = wp.spatial_top(velocity) - wp.cross(frame.spin, com)
    return frame


@wp.func(inline=True)
def _of_ball(env: int, values: wp.array2d[float], joint: int) -> wp.vec3:
    return wp.vec3(values[env, joint], values[env, joint + 1], values[env, joint + 2])


@wp.func(inline=True)
def next_frame(env: int, robot: RobotState, step: Step, parent: Frame, with_velocity: bool) -> Frame:
    if step.joint == ROOT:
        return parent
    position, pose = robot.joint_pos[env, step.joint], parent.pose * step.offset
    origin, turn = wp.transform_get_translation(pose), wp.transform_get_rotation(pose)
    if step.kind == REVOLUTE:
        sine, cosine = wp.sin(0.5 * position), wp.cos(0.5 * position)
        turn = turn * cosine + wp.quat(turn[1], -turn[0], turn[3], -turn[2]) * sine
    elif step.kind == PRISMATIC:
        origin += wp.quat_rotate(turn, wp.vec3(0.0, 0.0, position))
    else:
        turn = turn * quat_from_rotation_vector(_of_ball(env, robot.joint_pos, step.joint))
    frame = Frame()
    frame.pose = wp.transform(origin, turn)
    if with_velocity:
        rate = wp.vec3(0.0, 0.0, robot.joint_vel[env, step.joint])
        if step.kind == BALL:
            rate = _of_ball(env, robot.joint_vel, step.joint)
        rate = wp.quat_rotate(turn, rate)
        slide = wp.where(step.kind == PRISMATIC, rate, wp.vec3())
        frame.velocity = parent.velocity + wp.cross(parent.spin, origin - parent.pose.p) + slide
        frame.spin = parent.spin + rate - slide
    return frame


@wp.func(inline=True)
def motion_at(frame: Frame, centre: wp.vec3, arm: float) -> wp.vec4:
    """The velocity of a point on a link, and then the most that the spin adds to a speed within `arm` of it."""
    velocity = frame.velocity + wp.cross(frame.spin, centre - frame.pose.p)
    return wp.vec4(velocity[0], velocity[1], velocity[2], wp.length(frame.spin) * arm)
