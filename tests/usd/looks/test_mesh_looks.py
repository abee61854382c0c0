"""The looks of a URDF and of the mesh files that it names, and their way through `isogym convert`."""

import json
import shutil

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from isogym.cli import main
from isogym.usd.importers.meshes import load_mesh
from isogym.usd.looks.normals import smooth_normals
from isogym.usd.visuals import parse_ground_look, parse_lighting, parse_visuals
from tests.usd.looks.painted import ramp, robot_visuals, spots, whole

OBJ = """mtllib paint.mtl
v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1
vt .1 .1\nvt .9 .1\nvt .9 .9\nvt .1 .9
usemtl picture\nf 1/1 2/2 3/3 4/4
usemtl glass\nf 1/1 2/2 5/3
"""
MTL = "newmtl picture\nKd 0 0 0\nmap_Kd {}\nnewmtl glass\nKd 0 0.4 1\nd 0.5\n"
DAE = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/></asset>
<library_images><image id="i"><init_from>../maps/a%20ramp.png</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON>
<newparam sid="f"><surface type="2D"><init_from>i</init_from></surface></newparam>
<newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam>
<technique sid="c"><lambert><diffuse><texture texture="s" texcoord="uv"/></diffuse></lambert></technique>
</profile_COMMON></effect></library_effects>
<library_materials><material id="m" name="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="world"><mesh>
<source id="p"><float_array id="pa" count="9">0 0 0 100 0 0 0 100 0</float_array><technique_common>
<accessor source="#pa" count="3" stride="3"><param name="X" type="float"/><param name="Y" type="float"/>
<param name="Z" type="float"/></accessor></technique_common></source>
<source id="t"><float_array id="ta" count="6">.1 .1 .9 .1 .1 .9</float_array><technique_common>
<accessor source="#ta" count="3" stride="2"><param name="S" type="float"/><param name="T" type="float"/></accessor>
</technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles material="m" count="1"><input semantic="VERTEX" source="#v" offset="0"/>
<input semantic="TEXCOORD" source="#t" offset="0" set="0"/><p>0 1 2</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node id="n"><instance_geometry url="#world"><bind_material>
<technique_common>
<instance_material symbol="m" target="#m"/></technique_common></bind_material></instance_geometry></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#w"/></scene></COLLADA>"""
TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], float)


def urdf(folder, *meshes, material=""):
    mass = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'
    visuals = "".join(f'<visual><geometry><mesh filename="{each}"/></geometry>{material}</visual>' for each in meshes)
    (folder / "robot.urdf").write_text(f'<robot name="r"><link name="base">{mass}{visuals}</link></robot>')
    return folder / "robot.urdf"


def pictured(folder, kind, image="..\\Maps\\a ramp.png"):
    """A mesh whose red and green are 0.1 + 0.8 times x and y."""
    picture, path = ramp(folder / "maps/a ramp.png"), folder / f"meshes/part.{kind}"
    path.parent.mkdir(exist_ok=True)
    if kind in ("obj", "dae"):
        path.write_text(OBJ if kind == "obj" else DAE)
        path.with_name("paint.mtl").write_text(MTL.format(image), encoding="utf-8-sig")
    elif kind == "glb":
        material = trimesh.visual.material.PBRMaterial(name="m", baseColorTexture=Image.open(picture))
        visual = trimesh.visual.TextureVisuals(0.1 + 0.8 * TRIANGLE[:, :2], material)
        trimesh.Trimesh(TRIANGLE, [(0, 1, 2)], visual=visual).export(path)
    else:
        colors = np.rint(255 * (0.1 + 0.8 * TRIANGLE) * (1, 1, 0)).astype(np.uint8)
        trimesh.Trimesh(TRIANGLE, [(0, 1, 2)], vertex_colors=colors).export(path)
    return f"package://mine/meshes/part.{kind}"


def assert_shows_the_ramp(visual):
    points, _, colors = spots(visual)
    assert colors == pytest.approx((0.1 + 0.8 * points) * (1, 1, 0), abs=0.01)


@pytest.mark.parametrize("kind", ["obj", "dae", "glb", "ply"])
def test_a_mesh_files_own_looks_win(kind, tmp_path, caplog):
    path = urdf(tmp_path, pictured(tmp_path, kind), material='<material name="red"><color rgba="1 0 0 1"/></material>')
    visuals = sorted(robot_visuals(path), key=lambda each: not each.texture)
    assert_shows_the_ramp(visuals[0])
    assert [(*each.color, each.opacity) for each in visuals[1:]] == [pytest.approx((0, 0.4, 1, 0.5))] * (kind == "obj")
    assert not caplog.text


