"""All that MJCF says, in the model: against C MuJoCo, and from MuJoCo's own schema. Nothing here compiles a kernel."""

import copy
import dataclasses
import re
from collections.abc import MutableSequence
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from isogym.cli import main
from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.model import Connect, JointCoupling, Pulley, Weld, joint_motion, reorder
from isogym.model.weights import weigh_at_rest
from isogym.usd import FileCfg, SceneFileCfg
from isogym.usd.account import Account, unwarned
from isogym.usd.importers.mjcf_account import fate_of
from isogym.usd.inspection import load_file
from isogym.usd.whole_files import WholeFile

WORKSHOP = Path(__file__).with_name("workshop.xml")


@pytest.fixture
def save(tmp_path):
    def write(text, name="model.xml"):
        (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def whole(path, **options):
    with unwarned():
        return WholeFile.open(SceneFileCfg(path, **options))


def reported(root):
    return {each.name for each in Account.load(root).of_fate("reported")}


def robot(path, **options):
    stage, scene = load_file(FileCfg(path, **options))
    return scene, scene.articulations["/robot"], reported(stage.GetDefaultPrim())


def mjcf(world, rest=""):
    return f"<mujoco><worldbody>{world}</worldbody>{rest}</mujoco>"


def slider(name, y=0, joint=""):
    inside = f'<joint name="{name}" type="slide" {joint}/><geom size=".1" mass="1"/>'
    return f'<body name="{name}" pos="0 {y} 1">{inside}</body>'


def leaves(value):
    """Every number and word in a model."""
    if dataclasses.is_dataclass(value):
        value = [getattr(value, each.name) for each in dataclasses.fields(value) if each.compare]
    elif isinstance(value, dict):
        value = list(value.items())
    elif isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, MutableSequence | tuple | np.ndarray):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def world_poses(scene, data):
    """Of each articulation's bodies, at MuJoCo's joint positions."""
    result = []
    for model in scene.articulations.values():
        result.append(poses := [])
        for index, body in enumerate(model.bodies):
            pose = body.pose if body.parent < 0 else poses[body.parent] @ body.pose
            for joint in (each for each in model.joints if each.body == index):
                if joint.kind != "ball":
                    pose = pose @ joint_motion(joint, data.joint(joint.name).qpos[0])
                elif joint.axis == 0:
                    turn = np.eye(4)
                    turn[:3, :3] = Rotation.from_quat(data.joint(joint.name[:-2]).qpos, scalar_first=True).as_matrix()
                    pose = pose @ joint.frame @ turn @ np.linalg.inv(joint.frame)
            poses.append(pose)
    return result


def frame_of(scene, poses, site):
    articulation, body, pose = scene.locate(site)
    return pose if body < 0 else poses[articulation][body] @ pose


def test_a_file_gives_an_entity_for_each_tree_and_its_parts_in_order():
    file = whole(WORKSHOP)
    scene, model = file.model, mujoco.MjModel.from_xml_path(str(WORKSHOP))
    assert [tree.name for tree in file.trees] == ["table", "puck", "handle", "drone", "arm", "world"]
    assert [each.fixed_base for each in scene.articulations.values()] == [True, False, True, False, True, True]
    assert [each.is_mocap for each in scene.articulations.values()] == [False, False, True, False, False, False]
    assert [each.name for each in scene.actuators] == [model.actuator(each).name for each in range(model.nu)]
    assert np.array([each.gear for each in scene.actuators]) == pytest.approx(model.actuator_gear)
    assert [each.reference_length for each in scene.tendons] == pytest.approx(model.tendon_length0)
    assert [scene.articulations_of(each) for each in scene.actuators] == [[4], [3], [4], [4], [4], [1]]
    assert scene.ground.path.endswith("floor") and not reported(file.root)


