"""URDF, MJCF and USD as people have them, against MuJoCo's own readers and closed forms."""

import mujoco
import numpy as np
import pytest
import trimesh
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.cli import main
from isogym.errors import ConfigError, IsogymError, UnsupportedError
from isogym.testing.mechanisms import GRIPPER, LINKAGE
from isogym.testing.reference import Twin, scramble
from isogym.testing.rig import NUM_ENVS, Contract
from isogym.usd import FileCfg, JointDriveCfg
from isogym.usd.inspection import load_file, load_robot

INERTIA = '<inertia ixx=".02" iyy=".03" izz=".04" ixy="0" ixz="0" iyz="0"/>'
URDF = f"""<?xml version="1.0" encoding="utf-8"?>
<robot name="arm">
  <link name="base">
    <inertial><origin xyz=".1 0 .05" rpy=".3 .2 .1"/><mass value="3"/>{INERTIA}</inertial>
    <collision><geometry><box size=".2 .4 .6"/></geometry></collision>
  </link>
  <link name="épaule 1"><inertial><origin xyz="0 .1 0"/><mass value="1"/>{INERTIA}</inertial></link>
  <link name="flange"/>
  <link name="tool"><inertial><origin xyz="0 0 .1" rpy="1 0 0"/><mass value=".5"/>{INERTIA}</inertial></link>
  <joint name="hinge" type="revolute">
    <parent link="base"/><child link="épaule 1"/><origin xyz=".2 0 .1" rpy=".5 0 .4"/><axis xyz="0 -.6 .8"/>
    <limit lower="-1" upper="2" effort="30" velocity="100"/><dynamics damping=".4"/>
  </joint>
  <joint name="weld" type="fixed"><parent link="épaule 1"/><child link="flange"/><origin xyz="0 .3 0"/></joint>
  <joint name="rail" type="prismatic">
    <parent link="flange"/><child link="tool"/><axis xyz="0 0 -1"/>
    <limit lower="-.2" upper=".2" effort="50" velocity="100"/>
  </joint>
</robot>"""
MJCF = """<mujoco>
  <!-- the same arm -- with defaults, and an include -->
  <compiler angle="radian" eulerseq="XYZ"/>
  <default><default class="soft"><joint damping=".4" range="-1 2"/></default></default>
  <worldbody>
    <body name="base">
      <freejoint/><inertial pos=".1 0 .05" euler=".3 .2 .1" mass="3" diaginertia=".02 .03 .04"/>
      <geom type="box" size=".1 .2 .3"/>
      <body name="épaule 1" pos=".2 0 .1" euler=".5 0 .4">
        <joint name="hinge" class="soft" axis="0 -.6 .8"/><inertial pos="0 .1 0" mass="1" diaginertia=".02 .03 .04"/>
        <body name="flange" pos="0 .3 0"><include file="parts/tool.xml"/></body>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="hinge" gear="30" ctrlrange="-1 1"/><motor joint="rail" forcerange="-50 50"/></actuator>
</mujoco>"""
TOOL = """<mujoco><body name="tool">
  <joint name="rail" type="slide" axis="0 0 -1" range="-.2 .2"/>
  <inertial pos="0 0 .1" euler="1 0 0" mass=".5" diaginertia=".02 .03 .04"/>
</body></mujoco>"""


@pytest.fixture
def save(tmp_path):
    def write(text, name="arm.urdf", **options):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, **{"encoding": "utf-8"} | options)
        return path

    write(TOOL, "parts/tool.xml")
    return write


def load(path, **options):
    return load_robot(FileCfg(path, **options))[1]