def test_a_urdfs_material_paints_a_mesh_that_has_none(tmp_path):
    ramp(tmp_path / "ramp.png")
    (tmp_path / "bare.obj").write_text("\n".join(OBJ.splitlines()[1:10]) + "\nf 1/1 2/2 3/3")
    trimesh.creation.box().export(tmp_path / "box.stl")
    named = '<material name="m"><color rgba="1 1 1 .5"/><texture filename="package://mine/ramp.png"/></material>'
    path = urdf(tmp_path, "bare.obj", "box.stl", material='<material name="m"/>')
    path.write_text(path.read_text().replace("</robot>", f"{named}</robot>"))
    sheet, box = robot_visuals(path)
    assert_shows_the_ramp(sheet)
    assert box.texture is sheet.texture and (box.opacity, box.projection.kind) == (0.5, "cube")


def test_an_mtls_options_move_its_image(tmp_path):
    (sheet,) = (
        each
        for each in robot_visuals(urdf(tmp_path, pictured(tmp_path, "obj", "-s 2 3 1 -o .5 0 0 x.png")))
        if each.texture
    )
    assert sheet.uvs == pytest.approx((0.1 + 0.8 * sheet.points[sheet.triangles][..., :2]) * (2, 3) + (0.5, 0))


def test_missing_and_broken_files_are_named(tmp_path, caplog):
    path = urdf(tmp_path, *(pictured(tmp_path, each) for each in ("obj", "dae", "glb")))
    shutil.rmtree(tmp_path / "maps")
    (tmp_path / "meshes/paint.mtl").unlink()
    (glb := tmp_path / "meshes/part.glb").write_bytes(glb.read_bytes().replace(b"\x89PNG", b"oops"))
    assert all(each.plain_color == each.color for each in robot_visuals(path))
    assert all(each in caplog.text for each in ("paint.mtl", "ramp.png is drawn plain", "part.glb is drawn plain"))


def painted_obj(folder, mtl, obj=OBJ):
    (folder / "part.obj").write_bytes(obj.encode())
    (folder / "paint.mtl").write_bytes(mtl.encode())
    return urdf(folder, "part.obj")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("libraries", ["paint.mtl more.txt", "paint.mtl\nmtllib more.txt"])
def test_an_objs_materials_are_read_as_people_write_them(end, libraries, tmp_path, caplog):
    (tmp_path / "more.txt").write_text("newmtl glass\nKa 0.1\nKd 0 0.4 1 # blue\nTr 0.25 # a little")
    obj = OBJ.replace("paint.mtl", libraries).replace("\n", end)
    path = painted_obj(tmp_path, "newmtl picture\nKd 0.2\nd 0.5 # half\n".replace("\n", end), obj)
    looks = sorted((*each.color, each.opacity) for each in robot_visuals(path))
    assert looks == [pytest.approx((0, 0.4, 1, 0.75)), pytest.approx((0.2, 0.2, 0.2, 0.5))] and not caplog.text
    assert len(load_mesh(tmp_path / "part.obj").faces) == 3


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("d 0,5", "'d 0,5'"),
        ("map_Bump bumps.png", "map_bump"),
        ("map_Kd holes.png", "holes.png has clear parts"),
        ("map_Kd a\x01.png", "drawn plain"),
        ("", "no MTL file defines"),
    ],
)
def test_what_an_obj_has_and_is_not_drawn_is_named_and_costs_no_shape(line, warning, tmp_path, caplog):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(tmp_path / "holes.png")
    visuals = robot_visuals(painted_obj(tmp_path, f"newmtl picture\nKd 1 0 0\n{line}"))
    assert len([each.plain_color for each in visuals]) == 2 and warning in caplog.text


def test_each_gltf_material_has_its_own_transform_though_none_has_a_name(tmp_path, caplog):
    scene, uvs = trimesh.Scene(), TRIANGLE[:, :2]
    for blue in (0, 255):
        picture = Image.new("RGB", (2, 2), (0, 0, blue))
        material = trimesh.visual.material.PBRMaterial(baseColorTexture=picture, normalTexture=picture)
        scene.add_geometry(trimesh.Trimesh(TRIANGLE, [(0, 1, 2)], visual=trimesh.visual.TextureVisuals(uvs, material)))
    header = json.loads(trimesh.exchange.gltf.export_gltf(scene, embed_buffers=True)["model.gltf"])
    moved = {"KHR_texture_transform": {"scale": [2, 3], "offset": [0.1, 0.2]}}
    header["materials"][1]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] = moved
    (tmp_path / "pair.gltf").write_text(json.dumps(header))
    black, blue = sorted(robot_visuals(urdf(tmp_path, "pair.gltf")), key=lambda each: each.plain_color)
    assert black.uvs[0] == pytest.approx(uvs) and "normalTexture" in caplog.text
    assert blue.uvs[0] == pytest.approx(np.stack([0.1 + 2 * uvs[:, 0], 0.8 - 3 * (1 - uvs[:, 1])], 1), abs=1e-6)


