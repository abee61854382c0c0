"""A whole file as a running scene, and as one articulation, against C MuJoCo."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg, RigidObjectCfg
from isogym.configs import replace
from isogym.errors import ConfigError, UnsupportedError
from isogym.scene import InteractiveScene, InteractiveSceneCfg, file_cfgs, load_scene
from isogym.sim import SimulationContext
from isogym.usd import FileCfg, GroundPlaneCfg

BENCH = """<mujoco>
  <option timestep=".004" gravity="0 0 -5" cone="elliptic" integrator="implicitfast"/>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <camera name="above" pos="0 -1 2" euler="30 0 0" fovy="60"/>
    <body name="table" pos="0 0 .1"><geom type="box" size=".5 .5 .1"/></body>
    <body name="robot arm" pos="-.2 0 .25">
      <joint name="rail (x)" type="slide" axis="1 0 0" damping="1"/><geom size=".04" mass="1"/>
      <camera name="eye" pos="0 0 .5" euler="0 -20 0"/><camera name="chase" mode="trackcom"/>
    </body>
    <body name="file" pos="0 0 .25" euler="0 0 30"><freejoint/><geom size=".05" pos=".01 0 0" mass=".2"/></body>
  </worldbody>
  <actuator><position joint="rail (x)" kp="20"/></actuator>
  <keyframe><key name="go" qpos=".05 0 .01 .25 .8 0 0 .6" qvel=".1 0 .05 0 0 0 1" ctrl=".2"/></keyframe>
</mujoco>"""
STEPS = 100


@pytest.fixture
def bench(tmp_path):
    (path := tmp_path / "bench.xml").write_text(BENCH)
    return path


def in_mujoco(key):
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(BENCH))
    if key:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    data.ctrl = 0.2
    mujoco.mj_step(model, data, STEPS)
    mujoco.mj_forward(model, data)
    assert data.qpos[1] > 0.02, "the arm must have pushed the ball"
    return data


def run(scene):
    for _ in range(STEPS):
        scene.sim.step()
    scene.update(scene.sim.cfg.dt)


def test_one_call_gives_named_entities_that_move_as_in_mujoco(bench):
    scene = load_scene(bench, 2, device="cpu", keyframe="go", cameras={"eye": (8, 6), "above": (4, 4)})
    with scene.sim:
        assert set(scene.keys()) == {"table", "robot arm", "file", "file_", "eye", "above"}
        run(scene)
        data, origins = in_mujoco(key=True), scene.env_origins.numpy()
        assert scene["robot arm"].data.joint_pos.numpy() == pytest.approx(data.qpos[0], abs=1e-3)
        assert scene["file"].data.root_pos_w.numpy() - origins == pytest.approx(
            np.tile(data.qpos[1:4], (2, 1)), abs=2e-3
        )
        for name, focal_length in (("eye", 3 / np.tan(np.pi / 8)), ("above", 2 / np.tan(np.pi / 6))):
            seen, theirs = scene[name].data, data.cam(name)
            forward = Rotation.from_quat(seen.quat_w_world.numpy()[1]).apply([1, 0, 0])
            assert [*seen.pos_w.numpy()[1] - origins[1], *forward] == pytest.approx(
                [*theirs.xpos, *-theirs.xmat[2::3]], abs=1e-3
            )
            assert seen.intrinsic_matrices.numpy()[0, 1, 1] == pytest.approx(focal_length)


def test_a_usd_file_whose_root_is_its_body_gives_that_entity(tmp_path):
    ball = '#usda 1.0\ndef Sphere "ball" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}'
    (path := tmp_path / "toy.usda").write_text(ball)
    scene = load_scene(path, device="cpu")
    with scene.sim:
        assert scene["ball"].data.body_mass.numpy() == pytest.approx(1000 * 4 / 3 * np.pi)


def test_a_scene_is_read_once_and_warned_of_once(bench, caplog):
    missing = '<option noslip_iterations="2"/><asset><mesh file="gone.stl"/></asset></mujoco>'
    bench.write_text(BENCH.replace("</mujoco>", missing))
    load_scene(bench, 2, device="cpu").sim.close()
    assert [caplog.text.count(each) for each in ("gone.stl", "noslip_iterations")] == [1, 1]


def test_the_same_file_as_one_articulation_moves_as_in_mujoco(bench):
    sim_cfg, _ = file_cfgs(bench, device="cpu")
    with SimulationContext(sim_cfg) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(1, entities={"all": ArticulationCfg(spawn=FileCfg(bench))}))
        sim.reset()
        scene["all"].set_joint_position_target_index(target=0.2, joint_ids=[0])
        run(scene)
        assert scene["all"].data.body_pos_w.numpy()[0] == pytest.approx(in_mujoco(key=False).xpos, abs=5e-3)


def test_the_cfgs_have_the_files_options_and_can_be_edited(bench):
    sim_cfg, scene_cfg = file_cfgs(bench, 3, device="cpu")
    assert (sim_cfg.dt, sim_cfg.gravity, sim_cfg.physics.impratio) == (0.004, (0, 0, -5), 1)
    assert [type(scene_cfg.entities[each]) for each in ("table", "robot arm")] == [RigidObjectCfg, ArticulationCfg]
    with SimulationContext(sim_cfg) as sim, pytest.raises(ConfigError, match="2 ground planes.*'floor'"):
        InteractiveScene(replace(scene_cfg, entities=scene_cfg.entities | {"ground": GroundPlaneCfg()}))
        sim.reset()


def test_a_wrong_name_lists_the_choices(bench):
    with pytest.raises(ConfigError, match="keyframe of bench.xml, 'og'.*go"):
        file_cfgs(bench, keyframe="og")
    with pytest.raises(ConfigError, match="camera of bench.xml, 'eyes'.*eye"):
        file_cfgs(bench, cameras={"eyes": (4, 4)})
    with pytest.raises(UnsupportedError, match="'chase' must have"):
        file_cfgs(bench, cameras={"chase": (4, 4)})
