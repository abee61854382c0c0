"""Hulls keep their shape, by their reach along many directions."""

import numpy as np
import pytest

from isogym.model import MOST_FITTED_VERTICES, fitted_hull, hull_vertices


def on_a_ball(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def shortfall(hull, points):
    directions = np.vstack([on_a_ball(1000, seed=1), np.eye(3), -np.eye(3)]).T
    return ((points @ directions).max(0) - (hull @ directions).max(0)).max()


@pytest.mark.parametrize(
    ("radii", "tolerance", "bound"),
    [
        ((0.1, 0.1, 0.2), None, 1e-3),
        ((0.003, 0.003, 0.003), None, 3e-5),
        ((0.3, 0.3, 0.002), 5e-4, 5e-4),  # sharp at the rim, where a face's plane is nearer than the face
        ((0.1, 0.1, 0.1), 0.02, 0.02),
    ],
)
def test_a_hull_is_within_its_tolerance_and_not_much_finer(radii, tolerance, bound):
    points = on_a_ball(4000) * radii + 0.5
    hull = fitted_hull(points, "mesh", tolerance)
    assert bound / 4 < shortfall(hull, points) <= bound
    assert {*map(tuple, hull)} <= {*map(tuple, points)}


def test_a_small_hull_keeps_every_vertex_in_its_order():
    points = np.vstack([on_a_ball(60) * [1, 1, 1e-3], np.zeros((1, 3))])
    np.testing.assert_array_equal(fitted_hull(points, "mesh"), hull_vertices(points, "mesh"))
    assert len(fitted_hull(on_a_ball(300), "mesh", 0.0)) == 300


def test_a_hull_past_the_limit_says_how_near_it_came(caplog):
    hull = fitted_hull(points := on_a_ball(3000), "the globe")
    assert len(hull) == MOST_FITTED_VERTICES and shortfall(hull, points) < 0.01
    assert "the globe: with the limit of 1024 vertices" in caplog.text