@pytest.mark.parametrize("scale", [1.0, 2.0])
@pytest.mark.parametrize("is_reshaped", [False, True])
def test_sites_cameras_anchors_and_cables_lie_where_mujoco_has_them(is_reshaped, scale, save):
    """The fluid goes, since it keeps links from merging. A scale leaves the slider's position as it is."""
    path = save(re.sub('density="20" viscosity=".1"', "", WORKSHOP.read_text()))
    scene = whole(path, merge_fixed_joints=is_reshaped, scale=(scale,) * 3).model
    arm = list(scene.articulations.values())[4]
    if is_reshaped:
        names = ["arm", "upper", "bob", "thumb", "finger"]
        reorder(arm, ["shoulder", "swivel:0", "swivel:1", "swivel:2", "knuckle", "rail"], names)
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(path)))
    data.joint("shoulder").qpos, data.joint("knuckle").qpos, data.joint("swivel").qpos = -0.7, 0.4, [0.8, 0, 0.6, 0]
    mujoco.mj_forward(model, data)
    poses = world_poses(scene, data)
    for site in scene.sites:
        pose = frame_of(scene, poses, site)
        assert pose[:3, 3] == pytest.approx(scale * data.site(site.name).xpos, abs=1e-6)
        assert pose[:3, :3].ravel() == pytest.approx(data.site(site.name).xmat, abs=1e-6)
    for camera in scene.cameras:
        assert frame_of(scene, poses, camera.frame)[:3, :3].ravel() == pytest.approx(
            data.cam(camera.name).xmat, abs=1e-6
        )
        assert np.degrees(camera.field_of_view) == pytest.approx(model.cam(camera.name).fovy[0])
    equalities = {each.name: each for each in scene.equalities}
    gap = np.subtract(
        *(frame_of(scene, poses, each)[:3, 3] for each in (equalities["pin"].first, equalities["pin"].second))
    )
    assert gap == pytest.approx(scale * data.efc_pos[6:9], abs=1e-6)
    assert arm.joints[scene.joint_at(equalities["gears"].follower)[1]].name == "knuckle"
    cable = scene.tendons[1]
    assert [type(each).__name__ for each in cable.route] == ["Site", "Wrap", "Site", "Pulley", "Site", "Site"]
    assert (cable.route[1].radius, cable.route[1].side.name, cable.route[3]) == (0.05 * scale, "side", Pulley(2))
    assert [cable.reference_length, cable.limits[1]] == pytest.approx(scale * np.array([model.tendon_length0[1], 0.9]))


@pytest.mark.parametrize("suffix", [".usda", ".usdc"])
def test_a_converted_file_loses_nothing(suffix, tmp_path):
    output = tmp_path / f"workshop{suffix}"
    assert main(["convert", str(WORKSHOP), str(output)]) == 0
    assert leaves(whole(output).model) == leaves(whole(WORKSHOP).model)
    for options in ({}, {"ignore": ["other_bodies", "actuators", "tendons"]}):
        (ours, _, said), (theirs, _, source_said) = (robot(each, **options) for each in (output, WORKSHOP))
        assert leaves(ours) == leaves(theirs) and said == source_said


def test_a_converted_servo_is_a_drive_or_an_actuator_and_never_both(save):
    path = save(
        mjcf(slider("a"), '<actuator><position joint="a" kp="40" kv="3" gear="2" forcerange="-7 7"/></actuator>')
    )
    assert main(["convert", str(path)]) == 0
    assert "drive:linear:physics:stiffness = 160" in path.with_suffix(".usda").read_text()
    for file in (path, path.with_suffix(".usda")):
        for conventions, gains, count in (("isogym", (160, 12, 14), 0), ("mujoco", (0, 0, np.inf), 1)):
            scene, model, _ = robot(file, conventions=conventions)
            (joint,) = model.joints
            assert (joint.stiffness, joint.damping, joint.effort_limit, len(scene.actuators)) == (*gains, count)


