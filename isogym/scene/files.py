"""A whole file as a scene of named entities."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Tf, Usd, UsdLux, UsdShade

from isogym.assets import ArticulationCfg, AssetBaseCfg, RigidObjectCfg
from isogym.configs import replace
from isogym.configs.checks import require_count
from isogym.errors import UnsupportedError, unknown_name
from isogym.model import MUJOCO_COMPLIANCE, ArticulationModel, Camera, Keyframe, Options, pose_vector
from isogym.rendering import LightingCfg
from isogym.scene.interactive_scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import CameraCfg, PinholeCameraCfg
from isogym.sim import PhysicsCfg, SimulationCfg, SimulationContext, physics_cfg
from isogym.usd.account import unwarned
from isogym.usd.attributes import authored, prims_under
from isogym.usd.mjc.options import parse_options
from isogym.usd.spawners import new_stage
from isogym.usd.whole_files import SceneFileCfg, WholeFile


def file_cfgs(
    path: str | Path,
    num_envs: int | None = None,
    physics: str | PhysicsCfg = "fused",
    device: str | None = None,
    *,
    keyframe: str | None = None,
    cameras: Mapping[str, tuple[int, int]] | None = None,
    **options: Any,
) -> tuple[SimulationCfg, InteractiveSceneCfg]:
    """The settings and the entities of an MJCF, USD or URDF file, for a task to edit and build.

    Each tree of bodies is an entity under its first link's name, and the world's own colliders are "world". A file of
    MuJoCo's gives its step and gravity, and to a backend that is chosen by name its integrator, cone and `impratio`.
    A `keyframe` becomes the default state. The file's `cameras` that are named, each with a width and a height, become
    sensors. `options` are fields of `FileCfg`.
    """
    return _cfgs(_opened(path, options), num_envs, physics, device, keyframe, cameras)


def _opened(path: str | Path, options: dict[str, Any]) -> WholeFile:
    with unwarned():  # its spawner warns, when the scene is built
        return WholeFile.open(SceneFileCfg(path, **options))


def _cfgs(
    whole: WholeFile,
    num_envs: int | None,
    physics: str | PhysicsCfg,
    device: str | None,
    keyframe: str | None,
    cameras: Mapping[str, tuple[int, int]] | None,
) -> tuple[SimulationCfg, InteractiveSceneCfg]:
    spawn = whole.cfg
    sim = SimulationCfg(device=device, physics=physics_cfg(physics) if isinstance(physics, str) else physics)
    if stated := parse_options(whole.root):
        sim.dt, sim.gravity = stated.timestep, stated.gravity
        if spawn.conventions == "mujoco":
            sim.contact_compliance, sim.limit_compliance = replace(MUJOCO_COMPLIANCE), replace(MUJOCO_COMPLIANCE)
        if isinstance(physics, str):
            sim.physics = physics_cfg(physics).with_options(stated)
    prims = [Tf.MakeValidIdentifier(tree.name) for tree in whole.trees]
    file = _unused("file", [*prims, *(tree.name for tree in whole.trees)])
    entities: dict[str, Any] = {file: AssetBaseCfg(f"{{ENV_REGEX_NS}}/{file}", spawn)}
    for index, tree in enumerate(whole.trees):
        prims[index] = _unused(prims[index], [file, *prims[:index]])
        kind = ArticulationCfg if tree.has_joints else RigidObjectCfg
        entities[tree.name] = kind(f"{{ENV_REGEX_NS}}/{prims[index]}", tree.spawner(file))
    if keyframe is not None:
        key = _named(whole.model.keyframes, keyframe, f"keyframe of {spawn.file().name},")
        for tree, articulation in zip(whole.trees, whole.model.articulations.values(), strict=True):
            entities[tree.name].init_state = initial_state(articulation, key)
    has_looks = bool(cameras) and any(map(_is_more_than_a_color, prims_under(whole.root)))
    for name, size in (cameras or {}).items():
        camera = _named(whole.model.cameras, name, f"camera of {spawn.file().name},")
        link = camera.frame.body.replace(str(whole.root.GetPath()), f"/{file}", 1)
        prims.append(_unused(f"{Tf.MakeValidIdentifier(name)}_sensor", prims))
        sensor = _sensor(camera, f"{{ENV_REGEX_NS}}{link}/{prims[-1]}", *size)
        if has_looks:  # a plain file keeps the fast setting
            lighting = LightingCfg(from_stage=True)
            if stated:  # MuJoCo's, for a file without a skybox
                lighting.sky_color = (0.0, 0.0, 0.0)
            sensor.renderer_cfg = replace(sensor.renderer_cfg, textures=True, smooth_normals=True, lighting=lighting)
        entities[_unused(name, list(entities))] = sensor
    return sim, InteractiveSceneCfg(num_envs=num_envs, entities=entities)


def _is_more_than_a_color(prim: Usd.Prim) -> bool:
    is_translucent = any(0 < each < 1 for each in authored(prim, "primvars:displayOpacity", default=()))
    return prim.IsA(UsdShade.Shader) or prim.HasAPI(UsdLux.LightAPI) or is_translucent


def file_options(path: str | Path) -> Options | None:
    """How a file asks to be stepped, if it says."""
    stage = new_stage()
    return parse_options(SceneFileCfg(path).read(stage, Sdf.Path("/file")))


def load_scene(
    path: str | Path,
    num_envs: int = 1,
    physics: str | PhysicsCfg = "fused",
    device: str | None = None,
    *,
    keyframe: str | None = None,
    cameras: Mapping[str, tuple[int, int]] | None = None,
    **options: Any,
) -> InteractiveScene:
    """`file_cfgs`, built and reset, with a keyframe's controls. Step it with `scene.sim`, and close that."""
    whole = _opened(path, options)
    sim_cfg, scene_cfg = _cfgs(whole, num_envs, physics, device, keyframe, cameras)
    sim = SimulationContext(sim_cfg)
    try:
        with whole.reused():
            scene = InteractiveScene(scene_cfg)
        sim.reset()
        if keyframe is not None:
            _write_controls(scene, _named(sim.model.keyframes, keyframe, "keyframe"))
    except BaseException:
        sim.close()
        raise
    return scene


