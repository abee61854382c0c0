"""MuJoCo's order: the constraints are solved with the bare mass matrix, and damping is made implicit afterwards.

If the bare solve gave the change Δv, the total impulse was M Δv. With the damping D implicit, the same impulse gives
`Δv + δ`, where `(M + h D)(Δv + δ) = M Δv`, or `(M + h D) δ = -h D Δv`. That takes a second factor.
"""

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, cross, rigid_inertia, twist_at, unpacked
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Records, Value, reciprocal, variables, vector


def damped_factor(
    trace: Trace, joints: Records, kinematics: Kinematics, loads: Loads, drives: Drives, changes: Records
) -> Factor:
    """The factor of `M + h D`, loaded so that its `changes` are δ. It overwrites the forces and the wrenches."""
    code, island = trace.code, trace.island
    for joint in code.spread(0, trace.num_joints):
        own = joints[joint]
        own.force, own.diagonal = -own.damping * changes[joint].rate, own.diagonal + trace.dt * own.damping
    alone = [not model.fixed_base and not model.joints and island.damps_everything for model in island.models]
    is_alone = trace.table([False] * trace.num_joints + alone)
    for frame in code.spread(0, island.num_frames):
        own, change = loads.frames[frame], twist_at(kinematics.frames[frame].position, changes[frame].twist)
        wrench = variables(code, -(unpacked(own.damping) @ change) if loads.has_damping else [0.0] * 6)
        if is_alone[frame] is not False:
            with code.when(is_alone[frame]):
                wrench.set(_for_a_lone_body(trace, loads, frame, kinematics.frames[frame].spin, change))
        own.wrench = wrench.get()
    return Factor(trace, joints, kinematics, loads, drives, is_damped=True)


def _for_a_lone_body(trace: Trace, loads: Loads, frame: Value, spin: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The wrench from which the factor gives a lone body's δ.

    Its D also has the slopes of the gyroscopic force and of lift, so it is not symmetric, and the factor holds only the
    `even` part. So δ is found here by elimination, and the `rest` is handed over as a known wrench.
    """
    own, tensor = loads.frames[frame], unpacked(loads.frames[frame].tensor)
    armature = trace.table([0.0] * trace.num_joints + [float(each.root_armature) for each in trace.island.models])
    inertia = rigid_inertia(own.mass, own.moment, tensor)
    inertia = inertia + np.eye(6).astype(object) * armature[frame]
    even, rest = np.zeros((6, 6), object) * 0.0, np.zeros((6, 6), object) * 0.0
    if loads.has_damping:
        even, rest[np.triu_indices(6, 1)] = unpacked(own.damping), own.lift
        rest = rest - rest.T
    for column, turn in enumerate(AXES, start=3):
        force = cross(turn, cross(spin, own.moment)) + cross(spin, cross(turn, own.moment))
        rest[:, column] += vector([*force, *(cross(turn, tensor @ spin) + cross(spin, tensor @ turn))])
    more = _eliminated(inertia + (even + rest) * trace.dt, (even + rest) @ change * -trace.dt)
    return -(even @ change + rest @ (change + more))


def _eliminated(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The x of `matrix @ x = target`. The inertia leads the matrix, so no pivot is sought."""
    rows = np.column_stack([matrix, target])
    for pivot in range(len(rows)):
        rows[pivot] = rows[pivot] * reciprocal(rows[pivot, pivot])
        for other in set(range(len(rows))) - {pivot}:
            rows[other] = rows[other] - rows[pivot] * rows[other, pivot]
    return rows[:, -1]


def add_changes(trace: Trace, changes: Records, more: Records) -> None:
    for frame in trace.code.spread(0, trace.island.num_frames):
        changes[frame].twist = changes[frame].twist + more[frame].twist
    for joint in trace.code.spread(0, trace.num_joints):
        changes[joint].rate = changes[joint].rate + more[joint].rate
