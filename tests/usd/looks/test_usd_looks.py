"""The materials, primvars and lights of USD files, and a spawner's texture."""

import numpy as np
import pytest
from pxr import UsdUtils

from isogym.configs import validate
from isogym.errors import ConfigError
from isogym.model import Compliance
from isogym.usd import CuboidCfg, FileCfg, GroundPlaneCfg, PreviewSurfaceCfg, RigidBodyMaterialCfg, parse_stage
from isogym.usd.inspection import load_file
from isogym.usd.spawners import new_stage
from isogym.usd.visuals import parse_ground_look, parse_lighting, parse_visuals
from tests.usd.looks.painted import ramp, robot_visuals, sampled, spots

BINDS = '(prepend apiSchemas = ["MaterialBindingAPI"])'
POINTS = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)])
PREVIEW = """def Material "paint" {
    token outputs:surface.connect = </Looks/paint/surface.outputs:surface>
    string inputs:frame = "map1"
    def Shader "surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </Looks/paint/image.outputs:rgb>
        token outputs:surface
    }
    def Shader "image" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @./maps/ramp.png@
        float2 inputs:st.connect = </Looks/paint/turn.outputs:result>
        float3 outputs:rgb
    }
    def Shader "turn" {
        uniform token info:id = "UsdTransform2d"
        float2 inputs:in.connect = </Looks/paint/reader.outputs:result>
        float2 inputs:scale = (0.25, 0.5)
        float inputs:rotation = 90
        float2 inputs:translation = (0.7, 0.2)
        float2 outputs:result
    }
    def Shader "reader" {
        uniform token info:id = "UsdPrimvarReader_float2"
        string inputs:varname.connect = </Looks/paint.inputs:frame>
        float2 outputs:result
    }
}"""
OMNI_PBR = """def Material "paint" {
    token outputs:mdl:surface.connect = </Looks/paint/shader.outputs:out>
    def Shader "shader" {
        uniform asset info:mdl:sourceAsset = @OmniPBR.mdl@
        uniform token info:implementationSource = "sourceAsset"
        asset inputs:diffuse_texture = @maps/ramp.png@
        asset inputs:normalmap_texture = @bumps.png@
        float2 inputs:texture_scale = (0.25, 0.5)
        float inputs:texture_rotate = 90
        float2 inputs:texture_translate = (0.7, 0.2)
        token outputs:out
    }
}"""
BY_VERTEX = '[(0, 0), (1, 0), (1, 1), (0, 1), (2, 0)] (interpolation = "vertex")'


def sheet(inside, name="sheet"):
    return f"""def Mesh "{name}" {BINDS} {{
        point3f[] points = {[tuple(each) for each in POINTS.tolist()]}
        int[] faceVertexCounts = [4, 3]
        int[] faceVertexIndices = [0, 1, 2, 3, 1, 4, 2]
        {inside}
    }}"""


def usda(folder, prims, material=PREVIEW):
    """Its material lies outside its default prim."""
    ramp(folder / "maps/ramp.png")
    (folder / "robot.usda").write_text(f"""#usda 1.0
(defaultPrim = "robot")
def Xform "robot" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {{
    float physics:mass = 1
    float3 physics:diagonalInertia = (1, 1, 1)
    {prims}
}}
def Scope "Looks" {{
{material}
}}""")
    return folder / "robot.usda"


def painted(uvs=BY_VERTEX):
    return sheet(f"rel material:binding = </Looks/paint>\ntexCoord2f[] primvars:map1 = {uvs}")


def assert_painted(visual):
    points, _, colors = spots(visual)
    assert colors[:, :2] == pytest.approx(np.stack([0.7 - points[:, 1] / 2, 0.2 + points[:, 0] / 4], 1), abs=0.01)


@pytest.mark.parametrize(
    "uvs",
    [
        BY_VERTEX,
        '[(0, 0), (1, 0), (1, 1), (0, 1), (1, 0), (2, 0), (1, 1)] (interpolation = "faceVarying")',
        '[(2, 0), (0, 1), (1, 1), (1, 0), (0, 0)] (interpolation = "faceVarying")\n'
        "int[] primvars:map1:indices = [4, 3, 2, 1, 3, 0, 2]",
        f'{BY_VERTEX}\nuniform token orientation = "leftHanded"',
    ],
)
def test_texture_coordinates_in_each_form(uvs, tmp_path, caplog):
    assert_painted(*robot_visuals(usda(tmp_path, painted(uvs))))
    assert not caplog.text


def test_a_usdz_holds_its_images(tmp_path):
    assert UsdUtils.CreateNewUsdzPackage(str(usda(tmp_path, painted())), str(tmp_path / "robot.usdz"))
    (tmp_path / "maps/ramp.png").unlink()
    assert_painted(*robot_visuals(tmp_path / "robot.usdz"))


def test_omnipbr_gives_its_diffuse_inputs_and_the_rest_is_named(tmp_path, caplog):
    others = 'def BasisCurves "wire" {\n}\ndef PointInstancer "gravel" {\ndef Sphere "stone" {\n}\n}'
    assert_painted(*robot_visuals(usda(tmp_path, f"{painted()}\n{others}", OMNI_PBR)))
    assert all(each in caplog.text for each in ("normalmap_texture", "BasisCurves", "PointInstancer"))


