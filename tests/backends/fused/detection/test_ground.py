"""The hits between shapes and terrains, against support functions and C MuJoCo."""

import numpy as np
import pytest

from isogym.model import Ground, HeightField
from tests.backends.fused.detection.specimens import (
    SPAWNS,
    detect,
    extent_along,
    height_above,
    objects,
    random_turns,
    shapes_of,
)

COUNT, CELLS, CELL = 108, 40, 0.1
SCALES = ((1.0, 0.6, 1.0, 1.7, 1.0),)


def lay(sim, height, margin=0.0):
    """Give it a terrain about the origin. `height` takes a corner's X and Y, and those of its cell's middle."""
    start = (np.stack(np.mgrid[:CELLS, :CELLS], -1)[:, :, None] - CELLS / 2) * CELL
    corners, middles = start + CELL * np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), start + CELL / 2
    heights = np.broadcast_to(height(*np.moveaxis(corners, -1, 0), *np.moveaxis(middles, -1, 0)), (CELLS, CELLS, 4))
    terrain = HeightField(heights.copy(), (-CELLS * CELL / 2,) * 2, CELL)
    sim.model.ground = Ground("/World/ground", 0.0, 1.0, 0.0, terrain, margin=margin)


@pytest.mark.parametrize("margin", [0.0, 0.02])
@pytest.mark.parametrize("slope", [(0.0, 0.0), (0.3, -0.2)], ids=["level", "sloping"])
@pytest.mark.parametrize("kind", SPAWNS)
def test_a_plane_of_many_cells_is_touched_as_one(kind, slope, margin):
    rng, normal = np.random.default_rng(0), np.array([-slope[0], -slope[1], 1]) / np.hypot(1, np.hypot(*slope))
    gaps = rng.choice([-5e-3, -5e-4, 3e-4, 0.015, 0.025], COUNT)
    poses = np.hstack([rng.uniform(-1, 1, (COUNT, 3)), random_turns(rng, COUNT)])
    with objects([kind], COUNT, SCALES) as sim:
        (shape,), scales = shapes_of(sim), sim.articulations[0].model.scales_in(COUNT)
        lay(sim, lambda x, y, *_: slope[0] * x + slope[1] * y, margin)
        for env, gap in enumerate(gaps):
            poses[env, :3] += normal * (gap + extent_along(shape, scales[env], poses[env], -normal))
        found = detect(sim, poses[:, None])
    for env, hits in enumerate(found):
        assert bool(len(hits)) == (gaps[env] < margin), env
        if len(hits):
            points, own_gaps = hits[:, :3] + poses[env, :3], hits[:, 6]
            assert own_gaps.min() == pytest.approx(gaps[env], abs=5e-5), env
            assert hits[:, 3:6] == pytest.approx(np.tile(normal, (len(hits), 1)), abs=2e-3), env
            assert points @ normal == pytest.approx(own_gaps / 2, abs=1e-5), env
            on_shape = points + normal * own_gaps[:, None] / 2
            assert height_above(shape, scales[env], poses[env], on_shape).max() < 1e-4, env
            assert len(set(hits[:, 7])) == len(hits) <= 4
