"""The command of a tracking task: each env's frame of the clips, and how far its robot is from that."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.articulation import one_body
from isogym.assets.kinematics import Tree, frame_motion, pose_in_root
from isogym.configs import MISSING, configclass
from isogym.configs.checks import require_vector
from isogym.envs.layout import nominal_values
from isogym.envs.managers import CommandTerm, CommandTermCfg
from isogym.envs.managers.commands import NEVER
from isogym.errors import ConfigError
from isogym.math.device import rotation_vector_from_quat, yaw_quat
from isogym.rendering.markers.layers import ShownEnv
from isogym.rendering.markers.marks import Marks, rotated
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, saved_fields, table
from isogym.sim.memory import require_memory
from isogym.tasks.tracking.clips import Clip, ClipsCfg, Skeleton, read_clips

__all__ = ["MotionCommand", "MotionCommandCfg", "MotionState", "frame_after", "present_frame"]

REMEMBERED_FAILURES = 4
_REFERENCE_COLOR = (0.3, 0.75, 0.45, 0.6)


@configclass
class MotionCommandCfg(CommandTermCfg):
    """The index of a clip, and the seconds into it. Its errors are means over the episode, in metres and radians."""

    class_type = f"{__name__}:MotionCommand"
    resampling_time_range = NEVER
    clips: ClipsCfg = ClipsCfg()
    anchor: str = MISSING
    """The link whose heading and place on the floor the relative errors leave out."""
    body_names: list[str] = MISSING
    """The links of `error_body_pos`."""
    reference_offset: tuple[float, float, float] = (-0.6, 0.6, 0.0)
    """With `debug_vis`, the clip's pose is drawn this far from its true place, in the world's axes, m."""
    live_fields: ClassVar[tuple[str, ...]] = ("debug_vis", "reference_offset")

    def check(self) -> None:
        require_vector(3, reference_offset=self.reference_offset)
        if tuple(self.resampling_time_range) != NEVER:
            raise ConfigError("A clip plays on until its episode ends, so resampling_time_range cannot be set.")


@wp.struct
class MotionState:
    """What a term's parameter `motion` is. The clips follow each other in its tables, at a frame a step."""

    joint_pos: wp.array2d[float]
    """`[frame, joint]`."""
    joint_vel: wp.array2d[float]
    body_pose: wp.array2d[wp.transform]
    """`[frame, body]`, from the robot's `spawn_origin`."""
    body_velocity: wp.array2d[wp.spatial_vector]
    """Of each link's origin, then its spin, in the world's axes."""
    clip_of: wp.array[int]
    """`[frame]`."""
    first_frames: wp.array[int]
    """Of each clip, and then the number of frames."""
    fps: float
    anchor: int

    frame: wp.array[int]
    """`[env]`: the one that the robot should show now."""
    clip_end: wp.array[int]
    episode_end: wp.array[int]
    """The last frames of its clip and of its episode."""
    failures: wp.array2d[int]
    """`[env, slot]`: the frames at which its last episodes failed, newest first, or -1."""
    encoder_bias: wp.array2d[float]
    """`[env, joint]`: by how much the robot's reading of an angle is too large."""
    anchor_pose: wp.array[wp.transform]
    """The robot's."""
    body_offset: wp.array2d[wp.vec3]
    """`[env, body]`: from a link to its reference, once that is moved to the robot's heading and place on the floor."""
    body_errors: wp.array2d[wp.vec3]
    """The squares of the angle between them, and of the differences in velocity and in spin."""


_PER_ENV = ("frame", "clip_end", "episode_end", "failures", "encoder_bias", "anchor_pose", "body_offset", "body_errors")


@wp.func(inline=True)
def present_frame(env: int, motion: MotionState) -> int:
    """Within the tables, even after a snapshot from an env with longer clips."""
    return wp.min(motion.frame[env], motion.clip_of.shape[0] - 1)


@wp.func(inline=True)
def frame_after(env: int, motion: MotionState, seconds: float) -> int:
    """The env's frame in so many seconds, or its clip's last."""
    last = wp.min(motion.clip_end[env], motion.clip_of.shape[0] - 1)
    return wp.clamp(motion.frame[env] + int(wp.rint(seconds * motion.fps)), 0, last)


@wp.func(inline=True)
def _advance(env: int, motion: MotionState, frames: int, command: wp.array2d[float]) -> None:
    frame = frame_after(env, motion, float(frames) / motion.fps)
    clip = motion.clip_of[frame]
    motion.frame[env] = frame
    command[env, 0] = float(clip)
    command[env, 1] = float(frame - motion.first_frames[clip]) / motion.fps


