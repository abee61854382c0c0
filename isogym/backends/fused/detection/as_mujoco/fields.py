"""A height field as columns, one under each triangle. Each is a convex solid, and gives one hit."""

import math
from collections.abc import Sequence

import numpy as np
import warp as wp

from isogym.backends.fused.detection.encounters import Encounter, listed
from isogym.backends.fused.detection.facets import deepest_point
from isogym.backends.fused.detection.hulls import Hulls
from isogym.backends.fused.detection.manifolds import MOST_HITS
from isogym.backends.fused.detection.meetings import FARTHEST_AHEAD, FEATURES, Meetings
from isogym.backends.fused.detection.separation import separate
from isogym.backends.fused.detection.solids import COLUMN, Extras, Solid
from isogym.model import Shape
from isogym.sim.arrays import records, table

MOST_SLOTS = 6
"""Of one pair. With `MOST_HITS` in each, that is about MuJoCo's limit of 50."""


@wp.struct
class Field:
    first_height: int
    cells: wp.vec2i
    cell_size: wp.vec2
    base: float
    """How far the columns go below zero, m."""


@wp.struct
class Fields:
    fields: wp.array[Field]
    heights: wp.array[float]
    """Row by row, m."""


def _cells(field: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Their number and their size, along X and Y."""
    cells = np.array(np.asarray(field.heights).shape[::-1]) - 1
    return cells, 2 * np.array(field.size[:2]) / cells


def field_tables(shapes: Sequence[Shape], device: str) -> Fields:
    """Of those that are height fields."""
    tables, fields = Fields(), [each for each in shapes if each.kind == "heightfield"]
    if heights := [np.asarray(each.heights).ravel() * each.size[2] for each in fields]:
        firsts = np.cumsum([0, *map(len, heights[:-1])])
        rows = [(first, *_cells(each), each.size[3]) for first, each in zip(firsts, fields, strict=True)]
        tables.fields, tables.heights = records(Field, rows, device), table(np.concatenate(heights), float, device)
    return tables


def slots_between(first: Shape, second: Shape) -> int:
    """How many share a pair's hits. Only a height field needs several."""
    field, guest = (second, first) if second.kind == "heightfield" else (first, second)
    if field.kind != "heightfield":
        return 1
    columns = 2 * np.prod(np.ceil(2 * guest.reach / _cells(field)[1]) + 1)
    return min(math.ceil(min(columns, 1e6) / MOST_HITS), MOST_SLOTS)


@wp.func(inline=True)
def _cell_at(field: Field, size: wp.vec2, point: wp.vec3) -> wp.vec2i:
    cell = wp.vec2i()
    for axis in range(2):
        cells = float(field.cells[axis])
        cell[axis] = int(wp.clamp(point[axis] / size[axis] + 0.5 * cells, 0.0, cells - 0.5))
    return cell


@wp.func(inline=True)
def _corner(fields: Fields, field: Field, whole: Encounter, x: int, y: int) -> wp.vec3:
    """From the guest's origin."""
    place = wp.vec2(float(x) - 0.5 * float(field.cells[0]), float(y) - 0.5 * float(field.cells[1]))
    height = fields.heights[field.first_height + y * (field.cells[0] + 1) + x]
    own = wp.vec3(place[0] * field.cell_size[0], place[1] * field.cell_size[1], height)
    return own * whole.host.scale - whole.pose.p


@wp.func(inline=True)
def collide_with_field(meetings: Meetings, hulls: Hulls, fields: Fields, whole: Encounter, turn: wp.vec2i) -> int:
    """`turn` has this slot's place among those of its pair, and their number. They take the columns in turn."""
    field, origin, low, high = fields.fields[whole.host.hull], whole.pose.p * 1.0, wp.vec3(), wp.vec3()
    encounter, column, own = Encounter(), Solid(), Extras()
    own.hulls = hulls
    encounter.guest = whole.guest
    encounter.pose = wp.transform(wp.vec3(), whole.pose.q)
    encounter.limit = whole.limit
    encounter.frame = wp.transform(wp.transform_point(whole.frame, origin), whole.frame.q)
    encounter.side = whole.side
    encounter.env = whole.env
    encounter.slot = whole.slot
    for side in range(wp.where(wp.isfinite(origin), 6, 0)):
        normal = wp.vec3()
        normal[side // 2] = wp.where(side % 2 == 0, 1.0, -1.0)
        point = deepest_point(own, encounter, normal)
        low, high = wp.min(low, point), wp.max(high, point)
    spare, size = wp.vec3(wp.clamp(whole.limit, 0.0, FARTHEST_AHEAD)), field.cell_size * whole.host.scale
    first, last = _cell_at(field, size, origin + low - spare), _cell_at(field, size, origin + high + spare)
    width, count = last[0] - first[0] + 1, int(0)
    for number in range(turn[0], wp.where(high[2] > low[2], 2 * width * (last[1] - first[1] + 1), 0), turn[1]):
        x, y, half = first[0] + number // 2 % width, first[1] + number // 2 // width, number % 2
        a, b = _corner(fields, field, whole, x, y), _corner(fields, field, whole, x + 1, y + 1)
        c = _corner(fields, field, whole, x + half, y + 1 - half)
        depth = wp.max(wp.max(a[2], b[2]), c[2]) - low[2]
        if depth > -whole.limit:
            # The search is more exact if the column ends where no way out leads any longer through its bottom.
            bottom = wp.min(wp.min(wp.min(a[2], b[2]), c[2]), low[2] - wp.abs(depth)) - whole.guest.reach
            column.kind = COLUMN
            column.extent = wp.vec3(0.0, 0.0, wp.max(bottom, -field.base * whole.host.scale - origin[2]))
            column.reach = wp.length(size) + whole.guest.reach
            own.triangle = wp.matrix_from_rows(a, b, c)
            encounter.host = column
            hit, place = separate(own, encounter), int(count)
            if count == MOST_HITS:  # the shallowest makes room
                place = int(0)
                for other in range(1, count):
                    if meetings.hits[whole.env, whole.slot, other][6] > meetings.hits[whole.env, whole.slot, place][6]:
                        place = other
                hit.gap = wp.where(hit.gap < meetings.hits[whole.env, whole.slot, place][6], hit.gap, wp.inf)
            count = wp.max(count, listed(meetings, encounter, place, hit, (2 * (x + 64 * y) + half) % FEATURES))
    return count