def physics_of(model):
    """All of its numbers that decide how it moves."""
    numbers = [model.fixed_base]
    for body in model.bodies:
        numbers += [body.parent, body.mass, *body.com, *body.inertia.flat, *body.pose.flat]
    for joint in model.joints:
        numbers += [*joint.frame[:3, joint.axis], *joint.frame[:3, 3], *joint.limits, joint.effort_limit]
        numbers += [joint.viscous_friction, joint.armature, joint.spring_stiffness, joint.spring_rest, joint.reference]
        numbers += vars(joint.mimic).values() if joint.mimic else []
    for shape in model.shapes:
        numbers += [shape.body, *shape.size, *shape.pose[:, 3 * (shape.kind == "sphere") :].flat]
    return np.array(numbers, float)


def assert_same(model, other):
    assert [each.name for each in (*model.bodies, *model.joints)] == [
        each.name for each in (*other.bodies, *other.joints)
    ]
    assert physics_of(model) == pytest.approx(physics_of(other), rel=1e-5, abs=1e-6)


class TestMotion(Contract):
    physics = FusedCfg()

    def test_a_urdf_moves_as_mujoco_moves_the_mjcf_and_as_isogym_does(self, save):
        mjcf, paths = save(MJCF, "arm.xml"), []
        spec = mujoco.MjSpec.from_file(str(mjcf))
        for actuator in list(spec.actuators):
            spec.delete(actuator)
        for path in (save(URDF), mjcf):
            with self.rig(ArticulationCfg(spawn=FileCfg(path))) as rig:
                scramble(rig, seed=0)
                twins = [Twin(spec, rig, env) for env in range(NUM_ENVS)]
                rig.step()
                assert max(twin.step_error() for twin in twins) < 1e-4
                rig.step(20)
                paths.append(rig.data.body_pos_w.numpy().copy())
        assert paths[0] == pytest.approx(paths[1], abs=1e-4)


def test_urdf_and_mjcf_give_one_robot(save):
    assert_same(load(save(URDF)), load(save(MJCF, "arm.xml")))


@pytest.mark.parametrize("text", [URDF, MJCF], ids=["urdf", "mjcf"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("arm.xml", {"encoding": "utf-8-sig"}), ("Zoë's arm (2).XML", {"newline": "\r\n"}), ("arm.mjcf", {})],
)
def test_every_way_of_saving_gives_the_same_robot(text, name, options, save):
    assert_same(load(save(text, name, **options)), load(save(text, "clean.xml")))


@pytest.mark.parametrize("text", [URDF, MJCF, LINKAGE, GRIPPER], ids=["urdf", "mjcf", "linkage", "gripper"])
def test_a_converted_file_stands_alone_and_is_the_same_robot(text, save, capsys):
    source = save(text, "robot.xml")
    model = load(source)
    assert main(["convert", str(source)]) == 0
    assert main(["convert", str(source)]) == 2 and "--overwrite" in capsys.readouterr().err
    source.unlink()
    assert_same(load(source.with_suffix(".usda")), model)


def with_mesh(filename, scale="1 1 1", tag="collision"):
    part = f'<{tag}><geometry><mesh filename="{filename}" scale="{scale}"/></geometry></{tag}>'
    return URDF.replace('<link name="flange"/>', f'<link name="flange">{part}</link>')


@pytest.mark.parametrize(
    "filename", ["package://arm/meshes/part.stl", "../meshes/part.obj", "package://renamed/meshes/part.dae"]
)
def test_a_mesh_collider_becomes_its_scaled_hull(filename, save, tmp_path):
    (tmp_path / "arm/meshes").mkdir(parents=True)
    dented = trimesh.creation.box([100, 200, 300]).subdivide()
    dented.vertices[np.count_nonzero(dented.vertices, axis=1) == 1] *= 0.5
    dented.export(tmp_path / "arm/meshes" / filename.rpartition("/")[2])
    hull = load(save(with_mesh(filename, ".001 -.002 .001"), "arm/urdf/arm.urdf")).shapes[1]
    solid = trimesh.convex.convex_hull(trimesh.transform_points(hull.vertices, hull.pose))
    assert (hull.kind, solid.volume, *solid.extents) == pytest.approx(("hull", 0.012, 0.1, 0.4, 0.3))


