"""Every shape of the scene as a convex solid, for contact between bodies."""

from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.kinematics import Tree, walk_links
from isogym.math.device import scaled
from isogym.sim import SimulationContext
from isogym.sim.arrays import struct_fields, table
from isogym.usd import ArticulationModel
from isogym.usd.frames import pose_vector
from isogym.usd.model import ROUND

_CYLINDER_SIDES = 16


@wp.struct
class Solids:
    """A sphere or capsule is a swollen segment, and has no faces. Any other shape is a polytope about its origin.

    A plane is its outward normal and its offset. Each `first_` table ends with the total.
    """

    body: wp.array[int]
    own_pose: wp.array[wp.transform]
    size: wp.array[wp.vec3]
    """The swelling, the half length, and the reach."""
    extent: wp.array[wp.vec3]
    first_point: wp.array[int]
    points: wp.array[wp.vec3]
    first_face: wp.array[int]
    planes: wp.array[wp.vec4]
    first_corner: wp.array[int]
    """By face. Corners go anticlockwise, seen from outside."""
    corners: wp.array[wp.vec3]
    sides: wp.array[wp.vec4]
    """The plane that bounds a face from each corner to the next."""
    first_edge: wp.array[int]
    edges: wp.array[wp.vec3]
    """Four for each: its ends, and the normals of its faces."""
    link_pose: wp.array2d[wp.transform]
    pose: wp.array2d[wp.transform]
    scale: wp.array2d[float]
    material: wp.array2d[wp.vec2]


def _faces(points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each one's plane, and its points' indices in order."""
    from scipy.spatial import ConvexHull  # slow to import

    if not len(points):
        return []
    # Qhull merges the triangles of a face that is flat within the files' float32 rounding.
    hull, faces = ConvexHull(points, qhull_options=f"Qt C-{1e-6 * np.abs(points).max():.3e}"), []
    planes, face_of = np.unique(hull.equations, axis=0, return_inverse=True)
    for face, plane in enumerate(planes):
        own = np.unique(hull.simplices[face_of.ravel() == face])
        spokes = points[own] - points[own].mean(0)
        angles = np.arctan2(np.cross(spokes[0], spokes) @ plane[:3], spokes @ spokes[0])
        faces.append((plane * [1, 1, 1, -1], own[np.argsort(angles)]))
    return faces


def make_solids(sim: SimulationContext, models: list[ArticulationModel]) -> Any:
    firsts = np.cumsum([0, *(len(model.bodies) for model in models)])
    kinds = struct_fields(Solids)
    rows: dict[str, list[Any]] = {name: [] for name, kind in kinds.items() if kind.ndim == 1}
    runs = {"point": "points", "face": "planes", "edge": "edges"}
    for first, shape in (
        (first, shape) for first, model in zip(firsts, models, strict=False) for shape in model.shapes
    ):
        for name, items in runs.items():
            rows[f"first_{name}"].append(len(rows[items]))
        radius, half = (*shape.size, 0.0)[:2] if shape.kind in ROUND else (0.0, 0.0)
        points = np.zeros((0, 3)) if shape.kind in ROUND else shape.corners(_CYLINDER_SIDES)
        rows["body"].append(first + shape.body)
        rows["own_pose"].append(pose_vector(shape.pose))
        rows["size"].append((radius, half, shape.reach))
        rows["extent"].append(np.abs([*points, (0, 0, half)]).max(0) + radius)
        rows["points"] += list(points)
        _add_faces(rows, points)
    for name, items in (runs | {"corner": "corners"}).items():
        rows[f"first_{name}"].append(len(rows[items]))
    solids = Solids()
    for name, values in rows.items():
        dtype = kinds[name].dtype
        setattr(solids, name, table(values, int if dtype is wp.int32 else dtype, sim.device))
    solids.link_pose = sim.zeros(int(firsts[-1]), dtype=wp.transform).warp
    for name in ("pose", "scale", "material"):
        setattr(solids, name, sim.zeros(len(rows["body"]), dtype=kinds[name].dtype).warp)
    return solids


def _add_faces(rows: dict[str, list[Any]], points: np.ndarray) -> None:
    normals = {}
    for plane, loop in _faces(points):
        rows["planes"].append(plane)
        rows["first_corner"].append(len(rows["corners"]))
        for start, end in zip(loop, np.roll(loop, -1), strict=True):
            outward = np.cross(points[end] - points[start], plane[:3])
            rows["corners"].append(points[start])
            rows["sides"].append(np.append(outward, outward @ points[start]) / np.linalg.norm(outward))
            normals[start, end] = plane[:3]
            if (end, start) in normals:
                rows["edges"] += [points[start], points[end], plane[:3], normals[end, start]]


@wp.func(inline=True)
def place_solids(
    env: int, robot: ArticulationState, tree: Tree, solids: Solids, first_body: int, first_shape: int
) -> None:
    """One robot's, in the env's frame."""
    solids.link_pose[env, first_body] = robot.root_pose[env]
    walk_links(env, robot, tree, solids.link_pose, first_body)
    scale = robot.scale[env]
    for own in range(robot.shape_friction.shape[1]):
        shape = first_shape + own
        solids.pose[env, shape] = solids.link_pose[env, solids.body[shape]] * scaled(solids.own_pose[shape], scale)
        solids.scale[env, shape] = scale
        solids.material[env, shape] = wp.vec2(robot.shape_friction[env, own], robot.shape_restitution[env, own])
