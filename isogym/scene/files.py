"""A whole file as a scene of named entities."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf

from isogym.assets import ArticulationCfg, AssetBaseCfg, RigidObjectCfg
from isogym.errors import unknown_name
from isogym.model import MUJOCO_COMPLIANCE, ArticulationModel, Keyframe, Options, pose_vector
from isogym.scene.interactive_scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import PhysicsCfg, SimulationCfg, SimulationContext, physics_cfg
from isogym.usd.account import unwarned
from isogym.usd.mjc.options import parse_options
from isogym.usd.whole_files import SceneFileCfg, TreeCfg, WholeFile


def file_cfgs(
    path: str | Path,
    num_envs: int | None = None,
    physics: str | PhysicsCfg = "fused",
    device: str | None = None,
    *,
    keyframe: str | None = None,
    **options: Any,
) -> tuple[SimulationCfg, InteractiveSceneCfg]:
    """The settings and the entities of an MJCF, USD or URDF file, for a task to edit and build.

    Each tree of bodies is an entity under its first link's name, and the world's own colliders are "world". A file of
    MuJoCo's gives its step and gravity, and to a backend that is chosen by name its integrator, cone and `impratio`.
    A `keyframe` becomes the default state. `options` are fields of `FileCfg`.
    """
    spawn = SceneFileCfg(path, **options)
    with unwarned():  # it is read again when the scene is built
        whole = WholeFile.open(spawn)
    sim = SimulationCfg(device=device, physics=physics_cfg(physics) if isinstance(physics, str) else physics)
    if stated := parse_options(whole.root):
        sim.dt, sim.gravity = stated.timestep, stated.gravity
        if spawn.conventions == "mujoco":
            sim.contact_compliance = sim.limit_compliance = MUJOCO_COMPLIANCE
        if isinstance(physics, str):
            sim.physics = physics_cfg(physics).with_options(stated)
    prims = [Tf.MakeValidIdentifier(tree.name) for tree in whole.trees]
    file = _unused("file", [*prims, *(tree.name for tree in whole.trees)])
    entities: dict[str, Any] = {file: AssetBaseCfg(f"{{ENV_REGEX_NS}}/{file}", spawn)}
    for index, tree in enumerate(whole.trees):
        prims[index] = _unused(prims[index], [file, *prims[:index]])
        kind = ArticulationCfg if tree.has_joints else RigidObjectCfg
        entities[tree.name] = kind(f"{{ENV_REGEX_NS}}/{prims[index]}", TreeCfg(f"../{file}/{tree.link}"))
    if keyframe is not None:
        model = whole.parse()
        if keyframe not in (keys := {each.name: each for each in model.keyframes}):
            raise unknown_name(f"keyframe of {spawn.file().name},", keyframe, keys)
        for tree, articulation in zip(whole.trees, model.articulations.values(), strict=True):
            entities[tree.name].init_state = initial_state(articulation, keys[keyframe])
    return sim, InteractiveSceneCfg(num_envs=num_envs, entities=entities)


def file_options(path: str | Path) -> Options | None:
    """How a file asks to be stepped, if it says."""
    with unwarned():
        whole = WholeFile.open(SceneFileCfg(path))
    return parse_options(whole.root)


def load_scene(
    path: str | Path,
    num_envs: int = 1,
    physics: str | PhysicsCfg = "fused",
    device: str | None = None,
    *,
    keyframe: str | None = None,
    **options: Any,
) -> InteractiveScene:
    """`file_cfgs`, built and reset. Step it with `scene.sim`, and close that when done."""
    sim_cfg, scene_cfg = file_cfgs(path, num_envs, physics, device, keyframe=keyframe, **options)
    sim = SimulationContext(sim_cfg)
    try:
        scene = InteractiveScene(scene_cfg)
        sim.reset()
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


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name