@st.composite
def heaps(draw):
    """Spheres that all overlap each other and the floor, in random trees, with random masks, exclusions and pairs."""
    count, masks = draw(st.integers(2, 6)), st.integers(0, 3)
    root = ElementTree.fromstring("<mujoco><option><flag/></option><worldbody/><contact/></mujoco>")
    root[0][0].set("filterparent", draw(st.sampled_from(["enable", "enable", "disable"])))
    bodies = [root[1]]
    for index in range(count + 2):
        body = root[1]
        if index >= 2:
            parent = draw(st.integers(0, len(bodies) - 1))
            bodies.append(body := ElementTree.SubElement(bodies[parent], "body", name=f"b{index}", pos=".01 0 .01"))
            kind = draw(st.sampled_from(["hinge", None, *["free", "mocap"] * (not parent)]))
            if kind == "mocap":
                body.set("mocap", "true")
            elif kind:
                ElementTree.SubElement(body, "joint", type=kind)
        shape = {"type": "plane", "size": "0 0 1"} if index == 0 else {"size": "1", "pos": f"0 {index / 100} 0"}
        ElementTree.SubElement(
            body, "geom", shape, name=f"g{index}", contype=str(draw(masks)), conaffinity=str(draw(masks))
        )
    twos = st.lists(st.integers(0, count + 1), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
    for first, second in draw(st.lists(twos.filter(lambda both: both[1] >= 2), max_size=2, unique=True)):
        ElementTree.SubElement(root[2], "exclude", body1=f"b{first}" if first >= 2 else "world", body2=f"b{second}")
    for first, second in draw(st.lists(twos, max_size=2, unique=True)):
        ElementTree.SubElement(root[2], "pair", geom1=f"g{first}", geom2=f"g{second}")
    return ElementTree.tostring(root, encoding="unicode")


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(text=heaps())
def test_the_shapes_that_can_touch_are_those_that_touch_in_mujoco(text, tmp_path_factory):
    """Of the pairs that can move against each other."""
    (path := tmp_path_factory.mktemp("heap") / "heap.xml").write_text(text)
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)

    def can_move(names):
        welds = {model.body_weldid[model.geom(each).bodyid[0]] for each in names}
        return len(welds) == 2 and any(model.body_dofnum[each] for each in welds)

    theirs = {frozenset(model.geom(each).name for each in both) for both in data.contact.geom}
    ours = {frozenset(each.path.rpartition("/")[2] for each in both) for both in whole(path).model.touching_surfaces()}
    assert set(filter(can_move, ours)) == set(filter(can_move, theirs))


def schema():
    """Each attribute in MuJoCo's own schema, after the elements that lead to it."""
    path, depths = [], []
    for line in mujoco.mj_printSchema(False, False).splitlines():
        if head := re.match(r"( *)(?:\(world\))?(\w+) \(.\)", line):
            kept = sum(depth < len(head[1]) for depth in depths)
            path, depths = [*path[:kept], head[2]], [*depths[:kept], len(head[1])]
        yield from ((tuple(path), name) for name in line[head.end() if head else 0 :].split())


def test_every_attribute_of_mujocos_schema_has_a_fate():
    attributes = list(schema())
    assert len(attributes) > 1000
    assert not [(path, name) for path, name in attributes if fate_of(path[-1], name, path[:2][-1])[0] == "reported"]
    assert fate_of("geom", "novelty")[0] == "reported"


def motion(text):
    """A few steps of MuJoCo from the keyframe, or None if it refuses the file."""
    try:
        data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_step(model, data, 5)
    except (ValueError, mujoco.FatalError):
        return None
    return data.qvel


VALUES = [
    "true",
    "false",
    "enable",
    "disable",
    "1",
    ".03",
    *(" ".join([".03", ".5", ".2", ".4", "2", ".1"][:n]) for n in range(2, 7)),
]
WORDS = {"integrator": "RK4", "cone": "elliptic", "fricmix": "min", "solmix": "series", "angle": "degree"}
SEARCHED = {
    "compiler": "compiler",
    "option": "option",
    "option/flag": "option/flag",
    "asset/mesh": "asset/mesh",
    "body": ".//body[@name='upper']",
    "body/inertial": ".//inertial",
    "body/joint": ".//joint[@name='shoulder']",
    "body/geom": ".//geom[@name='bob']",
    "body/site": ".//site[@name='rotor']",
    "body/camera": ".//camera",
    "contact/pair": "contact/pair",
    "tendon/fixed": "tendon/fixed",
    "tendon/spatial": "tendon/spatial",
    "equality/connect": "equality/connect",
    "equality/weld": "equality/weld",
    "equality/joint": "equality/joint",
    "equality/tendon": "equality/tendon",
    "actuator/general": "actuator/general",
    "keyframe/key": "keyframe/key",
}
"""By its place in the schema, one such element of the workshop. The other actuators are short forms of the general."""
CONVERGENCE = {"iterations", "ls_iterations", "tolerance", "ls_tolerance"}
"""They stop MuJoCo's solver short of the answer, which is the same."""


