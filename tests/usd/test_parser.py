import math

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdUtils

from isogym.configs import to_dict
from isogym.errors import ConfigError, UnsupportedError
from isogym.sim import ClonePlan, usd_replicate
from isogym.tasks.robots import CARTPOLE_CFG
from isogym.usd import Compliance, FileCfg, RigidBodyMaterialCfg, parse_stage
from isogym.usd.spawners import new_stage

CARTPOLE = CARTPOLE_CFG.spawn.path.read_text(encoding="utf-8")
HINGE = 'uniform token physics:axis = "X"'


def parse(path, **options):
    stage = new_stage()
    FileCfg(path, **options).spawn(stage, "/World/robot")
    scene = parse_stage(stage, ["/World/robot"], RigidBodyMaterialCfg(), Compliance(), Compliance())
    return scene.articulations["/World/robot"]


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        assert old in CARTPOLE
        (tmp_path / "robot.usda").write_text(CARTPOLE.replace(old, new), encoding="utf-8")
        return parse(tmp_path / "robot.usda")

    return edit


def test_the_cartpole_has_its_published_dimensions():
    model = parse(CARTPOLE_CFG.spawn.path)
    _, cart, pole = model.bodies
    assert model.fixed_base and not parse(CARTPOLE_CFG.spawn.path, fix_base=False).fixed_base
    assert (cart.mass, pole.mass, model.joints[0].limits) == (1, 1, (-4, 4))
    assert pole.com == pytest.approx([0, 0, 0.47])
    assert np.diag(pole.inertia) == pytest.approx(np.array([0.06**2 + 1, 0.04**2 + 1, 0.04**2 + 0.06**2]) / 12)


def test_angles_and_angular_gains_become_radians(edited):
    lines = ["physics:lowerLimit = -90", "physics:upperLimit = 45", "drive:angular:physics:stiffness = 2"]
    lines += ["drive:angular:physics:targetPosition = 30", "drive:angular:physics:maxForce = 7"]
    hinge = edited(HINGE, "\nfloat ".join([HINGE, *lines])).joints[1]
    expected = (-math.pi / 2, math.pi / 4, 360 / math.pi, math.pi / 6, 7)
    assert (*hinge.limits, hinge.stiffness, hinge.position_target, hinge.effort_limit) == pytest.approx(expected)


@pytest.mark.parametrize("form", ["crlf", "binary", "zip", "odd name", "instanced"])
def test_every_way_of_saving_gives_the_same_robot(form, tmp_path):
    clean, path = CARTPOLE_CFG.spawn.path, tmp_path / "robot.usda"
    if form == "crlf":
        path.write_text(CARTPOLE, encoding="utf-8", newline="\r\n")
    elif form == "binary":
        Usd.Stage.Open(str(clean)).Export(str(path := tmp_path / "robot.usdc"))
    elif form == "zip":
        UsdUtils.CreateNewUsdzPackage(str(clean), str(path := tmp_path / "robot.usdz"))
    elif form == "odd name":
        (path := tmp_path / "Zoë's robot @2 (copy).USDA").write_text(CARTPOLE, encoding="utf-8")
    else:
        path.write_text(f'#usda 1.0\ndef "cartpole" (\ninstanceable = true\nreferences = @{clean}@\n) {{}}\n')
    assert to_dict(parse(path)) == to_dict(parse(clean))


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("#usda 1.0", "#usda 1.0\n{", ConfigError, "not valid USD"),
        ("#usda 1.0", "\ufeff#usda 1.0", ConfigError, "byte-order mark"),
        ("metersPerUnit = 1", "metersPerUnit = 0", UnsupportedError, "units must be positive"),
        ('def Cube "box"', 'def Mesh "box"', ConfigError, "robot.usda: .*box: a collision mesh needs"),
        ("body1 = </cartpole/pole>", "body1 = </cartpole/stick>", ConfigError, "stick, which does not exist"),
        ("physics:upperLimit = 4", "physics:upperLimit = -5", ConfigError, "lower limit"),
        ("physics:mass = 1", "physics:mass = -1", ConfigError, "not negative"),
        ('physics:axis = "X"', 'physics:axis = "x"', ConfigError, "Valid choices: X, Y, Z"),
    ],
)
def test_a_bad_file_is_named(edited, old, new, error, message):
    with pytest.raises(error, match=message):
        edited(old, new)


def test_replication_writes_each_env_at_its_origin():
    stage, plan = new_stage(), ClonePlan.grid(5, 2.0)
    CARTPOLE_CFG.spawn.spawn(stage, f"{plan.source}/robot")
    replicated = usd_replicate(stage, plan)
    for env, origin in enumerate(plan.origins):
        robot = f"{plan.env_path(env)}/robot"
        cart = UsdGeom.Xformable(replicated.GetPrimAtPath(f"{robot}/cart"))
        assert list(cart.ComputeLocalToWorldTransform(0).ExtractTranslation()) == pytest.approx(origin)
        joint = replicated.GetPrimAtPath(f"{robot}/joints/cart_to_pole")
        assert joint.GetRelationship("physics:body1").GetTargets() == [f"{robot}/pole"]
    assert not stage.GetPrimAtPath(plan.env_path(1))