def test_subsets_split_a_mesh_and_instances_share_a_texture(tmp_path):
    subset = f'def GeomSubset "tip" {BINDS} {{\nint[] indices = [1]\nrel material:binding = </Looks/paint>\n}}'
    mesh = sheet(f"color3f[] primvars:displayColor = [(0, 0, 1)]\nfloat2[] primvars:map1 = {BY_VERTEX}\n{subset}")
    copy = 'def Xform "copy" (instanceable = true\nreferences = </robot/first>) {\n}'
    tip, rest, second_tip, _ = robot_visuals(usda(tmp_path, f'def Xform "first" {{\n{mesh}\n}}\n{copy}'))
    assert_painted(tip)
    assert (len(tip.triangles), len(rest.triangles), rest.color, rest.texture) == (1, 2, (0, 0, 1), None)
    assert second_tip.texture is tip.texture


def test_stated_normals_and_face_colours_follow_a_mirroring_scale(tmp_path):
    inside = """normal3f[] normals = [(0, 0.6, 0.8), (0, 0, 1)] (interpolation = "uniform")
    color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] (interpolation = "uniform")
    double3 xformOp:scale = (1, -0.75, 1)
    uniform token[] xformOpOrder = ["xformOp:scale"]"""
    points, normals, colors = spots(*robot_visuals(usda(tmp_path, sheet(inside))))
    is_first = points[:, :1] < 1
    assert normals == pytest.approx(np.where(is_first, (0, -(0.5**0.5), 0.5**0.5), (0, 0, 1)), abs=1e-6)
    assert colors == pytest.approx(np.where(is_first, (1, 0, 0), (0, 1, 0)))


def test_coordinates_that_do_not_fit_are_named(tmp_path, caplog):
    (visual,) = robot_visuals(usda(tmp_path, painted('[(0, 0), (1, 0)] (interpolation = "vertex")')))
    assert visual.uvs is None and visual.projection and "map1, which do not fit" in caplog.text


@pytest.mark.parametrize(("unit", "total"), [(1000, 0.75), (1, 1.0)])
def test_lights_fall_off_by_their_area_and_odd_units_are_exposed(unit, total, tmp_path):
    lights = f"""def DomeLight "dome" {{\nfloat inputs:intensity = {0.75 * unit}\n}}
    def DistantLight "sun" {{\nfloat intensity = {0.375 * unit}\nfloat inputs:exposure = 1\n}}
    def RectLight "panel" {{
        float inputs:intensity = {1.5 * unit}
        float inputs:width = 2
        double3 xformOp:translate = (0, 0, 2)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}"""
    lighting = parse_lighting(*load_file(FileCfg(usda(tmp_path, lights))))
    sun, panel = sorted(lighting.lights, key=lambda each: each.kind)
    assert (panel.attenuation, panel.body, tuple(panel.direction)) == ((0, 0, 1), 0, (0, 0, -1))
    assert np.array([lighting.ambient, sun.strength, panel.strength / 2**2]) == pytest.approx(total / 3)


def test_a_spawner_textures_a_shape_and_the_ground(tmp_path, caplog):
    look, stage = PreviewSurfaceCfg(texture=ramp(tmp_path / "ramp.png"), texture_repeat=(2, 0.5)), new_stage()
    CuboidCfg((0.2, 0.4, 0.6), visual_material=look).spawn(stage, "/World/box", (1, 2, 3))
    GroundPlaneCfg(visual_material=look).spawn(stage, "/World/ground")
    lost = PreviewSurfaceCfg((0, 1, 0), texture=tmp_path / "lost.png", opacity=0.5)
    CuboidCfg((1, 1, 1), visual_material=lost).spawn(stage, "/World/plain")
    model = parse_stage(stage, ["/World/box", "/World/plain"], RigidBodyMaterialCfg(), Compliance(), Compliance())
    (box, plain), ground = parse_visuals(stage, model), parse_ground_look(stage, model)
    for each, point in ((box, (0.1, 0.1, 0.18)), (ground, (3.25, 0.8, 0))):
        shown = each.color * sampled(each.texture, each.projection.uvs(np.array([[point]]))[0])[0]
        assert shown == pytest.approx((0.5, 0.4, 0), abs=0.01)
    assert (plain.color, plain.opacity, plain.texture) == ((0, 1, 0), 0.5, None) and "lost.png" in caplog.text
    with pytest.raises(ConfigError, match="opacity"):
        validate(PreviewSurfaceCfg(opacity=2))


def test_a_spawners_colour_covers_a_files_textures_and_leaves_its_friction(tmp_path):
    prims = """def Material "rubber" (prepend apiSchemas = ["PhysicsMaterialAPI"]) {
        float physics:dynamicFriction = 0.75
    }
    def Sphere "ball" (prepend apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
        rel material:binding = </robot/rubber>
    }"""
    path = usda(tmp_path, f"{painted()}\n{prims}")
    stage, model = load_file(FileCfg(path, visual_material=PreviewSurfaceCfg((0.0, 0.0, 1.0))))
    assert {(each.color, each.texture) for each in parse_visuals(stage, model)} == {((0, 0, 1), None)}
    assert model.articulations["/robot"].shapes[0].friction == 0.75
