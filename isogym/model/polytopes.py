"""A convex hull with all its vertices, and polygons for faces."""

from dataclasses import dataclass

import numpy as np

_PARALLEL = 0.01
"""Triangles whose normals round to the same multiples of this are one face."""


@dataclass(frozen=True)
class Polytope:
    """A convex hull with polygons for faces.

    MuJoCo picks its points of contact by the order of the faces and of their corners, so a file's order is kept.
    """

    points: np.ndarray
    """`[n, 3]`, m. One that lies within a nearly flat face is no face's corner."""
    counts: np.ndarray
    """Each face's number of corners."""
    corners: np.ndarray
    """Rows of `points`, face after face, anticlockwise from outside."""

    @classmethod
    def around(cls, points: np.ndarray) -> "Polytope":
        """The hull of `[n, 3]` points."""
        from scipy.spatial import ConvexHull  # slow to import

        hull, faces = ConvexHull(points), []
        groups = np.unique(np.rint(hull.equations[:, :3] / _PARALLEL).astype(int), axis=0, return_inverse=True)[1]
        for group in range(groups.max() + 1):
            members = np.flatnonzero(groups == group)
            own, normal = np.unique(hull.simplices[members]), hull.equations[members[0], :3]
            along = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
            flat = points[own] @ np.stack([along, np.cross(normal, along)], axis=1)
            faces.append(own[ConvexHull(flat, qhull_options="QJ" if len(own) > 3 else "Pp").vertices])
        return cls(points, np.array([len(each) for each in faces]), np.concatenate(faces))

    def is_valid(self) -> bool:
        """Whether its faces have three corners or more, and those are among its points."""
        has_faces = len(self.counts) > 0 and self.counts.min() >= 3 and self.counts.sum() == len(self.corners)
        return bool(has_faces and self.corners.min() >= 0 and self.corners.max() < len(self.points))
