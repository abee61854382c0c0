"""Triangle meshes for the ray caster: a bounding volume hierarchy over each, and the walk of a ray through it.

Unlike a `wp.Mesh`, it skips back faces within one walk, can stop at the first hit, and has no indices to follow: a node
holds both of its children's boxes, and a triangle its own corners (Aila and Laine, 2009).

A node is four vec4s: the lower and upper corner of one child, then of the other. The first two's fourth numbers are
the children: a node's index, or `-1 - t` for the leaf that starts at triangle `t`. A triangle is three vec4s: a corner
and the two edges from it. Their fourth numbers are its tolerance, whether it has two sides, and whether it ends a leaf.
"""

import numpy as np
import warp as wp

MAX_TRIANGLES = 2**24
"""Of a scene. A float32 counts this far."""
_BINS = 16
_DEEPEST_CHOICE = 36
"""Below this depth a node is simply halved, so that no walk needs a stack of more than 64."""


@wp.struct
class _Build:
    lower: wp.array[wp.vec3]
    upper: wp.array[wp.vec3]
    order: wp.array[int]
    spans: wp.array[wp.vec3i]
    """For each node, the start and end of its triangles in `order`, and its depth."""
    bin_lower: wp.array[wp.vec3]
    bin_upper: wp.array[wp.vec3]
    bin_count: wp.array[int]
    cost_above: wp.array[float]


@wp.func
def _area(size: wp.vec3) -> float:
    return size[0] * size[1] + size[1] * size[2] + size[2] * size[0]


@wp.func
def _bin_of(own: _Build, item: int, axis: int, least: wp.vec3, most: wp.vec3) -> int:
    share = (own.lower[item][axis] + own.upper[item][axis] - least[axis]) / wp.max(most[axis] - least[axis], 1e-20)
    return wp.clamp(int(share * float(_BINS)), 0, _BINS - 1)


@wp.func
def _best_cut(own: _Build, first: int, end: int, axis: int, least: wp.vec3, most: wp.vec3) -> wp.vec2:
    """The least surface area cost of a cut across an axis, and the first bin above it."""
    bins = own.bin_count.shape[0] + 0
    for slot in range(bins):
        own.bin_lower[slot] = wp.vec3(wp.inf)
        own.bin_upper[slot] = wp.vec3(-wp.inf)
        own.bin_count[slot] = 0
    for place in range(first, end):
        item = own.order[place]
        into = _bin_of(own, item, axis, least, most)
        own.bin_lower[into] = wp.min(own.bin_lower[into], own.lower[item])
        own.bin_upper[into] = wp.max(own.bin_upper[into], own.upper[item])
        own.bin_count[into] = own.bin_count[into] + 1
    lower, upper, count = wp.vec3(wp.inf), wp.vec3(-wp.inf), int(0)
    for slot in range(bins - 1, 0, -1):
        lower, upper = wp.min(lower, own.bin_lower[slot]), wp.max(upper, own.bin_upper[slot])
        count += own.bin_count[slot]
        own.cost_above[slot] = wp.where(count > 0, _area(upper - lower) * float(count), wp.inf)
    lower, upper, count, best = wp.vec3(wp.inf), wp.vec3(-wp.inf), int(0), wp.vec2(wp.inf, 0.0)
    for slot in range(bins - 1):
        lower, upper = wp.min(lower, own.bin_lower[slot]), wp.max(upper, own.bin_upper[slot])
        count += own.bin_count[slot]
        cost = _area(upper - lower) * float(count) + own.cost_above[slot + 1]
        if count > 0 and cost < best[0]:
            best = wp.vec2(cost, float(slot + 1))
    return best