def test_a_missing_visual_is_left_out_with_a_warning(save, caplog):
    assert_same(load(save(with_mesh("gone.dae", tag="visual"), "seen.urdf")), load(save(URDF)))
    assert "gone.dae" in caplog.text


def test_a_urdf_joint_that_states_neither_end_turns_freely_as_in_mujoco(save):
    path = save(URDF.replace('lower="-1" upper="2"', ""))
    assert load(path).joints[0].limits == (-np.inf, np.inf)
    assert not mujoco.MjModel.from_xml_string(path.read_text(encoding="utf-8")).joint("hinge").limited


def test_a_urdf_mimic_names_its_leader(save):
    model = load(save(URDF.replace('<axis xyz="0 0 -1"/>', '<mimic joint="hinge" multiplier=".1" offset=".02"/>')))
    assert tuple(vars(model.joints[1].mimic).values()) == pytest.approx((0, 0.1, 0.02))


def test_merging_fixed_joints_keeps_the_mass_and_the_joints(save):
    model = load(save(URDF), merge_fixed_joints=True)
    assert [body.name for body in model.bodies] == ["base", "épaule 1", "tool"]
    assert model.bodies[2].pose[:3, 3] == pytest.approx([0, 0.3, 0])
    assert [body.mass for body in model.bodies] == pytest.approx([3, 1, 0.5])


def test_merging_leaves_the_links_that_are_named_or_marked(save):
    path = save(URDF.replace('type="fixed"', 'type="fixed" dont_collapse="true"'))
    assert len(load(path, merge_fixed_joints=True).bodies) == 3
    assert_same(load(path, merge_fixed_joints=True, respect_dont_collapse=True), load(path))
    assert_same(load(path, merge_fixed_joints=True, keep_links=["fl.*"]), load(path))
    with pytest.raises(ConfigError, match="'foot' matches no link. Valid choices: base"):
        load(path, keep_links=["foot"])


def test_a_scale_changes_lengths_and_leaves_what_is_stated_of_masses(save):
    model, scaled = load(path := save(URDF)), load(path, scale=(2, 2, 2))
    assert scaled.shapes[0].size == pytest.approx((0.2, 0.4, 0.6))
    for body, other in zip(model.bodies, scaled.bodies, strict=True):
        assert [*other.com, *other.pose[:3, 3]] == pytest.approx(2 * np.r_[body.com, body.pose[:3, 3]], abs=1e-6)
        assert [other.mass, *other.inertia.flat] == pytest.approx([body.mass, *body.inertia.flat])
    straight = save(URDF.replace('rpy=".5 0 .4"', ""), "straight.urdf")
    assert load(straight, scale=(1, 2, 3)).shapes[0].size == pytest.approx((0.1, 0.4, 0.9))
    with pytest.raises(UnsupportedError, match="would skew"):
        load(path, scale=(1, 2, 3))


def test_a_massless_link_takes_the_density_of_its_capped_cylinder_as_in_mujoco(save):
    part = '<collision><origin xyz=".1 0 0"/><geometry><cylinder radius=".05" length=".4"/></geometry></collision>'
    path = save(URDF.replace('<link name="flange"/>', f'<link name="flange">{part}</link>'))
    model = load(path, cylinders_as_capsules=True, link_density=300.0)
    text = '<body><geom type="capsule" size=".05 .2" pos=".1 0 0" density="300"/></body>'
    body, flange = (
        mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{text}</worldbody></mujoco>").body(1),
        model.bodies[2],
    )
    assert (model.shapes[1].kind, *model.shapes[1].size) == pytest.approx(("capsule", 0.05, 0.2))
    assert [flange.mass, *flange.com, *flange.inertia.diagonal()] == pytest.approx(
        [*body.mass, *body.ipos, *body.inertia], abs=1e-6
    )
    assert model.bodies[0].mass == 3 and load(path).bodies[2].mass == 0


