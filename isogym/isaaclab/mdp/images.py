"""Isaac Lab's observations from cameras."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from isogym.envs.mdp.images import read_image
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.managers import SceneEntityCfg
from isogym.isaaclab.mdp.stock import StockClass
from isogym.isaaclab.utils import images as pixels
from isogym.math import orthogonalize_perspective_depth
from isogym.sim.arrays import as_tensor
from isogym.sim.capture import constant

_CAMERA = SceneEntityCfg("tiled_camera")
_RESNETS = ("resnet18", "resnet34", "resnet50", "resnet101")
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _read_camera_output(
    env: Any, sensor_cfg: SceneEntityCfg, data_type: str, convert_perspective_to_orthogonal: bool = False
) -> torch.Tensor:
    camera = env.scene[sensor_cfg.name]
    images = read_image(camera, data_type)
    if convert_perspective_to_orthogonal and data_type == "distance_to_camera":
        return orthogonalize_perspective_depth(images, as_tensor(camera.data.intrinsic_matrices))
    return images


def _resnet(name: str, device: Any) -> dict[str, Any]:
    def load() -> Any:
        import torchvision  # type: ignore[import-not-found]  # the project's own dependency

        return torchvision.models.get_model(name, weights="IMAGENET1K_V1").eval().to(device)

    def infer(model: Any, images: torch.Tensor) -> torch.Tensor:
        colors = (images.to(device) / 255 - constant(_IMAGENET_MEAN, device)) / constant(_IMAGENET_STD, device)
        return model(colors.movedim(-1, 1))

    return {"model": load, "inference": infer}


class image_features(StockClass):
    """What a frozen network makes of a camera's images: one of torchvision's ResNets, or of `model_zoo_cfg`.

    An entry of `model_zoo_cfg` has "model", which builds it, `inference(model, images)`, and perhaps "reset".
    """

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.model_zoo_cfg, self.model_name = self.setting("model_zoo_cfg"), self.setting("model_name")
        self.model_device = self.setting("model_device") or env.device
        zoo = self.model_zoo_cfg or {name: _resnet(name, self.model_device) for name in _RESNETS}
        if self.model_name not in zoo and self.model_name.startswith("theia"):
            raise UnsupportedError(
                f"isogym does not load {self.model_name}, which runs code from its download. "
                "Give it in model_zoo_cfg, or use a ResNet."
            )
        if self.model_name not in zoo:
            raise unknown_name("model_name", self.model_name, zoo)
        entry = zoo[self.model_name]
        self._model, self._inference_fn, self._reset_fn = entry["model"](), entry["inference"], entry.get("reset")

    def reset(self, env_ids: Any = None) -> None:
        if self._reset_fn is not None:
            self._reset_fn(self._model, env_ids)

    def __call__(
        self,
        env: Any,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        data_type: str = "rgb",
        convert_perspective_to_orthogonal: bool = False,
        model_zoo_cfg: dict[str, Any] | None = None,
        model_name: str = "resnet18",
        model_device: str | None = None,
        inference_kwargs: dict[str, Any] | None = None,
    ) -> torch.Tensor:
        images = _read_camera_output(env, sensor_cfg, data_type, convert_perspective_to_orthogonal)
        features = self._inference_fn(self._model, images.clone(), **inference_kwargs or {}).detach().to(images.device)
        return features if versions.is_2x() else features.flatten(1)


if versions.is_2x():

    def image(
        env: Any,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        data_type: str = "rgb",
        convert_perspective_to_orthogonal: bool = False,
        normalize: bool = True,
    ) -> torch.Tensor:
        """`[N, H, W, C]`. `normalize` centres "rgb", zeroes the depth of a miss, and brings normals within 0 to 1."""
        images = _read_camera_output(env, sensor_cfg, data_type, convert_perspective_to_orthogonal)
        is_scaled = data_type == "rgb" or pixels.is_depth_like(data_type) or pixels.is_normals_like(data_type)
        return pixels.normalize_camera_image(images, data_type) if normalize and is_scaled else images.clone()

else:

    class CameraImageBase(StockClass):
        """A camera's last `frame_stack` images: `[N, H, W, C * frame_stack]`, or with the channels first."""

        default_data_type = "rgb"
        _accepts: Callable[[str], bool] = staticmethod(lambda data_type: True)

        def __init__(self, cfg: Any, env: Any) -> None:
            super().__init__(cfg, env)
            if not self._accepts(data_type := cfg.params.get("data_type", self.default_data_type)):
                raise ConfigError(f"{type(self).__name__} cannot show the data type {data_type!r}.")
            length, channel_first = cfg.params.get("frame_stack", 1), bool(self.setting("channel_first"))
            self._frames = pixels.CameraFrameStack(env.num_envs, env.device, length, channel_first)

        def reset(self, env_ids: Any = None) -> None:
            self._frames.reset(env_ids)

    class image_rgb(CameraImageBase):
        """Colours, by `normalize_rgb`."""

        _accepts = staticmethod(pixels.is_rgb_like)

        def __call__(  # type: ignore[override]  # `out` is by keyword
            self,
            env: Any,
            sensor_cfg: SceneEntityCfg = _CAMERA,
            data_type: str = "rgb",
            normalize: bool = True,
            mean: float | None = None,
            channel_first: bool = False,
            frame_stack: int = 1,
            *,
            out: torch.Tensor | None = None,
        ) -> torch.Tensor:
            scale = functools.partial(pixels.normalize_rgb, mean=mean) if normalize else None
            result = self._frames(_read_camera_output(env, sensor_cfg, data_type)[..., :3], scale)
            return result if out is None else out.copy_(result)

    class image_depth(CameraImageBase):
        """Distances, m, by `normalize_depth`."""

        default_data_type, _accepts = "distance_to_image_plane", staticmethod(pixels.is_depth_like)

        def __call__(
            self,
            env: Any,
            sensor_cfg: SceneEntityCfg = _CAMERA,
            data_type: str = "distance_to_image_plane",
            convert_perspective_to_orthogonal: bool = False,
            normalize: bool = True,
            invalid_value: float = 0.0,
            max_depth: float | None = None,
            tanh_scale: float | None = None,
            channel_first: bool = False,
            frame_stack: int = 1,
        ) -> torch.Tensor:
            images = _read_camera_output(env, sensor_cfg, data_type, convert_perspective_to_orthogonal)
            scale = functools.partial(
                pixels.normalize_depth, invalid_value=invalid_value, max_depth=max_depth, tanh_scale=tanh_scale
            )
            return self._frames(images, scale if normalize else None)

    class image_normals(CameraImageBase):
        """Surface normals, by `normalize_normals`."""

        default_data_type, _accepts = "normals", staticmethod(pixels.is_normals_like)

        def __call__(
            self,
            env: Any,
            sensor_cfg: SceneEntityCfg = _CAMERA,
            normalize: bool = True,
            channel_first: bool = False,
            frame_stack: int = 1,
        ) -> torch.Tensor:
            images = _read_camera_output(env, sensor_cfg, "normals")
            return self._frames(images, pixels.normalize_normals if normalize else None)

    class image_segmentation(CameraImageBase):
        """Labels, by `normalize_segmentation`."""

        default_data_type = "semantic_segmentation"
        _accepts = staticmethod(lambda data_type: "segmentation" in data_type)

        def __call__(
            self,
            env: Any,
            sensor_cfg: SceneEntityCfg = _CAMERA,
            data_type: str = "semantic_segmentation",
            normalize: bool = True,
            channel_first: bool = False,
            frame_stack: int = 1,
        ) -> torch.Tensor:
            images = _read_camera_output(env, sensor_cfg, data_type)
            return self._frames(images, pixels.normalize_segmentation if normalize else None)

    class stacked_image(CameraImageBase):
        """Any data type, by `normalize_camera_image`."""

        def __call__(
            self,
            env: Any,
            sensor_cfg: SceneEntityCfg = _CAMERA,
            data_type: str = "rgb",
            frame_stack: int = 1,
            convert_perspective_to_orthogonal: bool = False,
            normalize: bool = True,
        ) -> torch.Tensor:
            images = _read_camera_output(env, sensor_cfg, data_type, convert_perspective_to_orthogonal)
            scale = functools.partial(pixels.normalize_camera_image, data_type=data_type)
            return self._frames(images, scale if normalize else None)