@wp.func
def _partition(own: _Build, first: int, end: int, depth: int) -> int:
    """Reorder a span of triangles into two groups, and return where the second starts."""
    least, most = wp.vec3(wp.inf), wp.vec3(-wp.inf)
    for place in range(first, end):
        centre = own.lower[own.order[place]] + own.upper[own.order[place]]
        least, most = wp.min(least, centre), wp.max(most, centre)
    best, best_axis = wp.vec2(wp.inf, 0.0), int(-1)
    for axis in range(wp.where(depth < _DEEPEST_CHOICE, 3, 0)):
        cut = _best_cut(own, first, end, axis, least, most)
        if cut[0] < best[0]:
            best, best_axis = cut, axis
    if best_axis < 0:
        return (first + end) // 2
    middle = first + 0
    for place in range(first, end):
        item = own.order[place] + 0
        if _bin_of(own, item, best_axis, least, most) < int(best[1]):
            own.order[place] = own.order[middle]
            own.order[middle] = item
            middle += 1
    return middle


@wp.kernel(module="unique", enable_backward=False)
def _grow(own: _Build, leaf_size: int, nodes: wp.array2d[wp.vec4], ends_leaf: wp.array[float]) -> None:
    node, count = int(0), int(1)
    own.spans[0] = wp.vec3i(0, own.order.shape[0], 0)
    while node < count:
        span = own.spans[node] * 1
        middle, links = _partition(own, span[0], span[1], span[2]), wp.vec2()
        for side in range(2):
            first = wp.where(side == 0, span[0], middle)
            end = wp.where(side == 0, wp.max(middle, first + 1), span[1])  # a lone triangle is both children
            lower, upper = wp.vec3(wp.inf), wp.vec3(-wp.inf)
            for place in range(first, end):
                lower, upper = wp.min(lower, own.lower[own.order[place]]), wp.max(upper, own.upper[own.order[place]])
            nodes[node, 2 * side] = wp.vec4(lower[0], lower[1], lower[2], 0.0)
            nodes[node, 2 * side + 1] = wp.vec4(upper[0], upper[1], upper[2], 0.0)
            if end - first <= leaf_size:
                links[side] = float(-1 - first)
                ends_leaf[end - 1] = 1.0
            else:
                links[side] = float(count)
                own.spans[count] = wp.vec3i(first, end, span[2] + 1)
                count += 1
        for side in range(2):
            nodes[node, side][3] = links[side]
        node += 1


def triangle_rows(corners: np.ndarray) -> np.ndarray:
    """`[T, 3, 4]` from corners `[T, 3, 3]`, with the fourth numbers zero."""
    rows = np.zeros((len(corners), 3, 4), np.float32)
    rows[:, 0, :3], rows[:, 1:, :3] = corners[:, 0], corners[:, 1:] - corners[:, :1]
    return rows