def test_a_joint_drive_replaces_only_what_it_states(save):
    hinge, rail = load(save(URDF), joint_drive=JointDriveCfg(40.0, {"rail": 2.0}, max_velocity=7.0)).joints
    assert (hinge.stiffness, hinge.damping, hinge.effort_limit, hinge.velocity_limit) == (40, 0, 30, 7)
    assert (rail.stiffness, rail.damping, rail.effort_limit, rail.velocity_limit) == (40, 2, 50, 7)


VARIANTS = """#usda 1.0
def Xform "part" (apiSchemas = ["PhysicsRigidBodyAPI"]; variantSets = "fit"; variants = {string fit = "hull"}) {
    float physxRigidBody:maxAngularVelocity = 180
    def Mesh "mesh" (apiSchemas = ["PhysicsCollisionAPI"]) {
        point3f[] points = [(0, 0, 0), (2, 0, 0), (0, 4, 0), (0, 0, 4)]
        float xformOp:rotateZ = 90
        uniform token[] xformOpOrder = ["xformOp:rotateZ"]
    }
    variantSet "fit" = {
        "hull" {}
        "box" {
            over "mesh" {
                token physics:approximation = "boundingCube"
            }
        }
        "ball" {
            over "mesh" {
                token physics:approximation = "boundingSphere"
            }
        }
    }
}
"""


def test_a_variant_chooses_the_solid_around_a_mesh(save):
    path = save(VARIANTS, "part.usda")
    box, ball = (load(path, variants={"fit": each}).shapes[0] for each in ("box", "ball"))
    assert load(path).shapes[0].kind == "hull" and load(path).bodies[0].drag.max_angular_velocity == pytest.approx(
        np.pi
    )
    corners = trimesh.transform_points(box.corners(), box.pose)
    assert [*corners.min(0), *corners.max(0)] == pytest.approx([-4, 0, 0, 0, 2, 4], abs=1e-6)
    assert (ball.kind, *ball.size, *ball.pose[:3, 3]) == pytest.approx(("sphere", 3, -2, 1, 2))
    with pytest.raises(ConfigError, match="Did you mean 'box'"):
        load(path, variants={"fit": "boxx"})
    with pytest.raises(ConfigError, match="only a USD file has variants"):
        load(save(URDF), variants={"fit": "box"})


def test_a_usd_in_centimetres_and_grams_with_y_up_is_the_same_pendulum(tmp_path):
    def pendulum(name, unit, up, side):
        stage = Usd.Stage.CreateNew(str(tmp_path / name))
        UsdGeom.SetStageMetersPerUnit(stage, unit)
        UsdGeom.SetStageUpAxis(stage, up)
        UsdPhysics.SetStageKilogramsPerUnit(stage, unit**1.5)
        stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/robot").GetPrim())
        above = Gf.Vec3f(*np.eye(3)["XYZ".index(up)] / unit)
        for link, height in (("base", 2.0), ("bob", 1.5)):
            ball = UsdGeom.Sphere.Define(stage, f"/robot/{link}")
            ball.CreateRadiusAttr(0.1 / unit)
            ball.AddTranslateOp().Set(Gf.Vec3d(above * height))
            for schema in (UsdPhysics.RigidBodyAPI, UsdPhysics.CollisionAPI, UsdPhysics.MassAPI):
                api = schema.Apply(ball.GetPrim())
            api.CreateMassAttr(2 / unit**1.5)
        joint = UsdPhysics.RevoluteJoint.Define(stage, "/robot/hinge")
        joint.CreateBody0Rel().SetTargets(["/robot/base"])
        joint.CreateBody1Rel().SetTargets(["/robot/bob"])
        joint.CreateLocalPos1Attr(above * 0.5)
        joint.CreateAxisAttr(side)
        UsdPhysics.DriveAPI.Apply(joint.GetPrim(), "angular").CreateMaxForceAttr(7 / unit**3.5)
        stage.Save()
        return load(tmp_path / name)

    assert_same(pendulum("cm.usda", 0.01, "Y", "X"), pendulum("m.usda", 1.0, "Z", "X"))


