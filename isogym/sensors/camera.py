"""A pinhole camera in each env, fixed or on a link."""

import contextlib
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.frames import match_frames
from isogym.assets.kinematics import Tree, frame_motion
from isogym.errors import ConfigError
from isogym.math.device import RandomStream, pose_from_xyz_rpy, uniform
from isogym.rendering import View
from isogym.sensors.camera_cfg import IMAGES, OPENGL_IN, CameraCfg
from isogym.sensors.mounted import MountedSensor
from isogym.sim import FactoryBase, ProxyArray
from isogym.sim.arrays import Saved, saved_fields, table
from isogym.sim.cloner import PROTOTYPE_PATH, prototype_path

MAX_PIXELS = 2**31 - 1
"""Over all envs."""
_OPENGL_IN_WORLD = OPENGL_IN["world"]


@wp.struct
class CameraState:
    view: View
    nominal: wp.transform
    """In its mount, looking along X with Z up."""
    offset: wp.array[wp.transform]
    age: wp.array[float]
    """Of the image, s."""
    is_due: wp.array[wp.bool]
    pos_w: wp.array[wp.vec3]
    quat_w_world: wp.array[wp.quat]


@dataclass(frozen=True)
class CameraData:
    output: dict[str, ProxyArray]
    """`[N, H, W, C]`, by data type. Colours are bytes. Where nothing is hit, depths are inf and segmentation is 0."""
    pos_w: ProxyArray
    """Where the present image was taken from."""
    quat_w_world: ProxyArray
    """Looking along X, with Z up."""
    intrinsic_matrices: ProxyArray
    segmentation_paths: dict[int, str]
    """The prim that each number stands for, as the first env has it."""


@wp.func(inline=True)
def _grow_older(env: int, camera: CameraState, dt: float, period: float) -> None:
    camera.age[env] = camera.age[env] + dt
    if camera.age[env] > period - 0.5 * dt:
        camera.is_due[env] = True


@wp.func(inline=True)
def _restart(env: int, camera: CameraState) -> None:
    camera.is_due[env] = True
    camera.offset[env] = camera.nominal


@wp.func(inline=True)
def _shake(env: int, camera: CameraState, rng: RandomStream, most: wp.spatial_vector) -> None:
    draws = wp.spatial_vector()
    for axis in range(6):
        draws[axis] = uniform(env, rng, wp.vec2(-most[axis], most[axis]))
    camera.offset[env] = camera.nominal * pose_from_xyz_rpy(draws)


@wp.func(inline=True)
def _paint(
    env: int, colors: wp.array2d[wp.vec3], visuals: wp.array[int], rng: RandomStream, least: wp.vec3, most: wp.vec3
) -> None:
    color = wp.vec3()
    for channel in range(3):
        color[channel] = uniform(env, rng, wp.vec2(least[channel], most[channel]))
    for index in range(visuals.shape[0]):
        colors[env, visuals[index]] = color


@wp.func(inline=True)
def _set_pose(env: int, camera: CameraState, origins: wp.array[wp.vec3], pose: wp.transform) -> None:
    camera.view.pose[env] = wp.transform(pose.p, pose.q * _OPENGL_IN_WORLD)
    camera.pos_w[env] = pose.p + origins[env]
    camera.quat_w_world[env] = pose.q


@wp.func(inline=True)
def _place_fixed(env: int, camera: CameraState, origins: wp.array[wp.vec3], spawn_origins: wp.array[wp.vec3]) -> None:
    _set_pose(env, camera, origins, wp.transform(spawn_origins[env], wp.quat_identity()) * camera.offset[env])


@wp.func(inline=True)
def _place_on_link(
    env: int, camera: CameraState, origins: wp.array[wp.vec3], robot: ArticulationState, tree: Tree, body: int
) -> None:
    _set_pose(env, camera, origins, frame_motion(env, robot, tree, body, camera.offset[env]).pose)


@wp.func(inline=True)
def _mark_fresh(env: int, camera: CameraState) -> None:
    camera.age[env] = 0.0
    camera.is_due[env] = False