@pytest.mark.parametrize("place", SEARCHED)
def test_what_changes_mujocos_motion_changes_the_model_or_is_reported(place, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warnings to a file there
    source = ElementTree.parse(WORKSHOP).getroot()
    source.find(".//geom[@name='bob']").set("pos", ".05 0 -.99")  # on the floor
    source.find(".//geom[@name='hull']").attrib.update(contype="0", conaffinity="0")  # its hull is slow to fit
    before = motion(text := ElementTree.tostring(source, encoding="unicode"))
    plain, tried = leaves(whole(save(text)).model), []
    for name in {name for path, name in schema() if "/".join(path[1:]) == place} - CONVERGENCE:
        for value in [WORDS.get(name, "2"), *VALUES]:
            (root := copy.deepcopy(source)).find(SEARCHED[place]).set(name, value)
            after = motion(text := ElementTree.tostring(root, encoding="unicode"))
            if after is not None and not np.allclose(after, before, atol=1e-4):
                tried.append(name)
                file = whole(save(text))
                is_named = any(each.endswith(f"/{name}") for each in reported(file.root))
                assert is_named or leaves(file.model) != plain, f"{name}={value!r} is lost"
                assert is_named or fate_of(place.split("/")[-1], name)[0] == "simulated", name
                break
    assert tried or place == "body/camera"


BALL = '<body pos="0 0 .1"><freejoint/><geom name="ball" size=".1" {}/></body>'
BALL += '<geom name="floor" type="plane" size="0 0 1"/>'
MOTOR = '<actuator><{} joint="a" {}/></actuator>'


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (mjcf(slider("a") + '<geom name="table" size="1"/>'), "static geometry"),
        (mjcf(slider("a") + '<body><geom size="1"/></body>'), "static geometry"),
        (mjcf(slider("a") + '<body mocap="true"/>'), "body/mocap"),
        (mjcf(BALL.format('contype="2" conaffinity="2"')), "geom/contype"),
        (mjcf(BALL.format(""), '<contact><pair geom1="floor" geom2="ball"/></contact>'), "contact/pair"),
        (mjcf(slider("a"), MOTOR.format("motor", 'ctrlrange="0 10"')), "motor/ctrlrange"),
        (mjcf(slider("a"), MOTOR.format("motor", 'forcerange="-2 10"')), "actuator/forcerange"),
        (mjcf(slider("a"), MOTOR.format("position", 'ctrlrange="-1 1"')), "position/ctrlrange"),
        (mjcf(slider("a", joint='actuatorfrcrange="-2 10"')), "joint/actuatorfrcrange"),
        (mjcf(slider("a"), '<option timestep=".002"/>'), "option/timestep"),
        (mjcf(slider("a"), '<option><flag contact="disable"/></option>'), "flag/contact"),
        (mjcf('<body><freejoint name="a"/><geom size="1"/></body>', MOTOR.format("motor", "")), "actuator/joint"),
    ],
    ids=lambda each: each if len(each) < 30 else "",
)
def test_what_one_robot_leaves_out_is_warned_of_and_a_scene_has_it(text, name, save, caplog):
    scene, model, said = robot(path := save(text))
    assert said - {"floor"} == {name} and name in caplog.text
    assert len(model.shapes) == 1 and not scene.actuators
    assert not reported(whole(path).root)


def test_the_warning_of_a_floor_names_what_it_stated(save, caplog):
    robot(save(mjcf(BALL.format("").replace('type="plane"', 'type="plane" condim="1" margin=".1"'))))
    assert "with its own friction, condim, margin." in caplog.text


def test_one_actuator_that_is_no_drive_keeps_all_on_their_controls(save, caplog):
    both = '<actuator><position joint="a" kp="9"/><general name="slow" joint="a" dyntype="filter"/></actuator>'
    scene, model, _ = robot(path := save(mjcf(slider("a"), both)))
    assert (len(scene.actuators), model.joints[0].stiffness) == (2, 0) and "actuator 'slow'" in caplog.text
    scene, model, _ = robot(path, ignore=["actuators"])
    assert (len(scene.actuators), model.joints[0].stiffness) == (0, 9)


def test_an_actuator_adds_its_armature_and_damping_by_the_gear_squared(save):
    path = save(mjcf(slider("a", joint='damping="1"'), MOTOR.format("motor", 'gear="2" armature=".5" damping="3"')))
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(path)))
    data.qvel = 1
    mujoco.mj_forward(model, data)
    (joint,) = robot(path)[1].joints
    assert (1 + joint.armature, joint.viscous_friction) == pytest.approx((data.M[0], -data.qfrc_passive[0])) == (3, 13)


