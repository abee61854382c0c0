"""A backend must refuse, by name, each feature that it does not declare."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import pytest
from pxr import Sdf, Usd, UsdPhysics

from isogym.assets import ArticulationCfg, RigidObjectCfg
from isogym.configs import replace
from isogym.errors import UnsupportedError
from isogym.model import OPTIONAL_FEATURES, Feature
from isogym.scene import InteractiveScene, InteractiveSceneCfg, TerrainImporterCfg, load_scene
from isogym.sensors import ContactSensorCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.testing.deformables import block
from isogym.testing.mechanisms import GRIPPER, LINKAGE, robot_from
from isogym.testing.objects import CUBE, cube_at
from isogym.testing.rig import NUM_ENVS, Contract, skipping_unsupported
from isogym.testing.scenery import FIELD, groove
from isogym.testing.sizes import pendulums
from isogym.testing.surfaces import BALLS
from isogym.testing.terrain import FRUSTUM, PIT_AND_HILL
from isogym.testing.trees import random_tree
from isogym.testing.whole_models import FLOOR, MACHINES, TOUCHING, write_parts
from isogym.usd import GroundPlaneCfg, RigidBodyMaterialCfg

Scene = Callable[[Path], InteractiveSceneCfg | Path]
"""Given a folder for its files, it returns a scene's cfg, or an MJCF file to load whole."""


def _on_ground(robot: ArticulationCfg, **others: Any) -> InteractiveSceneCfg:
    return InteractiveSceneCfg(NUM_ENVS, entities={"robot": robot, "ground": GroundPlaneCfg()} | others)


def _of(robot: ArticulationCfg, **others: Any) -> Scene:
    return lambda _: _on_ground(robot, **others)


def _of_file(mjcf: str, **options: Any) -> Scene:
    return lambda folder: _on_ground(robot_from(mjcf, folder, **options))


def _of_material(**values: Any) -> Scene:
    material = RigidBodyMaterialCfg(**values)
    return _of(RigidObjectCfg(spawn=replace(CUBE, physics_material=material)), ground=GroundPlaneCfg(material))


def _sensed(**options: Any) -> Scene:
    sensor = ContactSensorCfg("{ENV_REGEX_NS}/robot", filter_prim_paths_expr=["/World/ground"], **options)
    return _of(cube_at(0, 0, 1), contact=sensor)


def _height_field(folder: Path) -> Path:
    (path := folder / "field.xml").write_text(FIELD, encoding="utf-8")
    return path


def _loaded_joints(folder: Path) -> InteractiveSceneCfg:
    robot, _ = random_tree(0, folder)
    stage = Usd.Stage.Open(str(next(folder.glob("*.usda"))))
    for prim in stage.Traverse():
        if prim.IsA(UsdPhysics.Joint):
            prim.CreateAttribute("physxJoint:jointFriction", Sdf.ValueTypeNames.Float).Set(0.1)
    stage.Save()
    return _on_ground(robot)


SCENES: dict[Feature, Scene] = {
    **{
        feature: lambda folder, part=part: write_parts(folder, [part], FLOOR)
        for part in (MACHINES | TOUCHING).values()
        for feature in part.features
    },
    **{case.feature: _of(case.ball) for case in BALLS.values()},
    "restitution": _of_material(restitution=0.5),
    "combine modes": _of_material(friction_combine_mode="min"),
    "self-collision": _of_file(GRIPPER, self_collision=True),
    "mimic joints": _of_file(GRIPPER),
    "ball joints": _of_file(LINKAGE),
    "convex hulls": _of_file(FRUSTUM),
    "terrain": _of(cube_at(0, 0, 1), ground=TerrainImporterCfg(terrain_generator=PIT_AND_HILL)),
    "filtered contacts": _sensed(),
    "filtered friction and points": _sensed(track_friction_forces=True),
    "sizes by env": _of(RigidObjectCfg(spawn=CUBE, scales=(1.0, 2.0))),
    "deformable objects": _of(cube_at(0, 0, 1), block=block(2.0)),
    "load friction": _loaded_joints,
    "height fields": _height_field,
    "concave scenery": lambda folder: _on_ground(cube_at(0, 0, 1), groove=groove(folder)),
    "assets by env": lambda folder: _on_ground(pendulums(folder)),
    "link lengths by env": lambda folder: _on_ground(pendulums(folder)),
}
"""For each feature, a small scene that needs it."""


class FeatureContract(Contract):
    """What a backend leaves out of its cfg's `features` is never dropped in silence."""

    def test_each_undeclared_feature_is_refused_by_name(self, tmp_path: Path) -> None:
        """For one of `OPTIONAL_FEATURES`, a warning that names it will do."""
        for number, feature in enumerate(sorted(set(get_args(Feature)) - self.physics.features)):
            (folder := tmp_path / str(number)).mkdir()
            if f"needs {feature}," not in (refusal := self._refusal(feature, SCENES[feature](folder))):
                pytest.fail(f"{self.physics.name} neither declares {feature} nor refuses it. It said: {refusal!r}")

    def _refusal(self, feature: Feature, scene: InteractiveSceneCfg | Path) -> str:
        with skipping_unsupported(), warnings.catch_warnings(action="ignore"):
            if feature in OPTIONAL_FEATURES:
                warnings.filterwarnings("error", f".*needs {feature},")
            try:
                self._build(scene)
            except (UnsupportedError, UserWarning) as refusal:
                return str(refusal)
        return ""

    def _build(self, scene: InteractiveSceneCfg | Path) -> None:
        if isinstance(scene, Path):
            load_scene(scene, NUM_ENVS, self.physics, self.device).sim.close()
            return
        with SimulationContext(SimulationCfg(device=self.device, physics=self.physics)) as sim:
            InteractiveScene(scene)
            sim.reset()
