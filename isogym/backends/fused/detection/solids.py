"""The one description of a shape that all detection reads."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import warp as wp

from isogym.backends.fused.detection.hulls import Hulls, farthest_vertex, hull_tables
from isogym.backends.fused.detection.polytopes import polytope_tables
from isogym.backends.fused.detection.walks import Mount, each_links
from isogym.backends.fused.links import Links
from isogym.model import ArticulationModel, Polytope, Shape
from isogym.sim.arrays import records

ROUND, BOX, CYLINDER, HULL, ELLIPSOID, TRIANGLE, PLANE, MESH, FIELD, COLUMN = range(10)
KINDS = {"sphere": ROUND, "capsule": ROUND, "box": BOX, "cylinder": CYLINDER, "hull": HULL, "ellipsoid": ELLIPSOID}
KINDS |= {"plane": PLANE, "heightfield": MESH, "mesh": MESH}
UNDER_A_SHEET = 0.05
"""An open mesh has no inside, but what sinks this far under a face that looks up is brought back, m."""
_ENDLESS = 1e6
"""Half the side of the box that stands for a plane until it is collided, m."""
_LEAST_TILT = 1e-3
"""A cap that is tilted by less, in radians, keeps its points where they are."""


@wp.struct
class Solid:
    """A convex core, swollen by a radius. A `ROUND` one's core is a segment along Z, or a point. Lengths are in m."""

    kind: int
    extent: wp.vec3
    """Half the sides of the least box about its origin that holds the core."""
    radius: float
    reach: float
    """The radius of a ball about its origin that holds it."""
    arm: float
    """The farthest that its core reaches from its origin, which bounds what a spin moves. A sphere's is zero."""
    spine: wp.vec3
    girth: float
    """A capsule of this radius, from `-spine` to `spine`, holds it."""
    robot: int
    hull: int
    """Its row among the hulls, the meshes or the fields."""
    scale: float


@wp.struct
class Extras:
    """Given in place of `Hulls`, it makes a function take ellipsoids and a triangle too. Other kernels pay nothing."""

    hulls: Hulls
    triangle: wp.mat33
    """The corners of the one `TRIANGLE`, as rows. They go anticlockwise, seen from the guest.

    A `COLUMN` is all that lies under them, down to the height of its `extent`'s Z.
    """


@dataclass(frozen=True)
class Outfit:
    """A `Solid` as Python holds it while the tables are built, with its place on a link."""

    mount: Mount
    kind: int
    extent: np.ndarray
    radius: float
    points: np.ndarray
    """Their hull holds the core. A cylinder's lie just outside its rims."""
    is_bound: bool = False
    """Whether it only holds others."""
    surface: tuple[np.ndarray, np.ndarray] | None = None
    """A mesh's own points and triangles."""
    polytope: Polytope | None = None
    """Of a whole hull, with the same `points`."""


def outfits(
    models: Sequence[ArticulationModel], kinds: Mapping[str, int] = KINDS, as_mujoco: bool = False
) -> list[Outfit]:
    """One for each shape of these robots in turn. MuJoCo's hulls are whole, and its height fields no meshes."""
    kinds = {**kinds, "heightfield": FIELD} if as_mujoco else kinds
    links = [each_links(model) for model in models]
    shapes = [(shape, robot) for robot, model in enumerate(models) for shape in model.shapes]
    return [_outfit(shape, kinds[shape.kind], robot, links[robot], as_mujoco) for shape, robot in shapes]


