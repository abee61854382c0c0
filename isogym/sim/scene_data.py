"""Every body's world pose, for renderers and visualizers, whatever the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
import warp as wp

from isogym.errors import ConfigError, unknown_name
from isogym.math import matrix_from_quat
from isogym.sim.arrays import ProxyArray
from isogym.sim.simulation import Simulation


class SceneDataFormat:
    """The layouts that a consumer can ask for. Each array has one row a body."""

    @dataclass
    class Transform:
        """`transforms` has a `wp.transform` for each body: its position in the world, m, and its xyzw orientation."""

        transforms: wp.array | None = None

    @dataclass
    class Vec3_Quat:
        """`positions` has a `wp.vec3` for each body, in the world, m, and `orientations` a `wp.quat`."""

        positions: wp.array | None = None
        orientations: wp.array | None = None

    @dataclass
    class Matrix44:
        """`matrices` has a `wp.mat44` for each body, with its position in the last column."""

        matrices: wp.array | None = None


@wp.func(inline=True)
def _copy_points(env: int, source: wp.array2d[wp.vec3], target: wp.array2d[wp.vec3], first: int) -> None:
    for node in range(source.shape[1]):
        target[env, first + node] = source[env, node]


class SceneDataBackend:
    """Holds every body's world pose. Rows go env by env, and within one in the order of the assets and their bodies."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._paths = sim.model.body_paths()
        self.transform_count = sim.num_envs * len(self._paths)
        self.poses = sim.zeros(len(self._paths), dtype=wp.transform, contiguous=True)
        """`[N, bodies]`, as of the last update."""
        by_path = {each.prim_path: each for each in sim.deformables}
        self._deformables = [by_path[path] for path in sim.model.deformables]
        self.points = sim.zeros(sum(each.num_nodes for each in self._deformables), dtype=wp.vec3, contiguous=True)
        """`[N, nodes]`: those of each deformable in turn, in the env's frame."""

    @cached_property
    def transform_paths(self) -> list[str]:
        """The prim path of each row's body, with its own env's number in it."""
        plan = self._sim.clone_plan
        return [
            path.replace(plan.source, plan.env_path(env), 1) for env in range(plan.num_envs) for path in self._paths
        ]

    @property
    def transforms(self) -> SceneDataFormat.Transform:
        """The present poses, always at the same address."""
        self._sim.require_built()
        self._sim.dispatcher.replay(self.issue_update, None)
        return SceneDataFormat.Transform(self.poses.warp.flatten())

    def issue_update(self, envs: ProxyArray | None) -> None:
        """Sends to the dispatcher the refresh of `poses` and `points`, for an `[N]` mask of envs or for all."""
        first = 0
        for asset in self._sim.articulations:
            asset.data.issue_link_poses(self.poses.warp[:, first : first + asset.num_bodies], envs)
            first += asset.num_bodies
        first = 0
        for soft in self._deformables:
            self._sim.dispatcher.run(_copy_points, soft.state.nodal_pos, self.points, first, where=envs)
            first += soft.num_nodes


class _Manager(Protocol):
    def get_scene_data_backend(self) -> SceneDataBackend: ...


class _Context(Protocol):
    @property
    def physics_manager(self) -> _Manager: ...


class SceneDataProvider:
    """Gives renderers and visualizers every body's pose, in the same form whatever the physics backend."""

    def __init__(self, sim: _Context) -> None:
        self._context = sim

    @property
    def backend(self) -> SceneDataBackend:
        """The physics manager's store of the poses."""
        return self._context.physics_manager.get_scene_data_backend()

    @property
    def _sim(self) -> Simulation:
        return self.backend._sim

    @property
    def transform_count(self) -> int:
        """The number of bodies in all the envs together."""
        return self.backend.transform_count

    def issue_update(self, envs: ProxyArray) -> ProxyArray:
        """For a consumer inside a recorded step: refresh these envs, and return all poses as `[N, bodies]`."""
        self.backend.issue_update(envs)
        return self.backend.poses

    def poses_in(self, env: int) -> np.ndarray:
        """One env's poses in its own frame, on the host: `[bodies, 7]`, a position and then an xyzw quaternion."""
        self._sim.dispatcher.replay(self.backend.issue_update, self._sim.select_envs([env]))
        poses = self.backend.poses.torch[env].cpu().numpy().astype(float)
        poses[:, :3] -= self._sim.clone_plan.origins[env]
        return poses

    def points_in(self, env: int) -> np.ndarray:
        """The nodes of one env's deformables, `[nodes, 3]` in its own frame, as of the last `poses_in`."""
        return self.backend.points.torch[env].cpu().numpy().copy()

    def create_mapping(self, paths: Sequence[str]) -> wp.array:
        """For each of a consumer's paths, in its own order, the backend's row."""
        known = self.backend.transform_paths
        rows = {path: row for row, path in enumerate(known)}
        for path in paths:
            if path not in rows:
                raise unknown_name("body path", path, known[: len(known) // self._sim.num_envs])
        return wp.from_torch(torch.tensor([rows[path] for path in paths], dtype=torch.int32, device=self._sim.device))

    def get_transforms(self, output: Any, mapping: wp.array | None = None) -> Any:
        """Fill in and return `output`, one of `SceneDataFormat`. Arrays that it already has are written in place."""
        poses = wp.to_torch(self.backend.transforms.transforms)
        poses = poses if mapping is None else poses[wp.to_torch(mapping)]
        for name, (values, dtype) in _converted(poses, output).items():
            if (array := getattr(output, name)) is None:
                setattr(output, name, wp.from_torch(values.clone(memory_format=torch.contiguous_format), dtype))
            elif len(array) != len(values):
                raise ConfigError(f"{name} has {len(array)} rows, and {len(values)} are needed.")
            else:
                wp.to_torch(array).copy_(values)
        return output


def _converted(poses: torch.Tensor, output: Any) -> dict[str, tuple[torch.Tensor, Any]]:
    match output:
        case SceneDataFormat.Transform():
            return {"transforms": (poses, wp.transform)}
        case SceneDataFormat.Vec3_Quat():
            return {"positions": (poses[:, :3], wp.vec3), "orientations": (poses[:, 3:], wp.quat)}
        case SceneDataFormat.Matrix44():
            matrices = torch.eye(4, device=poses.device).repeat(len(poses), 1, 1)
            matrices[:, :3, :3], matrices[:, :3, 3] = matrix_from_quat(poses[:, 3:]), poses[:, :3]
            return {"matrices": (matrices, wp.mat44)}
    raise unknown_name("scene data format", type(output).__name__, ["Transform", "Vec3_Quat", "Matrix44"])
