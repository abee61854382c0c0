"""What the release had under `isogym.usd`, and `isogym.model` has now, is still found there."""

import importlib

import pytest

MOVED = {
    "model": "RIGID ROUND ArticulationModel Body Compliance Deformable Feature Ground HeightField Joint Mimic "
    "SceneModel Shape ShapePairs",
    "frames": "axis_frame pose_matrix pose_vector",
    "hulls": "hull_faces hull_solid hull_vertices",
    "links": "LEAST_INERTIA LEAST_MASS Link body_links single_joint_links",
    "mass": "Solid combined moved",
    "reshaping": "bake_references joint_motion merge_fixed_joints turn_y_up_to_z_up",
}


@pytest.mark.parametrize("module", MOVED)
def test_the_old_path_gives_the_same_thing(module):
    old, new = importlib.import_module(f"isogym.usd.{module}"), importlib.import_module("isogym.model")
    assert all(getattr(old, name) is getattr(new, name) for name in MOVED[module].split())