def test_several_trees_in_one_articulation_touch_each_other_and_not_themselves():
    _, model, _ = robot(WORKSHOP)
    names = {frozenset(model.shapes[each].path.rpartition("/")[2] for each in pair) for pair in model.collision_pairs()}
    assert model.fixed_base and [each.name for each in model.joints[:6]] == [f"puck:{each}" for each in "xyz012"]
    assert {"top", "puck"} in names and {"wall", "finger"} in names and {"finger", "thumb"} not in names
    assert [each.name for each in robot(WORKSHOP, ignore=["other_bodies"])[1].bodies] == ["puck"]


def test_a_fixed_robot_takes_its_files_anchors_along(save):
    path = save(mjcf(slider("a"), '<equality><connect body1="a" anchor="1 0 0"/></equality>'))
    scene, _, _ = robot(path)
    assert scene.locate(scene.equalities[0].second)[:2] == (0, 0)
    assert whole(path).model.locate(whole(path).model.equalities[0].second)[:2] == (-1, -1)


def test_couplings_that_no_mimic_joint_can_stand_for_are_equalities(save):
    pairs = ("ab", "ba", "ac")
    rules = "".join(f'<joint joint1="{first}" joint2="{second}"/>' for first, second in pairs)
    path = save(mjcf(f"<body>{slider('a')}{slider('b', 1)}{slider('c', 2)}</body>", f"<equality>{rules}</equality>"))
    scene, model, _ = robot(path)
    assert [each.mimic and each.mimic.leader for each in model.joints] == [1, None, None] and len(scene.equalities) == 2
    scene, model, _ = robot(path, conventions="mujoco")
    assert not any(each.mimic for each in model.joints) and all(
        isinstance(each, JointCoupling) for each in scene.equalities
    )
    assert tuple(each.follower[-1] + each.leader[-1] for each in scene.equalities) == pairs


@given(st.permutations(range(5)))
@settings(max_examples=10, deadline=None, derandomize=True)
def test_equalities_of_all_kinds_keep_the_files_order(tmp_path_factory, order):
    kinds = (
        'connect body1="a" anchor="0 0 0"',
        'weld body1="b"',
        'joint joint1="b" joint2="a"',
        'joint joint1="c" joint2="a"',
        'joint joint1="a"',
    )
    rules = "".join(f'<{kinds[each]} name="rule{each}"/>' for each in order)
    path = tmp_path_factory.mktemp("order") / "model.xml"
    path.write_text(
        mjcf(f"<body>{slider('a')}{slider('b', 1)}{slider('c', 2)}</body>", f"<equality>{rules}</equality>")
    )
    assert [each.name for each in whole(path).model.equalities] == [f"rule{each}" for each in order]


def test_a_massless_link_gives_as_much_as_in_mujoco(save):
    hand = '<body name="hand" pos=".3 0 .2"/>'
    path = save(
        mjcf(f'<body><joint/><geom size=".1"/><body><joint axis="0 1 0"/><geom size=".1"/>{hand}</body></body>')
    )
    (model,) = whole(path).model.articulations.values()
    theirs = mujoco.MjModel.from_xml_path(str(path)).body("hand").invweight0
    assert weigh_at_rest(model, [0.0, 0.0]).bodies[-1] == pytest.approx(theirs, rel=1e-5)
    assert not robot(path)[1].bodies[-1].com.any()


def test_a_part_without_a_name_takes_none_that_the_file_uses(save):
    bodies = '<body name="body_2"><joint name="joint_1"/><geom size="1"/><body><joint/><geom size="1"/></body></body>'
    (model,) = whole(save(mjcf(bodies))).model.articulations.values()
    assert [each.name for each in (*model.bodies[1:], *model.joints)] == ["body_2", "body_2_", "joint_1", "joint_1_"]