@wp.func(inline=True)
def _compare(env: int, body: int, robot: ArticulationState, tree: Tree, motion: MotionState) -> None:
    frame, itself = motion.frame[env], wp.transform_identity()
    wanted, velocity = motion.body_pose[frame, body], motion.body_velocity[frame, body]
    wanted_anchor = motion.body_pose[frame, motion.anchor]
    anchor = robot.root_pose[env] * pose_in_root(env, robot, tree, motion.anchor, itself)
    link = frame_motion(env, robot, tree, body, itself)
    turn = yaw_quat(anchor.q * wp.quat_inverse(wanted_anchor.q))
    place = wp.vec3(anchor.p[0], anchor.p[1], wanted_anchor.p[2] + robot.spawn_origin[env][2])
    motion.body_offset[env, body] = place + wp.quat_rotate(turn, wanted.p - wanted_anchor.p) - link.pose.p
    motion.body_errors[env, body] = wp.vec3(
        wp.length_sq(rotation_vector_from_quat(turn * wanted.q * wp.quat_inverse(link.pose.q))),
        wp.length_sq(wp.spatial_top(velocity) - link.velocity),
        wp.length_sq(wp.spatial_bottom(velocity) - link.spin),
    )
    if body == motion.anchor:
        motion.anchor_pose[env] = wp.transform(anchor.p - robot.spawn_origin[env], anchor.q)


@wp.func(inline=True)
def _average_errors(
    env: int,
    robot: ArticulationState,
    motion: MotionState,
    bodies: wp.array[int],
    steps: wp.array[int],
    errors: wp.array2d[float],
) -> None:
    frame, present = motion.frame[env], wp.vec3()
    for index in range(bodies.shape[0]):
        present[0] += wp.length(motion.body_offset[env, bodies[index]]) / float(bodies.shape[0])
    present[1] = wp.length(motion.body_pose[frame, motion.anchor].p - motion.anchor_pose[env].p)
    for joint in range(robot.joint_pos.shape[1]):
        present[2] += wp.abs(robot.joint_pos[env, joint] - motion.joint_pos[frame, joint])
    present[2] = present[2] / float(robot.joint_pos.shape[1])
    for index in range(3):
        errors[env, index] = wp.lerp(errors[env, index], present[index], 1.0 / float(steps[env]))


