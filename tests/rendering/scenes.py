"""A robot with every kind of visual, and a camera on it."""

import contextlib

import numpy as np
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import CameraCfg, PinholeCameraCfg
from isogym.sim import SimulationCfg, SimulationContext, physics_cfg
from isogym.testing.rig import NUM_ENVS, skipping_unsupported
from isogym.usd import FileCfg, GroundPlaneCfg

STILL_LIFE = """
<mujoco>
  <default><geom contype="0" conaffinity="0"/></default>
  <asset><mesh name="wedge" vertex="0 0 0  .4 0 0  0 .3 0  0 0 .5  .3 .3 .3"/></asset>
  <worldbody>
    <body name="base" pos="0 0 1">
      <freejoint/>
      <geom name="box" type="box" size=".3 .2 .1" euler="10 20 30" rgba="1 0 0 1"/>
      <geom name="ball" size=".2" pos="0 .6 0" rgba="0 1 0 1"/>
      <geom name="wedge" type="mesh" mesh="wedge" pos="0 0 .3"/>
      <body name="arm" pos="0 -.5 0">
        <joint name="hinge" axis="1 0 0"/>
        <geom name="capsule" type="capsule" size=".1 .2" euler="40 0 0"/>
        <geom name="cylinder" type="cylinder" size=".15 .1" pos=".1 0 .5" euler="0 60 0"/>
      </body>
    </body>
  </worldbody>
</mujoco>"""
EYE, WIDTH, HEIGHT = (-3.0, 0.2, 1.8), 64, 48
TURN = Rotation.from_euler("xyz", [0.1, 0.3, -0.05])
EVERYTHING = ["rgb", "depth", "distance_to_camera", "segmentation"]


def camera_cfg(**changes):
    offset = CameraCfg.OffsetCfg(EYE, tuple(TURN.as_quat()), "world")
    lens = PinholeCameraCfg(clipping_range=(0.1, 9.0))
    return CameraCfg("{ENV_REGEX_NS}/camera", WIDTH, HEIGHT, EVERYTHING, offset, lens).replace(**changes)


@contextlib.contextmanager
def still_life(folder, device="cpu", physics="fused", text=STILL_LIFE, **entities):
    """All its envs stand at nearly one place, each in a pose of its own."""
    (folder / "robot.xml").write_text(text)
    entities = {"robot": ArticulationCfg(spawn=FileCfg(folder / "robot.xml")), "ground": GroundPlaneCfg()} | entities
    with skipping_unsupported(), SimulationContext(SimulationCfg(0.01, device, physics=physics_cfg(physics))) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(NUM_ENVS, env_spacing=0.3, entities=entities))
        sim.reset()
        rng = np.random.default_rng(0)
        places = sim.env_origins.cpu().numpy() + rng.uniform([-0.2, -0.2, 0.8], [0.2, 0.2, 1.2], (NUM_ENVS, 3))
        turns = Rotation.random(NUM_ENVS, rng).as_quat()
        scene["robot"].write_root_pose_to_sim_index(root_pose=np.hstack([places, turns]))
        scene["robot"].write_joint_state_to_sim_index(position=rng.uniform(-2, 2, (NUM_ENVS, 1)), velocity=3.0)
        scene.render()
        yield scene


def step(scene, count=1):
    for _ in range(count):
        scene.sim.step()
        scene.update(scene.sim.cfg.dt)


def images(camera):
    return {name: each.numpy().squeeze().copy() for name, each in camera.data.output.items()}
