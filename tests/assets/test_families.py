"""A robot whose links have other lengths in each env, against C MuJoCo's model of each env's own file."""

import copy
import re

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isogym.assets import ArticulationCfg
from isogym.assets.frames import one_frame
from isogym.errors import UnsupportedError
from isogym.model.alternatives import each_alternative
from isogym.model.weights import weigh_at_rest
from isogym.scene import InteractiveScene, InteractiveSceneCfg, file_cfgs
from isogym.sensors import FrameTransformerCfg, ImuCfg
from isogym.sim import SimulationContext
from isogym.testing.oracle.twins import Twin, converged_model, draw_states
from isogym.usd import FileCfg, GroundPlaneCfg, MultiAssetCfg
from tests.backends.fused.detection.specimens import bodies
from tests.usd.test_importers import URDF

CRAB = """<mujoco><option timestep=".002" integrator="implicitfast" cone="elliptic"/>
<default><geom type="sphere" size=".04"/><joint damping=".05" armature=".001"/></default>
<worldbody><geom type="plane" size="1 1 1"/>
  <body name="trunk" pos="0 0 {height}"><freejoint/><geom size=".06"/><site name="back" pos="0 0 {upper}"/>
    <body name="upper" pos="{upper} 0 0" euler="{twist} 0 0">
      <joint name="hip" pos="-.05 0 {offset}" axis="{axis}" range="-1 1"/><geom pos="0 0 -.03"/>
      <body name="lower" pos="{lower} 0 0"><joint name="knee" type="ball" pos="{offset} 0 0"/><geom pos="0 0 -.03"/>
        <site name="tip" pos="{lower} 0 .02" euler="0 {twist} 0"/>
        <body name="claw" pos="0 {lower} 0"><joint name="reach" type="slide" axis="{axis}" frictionloss=".1"/><geom/>
        </body>
      </body>
    </body>
    <body name="rod" pos="{upper} {lower} 0"><joint name="swing" axis="0 0 1" pos="0 {offset} 0"/>
      <geom pos="{claw} 0 0"/></body>
  </body>
</worldbody>
<equality><connect body1="rod" body2="claw" anchor=".05 0 {offset}"/></equality>
<tendon><spatial name="cord" range="0 .2"><site site="back"/><site site="tip"/></spatial></tendon>
<actuator><motor joint="hip" gear="{gear}"/><motor tendon="cord"/><motor site="tip" gear="0 0 1 0 .1 0"/></actuator>
</mujoco>"""
FIRST = {
    "height": 0.065,
    "upper": 0.12,
    "lower": 0.1,
    "claw": 0.025,
    "offset": 0,
    "twist": 0,
    "axis": "0 1 0",
    "gear": 2,
}
SIZES = [
    FIRST,
    FIRST | {"height": 0.06, "upper": 0.2, "lower": 0.16, "claw": 0.11, "offset": 0.02, "twist": 15},
    FIRST | {"upper": 0.15, "lower": 0.12, "claw": 0.045, "offset": -0.01, "axis": "-1 .2 0"},
]


def family(folder, sizes):
    paths = [folder / f"{number}.xml" for number in range(len(sizes))]
    for path, own in zip(paths, sizes, strict=True):
        path.write_text(CRAB.format(**own), encoding="utf-8")
    return paths, ArticulationCfg(spawn=MultiAssetCfg([FileCfg(path, conventions="mujoco") for path in paths]))


