"""URDF as people save it, against MuJoCo's reader and yourdfpy, and the account of each of its attributes."""

import copy
import dataclasses
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
import yourdfpy
from hypothesis import given
from hypothesis import strategies as st

from isogym.errors import IsogymError
from isogym.usd import FileCfg
from isogym.usd.account import Account
from isogym.usd.inspection import load_robot
from tests.usd.test_importers import INERTIA, URDF, assert_same, load, physics_of, with_mesh

BODY = URDF.partition("\n")[2]


def declaring(encoding, text=BODY):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{text}'


def adding(text):
    return BODY.replace("</robot>", f"{text}</robot>")


FORMS = {
    "dashes in a comment": adding("<!-- arm ---- left --->").encode(),
    "a comment before the declaration": f"<!-- <mujoco> -->\n\n{URDF}".encode(),
    "UTF-8 that declares UTF-16": declaring("utf-16").encode(),
    "Bullet's version of XML": f'<?xml version="0.0" ?>{BODY}'.encode(),
    "a declaration over two lines, after a comment": (
        "<!-- a -->\n" + declaring("latin1").replace(" enc", "\nenc")
    ).encode("latin-1"),
    "Latin-1, declared": declaring("ISO-8859-1").encode("latin-1"),
    "UTF-16 that declares UTF-8": URDF.encode("utf-16"),
    "a comment in Latin-1, undeclared": BODY.encode() + "<!-- 90° -->".encode("latin-1"),
    "an entity of its own": ('<!DOCTYPE robot [<!ENTITY far ".3">]>' + BODY.replace("0 .3 0", "0 &far; 0")).encode(),
    "GB18030, declared": declaring("GB18030", adding("<!-- 机械臂 -->")).encode("gb18030"),
    "a default namespace": BODY.replace("<robot ", '<robot xmlns="http://www.ros.org" ').encode(),
    "xacro's namespace, unused": BODY.replace("<robot ", '<robot xmlns:xacro="http://ros.org/wiki/xacro" ').encode(),
    "an undeclared prefix": adding('<gazebo><sensor:camera name="R&D"/></gazebo>').encode(),
    "a shell variable in a plugin": adding('<gazebo><plugin filename="${HOME}/libp.so"/></gazebo>').encode(),
    "an empty rpy": BODY.replace('xyz="0 .3 0"', 'xyz="0 .3 0" rpy=""').encode(),
    "commas and line breaks": BODY.replace('xyz="0 .3 0"', 'xyz=" 0,\n\t3E-1, +0 "').encode(),
    "a number too many, and a stray point": BODY.replace('xyz="0 .3 0"', 'xyz="0 0.3. 0 7" rpy="0"').encode(),
    "padding after the end": BODY.encode() + b"\r\n\0\0\x1a",
    "a collider of no size": BODY.replace(
        "</collision>", '</collision><collision><geometry><sphere radius="0"/></geometry></collision>'
    ).encode(),
}


@pytest.mark.parametrize("text", [URDF, BODY])
def test_names_in_an_encoding_that_is_not_declared_get_the_cause(text, tmp_path):
    (path := tmp_path / "saved.urdf").write_bytes(text.encode("latin-1"))
    with pytest.raises(IsogymError, match=r"saved.urdf: line \d+ is not in the encoding.*Save it as UTF-8"):
        load(path)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_robot(form, save, tmp_path):
    (path := tmp_path / "saved.urdf").write_bytes(FORMS[form])
    assert_same(load(path), load(save(URDF)))


angles = st.tuples(*[st.floats(-4, 4)] * 3)


@given(angles, angles, st.tuples(*[st.floats(0.1, 1)] * 3), st.booleans())
def test_origins_and_axes_are_yourdfpys(tmp_path_factory, rpy, xyz, axis, as_quat):
    text = URDF.replace('xyz=".2 0 .1" rpy=".5 0 .4"', 'xyz="{} {} {}" rpy="{} {} {}"'.format(*xyz, *rpy))
    (path := tmp_path_factory.getbasetemp() / "arm.urdf").write_text(text.replace("0 -.6 .8", "{} {} {}".format(*axis)))
    theirs = yourdfpy.URDF.load(str(path), load_meshes=False, build_scene_graph=False).joint_map["hinge"]
    if as_quat:
        quat = np.roll(trimesh.transformations.quaternion_from_matrix(theirs.origin), -1)
        path.write_text(
            path.read_text().replace('rpy="{} {} {}"'.format(*rpy), 'quat_xyzw="{} {} {} {}"'.format(*quat))
        )
    model = load(path)
    assert model.bodies[1].pose == pytest.approx(theirs.origin, abs=1e-5)
    assert model.joints[0].frame[:3, model.joints[0].axis] == pytest.approx(
        theirs.axis / np.linalg.norm(axis), abs=1e-5
    )


