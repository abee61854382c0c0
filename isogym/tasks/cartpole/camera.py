"""Balance the pole from pixels. The critic sees the joints."""

import dataclasses
import math

import gymnasium as gym

from isogym.configs import configclass
from isogym.envs import ObservationLayout, StackedImages
from isogym.envs.cfg import as_box
from isogym.sensors import CameraCfg, PinholeCameraCfg
from isogym.tasks.cartpole.cfg import CartpoleEnvCfg, CartpoleSceneCfg
from isogym.tasks.cartpole.env import CartpoleEnv, observe

FRAMES = 2


@configclass
class CartpoleCameraSceneCfg(CartpoleSceneCfg):
    camera: CameraCfg = CameraCfg(
        "{ENV_REGEX_NS}/camera",
        width=96,
        height=96,
        offset=CameraCfg.OffsetCfg(pos=(-5.0, 0.0, 2.0), convention="world"),
        spawn=PinholeCameraCfg(focal_length=24.0, horizontal_aperture=20.955, clipping_range=(0.1, 20.0)),
    )


@configclass
class CartpoleCameraEnvCfg(CartpoleEnvCfg):
    scene: CartpoleCameraSceneCfg = CartpoleCameraSceneCfg(num_envs=512)
    observation_space = (3 * FRAMES, 96, 96)  # type: ignore[assignment]
    """Its height and width follow the camera's."""
    state_space = 4
    initial_pole_angle_range = (-math.pi / 8, math.pi / 8)


class CartpoleCameraEnv(CartpoleEnv):
    cfg: CartpoleCameraEnvCfg
    warp_task = dataclasses.replace(
        CartpoleEnv.warp_task, observations={"policy": StackedImages("camera", FRAMES), "critic": observe}
    )

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, gym.spaces.Box]]:
        (actions, groups), camera = super()._make_spaces(), self.cfg.scene.camera
        return actions, groups | {"policy": as_box((3 * FRAMES, camera.height, camera.width), "observation_space")}

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        if group != "policy":
            return super().observation_layout(group)
        pixels = self.cfg.scene.camera.height * self.cfg.scene.camera.width
        return [ObservationLayout("camera", 3 * pixels, "sensor", history=FRAMES, function="StackedImages")]
