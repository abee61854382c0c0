"""What is drawn of a USD file."""

import numpy as np
import pytest
import trimesh

from isogym.errors import ConfigError
from isogym.usd import FileCfg, PreviewSurfaceCfg, SceneModel
from isogym.usd.inspection import load_robot
from isogym.usd.visuals import parse_visuals

ROBOT = """#usda 1.0
(
    defaultPrim = "robot"
    metersPerUnit = 0.01
    upAxis = "Y"
)
def Xform "robot" {
    def Sphere "base" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
        double radius = 10
        uniform token purpose = "guide"
    }
    def Xform "hat" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
        float physics:mass = 1
        float3 physics:diagonalInertia = (1, 1, 1)
        double3 xformOp:translate = (0, 50, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
        def Sphere "egg" (prepend apiSchemas = ["MaterialBindingAPI"]) {
            rel material:binding = </robot/paint>
            double radius = 10
            double3 xformOp:scale = (-1, 2, 1)
            uniform token[] xformOpOrder = ["xformOp:scale"]
        }
        def Mesh "brim" {
            point3f[] points = [(0, 0, 0), (0, 0, 30), (20, 0, 30), (20, 0, 0)]
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            color3f[] primvars:displayColor = [(1, 0, 0)]
        }
        def Cube "hidden" {
            token visibility = "invisible"
        }
    }
    def PhysicsFixedJoint "weld" {
        rel physics:body0 = </robot/base>
        rel physics:body1 = </robot/hat>
        point3f physics:localPos0 = (0, 50, 0)
    }
    def Material "paint" {
        token outputs:surface.connect = </robot/paint/surface.outputs:surface>
        def Shader "surface" {
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor = (0, 0.5, 0)
            token outputs:surface
        }
    }
}
"""


def visuals_of(folder, text=ROBOT, **options):
    (folder / "robot.usda").write_text(text)
    stage, robot = load_robot(FileCfg(folder / "robot.usda", **options))
    return robot, parse_visuals(stage, SceneModel({robot.path: robot}, None, None, None))


@pytest.mark.parametrize("merged", [False, True])
def test_visuals_keep_their_place_size_side_and_colour(merged, tmp_path):
    robot, (egg, brim) = visuals_of(tmp_path, merge_fixed_joints=merged)
    solid, sheet = (
        trimesh.Trimesh(*each.as_mesh()).apply_transform(robot.bodies[each.body].pose @ each.pose)
        for each in (egg, brim)
    )
    assert solid.bounds == pytest.approx(np.array([[-0.1, -0.1, 0.3], [0.1, 0.1, 0.7]]), abs=1e-6) and solid.volume > 0
    assert (sheet.area, *sheet.face_normals.mean(0)) == pytest.approx((0.06, 0, 0, 1), abs=1e-6)
    assert (egg.color, brim.color) == ((0, 0.5, 0), (1, 0, 0))


def test_a_spawners_colour_wins(tmp_path):
    _, visuals = visuals_of(tmp_path, visual_material=PreviewSurfaceCfg((0.0, 0.0, 1.0)))
    assert {each.color for each in visuals} == {(0, 0, 1)}


def test_a_broken_mesh_is_named(tmp_path):
    with pytest.raises(ConfigError, match="brim: its faces do not fit"):
        visuals_of(tmp_path, ROBOT.replace("[0, 1, 2, 3]", "[0, 1, 2, 9]"))
