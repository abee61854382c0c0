"""The looks of MJCF files. Texture coordinates are those that MuJoCo 4.1's own renderer showed at the same points."""

import logging

import mujoco
import numpy as np
import pytest
from PIL import Image

from isogym.scene import file_cfgs
from isogym.usd import FileCfg
from isogym.usd.inspection import load_file
from isogym.usd.looks.images import ImageSource
from isogym.usd.visuals import STILL, parse_ground_look, parse_lighting, parse_visuals
from tests.usd.looks.painted import ramp, robot_visuals, sampled, whole

ARM = '<body name="arm" pos="0 0 1"><joint/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>{}</body>'
FLAT = '<texture name="t" type="2d" file="ramp.png"/>'


def mjcf(folder, geoms, assets="", world=""):
    ramp(folder / "ramp.png", size=256)
    text = f"<mujoco><asset>{assets}</asset><worldbody>{world}{ARM.format(geoms)}</worldbody></mujoco>"
    (folder / "scene.xml").write_text(text)
    return folder / "scene.xml"


def shown_at(look, point):
    return sampled(look.texture, look.projection.uvs(np.array([[point]], float))[:, 0])[0]


@pytest.mark.parametrize(
    ("geom", "material", "point", "uv"),
    [
        ('type="box" size=".2 .3 .25"', "", (0.04, 0.12, 0.25), (0.6, 0.7)),
        ('size=".3"', "", (-0.225, -0.13, 0.15), (0.58, 0.67)),
        ('size=".3"', 'texrepeat=".5 .25"', (-0.15, 0.26, 0), (0.16, 0.88)),
        ('type="ellipsoid" size=".2 .3 .25"', "", (-0.13, 0.226, 0), (0.36, 0.5)),
        ('type="cylinder" size=".2 .3"', "", (0.04, 0.12, 0.3), (0.6, 0.2)),
        ('type="cylinder" size=".2 .3"', 'texuniform="true"', (-0.1, 0.173, -0.15), (0.07, 0.85)),
        ('type="capsule" size=".2 .3"', "", (0.173, 0.1, 0.06), (0.08, 0.6)),
    ],
)
def test_a_flat_texture_lies_on_a_primitive_as_in_mujoco(geom, material, point, uv, tmp_path):
    path = mjcf(tmp_path, f'<geom {geom} material="m"/>', f'{FLAT}<material name="m" texture="t" {material}/>')
    assert shown_at(*robot_visuals(path), point)[:2] == pytest.approx(uv, abs=0.012)


@pytest.mark.parametrize(
    ("size", "material", "uv"),
    [
        (".4 .3", 'texrepeat=".5 .25"', (0.13, 0.85)),
        (".4 .3", 'texuniform="true"', (0.1, 0.82)),
        ("0 0", 'texrepeat=".5 .25"', (0.45, 0.49)),
    ],
)
def test_the_floor_has_its_material(size, material, uv, tmp_path):
    floor = f'<geom type="plane" size="{size} .1" material="m" pos="3 1 0" euler="0 0 90"/>'
    stage, model = whole(
        mjcf(tmp_path, '<geom size=".1"/>', f'{FLAT}<material name="m" texture="t" {material}/>', floor)
    )
    assert shown_at(parse_ground_look(stage, model), (3.06, 0.8, 0))[:2] == pytest.approx(uv, abs=0.012)
    assert len(parse_visuals(stage, model)) == 1


def test_a_cube_texture_is_the_cube_map_that_mujoco_compiles(tmp_path):
    sides = "right left up down front back".split()
    files = " ".join(f'file{side}="{ramp(tmp_path / f"{side}.png", 50 * n).name}"' for n, side in enumerate(sides))
    assets = f'<texture name="t" type="cube" {files}/><material name="m"><layer texture="t" role="rgb"/></material>'
    (box,) = robot_visuals(path := mjcf(tmp_path, '<geom type="box" size=".2 .3 .4" material="m"/>', assets))
    faces = mujoco.MjModel.from_xml_path(str(path)).tex_data.reshape(6, 64, 64, 3) / 255
    for s, t in np.random.default_rng(0).uniform(-0.9, 0.9, (8, 2)):
        by_opengl = [(1, -t, -s), (-1, -t, s), (s, 1, t), (s, -1, -t), (s, -t, 1), (-s, -t, -1)]
        for face, direction in zip(faces, by_opengl, strict=True):
            expected = face[int(32 * (t + 1)), int(32 * (s + 1))]
            assert shown_at(box, np.multiply(direction, box.size)) == pytest.approx(expected, abs=0.012)


def test_a_mesh_keeps_its_coordinates_and_normals(tmp_path):
    corners = "v 0 0 0\nv .4 0 0\nv 0 .3 0\nv 0 0 .2\nvt .1 .1\nvt .9 .1\nvt .1 .7\nvn 0 0.6 0.8\n"
    faces = "f 1/1/1 3/3/1 2/2/1\nf 1/1/1 2/2/1 4/1/1\nf 1/1/1 4/1/1 3/3/1\nf 2/2/1 3/3/1 4/1/1\n"
    (tmp_path / "wedge.obj").write_text(corners + faces)
    assets = f'{FLAT}<material name="m" texture="t" rgba="1 .5 1 .25"/><mesh file="wedge.obj"/>'
    (wedge,) = robot_visuals(mjcf(tmp_path, '<geom type="mesh" mesh="wedge" material="m"/>', assets))
    points = (wedge.points @ wedge.pose[:3, :3].T + wedge.pose[:3, 3])[wedge.triangles]
    assert wedge.uvs == pytest.approx(0.1 + 2 * points[..., :2], abs=1e-5)
    assert (wedge.normals @ wedge.pose[:3, :3].T).reshape(-1, 3) == pytest.approx(
        np.tile((0, 0.6, 0.8), (12, 1)), abs=1e-5
    )
    assert (wedge.color, wedge.opacity) == ((1, 0.5, 1), 0.25)


