"""Isaac Lab's randomisation of how things look. It has no meaning unless a camera takes colour images."""

import re
from typing import Any

import torch

from isogym.errors import UnsupportedError
from isogym.isaaclab import notices, versions
from isogym.isaaclab.managers import SceneEntityCfg
from isogym.isaaclab.mdp.draws import as_index, pick
from isogym.isaaclab.mdp.stock import StockClass, core_of
from isogym.math import sample_uniform
from isogym.rendering import TextureBankCfg
from isogym.sensors import Camera
from isogym.sim.capture import constant

_TEXTURE_RESOLUTION = 256


class _VisualEvent(StockClass):
    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        cameras = [each for each in core_of(env).scene.sensors.values() if isinstance(each, Camera)]
        self.is_seen = any(name.startswith("rgb") for camera in cameras for name in camera.cfg.data_types)
        if not self.is_seen:
            notices.accept(type(self).__qualname__, "no camera takes colour images")

    def _paths(self, asset_cfg: SceneEntityCfg, under: str = "") -> list[str]:
        """A regex for each selected body that can be seen, or else one for a prim of the asset."""
        asset, context = self._env.scene[asset_cfg.name].core, core_of(self._env).sim.render_context
        if under:
            return [f"{re.escape(asset.prim_path)}/{under.removeprefix('/')}"]
        ids = torch.arange(asset.num_bodies)[as_index(asset_cfg.body_ids, self.device)].tolist()
        paths = [re.escape(asset.model.bodies[body].path) for body in ids]
        return [path for path in paths if any(re.match(f"{path}(/|$)", each) for each in context.paths)]


class _ColorEvent(_VisualEvent):
    def _paint(self, env_ids: Any, asset_cfg: SceneEntityCfg, colors: Any, under: str = "") -> None:
        """Each selected body, or else all that lies under one prim of the asset, gets a colour of its own."""
        if not self.is_seen:
            return
        context = core_of(self._env).sim.render_context
        count = len(pick(context.colors.values.torch, env_ids, None))
        for path in self._paths(asset_cfg, under):
            context.colors.set(path, self._draw(colors, count)[:, None], env_ids)

    def _draw(self, colors: Any, count: int) -> torch.Tensor:
        """From `{"r": (lower, upper), ...}`, or else from a list of choices."""
        if isinstance(colors, dict):
            lower, upper = constant([colors[channel] for channel in "rgb"], self.device, torch.float32).T
            return sample_uniform(lower, upper, (count, 3), self.device)
        return constant(colors, self.device, torch.float32)[torch.randint(len(colors), (count,), device=self.device)]


class randomize_visual_texture_material(_VisualEvent):
    """Covers each selected body with one of the image files, turned by an angle in radians. One repeat spans 1 m."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._images = range(0)
        if self.is_seen:
            bank = TextureBankCfg(files=list(cfg.params["texture_paths"]), resolution=_TEXTURE_RESOLUTION)
            self._images = core_of(env).sim.render_context.textures.add(bank)

    def __call__(
        self,
        env: Any,
        env_ids: Any,
        event_name: str,
        asset_cfg: SceneEntityCfg,
        texture_paths: list[str],
        texture_rotation: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        if not self._images:
            return
        textures = core_of(env).sim.render_context.textures
        count = len(pick(textures.image.torch, env_ids, None))
        for path in self._paths(asset_cfg):
            images = torch.randint(self._images.start, self._images.stop, (count,), device=self.device)
            textures.set(path, images, 1.0, sample_uniform(*texture_rotation, (count,), self.device), env_ids)


class randomize_visual_color(_ColorEvent):
    """Draws RGB colours, from 0 to 1, among a list or within `{"r": (lower, upper), "g": ..., "b": ...}`."""

    def __call__(
        self, env: Any, env_ids: Any, event_name: str, asset_cfg: SceneEntityCfg, colors: Any, mesh_name: str = ""
    ) -> None:
        self._paint(env_ids, asset_cfg, colors, mesh_name)


if not versions.is_2x():

    class randomize_visual_material(_VisualEvent):
        """Accepted if no camera would see it, and refused otherwise."""

        def __init__(self, cfg: Any, env: Any) -> None:
            super().__init__(cfg, env)
            if self.is_seen:
                raise UnsupportedError(
                    "isogym does not support randomize_visual_material where a camera would see it. Use "
                    "randomize_visual_color or randomize_visual_texture_material instead."
                )

        def __call__(self, env: Any, env_ids: Any, materials: Any, channels: dict[str, Any]) -> None:
            """There is nothing to write."""

    class randomize_visual_shape(_ColorEvent):
        """Draws the channel "color": among its "choices", between two colours, or within ranges of r, g and b."""

        def __init__(self, cfg: Any, env: Any) -> None:
            super().__init__(cfg, env)
            if self.is_seen and list(cfg.params["channels"]) != ["color"]:
                raise UnsupportedError('randomize_visual_shape draws only the channel "color". Leave out the others.')

        def __call__(self, env: Any, env_ids: Any, asset_cfg: SceneEntityCfg, channels: dict[str, Any]) -> None:
            colors = channels.get("color", {})
            if not isinstance(colors, dict):
                colors = dict(zip("rgb", zip(*colors, strict=True), strict=True))
            self._paint(env_ids, asset_cfg, colors.get("choices", colors))
