"""The trees that a file's bodies form. Once a joint is oriented, its first body is the parent."""

from collections import defaultdict

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import ConfigError
from isogym.usd.attributes import authored, inherited, prims_under
from isogym.usd.joints import Connection, owning_body, parse_connection
from isogym.usd.limits import MAX_BODIES, require_at_most
from isogym.usd.mjc.bodies import SCENERY
from isogym.usd.orienting import EXCLUDED, orient, spanning
from isogym.usd.schemas import IGNORED


class Forest:
    """Of the bodies under one prim."""

    def __init__(self, root: Usd.Prim) -> None:
        self.root, self.prims = root, list(prims_under(root))
        self.bodies = {prim.GetPath(): prim for prim in self.prims if prim.HasAPI(UsdPhysics.RigidBodyAPI)}
        require_at_most(sum(not authored(prim, SCENERY) for prim in self.bodies.values()), MAX_BODIES, "links")
        self.colliders: dict[Sdf.Path | None, list[Usd.Prim]] = defaultdict(list)
        """By their bodies. Those with none are under None."""
        self.incoming: dict[Sdf.Path, list[Connection]] = {}
        self.loops: list[Connection] = []
        """The joints that are in no tree."""
        connections = []
        for prim in self.prims:
            if prim.HasAPI(UsdPhysics.CollisionAPI):
                self.colliders[body.GetPath() if (body := owning_body(prim)) else None].append(prim)
            if prim.IsA(UsdPhysics.Joint) and _is_only_a_constraint(prim):
                self.loops.append(parse_connection(prim, root))
            elif prim.IsA(UsdPhysics.Joint) and authored(prim, "physics:jointEnabled", default=True):
                connections.append(parse_connection(prim, root))
        connections, closing = spanning(connections)
        self.loops += closing
        orient(connections, self.bodies)
        for connection in connections:
            self._connect(connection)

    def _connect(self, connection: Connection) -> None:
        path = connection.prim.GetPath()
        parent, child = connection.bodies
        if child is None or child not in self.bodies or (parent is not None and parent not in self.bodies):
            raise ConfigError(f"{path}: body0 and body1 must be bodies of this file, or one of them the world.")
        others = self.incoming.get(child, [])
        if (others and others[0].bodies[0] != parent) or child in self.lineage(parent):
            self.loops.append(connection)
            return
        if others and not np.allclose(rest_pose(others[0]), rest_pose(connection), atol=1e-4):
            raise ConfigError(f"{path} and {others[0].prim.GetPath()} place {child.name} differently at zero.")
        self.incoming[child] = [*others, connection]

    def lineage(self, path: Sdf.Path | None) -> list[Sdf.Path]:
        """A body, its parent, and so on to the top of its tree."""
        found = []
        while path is not None:
            found.append(path)
            path = self.incoming[path][0].bodies[0] if path in self.incoming else None
        return found

    def children(self, parent: Sdf.Path | None) -> list[Sdf.Path]:
        return [path for path in self.bodies if path in self.incoming and self.incoming[path][0].bodies[0] == parent]

    def tops(self) -> list[Sdf.Path]:
        """The first body of each tree."""
        return [path for path in self.bodies if path not in self.incoming or self.incoming[path][0].bodies[0] is None]

    def members(self, top: Sdf.Path) -> list[Sdf.Path]:
        return [path for path in self.bodies if self.lineage(path)[-1] == top]

    def floats(self, top: Sdf.Path) -> bool:
        return top not in self.incoming and not authored(self.bodies[top], "physics:kinematicEnabled")

    def joints(self, bodies: list[Sdf.Path]) -> list[Usd.Prim]:
        """Those that move these bodies."""
        prims = (each.prim for path in bodies for each in self.incoming.get(path, ()))
        return [each for each in prims if not each.IsA(UsdPhysics.FixedJoint)]

    def freedom(self, top: Sdf.Path) -> int:
        """A tree's degrees of freedom. A generic joint counts as one."""
        joints = self.joints(self.members(top))
        return 6 * self.floats(top) + sum(3 if each.IsA(UsdPhysics.SphericalJoint) else 1 for each in joints)


def _is_only_a_constraint(joint: Usd.Prim) -> bool:
    """Any other that is excluded from the articulation still joins a tree, unless it closes a loop."""
    if joint.IsA(UsdPhysics.DistanceJoint) or not authored(joint, EXCLUDED):
        return bool(joint.IsA(UsdPhysics.DistanceJoint))
    is_equality = joint.IsA(UsdPhysics.FixedJoint) or joint.IsA(UsdPhysics.SphericalJoint)
    return is_equality or "closed_loops" in inherited(joint, IGNORED, [])


def rest_pose(connection: Connection) -> np.ndarray:
    """The child's in its parent, with the joint at zero."""
    return connection.frames[0] @ np.linalg.inv(connection.frames[1])
