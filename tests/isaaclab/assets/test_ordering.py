"""The order of a robot's joints, against those that Isaac Lab's engines give a legged robot."""

import pytest

from isogym.errors import UnsupportedError
from isogym.usd.parser import parse_stage
from tests.isaaclab import yards

PATH, LEGS = "/World/Dog", ("LF", "RF", "LH", "RH")


@pytest.fixture
def model(lab3, tmp_path):
    text = yards.link("base", 1.0)
    for leg in LEGS:
        text += yards.link(f"{leg}_hip", 1.0) + yards.joint(f"{leg}_HAA", "revolute", "base", f"{leg}_hip", "0 0 0")
        text += yards.link(f"{leg}_shin", 1.0)
        text += yards.joint(f"{leg}_KFE", "revolute", f"{leg}_hip", f"{leg}_shin", "0 0 0")
    (tmp_path / "dog.urdf").write_text(f'<robot name="dog">{text}</robot>')
    with yards.simulation() as sim:
        (cfg := yards.urdf_spawner(str(tmp_path / "dog.urdf"))).func(PATH, cfg)
        assert sim.asset_options[PATH]["sort_siblings"]
        own = sim.core.cfg
        scene = parse_stage(sim.stage, [PATH], own.physics_material, own.contact_compliance, own.limit_compliance)
    return scene.articulations[PATH]


@pytest.mark.parametrize(
    ("engine", "is_from_urdf", "names"),
    [
        ("physx", True, "LF_HAA LH_HAA RF_HAA RH_HAA LF_KFE LH_KFE RF_KFE RH_KFE"),
        ("physx", False, "LF_HAA RF_HAA LH_HAA RH_HAA LF_KFE RF_KFE LH_KFE RH_KFE"),
        ("mjwarp", False, "LF_HAA LF_KFE LH_HAA LH_KFE RF_HAA RF_KFE RH_HAA RH_KFE"),
    ],
    ids=["physx-urdf", "physx-usd", "mjwarp"],
)
def test_each_engine_has_its_order(model, engine, is_from_urdf, names):
    from isogym.isaaclab.assets.ordering import names_in_order

    assert names_in_order(model, "joint", engine, is_from_urdf) == names.split()
    bodies = names.replace("HAA", "hip").replace("KFE", "shin").split()
    assert names_in_order(model, "body", engine, is_from_urdf) == ["base", *bodies]
    with pytest.raises(UnsupportedError, match="'physx', 'mjwarp' or a list"):
        names_in_order(model, "joint", "kamino", is_from_urdf)