@pytest.mark.parametrize(
    ("device", "lanes"), [("cpu", None), *(pytest.param("cuda", lanes, marks=pytest.mark.cuda) for lanes in (1, 8))]
)
def test_each_env_steps_and_reads_as_mujoco_does_with_its_own_file(device, lanes, tmp_path):
    (paths, robot), count = family(tmp_path, SIZES), 11
    models = [converged_model(paths[env % 3]) for env in range(count)]
    states = [draw_states(model, 1, seed=env, steps=6)[0] for env, model in enumerate(models)]
    entities = {
        "robot": robot,
        "ground": GroundPlaneCfg(),
        "imu": ImuCfg("{ENV_REGEX_NS}/robot/tip"),
        "frames": FrameTransformerCfg(
            "{ENV_REGEX_NS}/robot/back", target_frames=[FrameTransformerCfg.FrameCfg("{ENV_REGEX_NS}/robot/tip")]
        ),
    }
    sim_cfg = file_cfgs(paths[0], device=device)[0]
    sim_cfg.physics.lanes = lanes
    with SimulationContext(sim_cfg) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=count, entities=entities))
        sim.reset()
        data, twin, origins = scene["robot"].data, Twin(scene, models[0]), scene.env_origins.cpu().numpy()
        assert data.default_root_pose.numpy()[:, 2] == pytest.approx([model.qpos0[2] for model in models])
        jacobians, places = data.frame_jacobian_w("tip"), data.body_pos_w
        twin.write(states)
        scene.update(0.0)
        (qpos, qvel), ends, touching = twin.state(), [copy.copy(each) for each in states], set()
        for env, (model, own) in enumerate(zip(models, ends, strict=True)):
            own.qpos, own.qvel = qpos[env], qvel[env]
            mujoco.mj_step(model, own)  # whose derived fields are those before the step
            touching |= {(env % 3, bool(each.geom1)) for each in own.contact}
            tip, columns = own.site("tip"), np.zeros((2, 3, model.nv))
            mujoco.mj_jacSite(model, own, *columns, tip.id)
            assert places.numpy()[env] - origins[env] == pytest.approx(own.xpos[1:], abs=1e-5)
            assert scene["frames"].data.target_pos_w.numpy()[env, 0] - origins[env] == pytest.approx(tip.xpos, abs=1e-5)
            assert jacobians.numpy()[env, :, 6:] == pytest.approx(np.vstack(columns)[:, 6:], abs=1e-5)
            spin = columns[1] @ qvel[env] @ tip.xmat.reshape(3, 3)
            assert scene["imu"].data.ang_vel_b.numpy()[env] == pytest.approx(spin, abs=1e-4)
        assert len(touching) == 6, "each file is to meet the ground, and itself"
        sim.step()
        theirs = np.array([each.qvel for each in ends])
        assert (np.abs(twin.state()[1] - theirs).max(1) / np.abs(theirs - qvel).max(1)).max() < 1e-3


lengths = st.floats(0.1, 0.3)
axes = st.sampled_from(["1 0 0", "0 -1 0", "0 0 1", "1 2 -3"])


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.fixed_dictionaries({"upper": lengths, "lower": lengths, "offset": lengths, "axis": axes}))
def test_a_member_keeps_its_own_poses_and_weights_in_any_order_of_joints(tmp_path_factory, sizes):
    paths, robot = family(tmp_path_factory.mktemp("family"), [FIRST, FIRST | sizes])
    robot.joint_order = robot.body_order = "breadth_first"
    with bodies({"robot": robot}, 2) as sim:
        own, theirs = each_alternative(sim.articulations[0].model)[1], converged_model(paths[1])
        weights = weigh_at_rest(own, [joint.armature for joint in own.joints]).bodies
        assert weights == pytest.approx(np.array([theirs.body(each.name).invweight0 for each in own.bodies]), rel=1e-3)


def test_links_are_paired_by_name_where_files_list_them_in_another_order(tmp_path):
    paths, robot = family(tmp_path, SIZES[:2])
    text = paths[1].read_text(encoding="utf-8")
    rod = re.search(r'<body name="rod".*?</body>', text, re.DOTALL)[0]
    paths[1].write_text(text.replace(rod, "").replace('<body name="upper"', f'{rod}<body name="upper"'), "utf-8")
    with bodies({"robot": robot}, 2) as sim:
        own, theirs = each_alternative(sim.articulations[0].model)[1], converged_model(paths[1])
        for body in own.bodies:
            assert body.pose[:3, 3] == pytest.approx(theirs.body(body.name).pos, abs=1e-6)


def test_a_merged_link_lies_where_each_file_has_it(tmp_path):
    for number, text in enumerate((URDF, URDF.replace("0 .3 0", "0 .4 0"))):
        (tmp_path / f"{number}.urdf").write_text(text, encoding="utf-8")
    files = [FileCfg(tmp_path / f"{number}.urdf", merge_fixed_joints=True) for number in range(2)]
    with bodies({"robot": ArticulationCfg(spawn=MultiAssetCfg(files))}, 2) as sim:
        robot = sim.articulations[0]
        row, _ = one_frame(sim, robot.model, "flange").on_tree(sim)
        assert robot.data.tree.rest_pose.numpy().reshape(2, -1, 7)[:, row, 1] == pytest.approx([0.3, 0.4])


def test_an_actuator_that_differs_is_named(tmp_path):
    _, robot = family(tmp_path, [FIRST, FIRST | {"gear": 3}])
    message = r"1.xml must have the actuators.*the gear of 'actuator_0' differs"
    with pytest.raises(UnsupportedError, match=message), bodies({"robot": robot}, 2):
        pass
