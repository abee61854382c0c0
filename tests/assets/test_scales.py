"""What follows from `RigidObjectCfg.scales`, besides the contacts that the backends' contract checks."""

import gymnasium as gym
import numpy as np
import pytest
from pxr import Usd, UsdGeom

import isogym
from isogym.assets import RigidObjectCfg
from isogym.envs import mdp
from isogym.envs.managers import EventTermCfg, SceneEntityCfg
from isogym.errors import ConfigError
from isogym.rendering import VisualizerCfg, renderer_cfg
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import CameraCfg
from isogym.sim import SimulationCfg, SimulationContext, physics_cfg
from isogym.testing.objects import CUBE, SIDE
from isogym.testing.rig import NUM_ENVS
from isogym.testing.sizes import EACH, SCALES, scaled_object

RAISED = """
<mujoco>
  <asset><mesh name="tip" vertex="-.1 -.1 .1  .1 -.1 .1  0 .1 .1  0 0 .3"/></asset>
  <worldbody><body name="raised"><freejoint/>{}</body></worldbody>
</mujoco>"""


@pytest.mark.parametrize("geom", ['<geom type="mesh" mesh="tip"/>', '<geom size=".1" pos="0 0 .2"/>'])
@pytest.mark.parametrize(
    ("physics", "renderer"), [("fused", "warp"), ("fused", "newton_warp"), ("newton_mjwarp", "newton_warp")]
)
def test_a_camera_sees_each_envs_own_size(physics, renderer, geom, tmp_path):
    pytest.importorskip("newton")
    below = CameraCfg.OffsetCfg((0.0, 0.0, -0.5))
    entities = {
        "object": scaled_object(RAISED.format(geom), tmp_path / "raised.xml"),
        "camera": CameraCfg("{ENV_REGEX_NS}/camera", 9, 9, ["depth"], below, renderer_cfg=renderer_cfg(renderer)),
    }
    with SimulationContext(SimulationCfg(0.01, "cpu", physics=physics_cfg(physics))) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(NUM_ENVS, entities=entities))
        sim.reset()
        scene.render()
        assert scene["camera"].data.output["depth"].numpy()[:, 4, 4, 0] == pytest.approx(0.5 + 0.1 * EACH, abs=1e-4)


def test_a_recording_shows_its_envs_size(tmp_path):
    recorder = VisualizerCfg("usd", env_index=1, path=tmp_path / "cube.usda")
    with SimulationContext(SimulationCfg(0.01, "cpu", visualizer_cfgs=[recorder])) as sim:
        InteractiveScene(InteractiveSceneCfg(NUM_ENVS, entities={"cube": RigidObjectCfg(spawn=CUBE, scales=SCALES)}))
        sim.reset()
        sim.step(render=True)
    stage = Usd.Stage.Open(str(recorder.path))
    bounds = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetDefaultPrim()).ComputeAlignedRange()
    assert list(bounds.GetSize()) == pytest.approx([SIDE * SCALES[1]] * 3)


def test_a_drawn_mass_keeps_the_size_and_a_state_goes_only_to_envs_of_its_size():
    cfg = isogym.load_task_cfg("Lift-Cube-Franka-v0")
    cfg.scene.entities["cube"].scales = SCALES
    params = {"asset_cfg": SceneEntityCfg("cube"), "mass_distribution_params": (0.5, 2.0)}
    cfg.events["mass"] = EventTermCfg(mdp.randomize_rigid_body_mass, "reset", params=params)
    with gym.make("Lift-Cube-Franka-v0", cfg=cfg, num_envs=NUM_ENVS, device="cpu", seed=0) as env:
        env.reset()
        cube, state = env.scene["cube"].data, env.get_state()
        masses = cube.body_mass.numpy()[:, 0].copy()
        assert cube.body_inertia.numpy()[:, 0, 0] == pytest.approx(masses * (0.05 * EACH) ** 2 / 6, rel=1e-4)
        with pytest.raises(ConfigError, match="cube has another scale"):
            env.set_state(state[0])
        env.set_state(state[0], env_ids=[3, 6])
        assert np.array_equal(cube.body_mass.numpy()[:, 0], masses[[0, 1, 2, 0, 4, 5, 0, 7]])


@pytest.mark.parametrize("scales", [(1.0, 0.0), (float("nan"),), (11,), ("1",), 1.5])
def test_bad_scales_are_named(scales):
    with pytest.raises(ConfigError, match="scales must"):
        RigidObjectCfg(spawn=CUBE, scales=scales).validate()
