"""A pinhole camera in each env, fixed or on a link."""

import contextlib
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.frames import match_frames
from isogym.assets.kinematics import Tree, frame_motion
from isogym.errors import ConfigError, UnsupportedError
from isogym.rendering import View
from isogym.rendering.renderer import warn_of_lacking
from isogym.sensors.camera_cfg import IMAGES, OPENGL_IN, CameraCfg
from isogym.sensors.camera_randomization import Randomizer
from isogym.sensors.mounted import MountedSensor
from isogym.sim import FactoryBase, ProxyArray
from isogym.sim.arrays import ArrayLike, Saved, saved_fields, under
from isogym.sim.cloner import PROTOTYPE_PATH, prototype_path
from isogym.sim.selection import ByIndex, Ids

MAX_PIXELS = 2**31 - 1
"""Over all envs."""
_OPENGL_IN_WORLD = OPENGL_IN["world"]


@wp.struct
class CameraState:
    """A camera's arrays, as Warp functions take them. `CameraData` describes `pos_w` and `quat_w_world`."""

    view: View
    """Its lens, its pose and its images."""
    nominal: wp.transform
    """The cfg's pose in its mount, looking along X with Z up."""
    offset: wp.array[wp.transform]
    """Each env's present one."""
    age: wp.array[float]
    """Of the image, s."""
    is_due: wp.array[wp.bool]
    """`[env]`: whether a new image is to be drawn."""
    pos_w: wp.array[wp.vec3]
    quat_w_world: wp.array[wp.quat]


@dataclass(frozen=True)
class CameraData:
    """A camera's images, and where they were taken from. Every array is a live view."""

    output: dict[str, ProxyArray]
    """`[N, H, W, C]`, by data type. Colours are bytes, and normals are unit vectors in the world's axes.

    Where nothing is hit, depths are inf, and normals and segmentation are 0.
    """
    pos_w: ProxyArray
    """`[N, 3]`: where the present image was taken from, m."""
    quat_w_world: ProxyArray
    """`[N, 4]`, xyzw: how the camera was turned. With no turn, it looks along X with Z up."""
    intrinsic_matrices: ProxyArray
    """`[N, 3, 3]`, in pixels. The first pixel's middle is at (0.5, 0.5)."""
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


