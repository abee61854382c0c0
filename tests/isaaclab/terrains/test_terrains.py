"""Generated ground: its rows, its functions, and each env's place on it."""

import numpy as np
import pytest
import torch

from isogym.errors import ConfigError, UnsupportedError
from tests.isaaclab import yards
from tests.isaaclab.yards import close


def generator(patch, **fields):
    from isaaclab.terrains import TerrainGeneratorCfg

    sizes = {"size": (4.0, 4.0), "num_rows": 8, "num_cols": 2, "seed": 1, "curriculum": True}
    return TerrainGeneratorCfg(sub_terrains={"only": patch}, **sizes | fields)


def ground(cfg):
    from isogym.isaaclab.terrains.generator import core_generator_cfg

    return core_generator_cfg(cfg).build()


def pit():
    from isaaclab.terrains import MeshPitTerrainCfg

    return MeshPitTerrainCfg(pit_depth_range=(0.0, 0.8), platform_width=2.0)


def test_rows_are_graded_only_with_a_curriculum(lab):
    from isaaclab.terrains import TerrainGenerator

    def levels(curriculum):
        return np.floor(-TerrainGenerator(generator(pit(), curriculum=curriculum)).terrain_origins[:, 0, 2] / 0.1)

    assert levels(True).tolist() == list(range(8))
    assert (np.diff(levels(False)) < 0).any()


@pytest.mark.parametrize("kind", ["MeshPyramidStairs", "MeshInvertedPyramidStairs", "HfPyramidStairs", "HfWave"])
def test_a_stock_function_called_from_a_projects_own_gives_the_stock_ground(lab, kind):
    from isaaclab import terrains

    fields = {"step_height_range": (0.05, 0.2), "step_width": 0.4, "platform_width": 1.6}
    stock = getattr(terrains, f"{kind}TerrainCfg")(**{"amplitude_range": (0.1, 0.3)} if kind == "HfWave" else fields)
    own = stock.replace(function=lambda difficulty, cfg: stock.function(difficulty, cfg))
    expected, actual = (ground(generator(each, num_rows=2, num_cols=1)) for each in (stock, own))
    assert np.ptp(expected.ground.corners) > 0.1
    np.testing.assert_allclose(actual.ground.corners, expected.ground.corners, atol=1e-5)
    np.testing.assert_allclose(actual.origins, expected.origins, atol=1e-5)


def test_a_projects_height_function_lies_inside_the_border(lab):
    from isaaclab.terrains import HfTerrainBaseCfg
    from isaaclab.terrains.height_field.utils import height_field_to_mesh

    @height_field_to_mesh
    def plateau(difficulty, cfg):
        return np.full([round(side / cfg.horizontal_scale) for side in cfg.size], 0.05 / cfg.vertical_scale)

    built = ground(generator(HfTerrainBaseCfg(function=plateau, border_width=0.5), num_rows=1, num_cols=1))
    np.testing.assert_allclose(built.origins, [[[0.0, 0.0, 0.05]]], atol=1e-6)
    assert np.isclose(built.ground.corners, 0.05).all(-1).sum() == 28 * 28


def test_a_projects_meshes_are_sampled_from_above(lab):
    from isaaclab.terrains import SubTerrainBaseCfg
    from isaaclab.terrains.trimesh.utils import make_border, make_plane

    def pen(difficulty, cfg):
        walls = make_border(cfg.size, (3.0, 2.0), 0.6, (2.0, 2.0, 0.3))
        return [make_plane(cfg.size, 0.0, center_zero=False), *walls], np.array([2.0, 2.0, 0.0])

    heights = ground(generator(SubTerrainBaseCfg(function=pen), num_rows=1, num_cols=1)).ground.corners[1:-1, 1:-1]
    expected = np.pad(np.zeros((30, 20)), [(5, 5), (10, 10)], constant_values=0.6)
    np.testing.assert_allclose(heights.mean(-1), expected, atol=1e-5)


def test_envs_start_low_and_move_between_levels(lab):
    from isaaclab.terrains import TerrainImporterCfg

    cfg = TerrainImporterCfg(prim_path="/World/ground", terrain_generator=generator(pit()), max_init_terrain_level=0)
    with yards.simulation():
        scene = yards.scene_of(terrain=cfg)
        terrain, up = scene.terrain, torch.tensor([True, False])
        assert (terrain.terrain_levels.tolist(), terrain.terrain_types.tolist()) == ([0, 0, 0, 0], [0, 0, 1, 1])
        terrain.update_env_origins(torch.tensor([1, 2]), up, ~up)
        assert terrain.terrain_levels.tolist() == [0, 1, 0, 0]
        close(scene.env_origins[:, :2], [[-14.0, -2.0], [-10.0, -2.0], [-14.0, 2.0], [-14.0, 2.0]])
        with pytest.raises(UnsupportedError, match="one ground"):
            terrain.import_mesh("more", None)


@pytest.mark.parametrize(("kind", "message"), [("plain", "Did you mean 'plane'"), ("usd", "usd_path")])
def test_a_wrong_terrain_type_is_named(lab3, kind, message):
    from isaaclab.terrains import TerrainImporterCfg

    with yards.simulation(), pytest.raises(ConfigError, match=message):
        yards.scene_of(terrain=TerrainImporterCfg(prim_path="/World/ground", terrain_type=kind))
