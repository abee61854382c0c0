"""A plane on a body, for the engines that take only bounded shapes there."""

import dataclasses

from isogym.model import Shape, pose_matrix

SLAB = (50.0, 50.0, 1.0)
"""Half extents, m."""


def slab(plane: Shape) -> Shape:
    """The box whose top is the plane."""
    return dataclasses.replace(plane, kind="box", size=SLAB, pose=plane.pose @ pose_matrix((0, 0, -SLAB[2])))
