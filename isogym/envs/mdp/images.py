"""Camera images as observations, in torch. Images are `[N, H, W, C]`."""

from typing import Any

import torch

from isogym.configs.checks import require_count
from isogym.envs.managers import ManagerTermBase, SceneEntityCfg
from isogym.errors import unknown_name
from isogym.sim.arrays import as_tensor

__all__ = ["image"]

_CAMERA = SceneEntityCfg("camera")


def read_image(camera: Any, data_type: str) -> torch.Tensor:
    """A camera's present images of one data type: its own memory, not a copy."""
    if data_type not in camera.data.output:
        raise unknown_name("data_type of this camera,", data_type, camera.data.output)
    return as_tensor(camera.data.output[data_type])


def centred_colors(images: torch.Tensor, mean: float | None = None) -> torch.Tensor:
    """Bytes as floats from 0 to 1, less `mean`, or else less each image's own mean of that channel."""
    colors = images.float() / 255
    return colors - (colors.mean(dim=(1, 2), keepdim=True) if mean is None else mean)


class FrameHistory:
    """The last images of each env, joined along their channels, oldest first. After a reset, the first fills all."""

    def __init__(self, num_envs: int, device: str, length: int) -> None:
        require_count(frame_stack=length)
        self.length, self.is_empty = length, torch.ones(num_envs, dtype=torch.bool, device=device)
        self.frames: torch.Tensor | None = None

    def reset(self, env_ids: Any = None) -> None:
        """Forget these envs' images."""
        self.is_empty[slice(None) if env_ids is None else env_ids] = True

    def push(self, images: torch.Tensor) -> torch.Tensor:
        """Add this step's images, and return a new tensor with them and those before."""
        if self.length == 1:
            return images.clone()
        repeated = images.repeat(1, 1, 1, self.length)
        if self.frames is None:
            with torch.inference_mode(False):
                self.frames = torch.zeros(repeated.shape, dtype=images.dtype, device=images.device)
        shifted = torch.cat([self.frames[..., images.shape[-1] :], images], dim=-1)
        stacked = torch.where(self.is_empty[:, None, None, None], repeated, shifted)
        self.frames.copy_(stacked)
        self.is_empty.fill_(False)
        return stacked


class image(ManagerTermBase):
    """A camera's last `frame_stack` images, `[N, H, W, C * frame_stack]`, or with the channels first.

    With `normalize`, colours go from 0 to 1 less each image's mean of that channel, and a depth of inf becomes 0.
    """

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.history = FrameHistory(env.num_envs, env.device, cfg.params.get("frame_stack", 1))

    def reset(self, env_ids: Any = None) -> None:
        self.history.reset(env_ids)

    def __call__(
        self,
        env: Any,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        data_type: str = "rgb",
        normalize: bool = True,
        channel_first: bool = False,
        frame_stack: int = 1,
    ) -> torch.Tensor:
        images = read_image(env.scene[sensor_cfg.name], data_type)
        if normalize:
            images = centred_colors(images) if images.dtype == torch.uint8 else images.float().nan_to_num(0, 0, 0)
        stacked = self.history.push(images)
        return stacked.movedim(-1, 1) if channel_first else stacked
