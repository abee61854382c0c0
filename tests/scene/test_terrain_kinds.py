import numpy as np
import pytest
import torch
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from isogym import scene
from isogym.configs import validate
from isogym.errors import ConfigError, UnsupportedError
from isogym.scene import InteractiveScene, InteractiveSceneCfg, TerrainGeneratorCfg, TerrainImporterCfg
from isogym.scene.flat_spots import heights_at
from isogym.scene.height_field_patches import height_field_mesh
from isogym.scene.mesh_sampling import sample_from_above
from isogym.scene.terrain_patches import joined_cells
from isogym.sim import SimulationCfg, SimulationContext

STAIRS = {"step_height_range": (0.1, 0.3), "step_width": 0.5, "platform_width": 2.0}
BOXES = scene.MeshRepeatedBoxesTerrainCfg.ObjectCfg(num_objects=12, height=0.4, size=(0.5, 0.5))
PYRAMIDS = scene.MeshRepeatedPyramidsTerrainCfg.ObjectCfg(num_objects=12, height=0.4, radius=0.6)


def made(kind, **options):
    """One 8 m patch at a difficulty of a half."""
    cfg = TerrainGeneratorCfg({"kind": kind}, num_rows=1, num_cols=1, difficulty_range=(0.5, 0.5), **options)
    validate(cfg)
    return cfg.build()


def height(ground, *points):
    return heights_at(ground.corners, (np.array(points) - ground.origin) / ground.cell_size)


def box(size, centre):
    return trimesh.creation.box(size, trimesh.transformations.translation_matrix(centre))