def test_the_geoms_and_colours_are_those_of_mujocos_own_scene(tmp_path):
    geoms = """<geom name="solid" size=".1"/>
    <geom name="skin" size=".2" contype="0" conaffinity="0" group="2" material="m"/>
    <geom name="hull" size=".3" group="3"/><geom name="clear" size=".4" rgba="1 0 0 0"/>
    <geom name="own" size=".5" material="m" rgba="0 0 1 .5"/>"""
    path = mjcf(tmp_path, geoms, '<material name="m" rgba="0 1 0 1"/>')
    model = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    scene = mujoco.MjvScene(model, 20)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), mujoco.mjtCatBit.mjCAT_ALL, scene)
    expected = {model.geom(each.objid).name: tuple(each.rgba) for each in scene.geoms[: scene.ngeom] if each.rgba[3]}
    assert {each.path.split("/")[-1]: (*each.color, each.opacity) for each in robot_visuals(path)} == expected
    assert len(robot_visuals(mjcf(tmp_path, '<geom size=".3" group="3"/>'))) == 1  # or else it would be invisible


def test_a_whole_file_brings_its_lights_and_sky_and_a_robot_does_not(tmp_path):
    sky = '<texture type="skybox" builtin="flat" rgb1=".2 .4 .6" rgb2=".2 .4 .6" width="8"/>'
    world = '<light directional="true" dir="0 3 -4" diffuse=".3 .3 .3"/><light active="false"/>'
    path = mjcf(
        tmp_path, '<geom size=".1"/><light pos="0 0 1" cutoff="30" diffuse=".1 0 0" castshadow="false"/>', sky, world
    )
    lighting = parse_lighting(*whole(path))
    sun, lamp = lighting.lights
    assert (sun.kind, sun.body, lamp.kind, lamp.casts_shadows) == ("distant", STILL, "point", False)
    assert lamp.body >= 0 and (*lamp.position, lamp.cone, *lamp.attenuation) == pytest.approx(
        (0, 0, 1, np.pi / 6, 1, 0, 0)
    )
    assert (*sun.direction, *lighting.sky_color) == pytest.approx((0, 0.6, -0.8, 0.2, 0.4, 0.6), abs=0.005)
    as_displayed = np.sqrt([lighting.ambient, sun.strength, lamp.strength])
    assert as_displayed == pytest.approx(np.array([[0.1 + 0.4] * 3, [0.3] * 3, [0.1, 0, 0]]), abs=1e-5)
    assert lighting.headlight == pytest.approx(0.4 / 0.5)
    alone = parse_lighting(*load_file(FileCfg(path)))
    assert (alone.lights, alone.ambient, alone.sky_color) == ([], None, None)


@pytest.mark.parametrize("kind", ["2d", "cube"])
@pytest.mark.parametrize(
    ("fault", "cause"), [("gone", "such file"), ("text", "no image"), ("huge", "limit"), ("cut", "")]
)
def test_a_bad_texture_warns_by_name_and_is_drawn_plain(kind, fault, cause, tmp_path, caplog):
    bad = tmp_path / "bad.png"
    if fault == "huge":
        Image.new("1", (9000, 9000)).save(bad)
    elif fault != "gone":
        bad.write_bytes(b"version https://git-lfs" if fault == "text" else ramp(bad).read_bytes()[:90])
    assets = f'<texture name="t" type="{kind}" file="bad.png"/><material name="m" texture="t" rgba="1 0 0 1"/>'
    (ball,) = robot_visuals(mjcf(tmp_path, '<geom size=".1" material="m"/>', assets))
    assert not caplog.text and ball.plain_color == (1, 0, 0)
    assert f"{bad} is drawn plain" in caplog.text and cause in caplog.text


def test_nothing_is_decoded_until_it_is_drawn_and_then_once_and_small(tmp_path, monkeypatch, caplog):
    decoded, decode = [], ImageSource.try_decode
    monkeypatch.setattr(ImageSource, "try_decode", lambda self: decoded.append(self) or decode(self))
    assets = """<texture name="t" type="2d" builtin="checker" width="90000" height="8" rgb1="1 1 1" rgb2="0 0 0"/>
    <material name="m"><layer texture="t" role="rgb"/><layer texture="t" role="normal"/></material>"""
    with caplog.at_level(logging.WARNING):
        first, second = robot_visuals(mjcf(tmp_path, '<geom type="box" size="1 1 1" material="m"/>' * 2, assets))
    assert not decoded and "normals" not in vars(first) and "layer of the role normal (m)" in caplog.text
    assert first.texture is second.texture and first.texture.pixels.shape == (8, 2048, 3)
    assert second.plain_color == pytest.approx((0.5, 0.5, 0.5)) and len(decoded) == 1


def test_a_files_cameras_draw_its_textures(tmp_path):
    for material, has_textures in (('texture="t"', True), ('rgba="1 0 0 1"', False)):
        path = mjcf(
            tmp_path, '<geom size=".1" material="m"/><camera name="eye"/>', f'{FLAT}<material name="m" {material}/>'
        )
        assert file_cfgs(path, cameras={"eye": (4, 4)})[1].entities["eye"].renderer_cfg.textures == has_textures