def _outfit(shape: Shape, kind: int, robot: int, every: list[Links], is_whole: bool) -> Outfit:
    points, frame, surface = np.asarray(shape.corners(32), float), np.eye(4), None
    extent, polytope = np.abs(points).max(0), None
    if kind == HULL:
        if is_whole:
            points = (polytope := shape.polytope or Polytope.around(points)).points
        frame, extent = _tight_box(points)
        points = (points - frame[:3, 3]) @ frame[:3, :3]
        polytope = polytope and replace(polytope, points=points)
    elif kind == CYLINDER:
        points = points / [np.cos(np.pi / 32), np.cos(np.pi / 32), 1]
    elif kind != ROUND and kind != BOX:
        if kind == MESH and shape.triangles is not None:
            frame[:3, 3], extent = (points.max(0) + points.min(0)) / 2, np.ptp(points, axis=0) / 2 + UNDER_A_SHEET
            surface = points - frame[:3, 3], shape.triangles
        elif kind != FIELD:
            extent = np.array(shape.size or [_ENDLESS] * 3)
        points = np.array(list(itertools.product((-1.0, 1.0), repeat=3))) * extent
    links, radius = every[alternative := shape.turn[0] % len(every)], shape.size[0] if kind == ROUND else 0.0
    mount = Mount(robot, links.of_body[shape.body], links.body_poses[shape.body] @ shape.pose @ frame, alternative)
    return Outfit(mount, kind, extent, radius, points, surface=surface, polytope=polytope)


