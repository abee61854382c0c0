"""Contact properties from files and from cfgs."""

import dataclasses

import mujoco
import numpy as np
import pytest
import trimesh
from pxr import Sdf

from isogym.cli import main
from isogym.errors import ConfigError
from isogym.model import SURFACE_FEATURES, Compliance, Surface
from isogym.usd import CollisionPropertiesCfg, FileCfg, GroundPlaneCfg, RigidBodyMaterialCfg, SphereCfg, parse_stage
from isogym.usd.inspection import load_robot
from isogym.usd.spawners import new_stage

SCENE = Compliance(0.03, 1.5, 0.8)
MJCF = """<mujoco>
  <default><default class="pad">
    <geom condim="6" friction=".8 .02 .01" priority="2" solimp=".015 1 .023"/>
  </default></default>
  <worldbody><body name="trunk"><freejoint/>
    <geom name="plain" size=".1"/>
    <geom name="shell" size=".1" condim="1" margin=".002" gap=".01" solref=".01 .7"/>
    <body name="leg"><joint/>
      <geom name="pad" class="pad" size=".1"/>
      <geom name="toe 1" size=".1" condim="4" solref="-900 -20"/>
    </body>
  </body></worldbody>
</mujoco>"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "robot.xml").write_text(MJCF)
    return tmp_path / "robot.xml"


def parse(spawner, ground=None, material=None, edit=lambda stage: None):
    spawner.validate()
    spawner.spawn(stage := new_stage(), "/World/robot")
    (ground or GroundPlaneCfg()).spawn(stage, "/World/ground")
    edit(stage)
    return parse_stage(stage, ["/World/robot"], material or RigidBodyMaterialCfg(), SCENE, Compliance())


def surfaces(spawner):
    return [[getattr(each, field.name) for field in dataclasses.fields(Surface)] for each in parse(spawner).surfaces()]


def test_an_mjcf_files_properties_are_mujocos_and_the_rest_the_scenes(file):
    scene, model = parse(FileCfg(file)), mujoco.MjModel.from_xml_string(MJCF)
    plain, shell, pad, toe = shapes = scene.surfaces()[:-1]
    for index, shape in enumerate(shapes):
        geom = model.geom(index)
        assert (shape.dimension, shape.priority, shape.margin) == (geom.condim, geom.priority, geom.margin)
        assert (shape.friction, *shape.other_frictions) == pytest.approx(geom.friction)
    assert plain.compliance is None and not any(needs(plain) for needs in SURFACE_FEATURES.values())
    assert (shell.solref(SCENE), shell.solimp(SCENE)) == ((0.01, 0.7), SCENE.solimp)
    assert (pad.solref(SCENE), pad.solimp(SCENE)) == (SCENE.solref, (0.015, 0.9999, 0.023, 0.5, 2.0))
    assert toe.solref(SCENE) == (-900, -20)
    assert SURFACE_FEATURES.keys() <= scene.features().keys()


def test_a_converted_file_loses_none(file, tmp_path):
    load_robot(FileCfg(file))[0].Export(str(tmp_path / "robot.usda"))
    assert surfaces(FileCfg(tmp_path / "robot.usda")) == surfaces(FileCfg(file))
    for path in (file, tmp_path / "robot.usda"):
        scene = parse(FileCfg(path, ignore=["contact_properties"]))
        assert not SURFACE_FEATURES.keys() & scene.features().keys()
        assert scene.surfaces()[2].friction == pytest.approx(0.8)


def test_a_cfgs_material_replaces_the_files_frictions_and_keeps_its_softness(file):
    shapes = parse(FileCfg(file, physics_material=RigidBodyMaterialCfg(0.25))).surfaces()[:-1]
    assert {(each.dimension, each.friction, each.other_frictions) for each in shapes} == {(3, 0.25, (0.0, 0.0))}
    assert shapes[1].compliance.time_constant == 0.01


def test_patterns_choose_colliders_or_links_and_later_ones_win(file):
    as_mujoco = Compliance(0.02, 1.0, 0.9, 0.95)
    plain, shell, pad, toe, _ = parse(
        FileCfg(
            file,
            physics_material={"toe 1": RigidBodyMaterialCfg(0.25, rolling_friction=0.03, compliance=as_mujoco)},
            collision_props={
                ".*": CollisionPropertiesCfg(frictionless=True, contact_margin=0.004),
                "leg": CollisionPropertiesCfg(frictionless=False, priority=-1),
            },
        )
    ).surfaces()
    assert [(each.dimension, each.priority) for each in (plain, shell, pad, toe)] == [(1, 0), (1, 0), (6, -1), (6, -1)]
    assert {each.margin for each in (plain, shell, pad, toe)} == {0.004}
    assert (toe.friction, toe.torsional_friction, toe.rolling_friction) == (0.25, 0.0, 0.03)
    assert (toe.compliance, toe.spring, pad.torsional_friction) == (as_mujoco, None, 0.02)
    with pytest.raises(ConfigError, match=r"'foot' matches no collider or link.*shell"):
        parse(FileCfg(file, collision_props={"foot": CollisionPropertiesCfg(priority=1)}))


def test_the_ground_and_the_default_material_have_them():
    own, default = RigidBodyMaterialCfg(torsional_friction=0.1), RigidBodyMaterialCfg(rolling_friction=0.2)
    ground = GroundPlaneCfg(own, collision_props=CollisionPropertiesCfg(priority=3))
    ball, floor = parse(SphereCfg(0.1), ground, default).surfaces()
    assert (ball.other_frictions, floor.other_frictions, floor.priority) == ((0, 0.2), (0.1, 0), 3)


def with_attribute(name, kind, value):
    def edit(stage):
        stage.GetPrimAtPath("/World/robot").CreateAttribute("isogym:metersPerUnit", Sdf.ValueTypeNames.Double).Set(0.01)
        stage.GetPrimAtPath("/World/robot/geometry").CreateAttribute(name, getattr(Sdf.ValueTypeNames, kind)).Set(value)

    return parse(SphereCfg(0.1), edit=edit).surfaces()[0]


@pytest.mark.parametrize("name", ["mjc:margin", "newton:contactMargin", "physxCollision:restOffset"])
def test_a_margin_is_in_the_files_units(name):
    assert with_attribute(name, "Float", 0.5).margin == pytest.approx(0.005)
    assert with_attribute(name, "Float", -0.5).margin == 0


@pytest.mark.parametrize(
    "bad", [("mjc:condim", "Int", 5), ("mjc:solref", "DoubleArray", [1, 2, 3]), ("mjc:margin", "String", "wide")]
)
def test_a_broken_attribute_is_named(bad):
    with pytest.raises(ConfigError, match=f"geometry: .* is no valid {bad[0][4:]}"):
        with_attribute(*bad)


@pytest.mark.parametrize(
    "cfg",
    [
        RigidBodyMaterialCfg(torsional_friction=-1.0),
        RigidBodyMaterialCfg(rolling_friction=np.inf),
        RigidBodyMaterialCfg(compliance=Compliance(impedance=2.0)),
        CollisionPropertiesCfg(priority=0.5),
        CollisionPropertiesCfg(contact_margin=np.nan),
        CollisionPropertiesCfg(hull_tolerance=-1.0),
    ],
)
def test_a_bad_setting_is_refused(cfg):
    with pytest.raises(ConfigError):
        cfg.validate()


def test_inspect_lists_them(file, capsys):
    assert main(["inspect", str(file)]) == 0
    assert "0.8 0.02 0.01" in capsys.readouterr().out


def test_a_meshs_hull_follows_the_cfg_or_else_the_file(tmp_path):
    trimesh.creation.icosphere(3, radius=0.5).export(tmp_path / "ball.obj")

    def vertices(attribute="", **options):
        (tmp_path / "ball.xml").write_text(
            f'<mujoco><asset><mesh name="ball" file="ball.obj" {attribute}/></asset><worldbody><body><freejoint/>'
            '<geom type="mesh" mesh="ball"/></body></worldbody></mujoco>'
        )
        return len(parse(FileCfg(tmp_path / "ball.xml", **options)).surfaces()[0].vertices)

    assert (vertices(), vertices('maxhullvert="20"')) == (642, 20)
    assert 20 < vertices('maxhullvert="20"', collision_props=CollisionPropertiesCfg(hull_tolerance=0.05)) < 100