def build(
    corners: np.ndarray, is_two_sided: np.ndarray, first_node: int, first_triangle: int, leaf_size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes `[M, 4, 4]`, triangles `[T, 3, 4]`, and for each of those its row in `corners`. The first node is the root.

    `first_node` and `first_triangle` say where they will lie in the scene's tables.
    """
    count, own, rounding = len(corners), _Build(), 4e-7 * np.abs(corners).max()
    own.lower = wp.array(corners.min(1) - rounding, wp.vec3, device="cpu")
    own.upper = wp.array(corners.max(1) + rounding, wp.vec3, device="cpu")
    own.order, own.spans = wp.array(np.arange(count), int, device="cpu"), wp.zeros(count, wp.vec3i, "cpu")
    own.bin_lower, own.bin_upper = (wp.zeros(_BINS, wp.vec3, "cpu") for _ in range(2))
    own.bin_count, own.cost_above = wp.zeros(_BINS, int, "cpu"), wp.zeros(_BINS, float, "cpu")
    table, ends_leaf = wp.zeros((count, 4), wp.vec4, "cpu"), wp.zeros(count, float, "cpu")
    wp.launch(_grow, 1, [own, leaf_size, table, ends_leaf], device="cpu")

    nodes, order = table.numpy()[own.spans.numpy()[:, 1] > 0], own.order.numpy().copy()
    nodes[:, :2, 3] += np.where(nodes[:, :2, 3] < 0, -first_triangle, first_node)
    triangles = triangle_rows(corners[order])
    edges = triangles[:, 1:, :3].astype(float)
    twice_area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).clip(1e-30)
    # A triangle grows by a ray's rounding error, as a share of its height, so that no ray slips between two.
    triangles[:, 0, 3] = (rounding * np.linalg.norm(edges, axis=2).max(1) / twice_area).clip(1e-6, 1e-2)
    triangles[:, 1, 3], triangles[:, 2, 3] = is_two_sided[order], ends_leaf.numpy()
    return nodes, triangles, order


# In C++, for 16-byte loads and a stack that is not zeroed. The triangle test is Möller and Trumbore's (1997).
_WALK = """
struct alignas(16) Row { float x, y, z, w; };
#if defined(__CUDA_ARCH__)
auto least = [](float a, float b) { return fminf(a, b); };
auto most = [](float a, float b) { return fmaxf(a, b); };
#else
auto least = [](float a, float b) { return a < b ? a : b; };
auto most = [](float a, float b) { return a > b ? a : b; };
#endif
auto inverse = [](float x) { return 1.0f / (x > 1e-20f || x < -1e-20f ? x : 1e-20f); };
const float rx = inverse(direction[0]), ry = inverse(direction[1]), rz = inverse(direction[2]);
const float sx = start[0], sy = start[1], sz = start[2];
float nearest = reach;
auto enters = [&](const Row& lower, const Row& upper, float& entry) {
    const float ax = (lower.x - sx) * rx, ay = (lower.y - sy) * ry, az = (lower.z - sz) * rz;
    const float bx = (upper.x - sx) * rx, by = (upper.y - sy) * ry, bz = (upper.z - sz) * rz;
    entry = most(most(least(ax, bx), least(ay, by)), most(least(az, bz), 0.0f));
    return entry <= least(least(most(ax, bx), most(ay, by)), least(most(az, bz), nearest));
};
const int DONE = -2147483647;
int stack[64], top = 0, node = root, found = -1;
while (node != DONE) {
    while (node >= 0) {
        const Row* rows = (const Row*)nodes.data + 4 * node;
        const Row a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        float to_first, to_second;
        const bool in_first = enters(a, b, to_first), in_second = enters(c, d, to_second);
        if (in_first || in_second) {
            const bool second_leads = !in_first || (in_second && to_second < to_first);
            node = (int)(second_leads ? b.w : a.w);
            if (in_first && in_second) stack[top++] = (int)(second_leads ? a.w : b.w);
        } else {
            node = top ? stack[--top] : DONE;
        }
    }
    if (node == DONE) break;
    for (int index = -1 - node;; ++index) {
        const Row* rows = (const Row*)triangles.data + 3 * index;
        const Row a = rows[0], b = rows[1], c = rows[2];
        const wp::vec3 first(b.x, b.y, b.z), second(c.x, c.y, c.z), from(sx - a.x, sy - a.y, sz - a.z);
        const wp::vec3 p = wp::cross(direction, second), q = wp::cross(from, first);
        const float facing = wp::dot(first, p), side = facing < 0.0f && b.w != 0.0f ? -1.0f : 1.0f;
        const float whole = side * facing, slack = a.w * whole;
        const float u = side * wp::dot(from, p), v = side * wp::dot(direction, q), t = side * wp::dot(second, q);
        if (whole > 0.0f && least(u, v) >= -slack && u + v <= whole + slack && t >= 0.0f && t < nearest * whole) {
            nearest = t / whole;
            found = index;
        }
        if (c.w != 0.0f) break;
    }
    node = top && !(any_will_do && found >= 0) ? stack[--top] : DONE;
}
return wp::vec2(nearest, (float)found);
"""


@wp.func_native(_WALK)
def walk(
    nodes: wp.array[wp.vec4],
    triangles: wp.array[wp.vec4],
    root: int,
    start: wp.vec3,
    direction: wp.vec3,
    reach: float,
    any_will_do: bool,
) -> wp.vec2:
    """The distance to the nearest triangle within `reach`, and its index, which is -1 if there is none."""
