"""A robot that wears another file's looks. The other file is the same robot in other frames, placed by C MuJoCo."""

import pickle

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from isogym.configs import apply_overrides, replace
from isogym.errors import ConfigError
from isogym.tasks.robots import GO1_CFG
from isogym.usd import FileCfg, PreviewSurfaceCfg
from isogym.usd.inspection import load_file
from isogym.usd.visuals import parse_visuals
from tests.usd.looks.painted import robot_visuals

LINKS = {
    "base": (None, (0, 0, 0), None),
    "upper": ("base", (0.1, 0, 0.3), (0, 0, 1)),
    "stay": ("base", (-0.2, 0.1, 0), (1, 0, 0)),
    "lower": ("upper", (0.1, 0.2, 0.6), (0, 1, 0)),
    "tool": ("lower", (0.4, 0.2, 0.6), None),
    "finger": ("tool", (0.5, 0.25, 0.6), (0.6, 0.8, 0)),
}
"""Each link's parent, and its joint's place and axis in the world, with all joints at zero."""


def arm(path, seed=None, name=str, links=LINKS, reference=0.0):
    """With a seed, each link has a random frame. Its ball is always at the same place, and has a size of its own."""
    spec, rng = mujoco.MjSpec(), np.random.default_rng(seed)
    spec.compiler.degree = False
    frames = {None: (spec.worldbody, np.zeros(3), Rotation.identity())}
    for number, (link, (parent, anchor, axis)) in enumerate(links.items(), start=1):
        origin, turn = np.array(anchor), Rotation.identity()
        if seed is not None:
            origin, turn = rng.normal(size=3), Rotation.random(rng=rng)
        holder, above, above_turn = frames[parent]
        pose = {
            "pos": above_turn.inv().apply(origin - above),
            "quat": (above_turn.inv() * turn).as_quat(scalar_first=True),
        }
        frames[link] = (body := holder.add_body(name=name(link), **pose)), origin, turn
        body.add_geom(size=[number / 100, 0, 0], pos=turn.inv().apply(np.add(anchor, 0.05) - origin))
        if axis:
            body.add_joint(pos=turn.inv().apply(anchor - origin), axis=turn.inv().apply(axis), ref=reference)
    spec.compile()
    path.write_text(spec.to_xml())
    return path


def balls(path):
    """Their places in the world with all joints at zero, the smallest first."""
    model = mujoco.MjModel.from_xml_path(str(path))
    (data := mujoco.MjData(model)).qpos[:] = 0
    mujoco.mj_kinematics(model, data)
    return data.geom_xpos[np.argsort(model.geom_size[:, 0])]


def worn(cfg):
    stage, scene = load_file(cfg)
    poses, (robot,) = {-1: np.eye(4)}, scene.articulations.values()
    for index, body in enumerate(robot.bodies):
        poses[index] = poses[body.parent] @ body.pose
    visuals = sorted(parse_visuals(stage, scene), key=lambda each: each.size[0])
    return visuals, np.array([(poses[each.body] @ each.pose)[:3, 3] for each in visuals])


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([0.0, 0.4]))
def test_links_in_other_frames_are_aligned_by_their_joints(tmp_path_factory, seed, merged, reference):
    folder = tmp_path_factory.mktemp("arm")
    maker = arm(folder / "maker.xml", seed, lambda link: f"acme_{link.title()}_link", reference=reference)
    visuals, places = worn(
        FileCfg(arm(folder / "ours.xml", reference=reference), merge_fixed_joints=merged, looks=maker)
    )
    assert [each.path.split("/")[2:4] for each in visuals] == [[link, "looks"] for link in LINKS]
    assert places == pytest.approx(balls(maker), abs=1e-4)


def test_a_joint_with_another_zero_is_aligned_by_the_next_joint(tmp_path):
    ours = arm(tmp_path / "ours.xml")
    _, places = worn(FileCfg(ours, looks=arm(tmp_path / "maker.xml", 1, reference=0.4)))
    carries_a_joint = [list(LINKS).index(each) for each in ("base", "upper", "lower", "tool")]
    assert places[carries_a_joint] == pytest.approx(balls(ours)[carries_a_joint], abs=1e-4)


def test_links_with_other_names_are_paired_by_their_joints(tmp_path, caplog):
    maker = arm(tmp_path / "maker.xml", name=lambda link: f"part{list(LINKS).index(link)}")
    visuals, places = worn(FileCfg(arm(tmp_path / "ours.xml"), looks=maker))
    taken = [each for each in visuals if "/looks/" in each.path]
    assert [each.path.split("/")[2] for each in taken] == ["base", "upper", "stay", "lower", "lower", "finger"]
    assert places[["/looks/" in each.path for each in visuals]] == pytest.approx(balls(maker), abs=1e-5)
    assert not caplog.text


def test_what_does_not_match_is_named_and_can_be_paired(tmp_path, caplog):
    links = {link: each for link, each in LINKS.items() if link != "stay"} | {
        "mast": ("base", (-0.3, 0.4, 0), (1, 0, 0))
    }
    ours, maker = arm(tmp_path / "ours.xml"), arm(tmp_path / "maker.xml", links=links)
    assert [each.path.split("/")[2] for each in robot_visuals(ours, looks=maker) if "/looks/" not in each.path] == [
        "stay"
    ]
    assert "are left out: mast." in caplog.text and "their own looks: stay." in caplog.text
    caplog.clear()
    visuals = robot_visuals(ours, looks=maker, looks_links={"mast": "stay", "tool": ""})
    assert [each.path.split("/")[2] for each in visuals if "/looks/" not in each.path] == ["tool"]
    assert "left out" not in caplog.text and "lie elsewhere on base" in caplog.text
    with pytest.raises(ConfigError, match=r"maker\.xml: .*'mats'\. Did you mean 'mast'"):
        robot_visuals(ours, looks=maker, looks_links={"mats": "stay"})


def test_a_wrong_file_is_refused(tmp_path):
    with pytest.raises(ConfigError, match=r"No such file for the robot's looks: .*gone\.urdf"):
        load_file(replace(GO1_CFG.spawn, looks=tmp_path / "gone.urdf"))
    with pytest.raises(ConfigError, match=r"arm\.xml: none of its links .*upper.*trunk.*looks_links"):
        parse_visuals(*load_file(replace(GO1_CFG.spawn, looks=arm(tmp_path / "arm.xml"))))


def test_the_physics_is_the_same_and_never_reads_the_file(tmp_path):
    (junk := tmp_path / "go1 (copy).urdf").write_text("not a robot")
    apply_overrides(dressed := replace(GO1_CFG), [f"spawn.looks={junk}", "spawn.looks_links.base.0=trunk"])
    assert dressed.spawn.looks_links == {"base.0": "trunk"}
    assert pickle.dumps(load_file(dressed.spawn)[1]) == pickle.dumps(load_file(GO1_CFG.spawn)[1])


def test_a_spawners_scale_and_colour_reach_the_looks(tmp_path):
    maker, red = arm(tmp_path / "maker.xml", 3), PreviewSurfaceCfg((1.0, 0.0, 0.0))
    visuals, places = worn(FileCfg(arm(tmp_path / "ours.xml"), looks=maker, scale=(2, 2, 2), visual_material=red))
    assert places == pytest.approx(2 * balls(maker), abs=1e-4)
    assert {each.color for each in visuals} == {(1, 0, 0)} and visuals[0].size == pytest.approx((0.02,))
