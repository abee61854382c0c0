"""Counting what Newton dropped or cannot do."""

import warp as wp
from mujoco_warp import OverflowType
from newton.solvers import SolverMuJoCo

from isogym.assets import ArticulationState

_ROWS = int(OverflowType.NEFC | OverflowType.NJMAX_NNZ)
_CONTACTS = int(OverflowType.BROADPHASE | OverflowType.NARROWPHASE | OverflowType.CCD) | int(
    SolverMuJoCo.OverflowBits.CONTACT_PIPELINE | SolverMuJoCo.OverflowBits.SOLVER_NCONMAX
)
NAMES = ("njmax", "nconmax", "restitution", "max_triangle_pairs")


@wp.func(inline=True)
def count_overflows(env: int, overflow: wp.array[int], counts: wp.array[int]) -> None:
    if (overflow[env] & _ROWS) != 0:
        wp.atomic_add(counts, 0, 1)
    if (overflow[env] & _CONTACTS) != 0:
        wp.atomic_add(counts, 1, 1)


@wp.func(inline=True)
def count_restitution(env: int, robot: ArticulationState, counts: wp.array[int]) -> None:
    for shape in range(robot.shape_restitution.shape[1]):
        if robot.shape_restitution[env, shape] != 0.0:
            wp.atomic_add(counts, 2, 1)


@wp.func(inline=True)
def count_triangles(env: int, found: wp.array[int], room: int, counts: wp.array[int]) -> None:
    if env == 0 and found[0] > room:
        wp.atomic_add(counts, 3, 1)
