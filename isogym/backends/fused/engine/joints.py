"""The first pass over the joints: all that needs no other joint."""

from isogym.backends.fused.engine.algebra import sin_cos
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.joint_rows import JointRows
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Item, Records, Value, select

_MOST_UNROLLED, _MOST_IN_A_GANG = 3, 12
"""The pass is the same for every joint, so little of it would fold. But a gang shares only what is written out."""


def read_joints(trace: Trace, drives: Drives, rows: JointRows) -> Records:
    """Also lists each joint's constraints in `rows`.

    A record has the joint's `rate`, its drive's `effort`, the whole `force` on it, and what it adds to the mass
    matrix's `diagonal`. `cosine` and `sine` are of a hinge's angle. A slider has its position in `sine`. `damping`
    is what joins the diagonal only after the solve, and `actuated` what the scene's actuators give it.
    """
    code, island = trace.code, trace.island
    fields = "sine", "cosine", "rate", "effort", "force", "diagonal", "damping", "actuated"
    joints = Records(code, trace.num_joints, None, **dict.fromkeys(fields, float))
    slides = trace.table(joint.part.kind == "prismatic" for joint in island.joints)
    springs = trace.table([float(joint.part.spring_stiffness), joint.part.spring_rest] for joint in island.joints)
    unroll = trace.num_joints <= (_MOST_IN_A_GANG if code.target.gang > 1 else _MOST_UNROLLED)
    for joint, is_real in code.spread_evenly(trace.num_joints, unroll=unroll):
        robot, index = trace.robot_and_index(joint)
        position, rate, viscous, armature = (
            trace.state(f"joint_{field}", robot).value(index)
            for field in ("pos", "vel", "viscous_friction", "armature")
        )
        effort, (stiffness, rest), own = drives.effort(joint), springs[joint], joints[joint]
        rows.add_joint(joint, is_real, effort)
        with code.when(is_real):
            sine, own.cosine = sin_cos(position)
            own.sine, own.rate, own.effort = select(slides[joint], position, sine), rate, effort.applied
            # A damping force at the step's end is -c (v + Δv). Its -c v joins the force, and h c joins M's diagonal.
            own.force = effort.applied + (rest - position) * stiffness - viscous * rate
            in_solve = 0.0 if island.cfg.follows_mujoco else viscous
            own.diagonal, own.damping = armature + trace.dt * (in_solve + effort.implicit_damping), viscous
            trace.state("computed_effort", robot).at(index).set(effort.computed)
            trace.state("implicit_damping", robot).at(index).set(effort.implicit_damping)
    rows.add_mimics()
    return joints


def add_damping(trace: Trace, joint: Item, damping: Value) -> None:
    """Makes this much more of a joint's damping implicit, in N s/m or N m s/rad."""
    if trace.island.damps_afterwards:
        joint.damping = joint.damping + damping
    else:
        joint.diagonal = joint.diagonal + damping * trace.dt