def _tight_box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pose and the half sides of a box that holds them, along their own axes or else their principal ones."""
    principal = _principal_axes(points)
    axes = principal if np.ptp(points @ principal, axis=0).prod() < 0.9 * np.ptp(points, axis=0).prod() else np.eye(3)
    low, high, pose = (points @ axes).min(0), (points @ axes).max(0), np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes, axes @ (low + high) / 2
    return pose, (high - low) / 2


def _principal_axes(points: np.ndarray) -> np.ndarray:
    """A rotation whose last column is the direction in which they spread most."""
    spokes = points - points.mean(0)
    axes = np.linalg.eigh(spokes.T @ spokes)[1]
    return axes * np.sign(np.linalg.det(axes))


def capsule_around(parts: Sequence[Outfit]) -> Outfit:
    """One that holds several solids of a link."""
    points = np.concatenate([each.points @ each.mount.pose[:3, :3].T + each.mount.pose[:3, 3] for each in parts])
    radii = np.concatenate([np.full(len(each.points), each.radius) for each in parts])
    axes, pose = _principal_axes(points), np.eye(4)
    points = points @ axes
    centre = ((points - radii[:, None]).min(0) + (points + radii[:, None]).max(0)) / 2
    half, radius = _capsule_along(points - centre, radii, 2)
    pose[:3, :3], pose[:3, 3] = axes, axes @ centre
    mount, tip = replace(parts[0].mount, pose=pose), np.array([0.0, 0.0, half])
    return Outfit(mount, ROUND, tip, radius, np.array([-tip, tip]), is_bound=True)


def _capsule_along(points: np.ndarray, radii: np.ndarray | float, axis: int) -> tuple[float, float]:
    """The half length and radius of the thinnest capsule along an axis that holds these balls."""
    aside = np.linalg.norm(np.delete(points, axis, axis=1), axis=1)
    radius = (aside + radii).max()
    overhang = np.sqrt(np.maximum((radius - radii) ** 2 - aside**2, 0))
    return max((np.abs(points[:, axis]) - overhang).max(), 0.0), radius


def distinct_hulls(solids: Sequence[Outfit]) -> dict[bytes, Outfit]:
    """By their points, in the order of their rows."""
    return {each.points.tobytes(): each for each in solids if each.kind == HULL}


def solid_tables(solids: Sequence[Outfit], device: str) -> tuple[wp.array, Hulls]:
    """An array of `Solid`, and the hulls that it names. Equal hulls share their rows."""
    clouds = distinct_hulls(solids)
    rows, counters = [], {MESH: itertools.count(), FIELD: itertools.count()}
    for each in solids:
        axis = 2 if each.kind == ROUND else int(each.extent.argmax())
        half, girth = _capsule_along(each.points, each.radius, axis)
        reach = np.linalg.norm(each.points, axis=1).max() + each.radius
        hull = list(clouds).index(each.points.tobytes()) if each.kind == HULL else -1
        hull = next(counters[each.kind]) if each.kind in counters else hull
        arm, spine = reach if each.is_bound else reach - each.radius, np.eye(3)[axis] * half
        rows.append((each.kind, each.extent, each.radius, reach, arm, spine, girth, each.mount.robot, hull, 1.0))
    if polytopes := [each.polytope for each in clouds.values() if each.polytope]:
        return records(Solid, rows, device), polytope_tables(polytopes, device)
    return records(Solid, rows, device), hull_tables([each.points for each in clouds.values()], device)


@wp.func(inline=True)
def resized(solid: Solid, scale: float) -> Solid:
    own = Solid()
    own.kind = solid.kind
    own.extent = solid.extent * scale
    own.radius = solid.radius * scale
    own.reach = solid.reach * scale
    own.arm = solid.arm * scale
    own.spine = solid.spine * scale
    own.girth = solid.girth * scale
    own.robot = solid.robot
    own.hull = solid.hull
    own.scale = scale
    return own


@wp.func(inline=True)
def _convex_support(hulls: Hulls, solid: Solid, direction: wp.vec3) -> wp.vec3:
    if solid.kind == HULL:
        return farthest_vertex(hulls, solid.hull, direction).point * solid.scale
    signs = wp.vec3(wp.sign(direction[0]), wp.sign(direction[1]), wp.sign(direction[2]))
    if solid.kind == CYLINDER:
        spoke = wp.normalize(wp.vec2(direction[0], direction[1]))
        signs = wp.vec3(spoke[0], spoke[1], signs[2])
    return wp.cw_mul(signs, solid.extent)


@wp.func(inline=True)
def on_ellipsoid(radii: wp.vec3, direction: wp.vec3) -> wp.vec3:
    """The point of an ellipsoid that lies farthest along a direction d: `R² d / |R d|`, with the radii on R's
    diagonal.
    """
    return wp.cw_mul(radii, wp.normalize(wp.cw_mul(radii, direction)))


@wp.func(inline=True)
def support(hulls: Hulls, solid: Solid, direction: wp.vec3) -> wp.vec3:
    """The point of its core that lies farthest along a direction. Both are in its own frame."""
    return _convex_support(hulls, solid, direction)


@wp.func(inline=True)  # type: ignore[no-redef]
def support(extras: Extras, solid: Solid, direction: wp.vec3) -> wp.vec3:  # noqa: F811
    if solid.kind == ELLIPSOID:
        return on_ellipsoid(solid.extent, direction)
    if solid.kind == COLUMN and direction[2] < 0.0:
        corner = extras.triangle[int(wp.argmax(extras.triangle * wp.vec3(direction[0], direction[1], 0.0)))]
        return wp.vec3(corner[0], corner[1], solid.extent[2])
    if solid.kind == TRIANGLE or solid.kind == COLUMN:
        return extras.triangle[int(wp.argmax(extras.triangle * direction))]
    return _convex_support(extras.hulls, solid, direction)


@wp.func(inline=True)
def leading_spoke(direction: wp.vec3) -> wp.vec2:
    """From a cylinder's axis toward the point of a rim that leads along a unit direction, all in its own frame."""
    spoke = wp.vec2(direction[0], direction[1])
    spoke[0] += wp.max(_LEAST_TILT - 0.5 * wp.length(spoke), 0.0)
    return wp.where(wp.length_sq(spoke) > 1e-14, wp.normalize(spoke), wp.vec2(1.0, 0.0))


@wp.func(inline=True)
def turned(spoke: wp.vec2, cosine: float, sine: float) -> wp.vec2:
    return spoke * cosine + wp.vec2(-spoke[1], spoke[0]) * sine


@wp.func(inline=True)
def third_of_a_turn(spoke: wp.vec2, thirds: int) -> wp.vec2:
    """A cap stands on its leading point and on the two others of an equilateral triangle."""
    return wp.where(thirds == 0, spoke, turned(spoke, -0.5, wp.where(thirds == 1, 0.8660254, -0.8660254)))


@wp.func(inline=True)
def rim_point(cylinder: Solid, spoke: wp.vec2, end: float) -> wp.vec3:
    """The point of a cylinder's rim along a unit spoke. `end` is 1 for the upper rim and -1 for the lower."""
    return wp.cw_mul(wp.vec3(spoke[0], spoke[1], end), cylinder.extent)
