"""Which joints form trees, and which body of each is the parent. UsdPhysics leaves both open."""

from collections import defaultdict, deque
from collections.abc import Mapping

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from isogym.errors import UnsupportedError
from isogym.usd.attributes import authored
from isogym.usd.joints import Connection, free_axes

EXCLUDED = "physics:excludeFromArticulation"


def spanning(connections: list[Connection]) -> tuple[list[Connection], list[Connection]]:
    """Those that form trees, and those that close loops, which are the ones that lose least as mere constraints."""
    tops: dict[Sdf.Path | None, Sdf.Path | None] = {}
    joined, cut = set[frozenset[Sdf.Path | None]](), set[int]()

    def top(body: Sdf.Path | None) -> Sdf.Path | None:
        while body in tops:
            body = tops[body]
        return body

    for connection in sorted(connections, key=lambda each: _readiness(each.prim)):
        (first, second), both = map(top, connection.bodies), frozenset(connection.bodies)
        is_stacked = both in joined and not authored(connection.prim, EXCLUDED)
        if first != second or len(both) == 1:
            tops.update({first: second} if first != second else {})
            joined.add(both)
        elif not is_stacked:
            cut.add(id(connection))
    return [each for each in connections if id(each) not in cut], [each for each in connections if id(each) in cut]


def _readiness(joint: Usd.Prim) -> int:
    """To close a loop. Only a hinge, a ball or a weld can."""
    if joint.IsA(UsdPhysics.FixedJoint):
        return 4
    if not (joint.IsA(UsdPhysics.RevoluteJoint) or joint.IsA(UsdPhysics.SphericalJoint)):
        return int(bool(authored(joint, EXCLUDED)))
    if authored(joint, EXCLUDED):
        return 5
    names = [each.GetName() for each in joint.GetAuthoredAttributes()]
    return 2 if any(each.startswith("drive:") for each in names) else 4 - any(each.endswith("Limit") for each in names)


def orient(connections: list[Connection], bodies: Mapping[Sdf.Path, Usd.Prim]) -> None:
    """Turn round those that point toward their tree's root. A joint's position keeps its sign."""
    touching = defaultdict[Sdf.Path | None, list[Connection]](list)
    for connection in connections:
        for body in connection.bodies:
            touching[body].append(connection)
    children = {each.bodies[1] for each in connections}

    def likeliest_first(path: Sdf.Path) -> tuple[bool, bool]:
        is_marked = bodies[path].HasAPI(UsdPhysics.ArticulationRootAPI) or authored(
            bodies[path], "physics:kinematicEnabled"
        )
        return path in children, not is_marked

    reached: set[Sdf.Path | None] = set()
    for root in (None, *sorted(bodies, key=likeliest_first)):
        if root in reached:
            continue
        waiting: deque[tuple[Sdf.Path | None, Sdf.Path | None]] = deque([(root, root)])
        while waiting:  # joints are followed as they are stated for as long as that leads anywhere
            body, parent = waiting.popleft()
            if body in reached:
                continue
            reached.add(body)
            for connection in touching[body]:
                first, second = connection.bodies
                if (first, second) == (body, parent) and first != second:
                    _turn_round(connection)
                elif first == body:
                    waiting.appendleft((second, body))
                elif body is None or first not in bodies or not authored(bodies[first], "physics:kinematicEnabled"):
                    waiting.append((first, body))


def _turn_round(connection: Connection) -> None:
    """Half a turn of both frames about another axis undoes the change of sign."""
    prim, turn = connection.prim, np.eye(4)
    if spare := sorted({0, 1, 2} - (axes := free_axes(prim))):
        turn = np.diag([1.0 if axis in (spare[0], 3) else -1.0 for axis in range(4)]) if axes else turn
    elif any(each.GetName().startswith(("limit:", "drive:")) for each in prim.GetAuthoredAttributes()):
        raise UnsupportedError(
            f"{prim.GetPath()}: it has limits or drives on several axes, so its body0 must be the parent."
        )
    connection.bodies = connection.bodies[::-1]
    connection.frames = tuple(frame @ turn for frame in connection.frames[::-1])