@pytest.mark.parametrize("name", ["damping", "armature", "stiffness", "frictionloss"])
def test_a_joints_infinite_gain_is_reported(name, save):
    loaded = whole(save(mjcf(slider("a", joint=f'{name}="inf"'))))
    assert reported(loaded.root) == {f"mjc:{name}"}
    assert leaves(loaded.model) == leaves(whole(save(mjcf(slider("a")))).model)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('<actuator><motor name="m" joint="a" gear="inf"/></actuator>', "/m: its gear"),
        ('<tendon><fixed name="t" damping="inf"><joint joint="a" coef="1"/></fixed></tendon>', "/t: its damping"),
        ('<equality><joint name="e" joint1="a" polycoef="inf"/></equality>', "/e: its coefficients"),
        ('<worldbody><geom name="g" size="1" euler="nan 0 0"/></worldbody>', "geom 'g': its orientation"),
    ],
)
@pytest.mark.filterwarnings("ignore:XML contains")
def test_any_other_infinity_is_refused_by_name(rest, message, save):
    with pytest.raises(IsogymError, match=f"model.xml: .*{message} must be finite"):
        whole(save(mjcf(slider("a"), rest))).parse()


@pytest.mark.filterwarnings("ignore:XML contains")
def test_a_range_that_a_nan_switches_off_is_reported(save):
    assert reported(whole(save(mjcf(slider("a", joint='range="nan 1"')))).root) == {"joint/range"}


@pytest.mark.parametrize(
    "actuator",
    [
        '<pid kp="4" kv=".5"/>',
        '<pid kp="4" kv=".5" input="pos vel ff" ctrlrange="-1 1" velrange="-.5 .5"/>',
        '<pid kp="4" kv=".5" input="vel" forcerange="-1 1"/>',
        '<dcmotor nominal="12 1 100" saturation=".5"/>',
    ],
)
def test_pids_and_plain_dc_motors_keep_mujocos_controls_and_forces(actuator, save):
    both = actuator.replace("/>", ' joint="a" gear="2"/>') + '<motor joint="a"/>'
    loaded = whole(path := save(mjcf(slider("a"), f"<actuator>{both}</actuator>")))
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(path)))
    for position, speed, *controls in np.random.default_rng(0).normal(0, 1, (10, 2 + model.nu)):
        data.qpos, data.qvel, data.ctrl, total = position, speed, controls, 0.0
        mujoco.mj_forward(model, data)
        for each, control in zip(loaded.model.actuators, controls, strict=True):
            bias = np.dot(each.bias_parameters[1:3], [position, speed]) * each.gear[0]
            force = each.gain_parameters[0] * np.clip(control, *each.control_range) + bias
            total += np.clip(force, *each.force_range) * each.gear[0]
        assert total == pytest.approx(data.qfrc_actuator[0])
    assert not reported(loaded.root)


def test_a_pid_is_one_drive_with_its_own_limit(save):
    path = save(mjcf(slider("a"), '<actuator><pid joint="a" kp="4" kv=".5" forcerange="-3 3"/></actuator>'))
    (joint,) = load_file(FileCfg(path))[1].articulations["/robot"].joints
    assert (joint.stiffness, joint.damping, joint.effort_limit) == (4, 0.5, 3)


def test_the_pid_plugin_is_a_servo_with_mujocos_force_and_its_integral_is_reported(save):
    def servo(more):
        gains = f'<config key="kp" value="40"/><config key="kd" value="3"/>{more}'
        rest = '<extension><plugin plugin="mujoco.pid"/></extension>'
        plugin = f'<plugin joint="a" plugin="mujoco.pid" actdim="{int(bool(more))}">{gains}</plugin>'
        return save(mjcf(slider("a"), f"{rest}<actuator>{plugin}</actuator>"))

    loaded, model = whole(path := servo("")), mujoco.MjModel.from_xml_path(str(path))
    (actuator,), data = loaded.model.actuators, mujoco.MjData(model)
    data.ctrl, data.qpos, data.qvel = 0.3, 0.1, -2.0
    mujoco.mj_forward(model, data)
    force = actuator.gain_parameters[0] * 0.3 + np.dot(actuator.bias_parameters[:3], [1, 0.1, -2.0])
    assert force == pytest.approx(data.actuator_force[0]) and not reported(loaded.root)
    assert reported(whole(servo('<config key="ki" value="2"/>')).root) == {"config/ki"}


def test_a_light_may_have_a_texture(save):
    sky = '<asset><texture name="sky" builtin="flat" width="2" height="2"/></asset>'
    assert robot(save(mjcf(slider("a") + '<light type="image" texture="sky"/>', sky)))[1].joints[0].name == "a"