def test_a_capsule_a_hinge_without_limits_and_a_loose_link_are_mujocos(save):
    load_link = f"""<link name="load"><inertial><mass value="2"/>{INERTIA}</inertial>
        <collision><geometry><capsule radius=".1" length=".6"/></geometry></collision></link>
        <joint name="loose" type="floating"><parent link="base"/><child link="load"/><origin xyz="1 2 3"/></joint>"""
    text = adding(load_link).replace('<limit lower="-1" upper="2" effort="30" velocity="100"/>', "")
    model, theirs = load(save(text)), mujoco.MjModel.from_xml_string(text)
    (capsule,) = (each for each in model.shapes if each.kind == "capsule")
    assert capsule.size == pytest.approx(theirs.geom_size[-1, :2])
    assert model.bodies[capsule.body].pose[:3, 3] == pytest.approx(theirs.body("load").pos)
    assert sum(joint.body == capsule.body for joint in model.joints) == theirs.body("load").dofnum[0] == 6
    assert not theirs.joint("hinge").limited
    assert next(each.limits for each in model.joints if each.name == "hinge") == (-np.inf, np.inf)


def test_an_impossible_inertia_and_a_lost_leader_are_reported(save, caplog):
    text = URDF.replace('ixy="0"', 'ixy=".1"', 1).replace('<axis xyz="0 0 -1"/>', '<mimic joint="gone"/>')
    model = load(save(text))
    assert model.bodies[0].inertia == pytest.approx(np.eye(3) * 0.03, abs=1e-7) and model.joints[1].mimic is None
    assert "link/inertial/inertia (base)" in caplog.text and "joint/mimic (rail): 'gone'" in caplog.text


@pytest.mark.parametrize(
    ("filename", "rest"),
    [
        ("..\\MESHES\\part.STL", ""),
        ("package://Arm/meshes/part.stl", ""),
        ("$(find arm)/meshes/part.stl", ""),
        ("file:///C:/Users/Zo%C3%AB/arm/meshes/part.stl", ""),
        ("meshes/part.stl", ""),
        ("part.stl", '<mujoco><compiler meshdir="../meshes"/></mujoco>'),
        ("package://other/part.stl", '<mujoco><compiler meshdir="../meshes/" strippath="true"/></mujoco>'),
    ],
)
def test_a_mesh_is_found_as_on_the_machine_that_named_it(filename, rest, save, tmp_path):
    (tmp_path / "arm/meshes").mkdir(parents=True)
    trimesh.creation.box([0.1, 0.2, 0.3]).export(tmp_path / "arm/meshes/part.stl")
    path = save(with_mesh(filename).replace("</robot>", f"{rest}</robot>"), "arm/urdf/arm.urdf")
    assert np.ptp(load(path).shapes[1].corners(), axis=0) == pytest.approx([0.1, 0.2, 0.3])


def test_the_convex_objects_of_an_obj_file_stay_apart_and_a_flat_mesh_is_a_sheet(save, tmp_path):
    boxes = {name: trimesh.creation.box(bounds=[[x, 0, 0], [x + 1, 1, 1]]) for name, x in (("a", 0), ("b", 3))}
    trimesh.Scene(boxes).export(tmp_path / "parts.obj")
    centres = sorted(each.pose[0, 3] for each in load(save(with_mesh("parts.obj"))).shapes[1:])
    assert centres == pytest.approx([0.5, 3.5])
    trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]]).export(tmp_path / "flat.stl")
    assert np.ptp(load(save(with_mesh("flat.stl"))).shapes[1].corners(), axis=0) == pytest.approx([1, 1, 1e-3])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('xyz="0 .3 0"', 'xyz="0 .3"', "joint 'weld': the xyz of its <origin> must be 3 numbers, got '0 .3'"),
        ('xyz="0 .3 0"', 'xyz="0 0,3 0"', "joint 'weld': .*decimals with a point"),
        ('xyz="0 .3 0"', 'rpy="1 0 0" quat_xyzw="0 0 0 1"', "joint 'weld': .*cannot go with an rpy"),
        (' type="fixed"', "", "joint 'weld': the attribute 'type' of its <joint> is missing"),
        ('<link name="flange"/>', "<link/>", "link number 3 has no name"),
        ('<box size=".2 .4 .6"/>', "<torus/>", "link 'base': <torus> is no geometry"),
        ('<box size=".2 .4 .6"/>', '<cylinder radius="1"/>', "link 'base': the attribute 'length'"),
        ('damping=".4"', 'damping="-1"', "hinge.*damping must be zero or more"),
        ('effort="30"', 'effort="nan"', "joint 'hinge': the effort of its <limit>"),
    ],
)
def test_a_broken_urdf_gets_its_name_the_element_and_the_cause(old, new, message, save):
    with pytest.raises(IsogymError, match=f"broken.urdf: .*{message}"):
        load(save(URDF.replace(old, new), "broken.urdf"))


def filled(kind, **given):
    """One of yourdfpy's elements, with a value in each field that it has."""
    values = {"float": 0.3, "str": "text", "int": 1}
    stated = {}
    for field in dataclasses.fields(kind):
        inner = getattr(field.type, "__args__", [field.type])[0]
        if field.name in given:
            stated[field.name] = given[field.name]
        elif field.name == "origin":
            stated[field.name] = trimesh.transformations.compose_matrix(angles=(0.1, 0.2, 0.3), translate=(1, 2, 3))
        else:
            value = filled(inner) if dataclasses.is_dataclass(inner) else values[inner.__name__]
            stated[field.name] = [value] if getattr(field.type, "__origin__", None) is list else value
    return kind(**stated)


