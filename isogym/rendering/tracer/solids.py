"""What rays are tested against: each primitive, and all the meshes of one body as one.

A maker's link is often a dozen meshes that lie within each other's bounds. Joined, they cost a ray one walk.
"""

from dataclasses import dataclass

import numpy as np
import warp as wp

from isogym.errors import ConfigError
from isogym.model import pose_vector
from isogym.rendering.tracer import bvh
from isogym.rendering.tracer.soft import patch_triangles
from isogym.rendering.tracer.tuning import TUNING
from isogym.sim.rays import KINDS
from isogym.usd.visuals import Visual


@wp.struct
class Solid:
    """Its bounds are in its own frame, which for meshes is their body's."""

    kind: int
    size: wp.vec3
    visual: int
    """Of a primitive. A mesh has one for each triangle."""
    root: int
    """Of a mesh's nodes."""
    body: int
    offset: wp.transform
    lower: wp.vec3
    upper: wp.vec3
    radius: float
    """Of the ball around it, from the middle of its bounds."""
    is_translucent: int
    """It then casts no shadow."""


@dataclass
class Solids:
    """On the host. The tables of triangles end with those of the deformables, at rest."""

    rows: list[tuple[object, ...]]
    """The fields of each `Solid`."""
    owners: list[Visual]
    """One visual of each, for its body and the envs that have it."""
    nodes: np.ndarray
    triangles: np.ndarray
    sources: np.ndarray
    """`[T, 2]`: each triangle's visual, and its index among that visual's triangles."""
    first_soft: int


def make_solids(visuals: list[Visual]) -> Solids:
    """In the order of their first visuals."""
    if (count := sum(len(each.triangles) for each in visuals if each.kind == "mesh")) > bvh.MAX_TRIANGLES:
        raise ConfigError(f"The scene's visuals have {count:,} triangles; the limit is {bvh.MAX_TRIANGLES:,}.")
    groups: dict[object, list[int]] = {}
    for index, visual in enumerate(visuals):
        if not visual.nodes:
            joined = visual.body, visual.turn, visual.opacity < 1
            groups.setdefault(joined if visual.kind == "mesh" else index, []).append(index)
    rows: list[tuple[object, ...]] = []
    nodes, triangles = [np.zeros((0, 4, 4), np.float32)], [np.zeros((0, 3, 4), np.float32)]
    sources = [np.zeros((0, 2), int)]
    for members in groups.values():
        if visuals[members[0]].kind != "mesh":
            rows.append(_primitive(visuals[members[0]], members[0]))
            continue
        parts, root = [visuals[index] for index in members], sum(map(len, nodes))
        counts = [len(each.triangles) for each in parts]
        corners = np.concatenate(
            [(each.points @ each.pose[:3, :3].T + each.pose[:3, 3])[each.triangles] for each in parts]
        )
        is_two_sided = np.repeat([each.is_two_sided for each in parts], counts)
        *tables, order = bvh.build(corners, is_two_sided, root, sum(map(len, triangles)), TUNING.leaf_size)
        nodes.append(tables[0])
        triangles.append(tables[1])
        sources.append(np.stack([np.repeat(members, counts), np.concatenate([*map(np.arange, counts)])], 1)[order])
        rows.append(_mesh(parts[0].body, root, corners))
    first_soft = sum(map(len, triangles))
    for index, visual in enumerate(visuals):
        if visual.nodes:
            order = patch_triangles(visual).ravel()
            triangles.append(bvh.triangle_rows(visual.points[visual.triangles[order]]))
            sources.append(np.stack([np.full_like(order, index), order], 1))
    owners = [visuals[members[0]] for members in groups.values()]
    rows = [(*row, owner.opacity < 1) for row, owner in zip(rows, owners, strict=True)]
    return Solids(rows, owners, np.concatenate(nodes), np.concatenate(triangles), np.concatenate(sources), first_soft)


def _primitive(visual: Visual, index: int) -> tuple[object, ...]:
    size = np.resize(visual.size, 3).astype(float)
    half, radius = size, np.linalg.norm(visual.size)
    if visual.kind == "cylinder":
        half = size[[0, 0, 1]]
    elif visual.kind == "capsule":
        half, radius = np.array([size[0], size[0], size[0] + size[1]]), size[0] + size[1]
    return KINDS.index(visual.kind), size, index, 0, visual.body, pose_vector(visual.pose), -half, half, radius


def _mesh(body: int, root: int, corners: np.ndarray) -> tuple[object, ...]:
    lower, upper = corners.min((0, 1)), corners.max((0, 1))
    radius = np.linalg.norm(corners - (lower + upper) / 2, axis=2).max()
    return KINDS.index("mesh"), np.zeros(3), -1, root, body, pose_vector(np.eye(4)), lower, upper, radius
