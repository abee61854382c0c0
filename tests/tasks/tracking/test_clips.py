"""The readers of clips, on files as people save them."""

import importlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from scipy.spatial.transform import Rotation

from isogym.errors import ConfigError
from isogym.tasks.tracking.clips import SHIPPED_CLIPS, Clip, ClipsCfg, Skeleton, read_clips
from isogym.tasks.tracking.g1 import CLIP_JOINTS
from isogym.testing.reference import mujoco_spec
from isogym.usd import FileCfg
from isogym.usd.inspection import load_robot

WALK = np.loadtxt(SHIPPED_CLIPS / "walk.csv", delimiter=",", skiprows=1)[120:240, 1:]
"""Four seconds of a left turn, in the 36 columns of the peers' CSV."""
NAMES = ["x", "y", "z", "qx", "qy", "qz", "qw", *CLIP_JOINTS]
WXYZ = [0, 1, 2, 6, 3, 4, 5, *range(7, 36)]
BEYONDMIMIC = [0, 3, 6, 9, 13, 17, 1, 4, 7, 10, 14, 18, 2, 5, 8, 11, 15, 19, 21, 23, 25, 27, 12, 16, 20, 22, 24, 26, 28]
"""Its column of each of a CSV's joints."""
COUNT = np.arange(len(WALK))


def text(values=WALK, header=None, delimiter=",", cell="{:.9g}".format):
    return "".join(delimiter.join(row) + "\n" for row in [*[header] * bool(header), *(map(cell, x) for x in values)])


def edited(values, place, value):
    values = values.copy()
    values[place] = value
    return values