@pytest.mark.parametrize(
    ("addition", "name", "feature"),
    [
        ('<tendon><fixed stiffness="1"><joint joint="hinge" coef="1"/></fixed></tendon>', "tendons", "fixed tendons"),
        ('<equality><connect body1="tool" body2="base" anchor="0 0 0"/></equality>', "closed_loops", "closed loops"),
        ('<equality><joint joint1="rail" joint2="hinge" polycoef="0 1 1"/></equality>', "couplings", "joint couplings"),
        ('<equality><joint joint1="rail"/></equality>', "curved_couplings", "joint couplings"),
        ('<option density="1000"/>', "passive_forces", "fluid drag"),
        ('<actuator><intvelocity joint="rail" actrange="0 1"/></actuator>', "actuators", "actuators"),
    ],
)
def test_what_would_change_the_dynamics_is_asked_of_the_backend_unless_it_is_ignored(addition, name, feature, save):
    path, plain = save(MJCF.replace("</mujoco>", f"{addition}</mujoco>"), "more.xml"), save(MJCF, "arm.xml")
    assert load_file(FileCfg(path))[1].features().keys() == {feature}
    assert not load_file(FileCfg(path, ignore=[name]))[1].features()
    assert_same(load(path, ignore=[name]), load(plain))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not well-formed XML"),
        (URDF[:300], "not well-formed XML: .*line"),
        ("<sdf/>", "its root is <sdf>"),
        (URDF.replace('value="3"', 'value="3,5"'), "link 'base': .*3,5"),
        (URDF.replace('value="3"', 'value="${mass}"'), "xacro"),
        (URDF.replace('value="3"', 'value="-3"'), "link 'base': its mass"),
        (URDF.replace('<child link="tool"/>', '<child link="tol"/>'), "joint 'rail': there is no link 'tol'"),
        (URDF.replace('<child link="tool"/>', '<child link="flange"/>'), "joint 'rail': .*closed loops"),
        (URDF.replace('lower="-1"', 'lower="3"'), "joint 'hinge': its lower limit"),
        (URDF.replace('xyz="0 0 -1"', 'xyz="0 0 0"'), "joint 'rail': its axis"),
        (URDF.replace('type="prismatic"', 'type="screw"'), "joint 'rail': .*Valid choices"),
        (with_mesh("package://nowhere/part.stl"), "link 'flange': the mesh .* was not found"),
        (MJCF.replace('class="soft" axis', 'class="hard" axis'), "default class .*hard.*joint"),
        (MJCF.replace("parts/", "gone/"), "tool.xml"),
    ],
    ids=lambda each: each[:20],
)
def test_a_broken_file_gets_its_name_the_element_and_the_cause(text, message, save):
    with pytest.raises(IsogymError, match=f"broken.xml: .*{message}"):
        load(save(text, "broken.xml"))


def test_an_unknown_thing_to_ignore_lists_the_choices(save):
    with pytest.raises(ConfigError, match="tendons"):
        load(save(URDF), ignore=["tendon"])


def test_inspect_prints_the_tree_and_what_looks_wrong(save, capsys):
    assert main(["inspect", str(save(URDF))]) == 0
    text = capsys.readouterr().out
    assert "4 links, 2 joints, 1 colliders, 4.5 kg" in text and "· · · tool" in text and "Nothing looks" in text
    wrong = URDF.replace('lower="-1" upper="2"', 'lower="-90" upper="90"').replace('izz=".04"', 'izz=".4"', 1)
    assert main(["inspect", str(save(wrong))]) == 0
    text = capsys.readouterr().out
    assert "hinge turns from -90 to 90 rad" in text and "base has inertias that no real body has" in text
