import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from isogym.configs import validate
from isogym.errors import ConfigError
from isogym.scene import SlopeTerrainCfg, StairsTerrainCfg, TerrainGeneratorCfg
from isogym.tasks.velocity.cfg import rough_terrain
from isogym.usd import HeightField
from isogym.usd.terrain import terrain_mesh


def test_the_seed_alone_decides_the_ground():
    small = rough_terrain().replace(num_rows=2, num_cols=10)
    first, again, other = (small.replace(seed=seed).generate()[0].corners for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_columns_share_out_the_kinds_and_stairs_rise_with_the_level():
    cfg = rough_terrain()
    assert [cfg.column_names().count(name) for name in cfg.sub_terrains] == [4, 4, 4, 4, 2, 2]
    rises = cfg.generate()[1][:, 0, 2] / 5
    bounds = np.linspace(0.05, 0.23, 11)
    assert (bounds[:-1] <= rises).all() and (rises <= bounds[1:]).all()


@given(st.integers(0, 1000), st.booleans())
def test_the_mesh_bounds_the_volume_of_the_cells(seed, welded):
    rng = np.random.default_rng(seed)
    cells = np.repeat(rng.integers(0, 3, (4, 5, 1)), 4, axis=-1) + rng.random((4, 5, 4)) * (rng.random((4, 5, 1)) < 0.3)
    field = HeightField(np.pad(cells, [(1, 1), (1, 1), (0, 0)]), (-1.0, 2.0), 0.5)
    mesh = trimesh.Trimesh(*terrain_mesh(field, welded=welded))
    volume = 0.25 * (cells @ [2, 1, 1, 2]).sum() / 6
    # By the divergence theorem along each axis, which X and Y meet only if every wall is there and faces out.
    assert (mesh.triangles_center * mesh.triangles_cross / 2).sum(0) == pytest.approx([volume] * 3, rel=1e-4)


def test_a_welded_slope_has_no_open_edge_but_its_outline():
    field = TerrainGeneratorCfg({"hill": SlopeTerrainCfg()}, num_rows=2, num_cols=2).generate()[0]
    points, triangles = terrain_mesh(field, welded=True)
    edges, counts = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    assert counts.max() == 2 and (np.abs(points[edges[counts == 1]]).max(-1) > 1000).all()


@pytest.mark.parametrize("inverted", [False, True])
def test_a_welded_slope_has_no_slivers_and_keeps_its_shape(inverted):
    hill = SlopeTerrainCfg(slope_range=(0.1, 0.4), inverted=inverted)
    field = TerrainGeneratorCfg({"hill": hill}, num_rows=2, num_cols=2).generate()[0]
    mesh = trimesh.Trimesh(*terrain_mesh(field, welded=True))
    is_sloped = mesh.face_normals[:, 2] < 0.999
    assert np.degrees(mesh.face_angles[is_sloped].min()) > 3
    volume = field.cell_size**2 * (field.corners @ [2, 1, 1, 2]).sum() / 6
    assert mesh.triangles_center[:, 2] @ mesh.triangles_cross[:, 2] / 2 == pytest.approx(volume, rel=1e-4)


def test_welded_triangles_grow_only_with_their_distance_from_the_field():
    field = TerrainGeneratorCfg({"stairs": StairsTerrainCfg()}, num_rows=4, num_cols=4).generate()[0]
    mesh = trimesh.Trimesh(*terrain_mesh(field, welded=True))
    distances = (np.abs(mesh.triangles).max(-1).min(-1) - 16).clip(0)
    assert (np.ptp(mesh.triangles, axis=1).max(-1) < distances + 8.5).all()
    assert mesh.triangles_cross[:, 2].sum() / 2 == pytest.approx(2032.2**2, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizontal_scale": 1e-4}, "Change horizontal_scale"),
        ({"num_rows": 0}, "num_rows"),
        ({"sub_terrains": {}}, "positive proportion"),
        ({"sub_terrains": {"stairs": StairsTerrainCfg(step_height_range=(0.2, 0.1))}}, "step_height_range"),
    ],
)
def test_a_bad_terrain_is_refused_before_it_is_made(options, message):
    with pytest.raises(ConfigError, match=message):
        validate(TerrainGeneratorCfg(**{"sub_terrains": {"stairs": StairsTerrainCfg()}} | options))
