"""Moving a deformable's nodes between the canonical buffers and PhysX's tensors. This needs no engine."""

import warp as wp

from isogym.assets import DeformableState
from isogym.math.device import xyz


@wp.struct
class PhysxNodes:
    """`[row, column]`, in the world. `row` has each env's, and `column` each node's."""

    row: wp.array[int]
    column: wp.array[int]
    position: wp.array2d[wp.vec3]
    velocity: wp.array2d[wp.vec3]
    target: wp.array2d[wp.vec4]
    """It is empty for cloth."""


@wp.func(inline=True)
def push_nodes(
    env: int, soft: DeformableState, nodes: PhysxNodes, gravity: wp.array[wp.vec3], scenes_gravity: wp.vec3, dt: float
) -> None:
    """PhysX has one gravity for all envs, so what this env's adds to it goes into the velocities."""
    row, origin, gain = nodes.row[env], soft.env_origin[env], (gravity[env] - scenes_gravity) * dt
    for node in range(soft.nodal_pos.shape[1]):
        nodes.position[row, nodes.column[node]] = soft.nodal_pos[env, node] + origin
        nodes.velocity[row, nodes.column[node]] = soft.nodal_vel[env, node] + gain
    for node in range(nodes.target.shape[1]):
        target = soft.kinematic_target[env, node]
        place = xyz(target) + origin
        nodes.target[row, nodes.column[node]] = wp.vec4(place[0], place[1], place[2], target[3])


@wp.func(inline=True)
def pull_nodes(env: int, soft: DeformableState, nodes: PhysxNodes) -> None:
    for node in range(soft.nodal_pos.shape[1]):
        row, column = nodes.row[env], nodes.column[node]
        soft.nodal_pos[env, node] = nodes.position[row, column] - soft.env_origin[env]
        soft.nodal_vel[env, node] = nodes.velocity[row, column]
