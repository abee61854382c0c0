"""The points at which primitives may touch a ground plane."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, cross
from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.island import Member
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Value, Variable, maximum, rsqrt, select, variables
from isogym.backends.fused.margins import Margins
from isogym.model import Shape


class _Point(NamedTuple):
    """A sphere in a frame. On a cylinder, it moves with the pose."""

    centre: np.ndarray
    radius: float = 0.0
    axis: np.ndarray = np.zeros(3)
    """A cylinder's. As MuJoCo, a box's corner has its spoke here, and counts only while that points down."""
    rim: float = 0.0
    """It goes this far downhill, across the axis."""
    cap: float = 0.0
    """It goes this far along the axis, to the lower cap. Our own count only while the cylinder stands."""
    aside: float = 0.0
    """It goes this far along the level spoke."""


def _points(shape: Member[Shape], as_mujoco: bool) -> Iterator[_Point]:
    """The points at which a primitive can touch a plane: a sphere's centre, a capsule's ends, or a box's corners."""
    part, axes, centre = shape.part, shape.pose[:3, :3], shape.pose[:3, 3]
    if part.kind != "cylinder":
        radius = 0.0 if part.kind == "box" else float(part.size[0])
        is_sided = as_mujoco and part.kind == "box"
        yield from (_Point(centre + axes @ each, radius, axes @ each * is_sided) for each in part.corners())
        return
    # It rolls on the lowest point of each rim, and stands on four points of the lower one.
    (radius, half_length), axis = map(float, part.size), axes[:, 2]
    yield from (_Point(centre + axis * end, axis=axis, rim=radius) for end in (-half_length, half_length))
    if as_mujoco:  # or on the lowest, and two more a third of a turn from it
        for side in (-radius, radius):
            yield _Point(centre, axis=axis, rim=-0.5 * radius, cap=half_length, aside=side * 0.75**0.5)
        return
    for spoke, side in itertools.product(axes.T[:2], (-radius, radius)):
        yield _Point(centre + spoke * side, axis=axis, cap=half_length)


def _on_rim(axis: np.ndarray, downhill: Value, aside: Value) -> np.ndarray:
    """The offset from a cap's centre that goes so far downhill, and so far aside. A level cap slopes along X."""
    level = select(axis[0] * axis[0] + axis[1] * axis[1] > 1e-14, cross(AXES[2], axis), AXES[1])
    level = level * rsqrt(level @ level)
    return cross(level, axis) * downhill + level * aside


class PlanePoints:
    """Every point at which the island can touch the ground plane. All have room, so none is ever dropped."""

    def __init__(self, trace: Trace, carried: Carried, contact_size: int) -> None:
        island, table, ground = trace.island, trace.table, trace.island.scene.ground
        rows = [
            (number, column + contact_size * index, point)
            for number, column in carried.plane.items()
            for index, point in enumerate(_points(island.shapes[number], island.cfg.follows_mujoco))
        ]
        shapes, points = [island.shapes[number] for number, _, _ in rows], [point for _, _, point in rows]
        self._trace, self.count, margins = trace, len(rows), Margins(island.scene)
        self.shape, self.column = table(row[0] for row in rows), table(row[1] for row in rows)
        self._frame, self._robot = table(shape.frame for shape in shapes), table(shape.robot for shape in shapes)
        self._is_scaled = table(bool(island.models[shape.robot].scales) for shape in shapes)
        self._margin = table(margins.between(shape.part, ground) for shape in shapes)
        self._centre, self._radius, self._axis, self._rim, self._cap, self._aside = (
            table(point[field] for point in points) for field in range(len(_Point._fields))
        )

    def touch(self, index: Value, kinematics: Kinematics) -> tuple[Value, Value, np.ndarray]:
        """Whether a point touches, its gap, and the place midway between it and the plane."""
        trace, code, frame, robot = (
            self._trace,
            self._trace.code,
            kinematics.frames[self._frame[index]],
            self._robot[index],
        )
        scale = select(self._is_scaled[index], trace.state("scale", robot).value(), 1.0)
        rotation, rim, cap = frame.rotation.reshape(3, 3), self._rim[index], self._cap[index]
        arm, applies = variables(code, rotation @ self._centre[index]), Variable(code, True)
        if trace.island.cfg.follows_mujoco:
            axis, is_cylinder = rotation @ self._axis[index], abs(rim) > 0.0
            applies.set(is_cylinder | (axis[2] <= 0.0))
            with code.when(is_cylinder):
                arm.add(_on_rim(axis, rim, self._aside[index]) + axis * select(axis[2] > 0.0, -cap, cap))
        else:
            with code.when(rim + cap > 0.0):
                axis = rotation @ self._axis[index]
                # On a level cap no point is lowest, and this one glides to the cap's centre.
                downhill = (axis * axis[2] - AXES[2]) * (rim * rsqrt(maximum(1.0 - axis[2] * axis[2], 1e-6)))
                arm.add(downhill + axis * select(axis[2] > 0.0, -cap, cap))
                applies.set((rim > 0.0) | (axis[2] * axis[2] > 0.5))  # rolling over the cap's points would be bumpy
        centre, radius = frame.position + arm.get() * scale, self._radius[index] * scale
        gap = kinematics.roots[robot].origin[2] - code.setting("step.ground_height") + centre[2] - radius
        return (gap < self._margin[index]) & applies.get(), gap, centre - AXES[2] * (radius + 0.5 * gap)
