"""One semi-implicit step of one articulation, as a per-env Warp function.

Damping is implicit and all else explicit, as in MuJoCo's `implicitfast`. Only the tree's geometry is compiled in; no
name or other text from the robot's file reaches the generated code.
"""

import functools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.actuators import drive_joint, store_drive
from isogym.backends.fused.engine.algebra import Wrench, cross, rotation_from_quat, turn_quat
from isogym.backends.fused.engine.contacts import LinkContacts
from isogym.backends.fused.engine.dynamics import MassFactor, bias_wrenches, generalized_forces
from isogym.backends.fused.engine.friction import LAWS
from isogym.backends.fused.engine.joint_rows import JointRow
from isogym.backends.fused.engine.joint_wrenches import joint_wrenches
from isogym.backends.fused.engine.kinematics import Tree
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.solver_state import SolverState
from isogym.backends.fused.engine.tracer import Buffers, Code, Value, reciprocal, vector
from isogym.usd import ArticulationModel

_MOST_JOINTS_INLINED = 3


@dataclass(frozen=True)
class GeneratedStep:
    function: wp.Function
    warm_start_size: int
    is_large: bool
    """A small step shares the task's kernel, where a launch of its own would cost more than its arithmetic."""


def generate_step(
    model: ArticulationModel,
    has_ground: bool,
    friction_model: str,
    contact_bodies: Collection[int],
    wrench_bodies: Collection[int],
) -> GeneratedStep:
    """The step also reports the contact force on `contact_bodies` and the joint wrench of `wrench_bodies`."""
    code = Code()
    robot = Buffers(code, "robot")
    dt = Buffers(code, "solver").setting("dt")
    tree = Tree(model, robot)
    drives = [[code.let(f"drives.data[{joint}][{part}]") for part in range(3)] for joint in range(len(model.joints))]
    touching = sorted({shape.body for shape in model.shapes if has_ground and tree.links[shape.body].frame.chain})

    bias = _less_external_wrenches(tree, robot, bias_wrenches(tree, robot.vector("gravity", 3)))
    forces, added_diagonal = -generalized_forces(tree, bias), []
    for joint, dof in enumerate(tree.joint_dofs):
        viscous = robot.value("joint_viscous_friction", joint)
        _, effort, damping = drives[joint]
        forces[dof.index] += effort - viscous * dof.rate
        added_diagonal.append(robot.value("joint_armature", joint) + dt * (viscous + damping))
    factor = MassFactor(tree, added_diagonal)

    solver = Solver(code, robot, factor, factor.whiten(forces * dt, tree.dofs))
    contacts = {body: LinkContacts(solver, tree, body, LAWS[friction_model]) for body in touching}
    inverse_total_mass = reciprocal(sum(link.inertia.mass for link in tree.links))
    for link_contacts in contacts.values():
        link_contacts.prepare(inverse_total_mass)
    rows = [JointRow(solver, joint, dof, tree.joint_pos[joint]) for joint, dof in enumerate(tree.joint_dofs)]
    change = solver.solve([*rows, *contacts.values()])
    for row in rows:
        row.finish()
    impulses = {body: link_contacts.finish() for body, link_contacts in contacts.items()}

    per_dt = reciprocal(dt)
    contact = {body: Wrench(each.force * per_dt, each.torque * per_dt) for body, each in impulses.items()}
    for body in sorted(contact.keys() & set(contact_bodies)):
        robot.vector_at("contact_force", 3, body).set(contact[body].force)
        robot.vector_at("contact_normal_force", 3, body).set([0.0, 0.0, contact[body].force[2]])
    for body, wrench in joint_wrenches(tree, wrench_bodies, change * per_dt, bias, contact).items():
        robot.vector_at("joint_wrench", 6, body).set([*wrench.force, *wrench.torque])
    _integrate(tree, robot, change, dt)
    is_large = bool(touching) or len(tree.dofs) > _MOST_JOINTS_INLINED
    return GeneratedStep(_native_function(code.text(), len(model.joints)), solver.warm_start_size, is_large)


def _less_external_wrenches(tree: Tree, robot: Buffers, bias: list[Wrench]) -> list[Wrench]:
    net = [robot.code.variables([*wrench.force, *wrench.torque]) for wrench in bias]
    with robot.code.when(robot.setting("external_wrench_b.shape[0]", "int")):
        for body, link in enumerate(tree.links):
            in_link, in_world = (robot.vector(f"external_wrench_{axes}", 6, body).reshape(2, 3) for axes in "bw")
            net[body].add(-(in_link @ link.rotation.T + in_world).ravel())
    return [Wrench(*cells.get().reshape(2, 3)) for cells in net]


def _integrate(tree: Tree, robot: Buffers, change: np.ndarray, dt: Value) -> None:
    rates = vector(dof.rate for dof in tree.dofs) + change
    if not tree.model.fixed_base:
        velocity, spin = rates[:3], rates[3:6]
        orientation = turn_quat(tree.root_pose[3:], spin * dt)
        com = rotation_from_quat(orientation) @ robot.vector("body_com_pos_b", 3, 0)
        robot.vector_at("root_pose", 7).set([*(tree.root_pose[:3] + velocity * dt), *orientation])
        robot.vector_at("root_velocity", 6).set([*(velocity + cross(spin, com)), *spin])
    per_dt = reciprocal(dt)
    for joint, dof in enumerate(tree.joint_dofs):
        robot.at("joint_acc", joint).set(change[dof.index] * per_dt)
        robot.at("joint_vel", joint).set(rates[dof.index])
        robot.at("joint_pos", joint).set(tree.joint_pos[joint] + rates[dof.index] * dt)


@functools.cache
def _native_function(text: str, num_joints: int) -> wp.Function:
    """The core's drives are inlined, and all are computed before any is stored, so that their loads overlap."""
    drive_table = wp.types.matrix((max(num_joints, 1), 3), float)

    @wp.func_native(text)
    def advance(env: int, robot: ArticulationState, solver: SolverState, drives: drive_table) -> None:  # type: ignore[valid-type]
        ...

    @wp.func(inline=True)
    def physics_step(env: int, robot: ArticulationState, solver: SolverState) -> None:
        drives = drive_table()
        for joint in range(wp.static(num_joints)):
            drives[joint] = drive_joint(env, robot, joint)
        for joint in range(wp.static(num_joints)):
            store_drive(env, robot, joint, drives[joint])
        advance(env, robot, solver, drives)

    return physics_step