def initial_state(model: ArticulationModel, key: Keyframe) -> ArticulationCfg.InitialStateCfg:
    """What a keyframe says of one articulation."""
    state, base = ArticulationCfg.InitialStateCfg(), model.bodies[0]
    if base.path in key.root_poses:
        x, y, z, *xyzw = pose_vector(pose := key.root_poses[base.path]).tolist()
        state.pos, state.rot = (x, y, z), (xyzw[0], xyzw[1], xyzw[2], xyzw[3])
        linear, angular = np.reshape(key.root_velocities.get(base.path, [0.0] * 6), (2, 3))
        at_centre = linear + np.cross(angular, pose[:3, :3] @ base.com)
        state.lin_vel, state.ang_vel = tuple(at_centre.tolist()), tuple(angular.tolist())
    for values, stated in ((state.joint_pos, key.joint_pos), (state.joint_vel, key.joint_vel)):
        for joint in model.joints:
            if joint.path in stated and not joint.mimic:
                values[re.escape(joint.name)] = stated[joint.path][joint.axis if joint.kind == "ball" else 0]
    return state


def _write_controls(scene: InteractiveScene, key: Keyframe) -> None:
    if actuators := scene.sim.model.actuators:
        scene.mechanisms.set_ctrl_index(ctrl=[key.controls.get(each.path, 0.0) for each in actuators])
    if activations := [key.activations.get(each.path, 0.0) for each in actuators if each.dynamics != "none"]:
        scene.mechanisms.write_activation_to_sim_index(activation=activations)


def _sensor(camera: Camera, prim_path: str, width: int, height: int) -> CameraCfg:
    if camera.orthographic or camera.mode != "fixed":
        raise UnsupportedError(f"The camera {camera.name!r} must have a perspective and mode='fixed' to be a sensor.")
    require_count(width=width, height=height)
    x, y, z, *turn = pose_vector(camera.frame.pose).tolist()
    offset = CameraCfg.OffsetCfg((x, y, z), (turn[0], turn[1], turn[2], turn[3]), convention="opengl")
    lens = PinholeCameraCfg(1.0, 2 * math.tan(camera.field_of_view / 2) * width / height)
    return CameraCfg(prim_path=prim_path, width=width, height=height, offset=offset, spawn=lens)


def _named(parts: list[Any], name: str, kind: str) -> Any:
    if name not in (names := [each.name for each in parts]):
        raise unknown_name(kind, name, names)
    return parts[names.index(name)]


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name
