"""Files past the stated limits, and names that look like code."""

import pytest
import torch

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.errors import IsogymError, UnsupportedError
from isogym.testing.rig import Contract
from isogym.usd import FileCfg, limits
from isogym.usd.inspection import load_robot

SPHERE = '<collision><geometry><sphere radius=".1"/></geometry></collision>'
BODY = "<mujoco>{}<worldbody><body><freejoint/>{}</body></worldbody></mujoco>"
GEOM = '<geom size=".1"/>'
USD_BODY = '#usda 1.0\ndef Sphere "a" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}'


def chain(depth, suffix):
    if suffix == "xml":
        files = {f"{level}.xml": f'<mujoco><include file="{level + 1}.xml"/></mujoco>' for level in range(depth)}
    else:
        files = {f"{level}.usda": f"#usda 1.0\n(subLayers = [@{level + 1}.usda@])" for level in range(depth)}
    return files | {f"{depth}.{suffix}": BODY.format("", GEOM) if suffix == "xml" else USD_BODY}


def write(files, folder):
    """A number stands for a file of that many zeros. The first file is the robot's."""
    for name, contents in files.items():
        with (folder / name).open("w") as file:
            file.truncate(contents) if isinstance(contents, int) else file.write(contents)
    return folder / next(iter(files))


MESH = (
    '<robot name="a"><link name="a"><collision><geometry><mesh filename="a.stl"/></geometry></collision></link></robot>'
)
NESTED = '<replicate count="100">' * 4 + GEOM + "</replicate>" * 4


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.urdf": "<robot>" + '<link name="a"/>' * 100_000 + "</robot>"}, "100,000 links; the limit is 256"),
        ({"a.urdf": f'<robot><link name="a">{SPHERE * 2000}</link></robot>'}, "2,000 colliders"),
        ({"a.xml": BODY.format("", GEOM * 2000)}, "2,000 colliders"),
        ({"a.xml": BODY.format("", NESTED)}, "copies in a <replicate>"),
        (
            {
                "a.usda": USD_BODY[:-1]
                + "".join(f"\n{USD_BODY[10:]}\n".replace('"a"', f'"a{i}"') for i in range(300))
                + "}"
            },
            "301 links",
        ),
        ({"a.urdf": limits.MAX_XML_BYTES + 1}, "a.urdf is larger than the limit of 32 MiB"),
        ({"a.xml": '<mujoco><include file="b.xml"/></mujoco>', "b.xml": limits.MAX_XML_BYTES + 1}, "b.xml is larger"),
        ({"a.usda": "#usda 1.0\n(subLayers = [@b.usdc@])", "b.usdc": limits.MAX_USD_BYTES + 1}, "b.usdc is larger"),
        ({"a.urdf": MESH, "a.stl": limits.MAX_MESH_BYTES + 1}, "a.stl is larger"),
        (
            {"a.xml": BODY.format('<asset><mesh file="a.stl"/></asset>', GEOM), "a.stl": limits.MAX_MESH_BYTES + 1},
            "a.stl is larger",
        ),
        (chain(17, "xml"), "more than 16 deep"),
        (chain(17, "usda"), "more than 16 deep"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else value,
)
def test_a_file_past_a_limit_is_refused_by_name(files, message, tmp_path):
    with pytest.raises(UnsupportedError, match=f"{next(iter(files))}: .*{message}"):
        load_robot(FileCfg(write(files, tmp_path)))


@pytest.mark.parametrize("suffix", ["xml", "usda"])
def test_includes_load_up_to_the_limit_and_a_cycle_is_named(suffix, tmp_path):
    files = chain(16, suffix)
    assert len(load_robot(FileCfg(write(files, tmp_path)))[1].shapes) == 1
    files[f"16.{suffix}"] = files[f"0.{suffix}"]
    with pytest.raises(IsogymError, match=f"0.{suffix}"):
        load_robot(FileCfg(write(files, tmp_path)))


def test_the_longest_chain_of_links_loads(tmp_path):
    text = BODY.format("", GEOM + f'<body pos="0 0 .3"><joint/>{GEOM}' * 255 + "</body>" * 255)
    assert len(load_robot(FileCfg(write({"a.xml": text}, tmp_path)))[1].bodies) == limits.MAX_BODIES


class TestNames(Contract):
    physics = FusedCfg()

    def test_names_that_look_like_code_paths_or_markup_change_nothing(self, tmp_path):
        odd = ["*/ #error {0} %s", "../../x/.*(", "<script>alert(1)</script>\"'; import os", "a b", "a_b"]
        results = []
        for names in (odd, list("abcde")):
            quoted = [each.replace("<", "&lt;").replace('"', "&quot;") for each in names]
            arms = [
                f'<body name="{each}"><joint name="{each}" axis="0 1 0"/><geom size=".1" pos=".2 0 0"/></body>'
                for each in quoted
            ]
            text = f"<mujoco><worldbody><body>{GEOM}{''.join(arms)}</body></worldbody></mujoco>"
            with self.rig(ArticulationCfg(spawn=FileCfg(write({"a.xml": text}, tmp_path)))) as rig:
                assert rig.robot.joint_names == rig.robot.body_names[1:] == names
                rig.step(3)
                results.append((rig.data.joint_pos.torch, rig.sim.dispatcher.kernels(rig.sim.physics_manager.step)))
        assert results[0][0].all() and torch.equal(results[0][0], results[1][0]) and results[0][1] == results[1][1]
