"""The poses of some frames, in the world and in another frame."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.frames import asset_of, match_frames
from isogym.assets.kinematics import Tree, frame_motion
from isogym.configs import MISSING, configclass
from isogym.errors import ConfigError
from isogym.rendering.markers import Marks, ShownEnv
from isogym.sensors.base import SampledSensorCfg
from isogym.sensors.mounted import MountedSensor, OffsetCfg
from isogym.sim import FactoryBase, ProxyArray
from isogym.sim.arrays import table


@configclass
class FrameTransformerCfg(SampledSensorCfg):
    """A sensor of the poses of some target frames, in the world and in a source frame.

    `prim_path` names the source: one body, site or merged link.
    """

    @configclass
    class FrameCfg:
        """One target frame, or several that a regex matches."""

        prim_path: str = MISSING
        """A regex for bodies of any articulation or, if it matches none, for sites or merged links."""
        name: str | None = None
        """Its entry in `target_frame_names`. None takes the name of what it matches, and several matches get both."""
        offset: OffsetCfg = OffsetCfg()
        """The target frame within the one that is matched."""

    class_type = "isogym.sensors:FrameTransformer"
    source_frame_offset: OffsetCfg = OffsetCfg()
    """The source frame within the one that `prim_path` names."""
    target_frames: list[FrameCfg] = MISSING
    """The targets, in the order of the columns of `data`."""
    debug_vis: bool = field(default=False, kw_only=True)
    """Whether videos and recordings show the axes of the source and of each target."""

    def check(self) -> None:
        super().check()
        if not self.target_frames:
            raise ConfigError("target_frames is empty.")


@wp.struct
class FrameTransformerState:
    """A frame transformer's arrays, as Warp functions take them. Frame 0 is the source, and the targets follow."""

    bodies: wp.array[int]
    """`[frame]`: the body that carries it, in its own articulation."""
    offsets: wp.array[wp.transform]
    """`[frame]`: its pose on that body."""
    pose: wp.array2d[wp.transform]
    """`[env, frame]`: its pose in the env's frame."""
    pose_w: wp.array2d[wp.transform]
    """`[env, frame]`: its pose in the world."""
    pose_source: wp.array2d[wp.transform]
    """`[env, frame]`: its pose in the source frame."""


@dataclass(frozen=True)
class FrameTransformerData:
    """The poses of the source and of `T` targets. Positions are in metres, and orientations are xyzw."""

    target_frame_names: list[str]
    """The name of each target's column."""
    source_pos_w: ProxyArray
    """`[N, 3]`: the source's position in the world."""
    source_quat_w: ProxyArray
    """`[N, 4]`: the source's orientation in the world."""
    target_pos_w: ProxyArray
    """`[N, T, 3]`: the targets' positions in the world."""
    target_quat_w: ProxyArray
    """`[N, T, 4]`: the targets' orientations in the world."""
    target_pos_source: ProxyArray
    """`[N, T, 3]`: the targets' positions in the source frame."""
    target_quat_source: ProxyArray
    """`[N, T, 4]`: the targets' orientations in the source frame."""


@wp.func(inline=True)
def _refresh(
    env: int,
    robot: ArticulationState,
    origins: wp.array[wp.vec3],
    tree: Tree,
    own_frames: wp.array[int],
    sensor: FrameTransformerState,
) -> None:
    for index in range(own_frames.shape[0]):
        frame = own_frames[index]
        pose = frame_motion(env, robot, tree, sensor.bodies[frame], sensor.offsets[frame]).pose
        sensor.pose[env, frame] = pose
        sensor.pose_w[env, frame] = wp.transform(pose.p + origins[env], pose.q)
    for frame in range(sensor.bodies.shape[0]):
        sensor.pose_source[env, frame] = wp.transform_inverse(sensor.pose[env, 0]) * sensor.pose[env, frame]


class FrameTransformer(FactoryBase, MountedSensor):
    """Tracks frames on any articulations, relative to one of them. Its `data` is a `FrameTransformerData`."""

    held_fields = ("pose", "pose_w", "pose_source")

    def _allocate(self, body_ids: wp.array) -> FrameTransformerData:
        frames, names = [(self.asset, self.row, self.mount * self.cfg.source_frame_offset.transform())], list[str]()
        for target in self.cfg.target_frames:
            found = match_frames(self.sim, target.prim_path)
            for each in found:
                row, mount = each.on_tree(self.sim)
                frames.append((asset_of(self.sim, each), row, mount * target.offset.transform()))
            own = [each.name for each in found]
            if target.name is not None:
                own = [target.name] if len(own) == 1 else [f"{target.name}/{each}" for each in own]
            names += own
        self.state, device, count = FrameTransformerState(), self.sim.device, (len(frames),)
        self.state.bodies = table([body for _, body, _ in frames], int, device)
        self.state.offsets = table([list(offset) for _, _, offset in frames], wp.transform, device)
        _, in_world, in_source = (
            each.torch for each in self._zeros(pose=count, pose_w=count, pose_source=count).values()
        )
        for asset in dict.fromkeys(asset for asset, _, _ in frames):
            own_frames = table([index for index, frame in enumerate(frames) if frame[0] is asset], int, device)
            self._keep_fresh(asset, _refresh, asset.data.tree, own_frames, self.state)
        poses = (
            ProxyArray.from_torch(each, wp.transform) for each in (in_world[:, 0], in_world[:, 1:], in_source[:, 1:])
        )
        self.sim.render_context.markers.add("Frames", self._draw, lambda: self.cfg.debug_vis)
        return FrameTransformerData(
            names, *(part for pose in poses for part in (pose.components(0, wp.vec3), pose.components(3, wp.quat)))
        )

    def _draw(self, shown: ShownEnv) -> Iterator[Marks]:
        yield Marks.frames(shown.row(self.state.pose_w))
