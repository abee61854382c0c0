"""Contacts between seeded random pairs of solids, against depths from their support functions."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import warp as wp
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from trimesh.triangles import closest_point

from isogym.backends.fused.collision.contact_list import new_contact_list
from isogym.backends.fused.collision.pairs import collide_pairs
from isogym.backends.fused.collision.solids import make_solids
from isogym.sim import ClonePlan, SimulationCfg, SimulationContext
from isogym.sim.arrays import table
from isogym.usd import ArticulationModel, Shape

COUNT = 100
ANGLES = np.arange(16) * np.pi / 8
CLOUD = np.random.default_rng(0).normal(size=(30, 3)) * [0.05, 0.03, 0.04]
HULL = CLOUD[ConvexHull(CLOUD).vertices]
SOLIDS = {
    "sphere": ((0.05,), [[0, 0, 0]], 0.05),
    "capsule": ((0.03, 0.08), [[0, 0, -0.08], [0, 0, 0.08]], 0.03),
    "box": ((0.04, 0.1, 0.02), list(itertools.product((-0.04, 0.04), (-0.1, 0.1), (-0.02, 0.02))), 0),
    "cylinder": ((0.05, 0.03), [[0.05 * np.cos(a), 0.05 * np.sin(a), z] for a in ANGLES for z in (-0.03, 0.03)], 0),
    "hull": ((), HULL - HULL.mean(0), 0),
}
"""Each one's size, and the points and the radius that span it."""


def graze(first, second, distance, rng):
    """A place for the second solid's origin on the surface of their Minkowski difference, and the normal there."""
    cloud = (first[:, None] - second[None]).reshape(-1, 3)
    cloud = np.concatenate([cloud + 1e-7 * rng.normal(size=cloud.shape) for _ in range(4)])  # it may be flat
    triangles, far = cloud[ConvexHull(cloud).simplices], Rotation.random(rng=rng).apply([distance, 0, 0])
    points = closest_point(triangles, np.tile(far, (len(triangles), 1)))
    nearest = points[np.nanargmin(np.linalg.norm(points - far, axis=1))]
    return nearest, (far - nearest) / np.linalg.norm(far - nearest)


@pytest.mark.parametrize("kinds", list(itertools.product(SOLIDS, repeat=2)), ids="-".join)
def test_solids_touch_exactly_when_they_overlap_and_by_that_much(kinds):
    rng, (ours, theirs) = np.random.default_rng(0), (SOLIDS[kind] for kind in kinds)
    shapes = [
        Shape("", kind, body, np.eye(4), SOLIDS[kind][0], 1, 0, SOLIDS[kind][1] if kind == "hull" else None)
        for body, kind in enumerate(kinds)
    ]
    model = ArticulationModel("", False, True, [SimpleNamespace(parent=each) for each in (-1, 0)], [], shapes)
    turns, gaps = Rotation.random(2 * COUNT, rng), np.resize([-5e-4, 5e-4], COUNT)
    poses, cores = np.zeros((COUNT, 2, 7)), []
    scales = np.where(np.arange(COUNT)[:, None] < COUNT // 2, 1.0, rng.uniform(0.5, 2.0, (COUNT, 2)))
    radii = scales @ [ours[2], theirs[2]]
    poses[..., 3:] = turns.as_quat().reshape(COUNT, 2, 4)
    for env in range(COUNT):
        cores.append(
            [turns[2 * env + side].apply(each[1]) * scales[env, side] for side, each in enumerate((ours, theirs))]
        )
        point, normal = graze(*cores[-1], 0.25 * scales[env].max(), rng)
        poses[env, 1, :3] = point + normal * (radii[env] + gaps[env])
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        sim.set_clone_plan(ClonePlan.grid(COUNT, 0.0))
        solids, contacts = make_solids(sim, [model]), new_contact_list(sim, [model], 1, 16, 1, wp.zeros(1, int, "cpu"))
        solids.pose.numpy()[:], solids.scale.numpy()[:] = poses, scales
        sim.dispatcher.run(
            collide_pairs, solids, table([0, 1], int, "cpu"), table([0, 1], int, "cpu"), contacts, standalone=True
        )
    for env in np.flatnonzero(gaps > 0):
        assert contacts.count.numpy()[env] == 0
    for env in np.flatnonzero(gaps < 0):
        found = contacts.gap.numpy()[env, : contacts.count.numpy()[env]]
        first, second = cores[env][0], cores[env][1] + poses[env, 1, :3]
        if not len(found):  # a thin corner may have been pushed right past the other solid
            assert ConvexHull((first[:, None] - second).reshape(-1, 3)).equations[:, 3].max() > -1e-6
            continue
        normal = contacts.normal.numpy()[env, found.argmin()]
        overlap = (second @ normal).max() - (first @ normal).min() + radii[env]
        assert -found.min() <= overlap + 1e-5 <= 5e-4 / 0.8 + 3e-4
        assert found.min() == pytest.approx(-5e-4, abs=3e-4 if not radii[env] else 2e-5) or overlap < 5e-4