@wp.func(inline=True)
def _adopt_pose(env: int, camera: CameraState, origins: wp.array[wp.vec3]) -> None:
    """Change the offset, so that the camera moves from the view's pose to the one that its data has been given."""
    old = wp.transform(camera.view.pose[env].p, camera.view.pose[env].q * wp.quat_inverse(_OPENGL_IN_WORLD))
    new = wp.transform(camera.pos_w[env] - origins[env], wp.normalize(camera.quat_w_world[env]))
    offset = camera.offset[env] * wp.transform_inverse(old) * new
    camera.offset[env] = wp.transform(offset.p, wp.normalize(offset.q))
    camera.is_due[env] = True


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
    """A pinhole camera in each env, which sees only that env.

    `scene.update` draws the images that are due, and so does an env after a reset.
    """

    saved_fields = ("offset", "age", "is_due", "quat_w_world")
    saved_since: ClassVar[dict[str, int]] = {"intrinsics": 1}
    """The revision of the state format that added each of these `saved_arrays()`. An older state may lack them."""

    def __init__(self, cfg: CameraCfg) -> None:
        super().__init__(cfg)
        if (pixels := self.sim.num_envs * cfg.width * cfg.height) > MAX_PIXELS:
            raise ConfigError(f"The cameras have {pixels:,} pixels over all envs; the limit is {MAX_PIXELS:,}.")
        self.renderer = self.sim.render_context.get_renderer(self.cfg.renderer_cfg)
        if "normals" in self.cfg.data_types and "normals" not in self.renderer.features:
            raise UnsupportedError(f'renderer={self.renderer.cfg.name} does not draw "normals". Use renderer=warp.')

    def _match_bodies(self) -> list[tuple[Any, int]]:
        with contextlib.suppress(ConfigError):
            return self._mount_on(match_frames(self.sim, self.cfg.prim_path, any_prim=False))
        parent = prototype_path(self.cfg.prim_path).rpartition("/")[0]
        return self._mount_on([] if parent == PROTOTYPE_PATH else match_frames(self.sim, parent))

    def _allocate(self, body_ids: wp.array) -> CameraData:
        cfg, sim, view, context = self.cfg, self.sim, View(), self.sim.render_context
        view.width, view.height, view.clipping_range = cfg.width, cfg.height, wp.vec2(*cfg.spawn.clipping_range)
        view.pose, matrices = sim.zeros(dtype=wp.transform).warp, self._allocate_lens(view)
        output = self._allocate_images(view)
        self.renderer.views.append(view)
        self.view, self.state, offset = view, CameraState(), cfg.offset.transform()
        turn = offset.q * OPENGL_IN[cfg.offset.convention] * wp.quat_inverse(_OPENGL_IN_WORLD)
        self.state.view, self.state.nominal = view, self.mount * wp.transform(offset.p, turn)
        arrays = self._zeros(offset=(), age=(), is_due=(), pos_w=(), quat_w_world=())
        self._is_due = arrays["is_due"]
        arrays["offset"].torch.copy_(torch.tensor(list(self.state.nominal)))
        self._mount = (self.asset.state, self.asset.data.tree, self.row) if self.body_ids else None
        self._randomizer = Randomizer(sim, cfg.randomization, view, self.state.nominal, self.state.offset)
        asked = {"aperture offsets": any(view.principal_offset), "per-env intrinsics": self._randomizer.varies_lens}
        warn_of_lacking(self.renderer, asked)  # type: ignore[arg-type]
        return CameraData(output, arrays["pos_w"], arrays["quat_w_world"], matrices, dict(enumerate(context.paths, 1)))

    def _allocate_lens(self, view: View) -> ProxyArray:
        matrix = self.cfg.spawn.intrinsic_matrix(view.width, view.height)
        matrices = self.sim.zeros(dtype=wp.mat33, contiguous=True)
        matrices.torch.copy_(torch.from_numpy(matrix))
        view.focal_length, view.intrinsics = wp.vec2(matrix[0, 0], matrix[1, 1]), matrices.warp
        view.principal_offset = wp.vec2(matrix[0, 2] - view.width / 2, matrix[1, 2] - view.height / 2)
        return matrices

    def _allocate_images(self, view: Any) -> dict[str, ProxyArray]:
        images = {}
        for name in dict.fromkeys(map(IMAGES.__getitem__, self.cfg.data_types)):
            dtype = {"rgba": wp.uint32, "segmentation": wp.int32, "normals": wp.vec3}.get(name, wp.float32)
            setattr(view, name, (image := self.sim.zeros(view.height, view.width, dtype=dtype, contiguous=True)).warp)
            images[name] = image.torch.view(*image.torch.shape[:3], -1)
            if name == "rgba":
                images[name] = images[name].view(torch.uint8)
        return {
            name: ProxyArray.from_torch(images[IMAGES[name]][..., : 3 if name == "rgb" else 4])
            for name in self.cfg.data_types
        }

    def set_intrinsic_matrices(self, matrices: ArrayLike, env_ids: Ids = None) -> None:
        """Give these envs other lenses, from their next image on. `matrices` is `[3, 3]`, or one for each env.

        Only `fx`, `fy`, `cx` and `cy` are read. The lenses last through resets, unless the cfg randomises them.
        """
        warn_of_lacking(self.renderer, {"per-env intrinsics": True})
        ByIndex(env_ids, None).assign(matrices=(self.data.intrinsic_matrices.torch, matrices))

    def set_world_poses(
        self, positions: ArrayLike | None = None, orientations: ArrayLike | None = None, env_ids: Ids = None
    ) -> None:
        """Move these envs' cameras, as `data.pos_w` and `data.quat_w_world` describe them. None keeps that part.

        A camera on a link goes on riding on it. The move lasts through resets, unless the cfg randomises the pose.
        """
        envs, replay = self.sim.select_envs(env_ids), self.sim.dispatcher.replay
        replay(self._issue_placement, envs)
        given = {
            "positions": (self.data.pos_w.torch, positions),
            "orientations": (self.data.quat_w_world.torch, orientations),
        }
        ByIndex(env_ids, None).assign(**{name: pair for name, pair in given.items() if pair[1] is not None})
        replay(self._issue_adoption, envs)

    def update(self, dt: float, force_recompute: bool = False) -> None:
        """With `force_recompute`, draw every env now."""
        super().update(dt)
        if force_recompute:
            self._is_due.torch.fill_(True)
            self.sim.dispatcher.replay(self.issue_render)

    def issue_update(self, dt: float) -> None:
        self.sim.dispatcher.run(_grow_older, self.state, dt, float(self.cfg.update_period))

    def issue_reset(self, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(_restart, self.state, where=envs)
        self._randomizer.issue(envs)

    def _issue_placement(self, envs: ProxyArray) -> None:
        if self._mount:
            self.sim.dispatcher.run(_place_on_link, self.state, self.sim.origins, *self._mount, where=envs)
        else:
            self.sim.dispatcher.run(_place_fixed, self.state, self.sim.origins, self.sim.spawn_origins, where=envs)

    def _issue_adoption(self, envs: ProxyArray) -> None:
        self.sim.dispatcher.run(_adopt_pose, self.state, self.sim.origins, where=envs)

    def issue_render(self) -> None:
        run, due = self.sim.dispatcher.run, self._is_due
        self._issue_placement(due)
        self.sim.render_context.issue_update(self.renderer, due)
        self.renderer.issue_render(self.view, due)
        run(_mark_fresh, self.state, where=due)

    def saved_arrays(self) -> Saved:
        images = saved_fields(self.view, "pose", "rgba", "depth", "distance", "segmentation", "normals")
        context = self.sim.render_context
        arrays = super().saved_arrays() | images | {"colors": context.colors.values, "intrinsics": self.view.intrinsics}
        for name, part in (("lights", context.own_lights), ("textures", context.own_textures)):
            arrays |= under(name, part.saved_arrays()) if part else {}
        return arrays

    def restored(self) -> None:
        torch.add(wp.to_torch(self.view.pose)[:, :3], self.sim.env_origins, out=self.data.pos_w.torch)
