"""Ray casters."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym import sensors as core_sensors
from isogym.configs import configclass
from isogym.configs.base import resolve_type
from isogym.errors import unknown_name
from isogym.isaaclab.assets.fields import public, rotations, scalars
from isogym.isaaclab.sensors.base import MountedSensor
from isogym.isaaclab.sensors.cameras import CameraPose, FixedCamera, clipped
from isogym.isaaclab.sim.stage import in_first_env
from isogym.math import quat_apply, quat_mul
from isogym.sensors.camera_cfg import OPENGL_IN
from isogym.sensors.ray_patterns import PatternBaseCfg
from isogym.sim.capture import constant


@configclass
class _GivenRays(PatternBaseCfg):
    starts: Any = None
    directions: Any = None

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.starts, self.directions


class RayCasterData:
    """`pos_w` and `quat_w` are the body's, `[N]`. In `ray_hits_w`, `[N, R]`, a miss is inf."""

    def __init__(self, caster: core_sensors.RayCaster) -> None:
        self._caster = caster
        self.pos_w, self.ray_hits_w = public(caster.data.pos_w), public(caster.data.ray_hits_w)

    @cached_property
    def quat_w(self) -> Any:
        return rotations([self._caster.asset], self._caster.data.quat_w)


class RayCaster(MountedSensor):
    """A height scan, or a lidar."""

    _may_be_new = True

    def _rays(self) -> tuple[torch.Tensor, torch.Tensor]:
        return resolve_type(self.cfg.pattern_cfg.func)(self.cfg.pattern_cfg, "cpu")

    def _make_core(self) -> Any:
        cfg, (starts, directions) = self.cfg, self._rays()
        self.num_rays = len(starts)
        alignment = {None: cfg.ray_alignment, True: "yaw", False: "base"}[cfg.attach_yaw_only]
        core_cfg = core_sensors.RayCasterCfg(
            prim_path=cfg.prim_path,
            pattern_cfg=_GivenRays(starts.double().numpy(), directions.double().numpy()),
            mesh_prim_paths=list(map(in_first_env, cfg.mesh_prim_paths)),
            ray_alignment=alignment,
            max_distance=cfg.max_distance,
            drift_range=tuple(cfg.drift_range),
            ray_cast_drift_range=cfg.ray_cast_drift_range,
            update_period=self._period(self._sim.step_dt),
        )
        return core_sensors.RayCaster(core_cfg)

    def _make_data(self) -> Any:
        return RayCasterData(self.core)

    @property
    def drift(self) -> Any:
        """`[N, 3]`, m."""
        return public(self.core.drift)


class RayCasterCameraData(CameraPose):
    """Images are `[N, H, W, 1]`, computed at each read."""

    def __init__(self, camera: "RayCasterCamera") -> None:
        self._caster, self._cfg, pattern = camera.core, camera.cfg, camera.cfg.pattern_cfg
        self.image_shape = (pattern.height, pattern.width)
        self.intrinsic_matrices = scalars(
            pattern.intrinsic_matrix().to(camera.device).repeat(camera.num_instances, 1, 1)
        )
        self._along_axis = camera._rays()[1][:, 0].to(camera.device)

    def _pose(self) -> tuple[torch.Tensor, torch.Tensor]:
        body, offset = self._caster.data, self._caster.cfg.offset
        turn = body.quat_w.torch
        arm, own = (constant(each, turn.device).expand(len(turn), -1) for each in (offset.pos, offset.rot))
        return body.pos_w.torch + quat_apply(turn, arm), quat_mul(turn, own)

    @property
    def output(self) -> dict[str, Any]:
        cfg, distances = self._cfg, self._caster.data.ray_distances.torch
        images = {}
        for name in cfg.data_types:
            depth = distances if name == "distance_to_camera" else distances * self._along_axis
            image = clipped(depth, cfg.depth_clipping_behavior, cfg.max_distance)
            images[name] = scalars(image.view(-1, *self.image_shape, 1))
        return images


class RayCasterCamera(RayCaster, FixedCamera):
    """Depth images."""

    def _rays(self) -> tuple[torch.Tensor, torch.Tensor]:
        for name in self.cfg.data_types:
            if name not in (kinds := ("distance_to_image_plane", "distance_to_camera")):
                raise unknown_name("data type of a RayCasterCamera,", name, kinds)
        pattern = self.cfg.pattern_cfg
        self.image_shape = (pattern.height, pattern.width)
        starts, directions = resolve_type(pattern.func)(pattern, pattern.intrinsic_matrix()[None], "cpu")
        return starts[0], directions[0]

    def _locate(self, core_cfg: Any) -> None:
        super()._locate(core_cfg)
        to_world = OPENGL_IN[self.cfg.offset.convention] * wp.quat_inverse(OPENGL_IN["world"])
        core_cfg.offset.rot = tuple(wp.quat(*core_cfg.offset.rot) * to_world)

    def _make_data(self) -> Any:
        return RayCasterCameraData(self)
