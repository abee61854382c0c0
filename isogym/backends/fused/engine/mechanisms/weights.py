"""How easily each line moves with every joint at its reference: MuJoCo's `invweight0`, which scales its softness."""

from collections.abc import Sequence

import numpy as np

from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.mechanisms.layout import Anchor, Layout, Line
from isogym.backends.fused.engine.mechanisms.wrapping import wrapped
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Value, vector
from isogym.model.weights import weigh_at_rest


def line_weights(layout: Layout) -> dict[int, np.ndarray]:
    """`j M⁻¹ jᵀ` at rest for each line that can have a row, as each robot's part of it."""
    island, weights, robots = layout.island, {}, np.eye(len(layout.island.robots))
    for line in layout.lines:
        if line.tendon >= 0:
            parts = zip(_moments(layout, line), island.at_rest, strict=True)
            weights[line.number] = np.array([each @ robot.inverse_mass @ each for each, robot in parts])
        elif len(line.gears) == 1:
            joint = line.gears[0].joint
            weights[line.number] = robots[island.joints[joint].robot] * island.joint_weight(joint)
    for pair in layout.pairs.get("swing", ()):
        weights[pair.line] = robots[island.joints[pair.second].robot] * island.joint_weight(pair.second)
    for pair in layout.pairs.get("root", ()):
        robot = layout.anchors[pair.first].robot
        weights[pair.line] = robots[robot] * island.at_rest[robot].dofs[pair.gear.argmax()]
    for kind, rows in (("connect", 3), ("weld", 6)):
        for pair in layout.pairs.get(kind, ()):
            bodies = [
                island.bodies[body] for each in (pair.first, pair.second) if (body := layout.anchors[each].body) >= 0
            ]
            for row in range(rows):
                shares = (robots[b.robot] * island.at_rest[b.robot].bodies[b.index, row // 3] for b in bodies)
                weights[pair.line + row] = sum(shares, robots[0] * 0.0)
    return weights


def add_tendon_armature(layout: Layout) -> None:
    """To what the island weighs at rest. MuJoCo's mass matrix couples only joints of which one carries the other."""
    island, owners = layout.island, [layout.lines[each] for each in set(layout.inertias.values())]
    moments = [(island.scene.tendons[line.tendon].armature, _moments(layout, line)) for line in owners]
    for number, robot in enumerate(island.robots if owners else ()):
        moved = np.array([twists.any(0) for twists in island.at_rest[number].twists])
        added = sum(armature * np.outer(each[number], each[number]) for armature, each in moments)
        island.at_rest[number] = weigh_at_rest(robot.model, robot.armature, added * (moved.T @ moved))


class RowWeights:
    """The W of some rows, each a sum of lines. As for a contact, a robot's part falls as its env's total mass rises."""

    def __init__(self, trace: Trace, layout: Layout, rows: Sequence[Sequence[int]]) -> None:
        parts = np.array(
            [[sum(own.get(line, 0.0) for line in row) for row in rows] for own in map(line_weights, layout.by_env)]
        )
        masses = np.array(
            [[sum(body.mass for body in model.bodies) for model in own.models] for own in trace.island.by_env]
        )
        robots = np.argsort(-parts[0], kind="stable")[:, : max(np.count_nonzero(parts[0], axis=1).max(), 1)]
        self._robots = trace.table(robots, folds=False)
        self._parts = trace.tables([*np.take_along_axis(parts * masses[:, None], robots[None], 2)], folds=False)

    def of(self, row: Value, factor: Factor) -> Value:
        return self._parts[row] @ vector(factor.roots[robot].inverse_mass for robot in self._robots[row])


def _pose(layout: Layout, anchor: Anchor) -> np.ndarray:
    """In the env's frame."""
    if anchor.body < 0:
        return anchor.pose
    body = layout.island.bodies[anchor.body]
    return layout.island.at_rest[body.robot].poses[body.index] @ np.linalg.inv(body.pose) @ anchor.pose


def _moments(layout: Layout, line: Line) -> list[np.ndarray]:
    """A tendon's gradient at rest, by each degree of freedom of each robot."""
    island = layout.island
    moments = [np.zeros(len(robot.dofs)) for robot in island.at_rest]
    for joint, ratio in line.gears:
        member = island.joints[joint]
        moments[member.robot][member.index - len(island.models[member.robot].joints)] += ratio
    for stretch in layout.routes.get(line.number, ()):
        start, end = ((layout.anchors[each], _pose(layout, layout.anchors[each])[:3, 3]) for each in stretch[:2])
        spans = [(start, end)]
        if stretch.shape >= 0:
            pose = _pose(layout, shape := layout.anchors[stretch.shape])
            points = start[1], end[1], _pose(layout, layout.anchors[stretch.side])[:3, 3]
            first, second, side = ((each - pose[:3, 3]) @ pose[:3, :3] for each in points)
            path = wrapped((first, second), stretch.radius, stretch.is_sphere, side, stretch.side >= 0, True)
            meets, leaves = (pose[:3, :3] @ each.astype(float) + pose[:3, 3] for each in path[:2])
            spans = [(start, (shape, meets)), ((shape, leaves), end)]
        for span in spans:
            between = span[1][1] - span[0][1]
            pull = between * stretch.share / max(float(np.linalg.norm(between)), 1e-15)
            for (anchor, point), force in zip(span, (-pull, pull), strict=True):
                if anchor.body >= 0:
                    twists = island.at_rest[anchor.robot].twists[island.bodies[anchor.body].index]
                    moments[anchor.robot] += np.array([*force, *np.cross(point, force)]) @ twists
    return moments