def test_a_name_in_latin_1_is_the_same_name(save):
    assert robot(save(mjcf(slider("épaule")).encode("latin-1")))[1].joints[0].name == "épaule"
    with pytest.raises(ConfigError, match="repeated name 'é'"):
        robot(save(mjcf(slider("é") * 2).encode("latin-1")))


def test_a_model_that_holds_itself_is_refused(save, tmp_path):
    holds = '<asset><model name="part" file="{}"/></asset>'.format
    save(f"<mujoco>{holds('model.xml')}</mujoco>", "assets.xml")
    save(mjcf("", '<include file="assets.xml"/>'), "part.xml")
    with pytest.raises(ConfigError, match=r"holds itself: model\.xml > part\.xml > model\.xml"):
        robot(save(mjcf(slider("a"), holds("part.xml"))))
    (tmp_path / "other").mkdir()
    save(mjcf("", holds("model.xml")), "other/part.xml")
    save(mjcf(""), "other/model.xml")
    assert robot(save(mjcf(slider("a"), holds("other/part.xml"))))[1].joints[0].name == "a"


def test_sensors_in_a_file_of_their_own_are_not_warned_of(save):
    save('<mujocoinclude><jointpos joint="a" noise="1"/></mujocoinclude>', "sensors.xml")
    assert not robot(save(mjcf(slider("a"), '<sensor><include file="sensors.xml"/></sensor>')))[2]


def test_an_actuator_that_is_left_out_keeps_its_column(save):
    motors = '<motor name="both" joint="free" gear="1 0 0 1 0 0"/><motor name="next" joint="a"/>'
    world = slider("a") + '<body><freejoint name="free"/><geom size=".1"/></body>'
    file = whole(save(mjcf(world, f"<actuator>{motors}</actuator>")))
    assert [(each.name, each.enabled) for each in file.model.actuators] == [("both", False), ("next", True)]
    assert reported(file.root) == {"actuator/gear"}


def test_a_height_field_is_not_reported_as_a_hull(save):
    field = '<asset><hfield name="h" nrow="3" ncol="3" size="1 1 1 1" elevation="1 1 1 1 0 1 1 1 1"/></asset>'
    assert not reported(whole(save(mjcf(slider("a") + '<geom type="hfield" hfield="h"/>', field))).root)


def test_a_height_field_past_the_limit_is_refused_only_where_it_would_collide(save):
    field = '<asset><hfield name="hills" nrow="1500" ncol="1500" size="1 1 1 1"/></asset>'
    path = save(mjcf(slider("a") + '<geom type="hfield" hfield="hills"/>', field))
    assert robot(path)[2] == {"static geometry"}
    with pytest.raises(UnsupportedError, match="4,500,000 triangles in the height field"):
        whole(path).parse()


def test_a_visual_mesh_is_found_where_mujoco_finds_it(save, tmp_path, caplog):
    (tmp_path / "arm/assets").mkdir(parents=True)
    save("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n", "arm/assets/skin.obj")
    body = slider("a").replace("</body>", '<geom type="mesh" mesh="skin" contype="0" conaffinity="0" mass="0"/></body>')
    assets = '<compiler meshdir="assets" {}/><asset><mesh file="{}"/></asset>'.format
    save(mjcf(body, assets("", "skin.obj")), "arm/arm.xml")
    attached = mjcf('<attach model="m" body="a" prefix="p"/>', '<asset><model name="m" file="arm/arm.xml"/></asset>')
    for path in (save(attached), save(mjcf(body, assets('strippath="true"', "old/skin.obj")), "arm/stripped.xml")):
        stage, _ = load_file(FileCfg(path))
        assert [each.GetTypeName() for each in stage.Traverse()].count("Mesh") == 1 and not caplog.text


def test_what_mujoco_expands_is_there(save):
    save(mjcf(slider("a")), "part.xml")
    part = '<frame pos="0 2 0"><attach model="part" body="a" prefix="p"/></frame>'
    copies = f'<replicate count="3" offset="1 0 0">{part}</replicate>'
    file = whole(save(mjcf(copies, '<asset><model name="part" file="part.xml"/></asset>')))
    places = [model.bodies[1].pose[:3, 3] for model in file.model.articulations.values()]
    assert np.array(places) == pytest.approx(np.array([[0, 2, 1], [1, 2, 1], [2, 2, 1]])) and not reported(file.root)


