"""A policy that sees images beside its other observations, as a model of rsl_rl's."""

import itertools
from typing import Any

import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import MLP
from tensordict import TensorDict
from torch import Tensor, nn

from isogym.errors import ConfigError, unknown_name
from isogym.tasks.rsl_rl_pixels_cfg import ImageEncoderCfg

_ESTIMATOR_LAYERS = [256]


class ImageEncoder(nn.Module):
    """From images `[N, H, W, C]` of 0 to 255, as bytes or floats, to features `[N, cfg.features]`."""

    def __init__(self, shape: torch.Size, cfg: ImageEncoderCfg) -> None:
        super().__init__()
        self.patch, (height, width, colors) = cfg.patch, shape
        if height % cfg.patch or width % cfg.patch:
            raise ConfigError(f"encoder.patch={cfg.patch} must divide the sides of the image, {width} by {height}.")
        sizes, layers = [colors * cfg.patch**2, *cfg.channels], list[nn.Module]()
        for index, (before, after) in enumerate(itertools.pairwise(sizes)):
            layers += [nn.Conv2d(before, after, 3, stride=2 if index else 1, padding=1), nn.ReLU(inplace=True)]
        self.convolutions = nn.Sequential(*layers)
        cells = self.convolutions(torch.zeros(1, sizes[0], height // cfg.patch, width // cfg.patch)).numel()
        self.features = nn.Sequential(nn.Linear(cells, cfg.features), nn.LayerNorm(cfg.features))

    def forward(self, images: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        # Tensor cores want channels in eights, and last in memory. A patch's pixels, as channels, give both.
        rows = images.flatten(2).unflatten(2, (-1, self.patch * images.shape[3])).unflatten(1, (-1, self.patch))
        patches = (rows.transpose(2, 3).flatten(3).to(dtype) - 128) / 64  # exact in bfloat16
        maps = self.convolutions(patches.permute(0, 3, 1, 2))
        return self.features(maps.permute(0, 2, 3, 1).flatten(1))


class PixelStudent(MLPModel):
    """An MLP over its own observation groups and the features of every group that is an image."""

    def __init__(
        self,
        obs: TensorDict,
        *arguments: Any,
        encoder: dict[str, Any],
        estimated_group: str | None = None,
        **options: Any,
    ) -> None:
        self._cfg, self.estimated_group = ImageEncoderCfg(**encoder), estimated_group
        self._shapes = {name: each.shape[1:] for name, each in obs.items() if each.ndim == 4}
        if not self._shapes:
            raise ConfigError("A student from pixels needs an observation group that is an image, [H, W, C].")
        vectors = [name for name, each in obs.items() if each.ndim == 2]
        if estimated_group not in (None, *vectors):
            raise unknown_name("estimated_group", estimated_group, vectors)
        super().__init__(obs, *arguments, **options)
        self.encoders = nn.ModuleList([ImageEncoder(shape, self._cfg) for shape in self._shapes.values()])
        if estimated_group:
            self.estimator = MLP(self._get_latent_dim(), obs[estimated_group].shape[1], _ESTIMATOR_LAYERS, "elu")
        has_bfloat16 = any(each.is_cuda and torch.cuda.is_bf16_supported(False) for each in obs.values())
        self._dtype = torch.bfloat16 if self._cfg.bfloat16 and has_bfloat16 else torch.float32

    @property
    def image_encoders(self) -> dict[str, nn.Module]:
        """By the observation group that each reads."""
        return dict(zip(self._shapes, self.encoders, strict=True))

    def _get_latent_dim(self) -> int:
        return self.obs_dim + len(self._shapes) * self._cfg.features

    def get_latent(self, obs: TensorDict, *_: Any) -> Tensor:
        """What the MLP reads, `[N, size]`: the normalised observations, and then each image's features."""
        state = super().get_latent(obs)
        with torch.autocast(state.device.type, torch.bfloat16, self._dtype == torch.bfloat16, cache_enabled=False):
            features = [encode(obs[group], self._dtype) for group, encode in self.image_encoders.items()]
        return torch.cat([state, *(each.float() for each in features)], dim=1)