def test_convert_copies_images_whole_and_nothing_else(tmp_path, caplog):
    (tmp_path / "notes.txt").write_text("private")
    painted_obj(tmp_path, MTL.format("notes.txt"))
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.new("RGBA", (3000, 2), (1, 2, 3, 4)))
    visual = trimesh.visual.TextureVisuals(TRIANGLE[:, :2], material)
    trimesh.Trimesh(TRIANGLE, [(0, 1, 2)], visual=visual).export(tmp_path / "wide.glb")
    main(["convert", str(path := urdf(tmp_path, "part.obj", "wide.glb"))])
    (copy,) = (tmp_path / "robot_textures").iterdir()
    assert np.asarray(Image.open(copy)).shape == (2, 3000, 4) and "notes.txt is drawn plain" in caplog.text
    (tmp_path / "other_textures").write_text("mine")
    assert main(["convert", str(path), str(tmp_path / "other.usda")])
    assert (tmp_path / "other_textures").read_text() == "mine" and not (tmp_path / "other.usda").exists()


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(12, 60), st.integers(0, 99), st.booleans())
def test_computed_normals_are_round_on_a_cylinders_side_and_sharp_at_its_rims(sections, seed, is_soup):
    mesh, turn = trimesh.creation.cylinder(0.3, 1.0, sections), Rotation.random(rng=seed).as_matrix()
    corners = mesh.triangles
    points, triangles = (
        (corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))
        if is_soup
        else (mesh.vertices, mesh.faces)
    )
    is_cap = np.abs(mesh.face_normals[:, 2, None, None]) > 0.5
    expected = np.where(is_cap, mesh.face_normals[:, None], corners * (1, 1, 0) / 0.3)
    assert smooth_normals(points @ turn.T, triangles) == pytest.approx(expected @ turn.T, abs=1e-6)


SCENE = """<mujoco><asset><texture type="skybox" builtin="gradient" rgb1=".3 .5 .7" rgb2="0 0 0" width="16"/>
<texture name="grid" type="2d" builtin="checker" width="16" height="16" mark="edge"/>
<texture name="cube" type="cube" file="maps/a ramp.png"/><texture name="flat" type="2d" file="maps/a ramp.png"/>
<material name="grid" texture="grid" texrepeat="3 2"/><material name="cube" texture="cube" rgba="1 .5 1 .5"/>
<material name="flat" texture="flat" texrepeat="2 1"/></asset>
<worldbody><light pos="0 1 2" dir="0 -1 -2"/><geom type="plane" size="0 0 1" material="grid"/>
<geom type="plane" size="1 2 1" pos="2 0 1" euler="0 -90 0" material="flat"/>
<body pos="0 0 1"><freejoint/><geom type="box" size=".1 .2 .3" material="cube"/><geom size=".2" material="flat"/>
</body></worldbody></mujoco>"""


@pytest.mark.parametrize(("name", "output"), [("robot.urdf", "out.usda"), ("scene.xml", "out.usdc")])
def test_a_converted_file_looks_the_same_wherever_it_is_moved(name, output, tmp_path, caplog):
    (source := tmp_path / "source").mkdir()
    urdf(source, *(pictured(source, each) for each in ("obj", "dae", "glb", "ply")))
    (source / "scene.xml").write_text(SCENE)

    def looks(path):
        scene = whole(path)
        numbers = [np.append(spots(each), each.opacity) for each in parse_visuals(*scene)]
        if ground := parse_ground_look(*scene):
            lighting = parse_lighting(*scene)
            (lamp,) = lighting.lights
            numbers += [ground.texture.pixels, ground.projection.matrix, lighting.ambient, lighting.sky_color]
            numbers += [lamp.position, lamp.direction, lamp.strength, lamp.cone, lamp.focus]
        return np.concatenate([np.ravel(each) for each in numbers])

    expected = looks(source / name)
    for given_file, folder in ((source / name, "once"), (tmp_path / "once" / output, "twice")):
        (tmp_path / folder).mkdir()
        main(["convert", str(given_file), str(tmp_path / folder / output)])
        shutil.rmtree(given_file.parent)
    assert looks((tmp_path / "twice").rename(tmp_path / "moved") / output) == pytest.approx(expected, abs=1e-6)
    assert "plain" not in caplog.text
