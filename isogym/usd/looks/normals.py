"""Normals for a mesh that states none: smooth over its curves, and sharp at its creases."""

import numpy as np

CREASE = np.radians(35)
"""Two triangles that meet at a larger angle keep their edge sharp."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each scaled to length 1 along the last axis. A zero vector stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-30)


def row_numbers(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each distinct row of `[N, K]` in float32, and for every row, which of those it equals."""
    packed = np.ascontiguousarray(rows.astype(np.float32) + 0.0)  # the sum turns -0 into 0
    return np.unique(packed.view(f"V{4 * rows.shape[1]}").ravel(), return_index=True, return_inverse=True)[1:]


def smooth_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """`[T, 3, 3]`: a unit normal at each corner of each triangle. Points at one place count as one, as STL needs."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    edges = np.roll(points[triangles], -1, axis=1) - points[triangles]
    areas = np.cross(edges[:, 0], edges[:, 1])
    flat, along = unit(areas), unit(edges)
    angles = np.arccos(-(along * np.roll(along, 1, axis=1)).sum(2).clip(-1, 1))
    # Each corner starts one edge. Across an edge that is no crease, the corners at either end share a normal.
    count, starts = triangles.size, row_numbers(points)[1][triangles].ravel().astype(np.int64)
    following = np.roll(np.arange(count).reshape(-1, 3), -1, axis=1).ravel()
    keys, backward = starts * len(points) + starts[following], starts[following] * len(points) + starts
    order = np.argsort(keys)
    twins = order[np.searchsorted(keys[order], backward).clip(max=count - 1)]
    is_gentle = (np.repeat(flat, 3, axis=0) * flat[twins // 3]).sum(1) > np.cos(CREASE)
    joined = np.flatnonzero((keys[twins] == backward) & is_gentle)
    links = coo_array((np.ones(len(joined), bool), (joined, following[twins[joined]])), shape=(count, count))
    groups = csgraph.connected_components(links, directed=False)[1]
    weighted = (areas[:, None] * angles[..., None]).reshape(-1, 3)  # by area, so a flat face beside a fillet stays flat
    sums = np.stack([np.bincount(groups, each) for each in weighted.T], axis=1)
    normals = unit(sums)[groups].reshape(-1, 3, 3)
    return np.where(normals.any(2, keepdims=True), normals, (0.0, 0.0, 1.0))
