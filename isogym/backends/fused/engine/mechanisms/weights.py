"""How easily each line moves with every joint at its reference: MuJoCo's `invweight0`, which scales its softness."""

import numpy as np

from isogym.backends.fused.engine.mechanisms.layout import Anchor, Layout, Line
from isogym.backends.fused.engine.mechanisms.wrapping import wrapped


def line_weights(layout: Layout) -> dict[int, float]:
    """For those that can have a row."""
    island, weights = layout.island, {}
    for line in layout.lines:
        if line.tendon >= 0:
            weights[line.number] = _of_tendon(layout, line)
        elif len(line.gears) == 1:
            weights[line.number] = island.joint_weight(line.gears[0].joint)
    for pair in layout.pairs.get("swing", ()):
        weights[pair.line] = island.joint_weight(pair.second)
    for pair in layout.pairs.get("root", ()):
        weights[pair.line] = island.robots[layout.anchors[pair.first].robot].at_rest.dofs[pair.gear.argmax()]
    for kind, rows in (("connect", 3), ("weld", 6)):
        for pair in layout.pairs.get(kind, ()):
            bodies = [
                island.bodies[body] for each in (pair.first, pair.second) if (body := layout.anchors[each].body) >= 0
            ]
            for row in range(rows):
                weights[pair.line + row] = sum(island.robots[b.robot].at_rest.bodies[b.index, row // 3] for b in bodies)
    return {line: float(weight) for line, weight in weights.items()}


def _pose(layout: Layout, anchor: Anchor) -> np.ndarray:
    """In the env's frame."""
    if anchor.body < 0:
        return anchor.pose
    body = layout.island.bodies[anchor.body]
    return layout.island.robots[body.robot].at_rest.poses[body.index] @ np.linalg.inv(body.pose) @ anchor.pose


def _of_tendon(layout: Layout, line: Line) -> float:
    island = layout.island
    moments = [np.zeros(len(robot.at_rest.dofs)) for robot in island.robots]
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
                    twists = island.robots[anchor.robot].at_rest.twists[island.bodies[anchor.body].index]
                    moments[anchor.robot] += np.array([*force, *np.cross(point, force)]) @ twists
    return sum(each @ robot.at_rest.inverse_mass @ each for each, robot in zip(moments, island.robots, strict=True))
