"""Lift-Cube for a policy that finds the cube in a camera's image. docs/pixels.md describes it."""

import math

import torch
import warp as wp

from isogym.configs import clone, configclass, preset, replace
from isogym.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg
from isogym.envs.managers import ObservationGroupCfg, ObservationTermCfg, SceneEntityCfg
from isogym.rendering import TextureBankCfg
from isogym.sensors import (
    CameraCfg,
    CameraRandomizationCfg,
    FrameTransformerState,
    LightRandomizationCfg,
    PinholeCameraCfg,
    TextureRandomizationCfg,
)
from isogym.tasks.manipulation.cfg import ROBOT
from isogym.tasks.manipulation.lift import TOOL, cube_env_cfg, cube_position

SIDE_IN_PIXELS = 64
_DECIMETRES = 10.0
"""In these, the estimate's loss is of the size of the actions'."""


@configclass
class PixelLiftEnvCfg(ManagerBasedRLEnvCfg):
    """It trains in episodes of half the length, since the camera matters only until the cube is held."""

    def play_mode(self) -> None:
        """Lift-Cube's whole episodes. All randomisation stays on."""
        self.episode_length_s = cube_env_cfg().episode_length_s


@wp.func(inline=True)
def cube_from_tool(env: int, root_pose: wp.array[wp.transform], frames: FrameTransformerState) -> wp.vec3:
    """The cube's centre in the frame of the tool point, m."""
    return wp.transform_point(wp.transform_inverse(frames.pose[env, TOOL]), root_pose[env].p)


def camera_rgb(env: ManagerBasedRLEnv, sensor_cfg: SceneEntityCfg) -> torch.Tensor:
    """`[N, H, W, 3]`, from 0 to 255. Unlike `mdp.image`, it keeps no history, and so has nothing to do at a reset."""
    return env.scene[sensor_cfg.name].data.output["rgb"].torch


def _looks() -> CameraRandomizationCfg:
    """The cube stays some shade of orange. All else may have any colour, the cube's too."""
    bank = preset(
        default=TextureBankCfg(procedural=1024, patterns=["noise", "chequer", "stripes", "waves", "dots"]),
        unseen=TextureBankCfg(procedural=256, patterns=["bricks", "cells"], seed=1),
    )
    any_color = ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))
    return CameraRandomizationCfg(
        colors={"{ENV_REGEX_NS}/cube": ((0.8, 0.3, 0.0), (1.0, 0.55, 0.2)), ROBOT: any_color},
        textures=TextureRandomizationCfg(["/World/ground"], bank, size=(0.25, 1.5)),
        lights=LightRandomizationCfg(0.6, intensity=(0.6, 1.4), ambient=(0.7, 1.3), tint=0.1, sky_color=any_color),
    )


def _camera(
    prim_path: str,
    eye: tuple[float, float, float],
    turn: tuple[float, float, float],
    degrees: float,
    looks: CameraRandomizationCfg,
) -> CameraCfg:
    """`turn` is the roll, pitch and yaw, in degrees, of a camera that looks along X with Z up."""
    rotation = tuple(wp.quat_rpy(*map(math.radians, turn)))
    lens = PinholeCameraCfg(1.0, 2 * math.tan(math.radians(degrees / 2)), clipping_range=(0.01, 10.0))
    return CameraCfg(
        prim_path,
        width=SIDE_IN_PIXELS,
        height=SIDE_IN_PIXELS,
        offset=CameraCfg.OffsetCfg(eye, rotation, convention="world"),
        spawn=lens,
        # What a calibration leaves of the camera's pose and focal length.
        randomization=replace(looks, position=(0.005,) * 3, rotation=(math.radians(1),) * 3, focal_length=(0.98, 1.02)),
    )


def _wrist_camera(looks: CameraRandomizationCfg) -> CameraCfg:
    """On the hand's outer side, and so far forward that no finger hides the cube at the start."""
    return _camera(f"{ROBOT}/panda_hand/camera", (0.085, 0.0, 0.08), (0.0, -50.0, 180.0), 90.0, looks)


def _table_camera(looks: CameraRandomizationCfg) -> CameraCfg:
    """Across the table from the arm, and low enough to see under the hand."""
    return _camera("{ENV_REGEX_NS}/table_camera", (1.05, 0.0, 0.45), (0.0, 28.0, 180.0), 60.0, looks)


def _image_group(camera: str) -> ObservationGroupCfg:
    term = ObservationTermCfg(camera_rgb, params={"sensor_cfg": SceneEntityCfg(camera)})
    return ObservationGroupCfg(terms={"rgb": term}, flatten_terms=False)


def env_cfg() -> PixelLiftEnvCfg:
    """With the presets `table` and `both` for other cameras than the wrist's, and `unseen` for held-out textures."""
    cfg = PixelLiftEnvCfg(**vars(cube_env_cfg()))
    cfg.episode_length_s /= 2
    cfg.compute_final_obs = False  # distillation has no use for a second copy of every image
    cfg.scene.entities |= {
        "camera": preset(default=_wrist_camera(_looks()), table=_table_camera(_looks())),
        "second_camera": preset(default=None, both=_table_camera(CameraRandomizationCfg())),
    }
    teacher = cfg.observations["policy"]
    on_cube = teacher.terms["cube"].params
    places: dict[str, ObservationTermCfg | None] = {
        name: ObservationTermCfg(function, params=clone(on_cube), clip=(-1.0, 1.0), scale=_DECIMETRES)
        for name, function in (("from_base", cube_position), ("from_tool", cube_from_tool))
    }
    cfg.observations = {
        "policy": ObservationGroupCfg(
            terms={name: clone(each) for name, each in teacher.terms.items() if name != "cube"}
        ),
        "image": _image_group("camera"),
        "second_image": preset(default=None, both=_image_group("second_camera")),
        "teacher": teacher,
        "cube": ObservationGroupCfg(terms=places),
    }
    return cfg