def every_element():
    """All that yourdfpy can write, and what version 1.2 of urdfdom's schema, urdf.xsd, names beyond that."""
    y = yourdfpy
    forms = [
        {"box": y.Box(np.ones(3))},
        {"cylinder": filled(y.Cylinder)},
        {"sphere": filled(y.Sphere)},
        {"mesh": y.Mesh("text.stl", np.ones(3))},
    ]
    material = filled(y.Material, color=y.Color(np.ones(4)))
    parts = {
        "collisions": [filled(y.Collision, geometry=y.Geometry(**form)) for form in forms],
        "visuals": [filled(y.Visual, geometry=y.Geometry(**form), material=material) for form in forms],
        "inertial": filled(y.Inertial, inertia=np.eye(3) + 0.1),
    }
    links = [y.Link("a"), y.Link("b"), y.Link("c", **parts)]
    common = {"type": "revolute", "axis": np.array([0.6, 0.8, 0]), "limit": filled(y.Limit, lower=-1.0)}
    joints = [
        filled(y.Joint, name="first", parent="a", child="b", mimic=None, **common),
        filled(y.Joint, name="second", parent="b", child="c", mimic=filled(y.Mimic, joint="first"), **common),
    ]
    robot = y.Robot("arm", links, joints, [material], [filled(y.Transmission)])
    tree = y.URDF(robot, build_scene_graph=False, load_meshes=False).write_xml_string()
    root = ElementTree.fromstring(tree)
    beyond = {
        "link[3]": '<collision><verbose value="x"/><origin quat_xyzw=".1 .2 .3 .9"/>'
        '<geometry><capsule radius="1" length="2"/></geometry></collision>',
        "joint[2]": '<calibration reference_position="1" rising="1" falling="1"/>',
        ".": '<sensor name="eye" update_rate="9"><parent link="a"/><camera><image width="1"/></camera></sensor>',
    }
    for place, text in beyond.items():
        root.find(place).append(ElementTree.fromstring(text))
    root.find("joint[2]/limit").attrib |= {"acceleration": "1", "deceleration": "1", "jerk": "1"}
    root.find("link").attrib["type"], root.attrib["version"] = "laser", "1.2"
    return root


def test_each_attribute_of_urdf_changes_the_model_or_is_accounted_for(tmp_path):
    trimesh.creation.box().export(tmp_path / "text.stl")

    def read(root):
        ElementTree.ElementTree(root).write(tmp_path / "all.urdf")
        stage, model = load_robot(FileCfg(tmp_path / "all.urdf"))
        extras = [(each.velocity_limit, each.friction) for each in model.joints], [each.reach for each in model.shapes]
        names = [each.name for each in (*model.bodies, *model.joints)], [each.path for each in model.shapes]
        return Account.load(stage.GetDefaultPrim()), (physics_of(model).tolist(), extras, names)

    def places(element, path, steps):
        yield from (
            (f"{path}/{name}".removeprefix("robot/") if steps else f"robot/{name}", steps, name)
            for name in element.attrib
        )
        for index, child in enumerate(element):
            yield from places(child, f"{path}/{child.tag}", (*steps, index))

    account, before = read(root := every_element())
    last_of_each = {path: (steps, name) for path, steps, name in places(root, "robot", ())}
    assert len(last_of_each) > 60
    for path, (steps, name) in last_of_each.items():
        element = changed = copy.deepcopy(root)
        for index in steps:
            element = element[index]
        try:
            element.set(
                name, " ".join(str(1.1 * float(each) + 0.01 * n) for n, each in enumerate(element.get(name).split()))
            )
        except ValueError:
            element.set(name, "other")
        try:
            has_effect = read(changed)[1] != before
        except IsogymError:
            has_effect = True
        entry = next(each for key, each in account.entries.items() if f"{path}/".startswith(f"{key}/"))
        assert (entry.fate == "simulated") == has_effect or path == "robot/version", path
        assert entry.fate == "simulated" or entry.reason


def test_an_element_in_a_namespace_is_reported_as_it_is_spelled(save, caplog):
    load(save(adding('<drake:joint xmlns:drake="http://drake.mit.edu" drake:kind="ball"/>')))
    assert "drake:joint/drake:kind" in caplog.text


def test_what_is_no_part_of_urdf_or_is_there_twice_is_warned_of(save, caplog):
    load(save(URDF))
    assert not caplog.text
    more = '<dynamics damping=".4" springStiffness="9"/><dynamics friction="1"/>'
    load(save(adding('<gazebo reference="tool"><mu1>2</mu1></gazebo>').replace('<dynamics damping=".4"/>', more)))
    for words in ("gazebo/mu1 (tool)", "joint/dynamics/springStiffness (hinge)", "joint/dynamics/friction (hinge)"):
        assert words in caplog.text