class MotionCommand(CommandTerm):
    """A reset event chooses each episode's first frame, and every step moves on by one."""

    size, error_names = 2, ("error_body_pos", "error_anchor_pos", "error_joint_pos")

    def __init__(self, cfg: MotionCommandCfg, hooks: Any, path: str) -> None:
        super().__init__(cfg, hooks, path)
        robot, period = self.asset, hooks.env.step_dt
        skeleton = Skeleton(robot.model, cfg.clips.joint_names, nominal_values(robot, "default_joint_pos"))
        clips = read_clips(cfg.clips, skeleton)
        if brief := [clip.name for clip in clips if clip.duration < period]:
            raise ConfigError(f"The clip {brief[0]} is shorter than one step, {period:g} s.")
        self.clip_names = [clip.name for clip in clips]
        self.state = state = MotionState()
        state.fps, state.anchor = 1 / period, one_body(robot, cfg.anchor)
        self._bodies = table(robot.find_bodies(cfg.body_names)[0], int, self.sim.device)
        self._tabulate([clip.resampled(period) for clip in clips], skeleton)
        self._allocate()

    def _tabulate(self, clips: list[Clip], skeleton: Skeleton) -> None:
        state, device, lengths = self.state, self.sim.device, [len(clip.times) for clip in clips]
        firsts, joints, bodies = np.cumsum([0, *lengths]), self.asset.num_joints, self.asset.num_bodies
        require_memory(4 * int(firsts[-1]) * (2 * joints + 13 * bodies), device)
        shapes = ((joints,), (joints,), (bodies, 7), (bodies, 6))
        tables = [torch.empty((firsts[-1], *shape), device=device) for shape in shapes]
        for clip, first in zip(clips, firsts, strict=False):
            for whole, part in zip(tables, (*skeleton.joint_motion(clip), *skeleton.link_motion(clip)), strict=True):
                whole[first : first + len(part)] = torch.from_numpy(part)
        kinds = (wp.float32, wp.float32, wp.transform, wp.spatial_vector)
        state.joint_pos, state.joint_vel, state.body_pose, state.body_velocity = map(wp.from_torch, tables, kinds)
        state.clip_of = table(np.repeat(range(len(clips)), lengths), int, device)
        state.first_frames = table(firsts, int, device)

    def _allocate(self) -> None:
        state, zeros = self.state, self.sim.zeros
        state.frame, state.clip_end, state.episode_end = (zeros(dtype=wp.int32).warp for _ in range(3))
        (failures := zeros(REMEMBERED_FAILURES, dtype=wp.int32)).torch.fill_(-1)
        state.failures, state.encoder_bias = failures.warp, zeros(self.asset.num_joints).warp
        state.anchor_pose = zeros(dtype=wp.transform).warp
        state.body_offset, state.body_errors = (zeros(self.asset.num_bodies, dtype=wp.vec3).warp for _ in range(2))

    def saved_arrays(self) -> Saved:
        return super().saved_arrays() | saved_fields(self.state, *_PER_ENV)

    def exported_arrays(self) -> dict[str, np.ndarray]:
        """The tables that a controller on the robot reads. docs/formats.md describes them."""
        state = self.state
        return {
            "clip_names": np.array(self.clip_names),
            "first_frames": state.first_frames.numpy(),
            "joint_names": np.array(self.asset.joint_names),
            "joint_pos": state.joint_pos.numpy(),
            "joint_vel": state.joint_vel.numpy(),
            "body_names": np.array(self.asset.body_names),
            "body_pose": state.body_pose.numpy(),
            "root_velocity": state.body_velocity.numpy()[:, 0],
            "tracked": np.array(self.asset.body_names)[self._bodies.numpy()],
            "anchor": np.array(self.asset.body_names[state.anchor]),
        }

    def clip_seconds(self) -> list[float]:
        """The length of each of `clip_names`."""
        return ((np.diff(self.state.first_frames.numpy()) - 1) / self.state.fps).tolist()

    def seek(self, env: int, clip: int, seconds: float) -> None:
        """Move one env to a moment of a clip, and give its robot the clip's pose and velocity there."""
        state, robot = self.state, self.asset
        first, beyond = wp.to_torch(state.first_frames)[clip : clip + 2].tolist()
        frame = int(np.clip(first + round(seconds * state.fps), first, beyond - 1))
        for array, value in ((state.frame, frame), (state.clip_end, beyond - 1), (state.episode_end, beyond - 1)):
            wp.to_torch(array)[env] = value
        shown, tables = (
            ShownEnv(self.sim, env),
            (state.body_pose, state.body_velocity, state.joint_pos, state.joint_vel),
        )
        (pose, *_), (velocity, *_), angles, speeds = (wp.to_torch(each)[frame].cpu().numpy().copy() for each in tables)
        pose[:3] += shown.origin + shown.row(robot.state.spawn_origin)
        velocity[:3] += np.cross(velocity[3:], rotated(pose[3:], shown.row(robot.state.body_com_pos_b)[0]))
        robot.write_root_pose_to_sim_index(root_pose=pose[None], env_ids=[env])
        robot.write_root_velocity_to_sim_index(root_velocity=velocity[None], env_ids=[env])
        robot.write_joint_state_to_sim_index(position=angles[None], velocity=speeds[None], env_ids=[env])
        self.sim.dispatcher.replay(self.issue_update, self.sim.select_envs([env]))

    @cached_property
    def _figure(self) -> tuple[Marks, np.ndarray]:
        return Marks.colliders(self.asset.model.shapes, _REFERENCE_COLOR)

    def draw_markers(self, shown: ShownEnv) -> Iterator[Marks]:
        """The robot's colliders, in the clip's present pose."""
        (figure, bodies), tables = self._figure, wp.to_torch(self.state.body_pose)
        poses = tables[min(int(shown.row(self.state.frame)), len(tables) - 1)].cpu().numpy()[bodies]
        poses[:, :3] += shown.origin + shown.row(self.asset.state.spawn_origin) + self.cfg.reference_offset
        yield figure.carried(poses)

    def issue_resample(self, envs: ProxyArray) -> None:
        """The reset events have chosen."""

    def issue_update(self, envs: ProxyArray | None) -> None:
        if envs is not None:  # after a step, `issue_measure` has compared them
            self._issue_compare(0, envs)

    def issue_measure(self, steps: ProxyArray) -> None:
        self._issue_compare(1, None)
        self.run(_average_errors, self.asset.state, self.state, self._bodies, steps, self.errors)

    def _issue_compare(self, frames: int, envs: ProxyArray | None) -> None:
        robot = self.asset
        self.run(_advance, self.state, frames, self.command, where=envs)
        self.run(_compare, robot.state, robot.data.tree, self.state, where=envs, lanes=robot.num_bodies)