@pytest.fixture(scope="module")
def read(skeleton, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")

    def read_one(contents, name="clip.csv", **options):
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_clips(ClipsCfg(folder / name, **{"fps": 30} | options), skeleton)[0]

    return read_one


def assert_is_the_walk(clip, fps=30):
    np.testing.assert_allclose(clip.times - clip.times[0], COUNT / fps, atol=4e-3)
    np.testing.assert_allclose(np.diff(clip.times), 1 / fps, rtol=2e-3)
    np.testing.assert_allclose(np.hstack([clip.root_pos, clip.root_quat, clip.joint_pos]), WALK, atol=1e-4)


SAVED = {
    "plain": text(),
    "header": text(header=NAMES),
    "unknown names": text(header=[f"column {index}" for index in range(36)]),
    "numpy": "# " + text(header=NAMES, delimiter=" ", cell="{:.18e}".format),
    "pandas": text(np.c_[COUNT, WALK], ["", *map(str, range(36))]),
    "frame numbers": text(np.c_[COUNT + 1, WALK]),
    "excel": b"\xef\xbb\xbf" + (text(header=NAMES).replace("\n", ",,\r\n") + "," * 37 + "\r\n").encode(),
    "german excel": "sep=;\n" + text(header=NAMES, delimiter=";").replace(".", ","),
    "quoted decimal commas": text(cell=lambda value: f'"{value}"'.replace(".", ",")),
    "tabs": text(header=NAMES, delimiter="\t"),
    "milliseconds": text(np.c_[(COUNT * 1000 / 30).round(), WALK], ["time_ms", *NAMES]),
    "title": "Walk, take 2\n\n" + text(header=NAMES, delimiter=", "),
    "remarks": text(np.c_[WALK, COUNT + np.inf], [*NAMES, "Remarks"]).replace("inf", "fine"),
    "wxyz": text(WALK[:, WXYZ]),
    "wxyz under unknown names": text(WALK[:, WXYZ], [*"abcdefg", *CLIP_JOINTS]),
    "other spellings": text(
        WALK[:, WXYZ],
        ["Root X (m)", "Root Y (m)", "Root Z (m)", *(f"root_rot_{x}" for x in "wxyz")]
        + [f"{name.title()}_dof (rad)" for name in CLIP_JOINTS],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(form, read):
    assert_is_the_walk(read(SAVED[form]))


@given(st.permutations(range(37)), st.sampled_from([24, 30, 50, 120]))
def test_named_columns_may_come_in_any_order_and_a_time_column_sets_the_rate(read, order, fps):
    values, names = np.c_[WALK, (7 + COUNT / fps).round(3)], np.array([*NAMES, "Time (s)"])
    assert_is_the_walk(read(text(values[:, order], list(names[order])), fps=None), fps)


@pytest.mark.parametrize("heading", np.linspace(0, 2 * np.pi, 8, endpoint=False))
def test_the_order_of_a_quaternion_is_found_at_any_heading(heading, read):
    turn = Rotation.from_euler("z", heading)
    quaternions = (turn * Rotation.from_quat(WALK[:, 3:7])).as_quat()
    values = np.c_[turn.apply(WALK[:, :3]), quaternions, WALK[:, 7:]]
    for columns in (range(36), WXYZ):
        np.testing.assert_allclose(read(text(values[:, columns])).root_quat, quaternions, atol=1e-6)


REFUSED = {
    "frame rate is unknown": (text(), {"fps": None}),
    "has 30 columns, and needs 36": text(WALK[:, :30]),
    "lacks right_wrist_pitch_joint, right_wrist_yaw_joint": text(WALK[:, :34], NAMES[:34]),
    "left_knee_joint more than once": text(np.c_[WALK, WALK[:, 10]], [*NAMES, "left_knee"]),
    "needs x, y, z, qx, qy, qz and qw": text(np.delete(WALK, 6, 1), [*"xyz", "roll", "pitch", "yaw", *CLIP_JOINTS]),
    r"Line 7, column 11 \(left_knee_joint\) has 'nan'": text(edited(WALK, (5, 10), np.nan), NAMES),
    "Line 1, column 1 has 'nan'.* 36 such": text(edited(WALK, 0, np.nan)),
    "Line 3, column 2 has nothing": text(edited(WALK, (2, 1), np.nan)).replace("nan", ""),
    "Line 3, column 1 has '#NUM!'": text(edited(WALK, (2, 0), np.nan)).replace("nan", "#NUM!"),
    "Line 120 has 29 values, and others 36": text()[:-25],
    "quaternion in line 4 has a length of 0": text(edited(WALK, np.s_[3, 3:7], 0)),
    "far outside its limits.* radians": (
        text(np.c_[WALK[:, :7], np.degrees(WALK[:, 7:])]),
        {"quaternion_order": "xyzw"},
    ),
    "far outside its limits.* order": text(WALK[:, [*range(7), *(7 + np.argsort(BEYONDMIMIC))]]),
    "median z is 74.5.* metres": text(np.c_[100 * WALK[:, :3], WALK[:, 3:]]),
    "median z is 745.* floor at zero": (text(np.c_[1000 * WALK[:, :3], WALK[:, 3:]]), {"quaternion_order": "xyzw"}),
    "the robot hardly rests": text(np.c_[WALK[:, [0, 2, 1]] + 2, WALK[:, 3:]], NAMES),
    "Mend the header": text(WALK[:, WXYZ], NAMES),
    "left_knee_joint is far outside.* 90 in frame 5": text(edited(WALK, (5, 10), 90)),
    "Save .* as CSV in UTF-8": text().encode("utf-16"),
    "skips some at line 11": text(np.delete(np.c_[COUNT, WALK], 10, 0)),
    "time does not rise at line 4": text(np.c_[edited(COUNT, 2, 1) / 30, WALK], ["time", *NAMES]),
    "Times must be in seconds": text(np.c_[COUNT * 20, WALK], ["time", *NAMES]),
    "Line 6 has only empty cells": text(edited(WALK, 5, np.nan)).replace("nan", ""),
    "has 1 row": text(WALK[:1], NAMES),
    "is empty": "\n",
    "not text": b"PK\x03\x04\x14\0\0\0",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_faulty_csv_is_refused_with_the_cause(cause, read):
    contents, options = REFUSED[cause] if isinstance(REFUSED[cause], tuple) else (REFUSED[cause], {})
    with pytest.raises(ConfigError, match=f"clip.csv: .*{cause}"):
        read(contents, **options)


@given(st.integers(0, 2000), st.integers(0, 400), st.binary(max_size=8))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, npz, place, lost, added):
    for name, whole in (("clip.csv", text(WALK[:8], NAMES).encode()), ("clip.npz", npz())):
        try:
            assert np.isfinite(read(whole[:place] + added + whole[place + lost :], name).joint_pos).all()
        except ConfigError as error:
            assert name in str(error)


@pytest.fixture(scope="module")
def npz(in_mujoco):
    """As the peers' converters write it, by MuJoCo's kinematics. `order` has the joint of each column."""
    positions, quaternions = (np.array([in_mujoco(row[:7], row[7:])[part] for row in WALK]) for part in (0, 1))

    def contents(order=range(29), **changes):
        links = [0, *np.add(order, 1)]
        arrays = {"fps": [60], "joint_pos": WALK[:, 7:][:, order], "joint_vel": np.full((len(WALK), 29), np.nan)}
        arrays |= {"body_pos_w": positions[:, links], "body_quat_w": quaternions[:, links]}
        arrays |= {key: change(arrays.get(key)) if callable(change) else change for key, change in changes.items()}
        np.savez(file := io.BytesIO(), **{key: value for key, value in arrays.items() if value is not None})
        return file.getvalue()

    return contents


def test_the_forms_of_npz_are_told_apart(read, npz):
    breadth_first, shuffled = np.argsort(BEYONDMIMIC), np.random.default_rng(0).permutation(29)
    forms = [
        npz(),
        npz(breadth_first),
        npz(breadth_first, body_quat_w=lambda wxyz: np.roll(wxyz, -1, axis=2)),
        npz(breadth_first, body_pos_w=lambda links: np.insert(links, 5, links[:, 0] + 0.4, axis=1)),
        npz(shuffled, joint_names=np.array(CLIP_JOINTS)[shuffled]),
    ]
    for contents in forms:
        assert_is_the_walk(read(contents, "clip.npz"), fps=60)
    assert_is_the_walk(read(npz(fps=None), "clip.npz", fps=40), fps=40)


@pytest.mark.parametrize(
    ("cause", "changes"),
    [
        ("miss by .* mjlab's order.* BeyondMimic's", {"order": range(28, -1, -1)}),
        ("has 23 joints and no names", {"order": range(23)}),
        ("lacks right_wrist_yaw_joint", {"order": range(28), "joint_names": CLIP_JOINTS[:28]}),
        (r"joint_pos\[4, 2\] is nan", {"joint_pos": lambda angles: edited(angles, (4, 2), np.nan)}),
        (r"body_pos_w must be \[120, links, 3\]", {"body_pos_w": lambda links: links[:-1]}),
        ("lacks body_quat_w", {"body_quat_w": None}),
        ("fps must be one positive number", {"fps": 0}),
        ("plain arrays", {"joint_names": np.array([{}], object)}),
    ],
)
def test_a_faulty_npz_is_refused_with_the_cause(cause, changes, read, npz):
    with pytest.raises(ConfigError, match=f"clip.npz: .*{cause}"):
        read(npz(**changes), "clip.npz")


def test_a_folder_gives_its_clips_in_order_and_names_what_it_leaves(skeleton, npz, tmp_path, caplog):
    (tmp_path / "a").mkdir()
    for name in ("b.CSV", "fall.csv", "._b.csv", "notes.txt"):
        (tmp_path / name).write_text(text() if name == "b.CSV" else "junk")
    (tmp_path / "a/c.npz").write_bytes(npz())
    clips = read_clips(ClipsCfg(str(tmp_path), exclude=["fall*"], fps=30), skeleton)
    assert [(clip.name, round(119 / clip.duration)) for clip in clips] == [("a/c", 60), ("b", 30)]
    assert "notes.txt" in caplog.text
    for cfg, cause in ((ClipsCfg(tmp_path, ["*"]), "no CSV or NPZ"), (ClipsCfg(tmp_path / "x"), "No such")):
        with pytest.raises(ConfigError, match=cause):
            read_clips(cfg, skeleton)


def test_a_clip_that_is_sunk_into_the_floor_is_read_with_a_warning(read, caplog):
    read(text(edited(WALK, np.s_[:, 2], 0.45), NAMES))
    assert "mostly 0.26 m or more into the floor" in caplog.text


def test_joints_that_the_clips_lack_keep_their_rest(skeleton, tmp_path):
    (tmp_path / "legs.csv").write_text(text(WALK[:, :19]))
    legs = Skeleton(skeleton.model, CLIP_JOINTS[:12], np.full(29, 0.25))
    positions, velocities = legs.joint_motion(*read_clips(ClipsCfg(tmp_path, fps=30), legs))
    np.testing.assert_allclose(positions, np.c_[WALK[:, 7:19], np.full((120, 17), 0.25)], atol=1e-6)
    assert velocities[:, :12].any() and not velocities[:, 12:].any()


def test_a_robots_file_may_list_its_limbs_in_any_order(skeleton, npz, tmp_path):
    document = etree.fromstring(mujoco_spec(skeleton.model).to_xml())
    pelvis = document.find("worldbody/body")
    pelvis.extend(reversed(pelvis.findall("body")))
    (tmp_path / "g1.xml").write_bytes(etree.tostring(document))
    (tmp_path / "clip.npz").write_bytes(npz(np.argsort(BEYONDMIMIC)))
    own = Skeleton(load_robot(FileCfg(tmp_path / "g1.xml"))[1], CLIP_JOINTS)
    assert own.model.joints[0].name == "waist_yaw_joint"
    assert_is_the_walk(clip := read_clips(ClipsCfg(tmp_path / "clip.npz"), own)[0], fps=60)
    places = [each.link_motion(clip)[0][:, [joint.body for joint in each.joints], :3] for each in (own, skeleton)]
    np.testing.assert_allclose(*places, atol=1e-4)


@given(st.floats(10, 240), st.floats(0.005, 0.05), st.lists(st.floats(-3, 3), min_size=3, max_size=3))
def test_resampling_keeps_a_steady_motion_whatever_the_quaternions_signs(fps, period, spin):
    def steady(times):
        turns = Rotation.from_rotvec(np.outer(times, spin)) * Rotation.from_euler("x", 1)
        signs = np.random.default_rng(0).choice([-1, 1], (len(times), 1))
        return Clip("", times, np.outer(times, [1, 2, 3]), signs * turns.as_quat(), np.outer(times, [-2]))

    clip = (original := steady(np.arange(30) / fps)).resampled(period)
    assert -1e-4 < original.duration - clip.duration < period
    wanted = steady(np.arange(len(clip.times)) * period)
    np.testing.assert_allclose(clip.root_pos, wanted.root_pos, atol=2e-4)
    np.testing.assert_allclose(np.abs((clip.root_quat * wanted.root_quat).sum(1)), 1, atol=1e-6)
    np.testing.assert_allclose(clip.root_velocity() - [1, 2, 3, *spin], 0, atol=5e-3)
    np.testing.assert_allclose(clip.joint_vel(), -2, atol=5e-3)


def test_the_links_move_as_in_mujoco(skeleton, read, in_mujoco):
    clip = read(text())
    poses, velocities = skeleton.link_motion(clip)
    for frame in range(0, len(WALK), 17):
        moving = clip.root_velocity()[frame], clip.joint_vel()[frame]
        positions, quaternions, *twist = in_mujoco(WALK[frame, :7], WALK[frame, 7:], *moving)
        np.testing.assert_allclose(poses[frame, :, :3], positions, atol=1e-5)
        np.testing.assert_allclose(np.abs((np.roll(poses[frame, :, 3:], 1, 1) * quaternions).sum(1)), 1, atol=1e-5)
        np.testing.assert_allclose(velocities[frame], np.hstack(twist), atol=1e-4)


def test_the_shipped_clips_are_the_scripts_and_keep_their_soles_on_the_floor(skeleton, tmp_path):
    importlib.import_module("scripts.make_clips").main(tmp_path)
    made, shipped = (read_clips(ClipsCfg(folder), skeleton) for folder in (tmp_path, None))
    for ours, theirs in zip(made, shipped, strict=True):
        np.testing.assert_allclose(skeleton.link_motion(ours)[0], poses := skeleton.link_motion(theirs)[0], atol=1e-3)
        np.testing.assert_allclose(poses[:, [6, 12], 2].min(axis=1), 0.035, atol=1e-3)
