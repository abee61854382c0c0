"""Cameras, drawn by isogym's ray tracer."""

from typing import Any, NoReturn

import torch
import warp as wp

from isogym import sensors as core_sensors
from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab.assets.fields import public, scalars, vectors
from isogym.isaaclab.sensors.base import MountedSensor
from isogym.isaaclab.utils.quaternions import from_core, to_core
from isogym.math import quat_from_matrix, quat_mul
from isogym.math.cameras import convert_camera_frame_orientation_convention, create_rotation_matrix_from_view
from isogym.rendering import LightingCfg, WarpRendererCfg
from isogym.sensors.camera_cfg import OPENGL_IN
from isogym.sim.arrays import as_tensor
from isogym.sim.capture import constant

_DEPTHS = ("depth", "distance_to_image_plane", "distance_to_camera")
_CORE_TYPES = {name: name for name in ("rgb", "rgba", "normals", *_DEPTHS)} | {
    "instance_id_segmentation_fast": "segmentation"
}


def clipped(depth: torch.Tensor, behavior: str, farthest: float) -> torch.Tensor:
    """What lies too far stays inf with "none", and else becomes the "max" or "zero"."""
    return depth if behavior == "none" else torch.where(depth > farthest, farthest if behavior == "max" else 0.0, depth)


class CameraPose:
    """A camera's position, and its orientation in each convention."""

    def _pose(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Looking along X with Z up, xyzw."""
        raise NotImplementedError

    def _turned(self, convention: str) -> Any:
        turn, change = self._pose()[1], OPENGL_IN["world"] * wp.quat_inverse(OPENGL_IN[convention])
        return vectors(from_core(quat_mul(turn, constant(list(change), turn.device).expand_as(turn))))

    pos_w = property(lambda self: vectors(self._pose()[0]))
    quat_w_world = property(lambda self: self._turned("world"))
    quat_w_ros = property(lambda self: self._turned("ros"))
    quat_w_opengl = property(lambda self: self._turned("opengl"))


class FixedCamera:
    """Its place on its mount, and its lens, are its cfg's."""

    def _refuse_change(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError("A camera keeps its cfg's offset and lens. To move one, mount it on a kinematic object.")

    set_world_poses = set_world_poses_from_view = set_intrinsic_matrices = _refuse_change


class CameraData(CameraPose):
    """Images are `[N, H, W, C]`."""

    def __init__(self, camera: "Camera") -> None:
        self._core, self._cfg = camera.core.data, camera.cfg
        self.image_shape, self.intrinsic_matrices = camera.image_shape, public(self._core.intrinsic_matrices)
        self.info = {
            name: {"idToLabels": self._core.segmentation_paths} for name in self._cfg.data_types if "seg" in name
        }

    def _pose(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self._core.pos_w.torch, self._core.quat_w_world.torch

    @property
    def output(self) -> dict[str, Any]:
        cfg, images = self._cfg, {name: self._core.output[_CORE_TYPES[name]] for name in self._cfg.data_types}
        return {
            name: scalars(clipped(image.torch, cfg.depth_clipping_behavior, cfg.spawn.clipping_range[1]))
            if name in _DEPTHS and cfg.depth_clipping_behavior != "none"
            else public(image)
            for name, image in images.items()
        }


class Camera(MountedSensor):
    """Fixed in its env, or on a link. It sees only its own env, with the stage's textures and lights."""

    _may_be_new = True

    def _make_core(self) -> Any:
        cfg, lens = self.cfg, self.cfg.spawn
        if lens is None:
            raise ConfigError(f"The camera at {cfg.prim_path} needs a PinholeCameraCfg as its `spawn`.")
        for name in cfg.data_types:
            if name not in _CORE_TYPES or ("segmentation" in name and cfg.colorize_instance_id_segmentation):
                raise UnsupportedError(
                    f"isogym's cameras do not draw {name!r}. They have {', '.join(_CORE_TYPES)}: "
                    "the last with colorize_instance_id_segmentation=False."
                )
        self.image_shape, has_colors = (cfg.height, cfg.width), any(name.startswith("rgb") for name in cfg.data_types)
        core_cfg = core_sensors.CameraCfg(
            prim_path=cfg.prim_path,
            width=cfg.width,
            height=cfg.height,
            data_types=[_CORE_TYPES[name] for name in cfg.data_types],
            offset=core_sensors.CameraCfg.OffsetCfg(convention=cfg.offset.convention),
            spawn=core_sensors.PinholeCameraCfg(
                lens.focal_length,
                lens.horizontal_aperture,
                lens.vertical_aperture,
                tuple(lens.clipping_range),
                horizontal_aperture_offset=lens.horizontal_aperture_offset,
                vertical_aperture_offset=lens.vertical_aperture_offset,
            ),
            renderer_cfg=WarpRendererCfg(
                lighting=LightingCfg(from_stage=True),
                textures=has_colors,
                smooth_normals=has_colors or "normals" in cfg.data_types,
            ),
            update_period=cfg.update_period,
        )
        return core_sensors.Camera(core_cfg)

    def _make_data(self) -> CameraData:
        return CameraData(self)

    def set_intrinsic_matrices(self, matrices: Any, focal_length: float | None = None, env_ids: Any = None) -> None:
        """`[len(env_ids), 3, 3]`, in pixels. `focal_length` only sets USD's unit, so it changes no image."""
        self.core.set_intrinsic_matrices(matrices, env_ids)

    def set_world_poses(
        self, positions: Any = None, orientations: Any = None, env_ids: Any = None, convention: str = "ros"
    ) -> None:
        """Move these envs' cameras. One on a link goes on riding on it."""
        if orientations is not None:
            turns = to_core(as_tensor(orientations).float())
            orientations = convert_camera_frame_orientation_convention(turns, convention, "world")
        self.core.set_world_poses(positions, orientations, env_ids)

    def set_world_poses_from_view(self, eyes: Any, targets: Any, env_ids: Any = None) -> None:
        """Put these envs' cameras at `eyes`, upright, and looking at `targets`."""
        turns = quat_from_matrix(create_rotation_matrix_from_view(as_tensor(eyes).float(), as_tensor(targets).float()))
        self.core.set_world_poses(eyes, convert_camera_frame_orientation_convention(turns, "opengl", "world"), env_ids)

    def update(self, dt: float, force_recompute: bool = False) -> None:
        """Draw the images that are due."""
        self.core.update(dt, force_recompute)
        self._sim.core.dispatcher.replay(self.core.issue_render)


class TiledCamera(Camera):
    """Every camera here draws all envs at once."""


def save_images_to_file(images: Any, file_path: str) -> None:
    """Write `[N, H, W, C]` images, from 0 to 1, as one grid."""
    from PIL import Image  # few scripts need it

    count, height, width, channels = (pixels := torch.as_tensor(images)).shape
    across = round(count**0.5)
    padded = torch.nn.functional.pad(pixels.float(), (0, 0, 0, 0, 0, 0, 0, -count % across))
    grid = padded.view(-1, across, height, width, channels).transpose(1, 2).reshape(-1, across * width, channels)
    Image.fromarray((grid.clamp(0, 1) * 255).round().byte().squeeze(-1).cpu().numpy()).save(file_path)
