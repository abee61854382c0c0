"""The wrench that each joint carries, from the accelerations that the step found."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from isogym.backends.fused.engine.algebra import NO_WRENCH, ZERO, Wrench, constant, cross
from isogym.backends.fused.engine.kinematics import Frame, Tree


def joint_wrenches(
    tree: Tree,
    bodies: Collection[int],
    accelerations: np.ndarray,
    bias: Sequence[Wrench],
    contact: Mapping[int, Wrench],
) -> dict[int, Wrench]:
    """What each of `bodies` takes from its parent, in its child-side joint frame.

    `bias` is about each link's centre of mass, and `contact` about the point of its frame.
    """
    motion: dict[Frame | None, tuple[np.ndarray, np.ndarray]] = {None: (ZERO, ZERO)}
    for frame in tree.frames:
        linear, angular = motion[frame.parent]
        linear = linear + cross(angular, frame.offset)
        for dof in frame.dofs:
            added = dof.axis * accelerations[dof.index]
            linear, angular = (linear, angular + added) if dof.turns else (linear + added, angular)
        motion[frame] = linear, angular

    def carried(index: int) -> Wrench:
        """About the point of the body's frame."""
        if index not in totals:
            link = tree.links[index]
            linear, angular = motion[link.frame]
            own = bias[index] + link.inertia.wrench(linear + cross(angular, link.com), angular)
            total = own.seen_from(link.com) - contact.get(index, NO_WRENCH)
            for child, body in enumerate(tree.model.bodies):
                if body.parent == index:
                    total += carried(child).seen_from(tree.links[child].frame.position - link.frame.position)
            totals[index] = total
        return totals[index]

    totals: dict[int, Wrench] = {}
    result = {}
    for index in sorted(bodies):
        if index > 0 or tree.model.fixed_base:
            link, joint_frame = tree.links[index], tree.model.bodies[index].joint_frame
            wrench = carried(index).seen_from(-link.arm(joint_frame[:3, 3]))
            axes = link.rotation @ constant(joint_frame[:3, :3])
            result[index] = Wrench(wrench.force @ axes, wrench.torque @ axes)
    return result