@pytest.mark.parametrize(
    ("kind", "start", "heights"),
    [
        (
            scene.MeshPyramidStairsTerrainCfg(**STAIRS, border_width=1.0),
            1.2,
            {3.05: 0, 2.95: 0.2, 1.05: 0.8, 0.45: 1.2},
        ),
        (scene.MeshInvertedPyramidStairsTerrainCfg(**STAIRS, holes=True), -1.6, {3.95: -0.2, (3.0, 3.0): -10}),
        (scene.MeshRailsTerrainCfg(1, 2.0, (0.1, 0.2), (0.1, 0.3)), 0, {1.05: 0.2, 1.15: 0, 2.95: 0.2, 3.05: 0}),
        (scene.MeshPitTerrainCfg(1, 2.0, (0.2, 0.4), True), -0.6, {0.95: -0.6, 2.75: -0.3, 2.85: 0}),
        (scene.MeshBoxTerrainCfg(1, 2.0, (0.2, 0.4)), 0.3, {0.95: 0.3, 1.05: 0}),
        (scene.MeshGapTerrainCfg(1, 2.0, (0.2, 0.4)), 0, {0.95: 0, 1.25: -10, 1.35: 0}),
        (scene.MeshStarTerrainCfg(1, 2.0, 4, (0.2, 0.6), (0.1, 0.3)), 0, {2.0: 0, (2.0, 2.0): 0, (2.0, 1.0): -0.2}),
        (scene.HfPyramidStairsTerrainCfg(**STAIRS, slope_threshold=0.75), 1.2, {3.45: 0, 3.35: 0.2, 0.95: 1.0}),
        (
            scene.HfInvertedPyramidSlopedTerrainCfg(slope_range=(0.0, 0.4)),
            -0.79 * (34 / 39) ** 2,
            {3.9: 0, 2.6: -0.79 / 3},
        ),
        (scene.HfWaveTerrainCfg(amplitude_range=(0.4, 0.4)), None, {(-3.9, -3.9): 0.2, (-1.9, -3.9): 0.4}),
        (scene.HfFunctionTerrainCfg(function=lambda level, shape, _: np.full(shape, level)), 0.5, {3.85: 0.5, 4.0: 0}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_kind_has_the_heights_that_its_parameters_give(kind, start, heights):
    terrain = made(kind)
    points = [each if isinstance(each, tuple) else (each, 0.0) for each in heights]
    assert height(terrain.ground, *points) == pytest.approx(list(heights.values()), abs=0.005)
    assert start is None or terrain.origins[0, 0] == pytest.approx([0, 0, start], abs=0.005)


@pytest.mark.parametrize(
    ("kind", "levels"),
    [
        (scene.HfRandomUniformTerrainCfg(noise_range=(0.02, 0.06), noise_step=0.02), [0, 0.02, 0.04, 0.06]),
        (
            scene.HfDiscreteObstaclesTerrainCfg(1, 0, 0.005, 0.75, False, "choice", (0.4, 1.5), (0.2, 0.2), 30),
            [-0.2, -0.1, 0, 0.1, 0.2],
        ),
        (
            scene.HfSteppingStonesTerrainCfg(
                stone_height_max=0.005, stone_width_range=(0.5, 1), stone_distance_range=(0.2, 0.4)
            ),
            [-10, -0.01, -0.005, 0],
        ),
        (scene.MeshRepeatedBoxesTerrainCfg(object_params_start=BOXES, object_params_end=BOXES), [0, 0.2]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_random_kind_takes_only_its_own_levels(kind, levels):
    corners = made(kind).ground.corners
    assert np.unique(corners[np.ptp(corners, axis=-1) < 1e-6].round(4)) == pytest.approx(levels)


def test_pyramids_keep_clear_of_the_platform_and_reach_their_height():
    terrain = made(scene.MeshRepeatedPyramidsTerrainCfg(1, 2.0, PYRAMIDS, PYRAMIDS, platform_height=0.1))
    assert (
        0.35 < terrain.ground.corners.max() <= 0.4 and (terrain.ground.corners[36:46, 36:46] == np.float32(0.05)).all()
    )


def test_subdivisions_put_a_grids_faces_in_their_true_places():
    terrain = made(scene.MeshRandomGridTerrainCfg(grid_width=0.45, grid_height_range=(0.1, 0.1)), subdivisions=4)
    walls = np.flatnonzero(np.diff(terrain.ground.corners[:, 40, 0])) + 1
    assert terrain.ground.origin[0] + walls * 0.025 == pytest.approx((np.arange(18) - 8.5) * 0.45)


@settings(max_examples=25)
@given(st.integers(0, 1000))
def test_a_height_fields_mesh_is_sampled_exactly(seed):
    heights = np.random.default_rng(seed).integers(0, 3, (7, 5)) * 0.4
    points, triangles = height_field_mesh(heights, 0.1)
    assert sample_from_above(points[triangles], (6, 4), 0.1, -1.0, False) == pytest.approx(
        joined_cells(heights), abs=1e-6
    )


def test_a_smooth_mesh_is_sampled_with_no_steps():
    ball = trimesh.creation.icosphere(3, 5.0).apply_translation([1.0, 1.0, -4.0])
    corners = sample_from_above(ball.triangles, (20, 20), 0.1, 0.0, False)
    x = np.linspace(-1, 1, 21)
    assert corners == pytest.approx(joined_cells(np.sqrt(25 - np.add.outer(x**2, x**2)) - 4), abs=0.025)
    assert corners[1:, :, 0] == pytest.approx(corners[:-1, :, 1], abs=1e-5)


def test_an_overhang_is_refused_unless_it_may_be_filled():
    floor, sunk, roof = box((8, 8, 1), (4, 4, -0.5)), box((1, 1, 1), (1, 1, 0.2)), box((2, 1, 0.1), (6, 4, 1))
    solid = scene.MeshFunctionTerrainCfg(function=lambda *_: ([floor, sunk], (1, 1, 0.7)))
    assert made(solid).origins[0, 0] == pytest.approx([-3, -3, 0.7])
    bridge = solid.replace(function=lambda *_: ([floor, roof], (4, 4, 0)))
    with pytest.raises(UnsupportedError, match=r"'kind'.*overhangs 2.00 m²"):
        made(bridge)
    assert height(made(bridge.replace(fill_overhangs=True)).ground, (2, 0), (0, 0)) == pytest.approx([1.05, 0])
    with pytest.raises(UnsupportedError, match="MeshFloatingRingTerrainCfg"):
        made(scene.MeshFloatingRingTerrainCfg(1, 1, (0.5, 1), (0.4, 0.8), 0.1))


def test_flat_patches_lie_on_level_ground_within_their_ranges():
    sampling = scene.FlatPatchSamplingCfg(20, [0.15, 0.3], z_range=(-0.1, 0.1), max_height_diff=0.01)
    kind = scene.MeshBoxTerrainCfg(1, 2.0, (0.3, 0.3), flat_patch_sampling={"goal": sampling})
    spots = made(kind).flat_patches["goal"][0, 0]
    assert 0.5 < np.abs(spots[:, :2]).max() < 0.73 and spots[:, 2] == pytest.approx(0.3)
    kind.flat_patch_sampling["goal"].patch_radius = 1.5
    with pytest.raises(ConfigError, match="Only 0 of 20 flat patches"):
        made(kind)


def test_without_a_curriculum_kinds_and_difficulties_are_drawn():
    kinds = {"up": scene.MeshBoxTerrainCfg(3, 1, (0, 1)), "down": scene.MeshPitTerrainCfg(1, 1, (0, 1))}
    starts = TerrainGeneratorCfg(kinds, (2, 2), 20, 20, curriculum=False).generate()[1][..., 2]
    assert (starts > 0).mean() == pytest.approx(0.75, abs=0.07)
    assert np.abs(starts).reshape(2, -1).mean(1) == pytest.approx([0.5, 0.5], abs=0.07)


def _terrain(sim, **options):
    return InteractiveScene(InteractiveSceneCfg(8, 2.0, entities={"ground": TerrainImporterCfg(**options)}))


def test_level_ground_becomes_a_plane_and_envs_move_between_its_origins():
    generator = TerrainGeneratorCfg({"flat": scene.MeshPlaneTerrainCfg()}, num_rows=3, num_cols=4)
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        world = _terrain(sim, terrain_generator=generator, start_layout="random", max_init_terrain_level=0)
        sim.reset()
        assert sim.model.ground.terrain is None and world.ground.terrain_types.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
        up = torch.tensor([True, False])
        for _ in range(2):
            world.ground.update_env_origins(torch.tensor([7, 0]), up, ~up)
        assert world.env_origins[[7, 0]].tolist() == [[8, 12, 0], [-8, -12, 0]]
        landings = set()
        for _ in range(40):
            world.ground.set_levels(torch.full((8,), 2))
            world.ground.update_env_origins(None, torch.ones(8, dtype=torch.bool), torch.zeros(8, dtype=torch.bool))
            landings |= set(world.ground.terrain_levels.tolist())
        assert landings == {0, 1, 2}


USD = """#usda 1.0
(metersPerUnit = 0.01)
def Xform "site" {
    def Plane "floor" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {}
    def Cube "block" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {
        double size = 100
    }
    def Sphere "drawn" {
        double radius = 300
    }
}"""


@pytest.mark.parametrize(("name", "around"), [("site.stl", -10.5), ("site.usda", 0.0)])
def test_a_files_ground_is_sampled_and_envs_start_on_the_grid(name, around, tmp_path):
    box((1, 1, 1), (0, 0, 0)).export(tmp_path / "site.stl")
    (tmp_path / "site.usda").write_text(USD)
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        world = _terrain(sim, file=tmp_path / name)
        sim.reset()
        assert height(sim.model.ground.terrain, (0.45, -0.45), (0.55, 0)) == pytest.approx([0.5, around])
        assert world.env_origins[:2].tolist() == [[-2, -2, 0], [-2, 0, 0]] and not sim.env_origins.any()
    assert made(scene.MeshFileTerrainCfg(mesh_path=tmp_path / name)).origins[0, 0, 2] == pytest.approx(0.5)
