"""The joints that a clip moves, and where they put the robot's links."""

from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import BodyMotion, Tree, tree_tables, update_body_motion
from isogym.errors import ConfigError, unknown_name
from isogym.model import ArticulationModel
from isogym.sim.dispatch.cache import start_warp
from isogym.tasks.tracking.clips.clip import Clip


@wp.kernel(enable_backward=False, module="unique")
def _move_links(frames: ArticulationState, origins: wp.array[wp.vec3], tree: Tree, links: BodyMotion) -> None:
    update_body_motion(wp.tid(), frames, origins, tree, links)


class Skeleton:
    """A robot, and the joints that its clips have, in the order of a CSV's columns. By default, all of them.

    Its other joints stay at `rest`, which has an angle for every joint of the robot.
    """

    def __init__(
        self, model: ArticulationModel, joint_names: Sequence[str] | None = None, rest: np.ndarray | None = None
    ) -> None:
        own = [joint.name for joint in model.joints]
        self.model, self.joint_names = model, list(own if joint_names is None else joint_names)
        for name in self.joint_names:
            if name not in own:
                raise unknown_name("joint of the robot,", name, own)
            if self.joint_names.count(name) > 1:
                raise ConfigError(f"The clips' joint_names list {name} twice.")
        if model.fixed_base or any(joint.kind == "ball" for joint in model.joints):
            raise ConfigError("A robot that tracks clips needs a floating base, and no ball joints.")
        self._ids = [own.index(name) for name in self.joint_names]
        self._rest = np.zeros(len(own)) if rest is None else rest
        self.joints = [model.joints[index] for index in self._ids]
        start_warp()
        self._tree = tree_tables(model, "cpu")

    def breadth_first(self) -> list[int]:
        """Its joints' indices, sorted by their distance from the root."""
        depths = [0]
        for index, body in enumerate(self.model.bodies[1:], start=1):
            depths.append(depths[body.parent] + sum(joint.body == index for joint in self.model.joints))
        return sorted(range(len(self.joints)), key=lambda index: depths[self.joints[index].body])

    def joint_motion(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The positions and the velocities of all the robot's joints, each `[T, joints]`."""
        positions, velocities = np.zeros((2, len(clip.times), len(self._rest)), np.float32)
        positions[:] = self._rest
        positions[:, self._ids], velocities[:, self._ids] = clip.joint_pos, clip.joint_vel()
        return positions, velocities

    def link_motion(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """Each link's position and xyzw quaternion, `[T, links, 7]`, and its velocity and spin, `[T, links, 6]`."""
        frames, links, shape = ArticulationState(), BodyMotion(), (len(clip.times), len(self.model.bodies))
        with wp.ScopedDevice("cpu"):  # each frame takes the place of an env
            frames.root_pose = wp.array(np.hstack([clip.root_pos, clip.root_quat]), dtype=wp.transform)
            frames.root_velocity = wp.array(clip.root_velocity(), dtype=wp.spatial_vector)
            frames.joint_pos, frames.joint_vel = (wp.array(each, dtype=float) for each in self.joint_motion(clip))
            frames.body_mass, frames.body_com_pos_b = wp.zeros(shape), wp.zeros(shape, wp.vec3)
            links.body_link_pose_w, links.body_vel_w = wp.zeros(shape, wp.transform), wp.zeros(shape, wp.spatial_vector)
            wp.launch(_move_links, shape[0], [frames, wp.zeros(shape[0], wp.vec3), self._tree, links])
        return links.body_link_pose_w.numpy(), links.body_vel_w.numpy()
