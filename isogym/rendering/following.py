"""A camera that follows a robot."""

import math
from typing import Any

import numpy as np

from isogym.model import pose_matrix
from isogym.sim import SimulationContext

_TOWARD_EYE = np.array([-0.42, -0.84, 0.34])
_EASING = np.array([0.25, 0.25, 0.05])
"""The share of its lag that it makes up in a frame. It is slow in height, so that it does not bob with the gait."""
_MARGIN = 1.25


class Follower:
    def __init__(
        self, sim: SimulationContext, root: int, env: int, field_of_view: float, eye: Any = None, lookat: Any = None
    ) -> None:
        """`root` is a row of an env's scene data. Unless `eye` and `lookat` say, it frames the robots' present pose."""
        poses, self._root = sim.get_scene_data_provider().poses_in(env), root
        clouds, scales = [poses[:, :3]], sim.model.body_scales(env)
        for visual in sim.render_context.visuals:
            if visual.body >= 0:
                size = np.diag([*[scales[visual.body]] * 3, 1])
                pose = pose_matrix(poses[visual.body, :3], poses[visual.body, 3:]) @ size @ visual.pose
                clouds.append(visual.as_mesh()[0] @ pose[:3, :3].T + pose[:3, 3])
        points = np.concatenate(clouds) - poses[root, :3]
        self._lookat = (points.min(0) + points.max(0)) / 2 if lookat is None else np.array(lookat, float)
        radius = max(np.linalg.norm(points - self._lookat, axis=1).max(), 0.1)
        distance = _MARGIN * radius / math.tan(math.radians(field_of_view) / 2)
        self._eye = self._lookat + distance * _TOWARD_EYE if eye is None else np.array(eye, float)
        self._jump, self._position = 2 * radius, poses[root, :3]

    def aim(self, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The eye and what it looks at, for the next frame. It cuts to a robot that has jumped, as at a reset."""
        if np.isfinite(lag := poses[self._root, :3] - self._position).all():
            self._position = self._position + lag * (1.0 if np.linalg.norm(lag) > self._jump else _EASING)
        return self._position + self._eye, self._position + self._lookat