class Camera(FactoryBase, MountedSensor):
    """It sees only its own env. `scene.update` draws the images that are due, and so does an env after a reset."""

    saved_fields = ("offset", "age", "is_due", "quat_w_world")

    def __init__(self, cfg: CameraCfg) -> None:
        super().__init__(cfg)
        if (pixels := self.sim.num_envs * cfg.width * cfg.height) > MAX_PIXELS:
            raise ConfigError(f"The cameras have {pixels:,} pixels over all envs; the limit is {MAX_PIXELS:,}.")
        self.renderer = self.sim.render_context.get_renderer(self.cfg.renderer_cfg)

    def _match_bodies(self) -> list[tuple[Any, int]]:
        with contextlib.suppress(ConfigError):
            return self._mount_on(match_frames(self.sim, self.cfg.prim_path, any_prim=False))
        parent = prototype_path(self.cfg.prim_path).rpartition("/")[0]
        return self._mount_on([] if parent == PROTOTYPE_PATH else match_frames(self.sim, parent))

    def _allocate(self, body_ids: wp.array) -> CameraData:
        cfg, sim, view, context = self.cfg, self.sim, View(), self.sim.render_context
        view.width, view.height, view.clipping_range = cfg.width, cfg.height, wp.vec2(*cfg.spawn.clipping_range)
        across, down = cfg.spawn.focal_lengths(cfg.width, cfg.height)
        view.focal_length, view.pose = wp.vec2(across, down), sim.zeros(dtype=wp.transform).warp
        output = self._allocate_images(view)
        self.renderer.views.append(view)
        self.view, self.state, offset = view, CameraState(), cfg.offset.transform()
        turn = offset.q * OPENGL_IN[cfg.offset.convention] * wp.quat_inverse(_OPENGL_IN_WORLD)
        self.state.view, self.state.nominal = view, self.mount * wp.transform(offset.p, turn)
        arrays = self._zeros(offset=(), age=(), is_due=(), pos_w=(), quat_w_world=())
        self._is_due = arrays["is_due"]
        self._mount = (self.asset.state, self.asset.data.tree, self.row) if self.body_ids else None
        self._paints = [
            (table(context.colors.find(path), int, sim.device), sim.rng, wp.vec3(*least), wp.vec3(*most))
            for path, (least, most) in cfg.randomization.colors.items()
        ]
        matrix = [[across, 0.0, cfg.width / 2], [0.0, down, cfg.height / 2], [0.0, 0.0, 1.0]]
        matrices = ProxyArray.from_torch(torch.tensor(matrix, device=sim.device).repeat(sim.num_envs, 1, 1), wp.mat33)
        return CameraData(output, arrays["pos_w"], arrays["quat_w_world"], matrices, dict(enumerate(context.paths, 1)))

    def _allocate_images(self, view: Any) -> dict[str, ProxyArray]:
        images = {}
        for name in dict.fromkeys(map(IMAGES.__getitem__, self.cfg.data_types)):
            dtype = {"rgba": wp.uint32, "segmentation": wp.int32}.get(name, wp.float32)
            setattr(view, name, (image := self.sim.zeros(view.height, view.width, dtype=dtype, contiguous=True)).warp)
            images[name] = image.torch[..., None].view(torch.uint8) if name == "rgba" else image.torch[..., None]
        return {
            name: ProxyArray.from_torch(images[IMAGES[name]][..., : 3 if name == "rgb" else 4])
            for name in self.cfg.data_types
        }

    def update(self, dt: float, force_recompute: bool = False) -> None:
        """With `force_recompute`, draw every env now."""
        super().update(dt)
        if force_recompute:
            self._is_due.torch.fill_(True)
            self.sim.dispatcher.replay(self.issue_render)

    def issue_update(self, dt: float) -> None:
        self.sim.dispatcher.run(_grow_older, self.state, dt, float(self.cfg.update_period))

    def issue_reset(self, envs: ProxyArray) -> None:
        run, ranges = self.sim.dispatcher.run, self.cfg.randomization
        run(_restart, self.state, where=envs)
        if any(most := (*ranges.position, *ranges.rotation)):
            run(_shake, self.state, self.sim.rng, wp.spatial_vector(*most), where=envs)
        for arguments in self._paints:
            run(_paint, self.sim.render_context.colors.values, *arguments, where=envs)

    def issue_render(self) -> None:
        run, due = self.sim.dispatcher.run, self._is_due
        if self._mount:
            run(_place_on_link, self.state, self.sim.origins, *self._mount, where=due)
        else:
            run(_place_fixed, self.state, self.sim.origins, self.sim.spawn_origins, where=due)
        self.sim.render_context.issue_update(self.renderer, due)
        self.renderer.issue_render(self.view, due)
        run(_mark_fresh, self.state, where=due)

    def saved_arrays(self) -> Saved:
        images = saved_fields(self.view, "pose", "rgba", "depth", "distance", "segmentation")
        return super().saved_arrays() | images | {"colors": self.sim.render_context.colors.values}

    def restored(self) -> None:
        torch.add(wp.to_torch(self.view.pose)[:, :3], self.sim.env_origins, out=self.data.pos_w.torch)
