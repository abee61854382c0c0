"""One step of an island, stage by stage.

Damping is implicit where the integrator says so, and all other forces are explicit. Only geometry is compiled in. No
name or other text from a robot's file reaches the generated code.
"""

from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.contact_rows import ContactRows
from isogym.backends.fused.engine.contacts import Contacts
from isogym.backends.fused.engine.damping import add_changes, damped_factor
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.integration import advance_joints, advance_roots, stage_roots
from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.engine.joint_rows import JointRows
from isogym.backends.fused.engine.joints import read_joints
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.materials import Materials
from isogym.backends.fused.engine.mechanisms import Layout, Mechanisms
from isogym.backends.fused.engine.mechanisms.weights import add_tendon_armature
from isogym.backends.fused.engine.reports import Reports
from isogym.backends.fused.engine.solver import Blocks, Rows, solve
from isogym.backends.fused.engine.stages import Stages
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Code, Records, Source, Target, print_source

_MIDPOINT_ROUNDS = 2


@dataclass(frozen=True)
class GeneratedStep:
    """A step's C++ text, with the tables and the sizes that its caller must allocate."""

    source: Source
    constants: dict[str, list[float]]
    carried: Carried
    contact_size: int


@np.errstate(invalid="ignore")  # a branch that is never taken is traced too, and may divide by a folded zero
def generate_step(island: Island, target: Target, most_listed: int) -> GeneratedStep:
    """Traces one step of the island, and prints it. It has room for `most_listed` contacts from detection."""
    trace, layout = Trace(Code(target), island), Layout(island)
    for each in layout.by_env if layout.inertias else ():
        add_tendon_armature(each)
    materials, reports = Materials(trace), Reports(trace)
    carried = Carried(island, materials.contact_size, len(layout.bounds))
    stages, drives, joint_rows = Stages(trace, carried), Drives(trace, carried), JointRows(trace, carried)
    joints = read_joints(trace, drives, joint_rows)
    kinematics = Kinematics(trace, joints)
    middle = (
        _halfway(trace, joints, kinematics) if island.cfg.integrator == "midpoint" and island.joints else kinematics
    )
    loads = Loads(trace, middle, reports.carried)
    mechanisms = Mechanisms(trace, layout, kinematics, joints, carried, stages) if layout.lines else None

    def find_contacts() -> Contacts | None:
        if not island.pairs and island.ground == "none":
            return None
        (found := Contacts(trace, materials, carried, most_listed)).find(kinematics)
        return found

    # Contacts that are found late share memory with the factor's work. Adhesion needs them before it.
    contacts = find_contacts() if layout.adhesions else None
    if mechanisms:
        mechanisms.forces.apply(joints, kinematics, loads)
        if contacts:
            mechanisms.forces.adhere(contacts, kinematics, loads)
    factor = Factor(trace, joints, kinematics, loads, drives, is_damped=not island.damps_afterwards)
    contacts = contacts or find_contacts()
    _constrain(trace, factor, joints, drives, joint_rows, mechanisms, contacts)
    reports.sum_contacts(contacts, kinematics)

    changes = factor.changes()
    if island.damps_afterwards:
        damped = damped_factor(trace, joints, kinematics, loads, drives, changes)
        if mechanisms:
            mechanisms.damp(damped, changes)
        add_changes(trace, changes, damped.changes())
    reports.write_joint_wrenches(loads, changes)
    advance_joints(trace, joints, changes, drives, stages, bool(layout.actuators))
    if stages.are_several:
        stage_roots(trace, changes, carried, stages)
    else:
        advance_roots(trace, changes, loads, carried)
    stages.finish()
    return GeneratedStep(print_source(trace.code), trace.code.constants, carried, materials.contact_size)


def _constrain(
    trace: Trace,
    factor: Factor,
    joints: Records,
    drives: Drives,
    joint_rows: JointRows,
    mechanisms: Mechanisms | None,
    contacts: Contacts | None,
) -> None:
    """Solves for all the impulses. The factor's `velocity` holds the free change before, and the whole change after."""
    line_rows = mechanisms.kinds if mechanisms else []
    kinds: list[Blocks] = [*[joint_rows] * bool(trace.num_joints), *line_rows]
    if contacts:
        kinds.append(contact_rows := ContactRows(trace, contacts))
    rows = Rows(
        trace, factor, sum(each.capacity for each in kinds), sum(each.usual for each in kinds), joint_rows.count()
    )
    for each in line_rows:
        each.take_rows(rows)
    if contacts:
        contact_rows.group(rows)
        trace.code.sync()
    if kinds:
        with trace.code.unless_idle(rows.count.get() > 0):
            solve(trace, rows, kinds, contacts is not None and not line_rows and contact_rows.spare_the_joints())
            if trace.num_joints:
                joint_rows.finish(joints, drives)
            for each in line_rows:
                each.finish()
    if contacts:
        contacts.finish()


def _halfway(trace: Trace, joints: Records, kinematics: Kinematics) -> Kinematics:
    """The kinematics at the velocities that the Coriolis and centrifugal forces alone lead to in half a step.

    Taken there, those forces add no energy. The implicit midpoint rule's `v½ = v + ½ h M⁻¹ c(v½)` is solved for v½ by
    fixed-point iteration, where c is those forces.
    """
    middle = kinematics
    for _ in range(_MIDPOINT_ROUNDS):
        loads = Loads(trace, middle, is_unforced=True)
        middle = Kinematics(trace, joints, Factor(trace, joints, kinematics, loads).changes())
    return middle
