"""The hits between seeded random pairs of shapes, against C MuJoCo and the shapes' support functions."""

import itertools

import numpy as np
import pytest

from tests.backends.fused.detection.specimens import (
    SPAWNS,
    detect,
    extent_along,
    grazing,
    height_above,
    objects,
    shapes_of,
)

COUNT = 120
SCALES = ((1.0, 0.6, 1.0), (1.0, 1.0, 1.7, 0.8))


@pytest.mark.parametrize("margin", [0.0, 0.02])
@pytest.mark.parametrize("kinds", list(itertools.combinations_with_replacement(SPAWNS, 2)), ids="-".join)
def test_hits_lie_on_both_surfaces_and_the_deepest_has_their_distance(kinds, margin):
    kinds = kinds[:: -1 if margin else 1]
    gaps = np.random.default_rng(1).choice([-5e-3, -5e-4, -1e-4, 3e-4, 0.015, 0.025], COUNT)
    with objects(kinds, COUNT, SCALES) as sim:
        shapes, (scales, poses, twins) = shapes_of(sim), grazing(sim, gaps)
        shapes[0].margin = shapes[1].margin = margin / 2
        found = detect(sim, poses)
    for env, hits in enumerate(found):
        # Moving in from afar cannot make them overlap by more than was meant, so MuJoCo is at fault if it says so.
        distance = max(twins[env].distance(poses[env])[0], gaps[env])
        assert bool(len(hits)) == (distance < margin) or abs(distance - margin) < 2e-5, env
        if len(hits):
            first, second = ((shape, scales[env][n], poses[env, n]) for n, shape in enumerate(shapes))
            points, normals, own_gaps = hits[:, :3], hits[:, 3:6], hits[:, 6]
            # Between boxes, a face's normal is preferred to one that is up to 5% better.
            normal, slack = normals[own_gaps.argmin()], 1.2e-4 + 0.05 * abs(distance) * (kinds == ("box", "box"))
            assert own_gaps.min() == pytest.approx(distance, abs=slack), env
            along_normal = -extent_along(*first, -normal) - extent_along(*second, normal)
            assert along_normal == pytest.approx(distance, abs=4 * slack), env
            assert np.linalg.norm(normals, axis=1) == pytest.approx(1, abs=1e-5)
            for solid, side in ((first, 0.5), (second, -0.5)):
                heights = height_above(*solid, points + normals * own_gaps[:, None] * side)
                # A capsule's second hit is that of a ball inside it.
                errors = heights if solid[0].kind == "capsule" else np.abs(heights)
                assert errors.max() < (2.5e-4 if {"sphere", "capsule"} >= set(kinds) else 1e-3), env
            assert own_gaps.max() < margin
            assert len(set(hits[:, 7])) == len(hits)
            assert np.isin(hits[:, 7], np.arange(8192)).all()
