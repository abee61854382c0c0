"""MuJoCo's order: the constraints are solved with the bare mass matrix, and damping is made implicit afterwards.

If they gave the change Δv, the damped one is `Δv + δ`, where `(M + h D) δ = -h D Δv`. That takes a second factor.
"""

import numpy as np

from isogym.backends.fused.engine.algebra import cross, twist_at, unpacked
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Item, Records, variables, vector


def damped_factor(
    trace: Trace, joints: Records, kinematics: Kinematics, loads: Loads, drives: Drives, changes: Records
) -> Factor:
    """Its `velocity` is δ. The joints' forces and the frames' wrenches are used up."""
    code, island = trace.code, trace.island
    for joint in code.spread(0, trace.num_joints):
        own = joints[joint]
        own.force, own.diagonal = -own.damping * changes[joint].rate, own.diagonal + trace.dt * own.damping
    alone = [not model.fixed_base and not model.joints and island.damps_everything for model in island.models]
    is_alone = trace.table([False] * trace.num_joints + alone)
    for frame in code.spread(0, island.num_frames):
        own, change = loads.frames[frame], twist_at(kinematics.frames[frame].position, changes[frame].twist)
        wrench = variables(code, -(unpacked(own.damping) @ change) if loads.has_damping else [0.0] * 6)
        with code.when(is_alone[frame]):
            wrench.add(_gyroscopic_change(own, kinematics.frames[frame].spin, change[3:]))
        own.wrench = wrench.get()
    return Factor(trace, joints, kinematics, loads, drives, is_damped=True)


def _gyroscopic_change(load: Item, spin: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Of a lone body's inertial wrench, as its spin changes. MuJoCo takes it implicitly, and we to first order."""
    tensor = unpacked(load.tensor)
    force = cross(change, cross(spin, load.moment)) + cross(spin, cross(change, load.moment))
    return -vector([*force, *(cross(change, tensor @ spin) + cross(spin, tensor @ change))])


def add_changes(trace: Trace, changes: Records, more: Records) -> None:
    for frame in trace.code.spread(0, trace.island.num_frames):
        changes[frame].twist = changes[frame].twist + more[frame].twist
    for joint in trace.code.spread(0, trace.num_joints):
        changes[joint].rate = changes[joint].rate + more[joint].rate
