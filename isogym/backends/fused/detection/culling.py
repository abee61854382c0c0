"""The two passes that place every shape, and then find the pairs that are near enough to look at closely."""

import warp as wp

from isogym.backends.fused.detection.rounds import nearest_shares
from isogym.backends.fused.detection.solids import ROUND, Solid
from isogym.backends.fused.detection.walks import Walks, motion_at, next_frame, root_frame
from isogym.math.device import scaled, xyz

_ROUNDING = 1e-6
"""Bounds grow by this share of their distance from the first robot, and as many metres."""


@wp.struct
class Pair:
    """Two shapes, by their solids."""

    host: int
    guest: int
    side: float
    """As an `Encounter`'s."""
    margin: float


@wp.struct
class Group:
    """Some pairs between two links. Each side has a bound, which is a solid that holds all its shapes."""

    first_bound: int
    second_bound: int
    first_member: int
    end_member: int
    margin: float


@wp.struct
class Scene:
    """An island's solids: its shapes, and then capsules that hold several. Per-env arrays are `[env, solid]`."""

    solids: wp.array[Solid]
    pairs: wp.array[Pair]
    """In the order of the slots."""
    groups: wp.array[Group]
    members: wp.array[int]
    """Rows of `pairs`."""
    lookahead: float
    roots: wp.array2d[wp.vec4]
    """`[env, robot]`: the root link's origin, and the scale."""
    poses: wp.array2d[wp.transform]
    """From their own robot's root."""
    balls: wp.array2d[wp.vec4]
    """The origin, from the first robot's root, and the reach."""
    spines: wp.array2d[wp.vec4]
    """The spine in world axes, and the girth."""
    motions: wp.array2d[wp.vec4]
    """See `motion_at`. It is empty without a lookahead."""
    near_count: wp.array[int]
    near: wp.array2d[int]
    """`[env, slot]`: rows of `pairs`, in no order."""


@wp.func(inline=True)
def place_solids(env: int, lane: int, plan: Walks, scene: Scene) -> None:
    """Writes the poses and bounding capsules of the solids that one walk visits. Each lane takes one walk."""
    walk = plan.walks[lane]
    robot = plan.robots[walk.robot]
    root, scale = wp.transform_get_translation(robot.root_pose[env]), robot.scale[env] + 0.0
    shift = root - plan.robots[0].root_pose[env].p
    shift = wp.where(wp.isfinite(shift), shift, root)
    spare = _ROUNDING * (1.0 + wp.length(shift))
    frame = root_frame(env, robot, scene.lookahead > 0.0)
    for row in range(walk.first_step, walk.end_step):
        step = plan.steps[row]
        frame = next_frame(env, robot, step, frame, scene.lookahead > 0.0)
        for number in range(step.first_visit, step.end_visit):
            visit = plan.visits[number]
            solid = scene.solids[visit.solid]
            pose = frame.pose * scaled(visit.pose, scale)
            centre, spine = pose.p + shift, wp.transform_vector(pose, solid.spine * scale)
            scene.poses[env, visit.solid] = pose
            scene.balls[env, visit.solid] = wp.vec4(centre[0], centre[1], centre[2], solid.reach * scale + spare)
            scene.spines[env, visit.solid] = wp.vec4(spine[0], spine[1], spine[2], solid.girth * scale + spare)
            if scene.lookahead > 0.0:
                scene.motions[env, visit.solid] = motion_at(frame, pose.p, solid.arm * scale)
    scene.roots[env, walk.robot] = wp.vec4(root[0], root[1], root[2], scale)  # all its walks write the same
    if lane == 0:
        scene.near_count[env] = 0


@wp.func(inline=True)
def gap_limit(env: int, scene: Scene, a: int, b: int, margin: float) -> float:
    """The gap within which two solids have hits: their margin, and the most that they can close in the lookahead."""
    if scene.lookahead == 0.0:
        return margin
    ours, theirs = scene.motions[env, a], scene.motions[env, b]
    return margin + scene.lookahead * (wp.length(xyz(ours) - xyz(theirs)) + ours[3] + theirs[3])


@wp.func(inline=True)
def guest_in_host(env: int, scene: Scene, pair: Pair, shift: wp.vec3) -> wp.transform:
    """The guest's pose in the host's frame. `shift` goes from the root of the host's robot to that of the guest's."""
    host, guest = scene.poses[env, pair.host], scene.poses[env, pair.guest]
    back = wp.quat_inverse(host.q)
    return wp.transform(wp.quat_rotate(back, shift + (guest.p - host.p)), back * guest.q)


@wp.func(inline=True)
def _capsules_meet(env: int, scene: Scene, a: int, b: int, limit: float) -> bool:
    """Whether two solids' bounding balls, and then their bounding capsules, come within `limit`."""
    ours, theirs = scene.balls[env, a], scene.balls[env, b]
    offset, reach = xyz(theirs) - xyz(ours), ours[3] + theirs[3] + limit
    if not wp.length_sq(offset) < reach * reach:
        return False
    first, second = scene.spines[env, a], scene.spines[env, b]
    shares, girth = nearest_shares(xyz(first), xyz(second), offset), first[3] + second[3] + limit
    return wp.length_sq(offset + xyz(second) * shares[1] - xyz(first) * shares[0]) < girth * girth


@wp.func(inline=True)
def _boxes_meet(env: int, scene: Scene, pair: Pair, limit: float) -> bool:
    """Whether each core's box comes near the other's, along the axes of both."""
    host, guest = scene.solids[pair.host], scene.solids[pair.guest]
    if host.kind == ROUND:
        return True
    ours, theirs = scene.roots[env, host.robot], scene.roots[env, guest.robot]
    pose = guest_in_host(env, scene, pair, xyz(theirs) - xyz(ours))
    turn, own, other = wp.quat_to_matrix(pose.q), host.extent * ours[3], guest.extent * theirs[3]
    sizes = wp.matrix_from_rows(wp.abs(turn[0]), wp.abs(turn[1]), wp.abs(turn[2]))
    on_host = wp.max(wp.abs(pose.p) - own - sizes * other, wp.vec3())
    on_guest = wp.max(wp.abs(pose.p * turn) - other - own * sizes, wp.vec3())
    reach = guest.radius * theirs[3] + limit + _ROUNDING
    return wp.max(wp.length_sq(on_host), wp.length_sq(on_guest)) < reach * reach


@wp.func(inline=True)
def cull_pairs(env: int, lane: int, lanes: int, scene: Scene) -> None:
    """Appends to `scene.near` the pairs whose bounds come near enough. The lanes take the groups in turn."""
    for row in range(lane, scene.groups.shape[0], lanes):
        group = scene.groups[row]
        outer = gap_limit(env, scene, group.first_bound, group.second_bound, group.margin)
        if _capsules_meet(env, scene, group.first_bound, group.second_bound, outer):
            for member in range(group.first_member, group.end_member):
                index = scene.members[member]
                pair = scene.pairs[index]
                limit = gap_limit(env, scene, pair.host, pair.guest, pair.margin)
                is_alone = group.end_member == group.first_member + 1  # then the bounds were its own
                if is_alone or _capsules_meet(env, scene, pair.host, pair.guest, limit):  # noqa: SIM102
                    if _boxes_meet(env, scene, pair, limit):
                        place = wp.atomic_add(scene.near_count, env, 1)
                        if place < scene.near.shape[1]:
                            scene.near[env, place] = index
