"""Each body's `Drag`, as an explicit force. It cannot overshoot, as a link has at least its own inertia."""

import math

import numpy as np

from isogym.backends.fused.engine.algebra import TINY, ZERO, Wrench, cross
from isogym.backends.fused.engine.kinematics import Frame, Tree
from isogym.backends.fused.engine.tracer import Value, maximum, minimum, reciprocal, rsqrt


def with_drag(tree: Tree, bias: list[Wrench], dt: Value) -> list[Wrench]:
    """`bias`, and what each link needs to overcome its drag. A link without one adds no code."""
    velocities: dict[Frame | None, np.ndarray] = {None: ZERO}

    def velocity_of(frame: Frame) -> np.ndarray:
        if frame not in velocities:
            carried = velocity_of(frame.parent) + cross(frame.parent.spin, frame.offset) if frame.parent else ZERO
            velocities[frame] = sum((dof.axis * dof.rate for dof in frame.dofs if not dof.turns), carried)
        return velocities[frame]

    totals = []
    for link, body, own in zip(tree.links, tree.model.bodies, bias, strict=True):
        drag, spin, force, torque = body.drag, link.frame.spin, ZERO, ZERO
        if drag.linear_damping or drag.max_linear_velocity < math.inf:
            velocity = velocity_of(link.frame) + cross(spin, link.com)
            force = velocity * (link.inertia.mass * _rate(velocity, drag.linear_damping, drag.max_linear_velocity, dt))
        if drag.angular_damping or drag.max_angular_velocity < math.inf:
            torque = link.inertia.tensor @ spin * _rate(spin, drag.angular_damping, drag.max_angular_velocity, dt)
        totals.append(own + Wrench(force, torque))
    return totals


def _rate(velocity: np.ndarray, damping: float, cap: float, dt: Value) -> Value:
    excess = maximum(1.0 - rsqrt(velocity @ velocity + TINY) * float(cap), 0.0) if cap < math.inf else 0.0
    return (minimum(dt * float(damping) + excess, 1.0) if damping else excess) * reciprocal(dt)