@pytest.mark.parametrize(
    ("rest", "word"),
    [
        ('<actuator><dcmotor joint="a" nominal="12 1 100" inductance=".01"/></actuator>', "actuators"),
        (
            '<worldbody><flexcomp name="cloth" count="2 2 1" dim="2"><edge equality="true"/></flexcomp></worldbody>',
            "deformables",
        ),
    ],
)
def test_what_no_backend_has_is_refused_unless_it_is_ignored(rest, word, save):
    with pytest.raises(UnsupportedError, match=f"model.xml: .*add '{word}' to FileCfg"):
        whole(path := save(mjcf(slider("a"), rest)))
    assert whole(path, ignore=[word]).trees[0].name == "a"


LOOP = """#usda 1.0
def Xform "robot" {
    def Cube "bench" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    def Sphere "a" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
    def Sphere "b" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
    def PhysicsPrismaticJoint "rail" {
        rel physics:body1 = </robot/a>
        uniform double mjc:novelty = 1
    }
    def PhysicsRevoluteJoint "hinge" {
        rel physics:body0 = </robot/a>
        rel physics:body1 = </robot/b>
    }
    def PhysicsSphericalJoint "closing" {
        rel physics:body1 = </robot/b>
    }
    def MjcTendon "sum" {
        uniform token mjc:type = "fixed"
        rel mjc:path = [</robot/rail>, </robot/hinge>]
        uniform double[] mjc:path:coef = [2, 3]
        uniform double mjc:range:max = 1
    }
    def MjcActuator "servo" {
        rel mjc:target = </robot/rail>
        uniform token mjc:biasType = "affine"
        uniform double[] mjc:gainPrm = [40]
        uniform double[] mjc:biasPrm = [0, -40, -3]
    }
}
"""


@pytest.mark.parametrize(("joint", "kinds"), [("Spherical", [Connect]), ("Revolute", [Connect] * 2), ("Fixed", [Weld])])
def test_a_usd_file_with_a_loop_and_mujocos_prims(joint, kinds, save, caplog):
    scene, model, said = robot(path := save(LOOP.replace("Spherical", joint), "loop.usda"))
    assert list(map(type, scene.equalities)) == kinds and "closing closes a loop" in caplog.text
    assert (model.joints[0].stiffness, model.joints[0].damping) == (40, 3) and said >= {
        "static geometry",
        "mjc:novelty",
    }
    assert (scene.tendons[0].joints, scene.tendons[0].limits) == ([("/robot/rail", 2), ("/robot/hinge", 3)], (0, 1))
    assert [tree.name for tree in whole(path).trees] == ["bench", "a"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[2, 3]", "[2, 3, 4]", "sum: .* is no valid mjc:path:coef"),
        ("</robot/hinge>]", "</robot/a>]", "sum: .*must name hinges or sliders"),
        ("</robot/hinge>]", "</robot/gone>]", "sum: mjc:path names /robot/gone, which does not exist"),
        ('"fixed"', '"spatial"', "sum: /robot/rail must be a site"),
        ('"fixed"', '"loose"', "mjc:type of /robot/sum"),
        ("mjc:range:max = 1", "mjc:range:max = -1", "sum: mjc:range:min is 0.0, which is above"),
        ("double[] mjc:gainPrm = [40]", 'string mjc:gear = "high"', "servo: 'high' is no valid mjc:gear"),
    ],
)
def test_a_broken_mechanism_gets_its_file_its_prim_and_the_cause(old, new, message, save):
    with pytest.raises(IsogymError, match=f"loop.usda: .*{message}"):
        robot(save(LOOP.replace(old, new), "loop.usda"))


def test_inspect_shows_the_mechanisms_and_the_account(capsys):
    assert main(["inspect", "--scene", str(WORKSHOP)]) == 0
    text = capsys.readouterr().out
    assert all(each in text for each in ("Entity 'drone'", "crank nail", "weld handle to drone", "Nothing is left out"))
    assert main(["inspect", str(WORKSHOP)]) == 0
    assert re.search(r"Simulated: .*option/timestep +the SimulationCfg's", capsys.readouterr().out, re.DOTALL)
