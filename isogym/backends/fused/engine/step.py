"""One semi-implicit step of an island, stage by stage.

Damping is implicit and all else explicit, as in MuJoCo's `implicitfast`. Only geometry is compiled in; no name or other
text from a robot's file reaches the generated code.
"""

from dataclasses import dataclass

import numpy as np

from isogym.backends.fused.engine.carried import Carried
from isogym.backends.fused.engine.contact_rows import ContactRows
from isogym.backends.fused.engine.contacts import Contacts
from isogym.backends.fused.engine.drives import Drives
from isogym.backends.fused.engine.factor import Factor
from isogym.backends.fused.engine.integration import advance_joints, advance_roots
from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.engine.joint_rows import JointRows
from isogym.backends.fused.engine.joints import read_joints
from isogym.backends.fused.engine.kinematics import Kinematics
from isogym.backends.fused.engine.loads import Loads
from isogym.backends.fused.engine.materials import Materials
from isogym.backends.fused.engine.reports import Reports
from isogym.backends.fused.engine.solver import Rows, solve
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Code, Records, Source, Target, print_source

_MIDPOINT_ROUNDS = 2


@dataclass(frozen=True)
class GeneratedStep:
    source: Source
    constants: dict[str, list[float]]
    carried: Carried
    contact_size: int


@np.errstate(invalid="ignore")  # a branch that is never taken is traced too, and may divide by a folded zero
def generate_step(island: Island, target: Target, most_listed: int) -> GeneratedStep:
    """It has room for `most_listed` contacts from detection."""
    trace = Trace(Code(target), island)
    materials, reports = Materials(trace), Reports(trace)
    carried = Carried(island, materials.contact_size)
    drives, joint_rows = Drives(trace, carried), JointRows(trace, carried)
    joints = read_joints(trace, drives, joint_rows)
    kinematics = Kinematics(trace, joints)
    middle = (
        _halfway(trace, joints, kinematics) if island.cfg.integrator == "midpoint" and island.joints else kinematics
    )
    loads = Loads(trace, middle, reports.carried)
    factor = Factor(trace, joints, kinematics, loads, drives)

    contacts = None
    kinds: list[JointRows | ContactRows] = [joint_rows] if island.joints else []
    if island.pairs or island.ground != "none":
        contacts = Contacts(trace, materials, carried, most_listed)
        contacts.find(kinematics)
        kinds.append(contact_rows := ContactRows(trace, contacts))
    rows = Rows(
        trace, factor, sum(each.capacity for each in kinds), sum(each.usual for each in kinds), joint_rows.count()
    )
    if contacts:
        contact_rows.group(rows)
        trace.code.sync()
    if kinds:
        with trace.code.unless_idle(rows.count.get() > 0):
            solve(trace, rows, kinds, contacts is not None and contact_rows.spare_the_joints())
            if island.joints:
                joint_rows.finish(joints, drives)
    if contacts:
        contacts.finish()
    reports.sum_contacts(contacts, kinematics)

    changes = factor.changes()
    reports.write_joint_wrenches(loads, changes)
    advance_joints(trace, joints, changes, drives)
    advance_roots(trace, changes, loads, carried)
    return GeneratedStep(print_source(trace.code), trace.code.constants, carried, materials.contact_size)


def _halfway(trace: Trace, joints: Records, kinematics: Kinematics) -> Kinematics:
    """With the velocities that their own products lead to in half a step. Taken there, those add no energy."""
    middle = kinematics
    for _ in range(_MIDPOINT_ROUNDS):
        loads = Loads(trace, middle, is_unforced=True)
        middle = Kinematics(trace, joints, Factor(trace, joints, kinematics, loads).changes())
    return middle
