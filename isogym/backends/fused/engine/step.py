"""One semi-implicit step of one articulation, or of several that touch, as a per-env Warp function.

Damping is implicit and all else explicit, as in MuJoCo's `implicitfast`. Only the tree's geometry is compiled in; no
name or other text from the robot's file reaches the generated code.
"""

import functools
import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.drives import Motors, any_drive, implicit_drive, store_drive
from isogym.assets.rated_drives import RatedMotors, rated_drive
from isogym.backends.fused.collision.contact_list import ContactList
from isogym.backends.fused.engine.algebra import (
    NO_WRENCH,
    Wrench,
    cross,
    quat_from_vector,
    rotation_from_quat,
    turn_quat,
    vector_from_quat,
)
from isogym.backends.fused.engine.drag import with_drag
from isogym.backends.fused.engine.dynamics import MassFactor, bias_wrenches, generalized_forces
from isogym.backends.fused.engine.friction import LAWS
from isogym.backends.fused.engine.joint_rows import JointRow, MimicRow
from isogym.backends.fused.engine.joint_wrenches import joint_wrenches
from isogym.backends.fused.engine.kinematics import Tree
from isogym.backends.fused.engine.listed_contacts import ListedContacts
from isogym.backends.fused.engine.pair_contacts import PairContacts
from isogym.backends.fused.engine.plane_contacts import PlaneContacts
from isogym.backends.fused.engine.solver import Constraint, Solver, solve
from isogym.backends.fused.engine.solver_state import SolverState
from isogym.backends.fused.engine.tracer import Buffers, Code, Value, reciprocal, vector
from isogym.sim.dispatch.fusion import compile_source
from isogym.usd import ArticulationModel
from isogym.usd.model import CombineMode, ShapePairs

_MOST_JOINTS_INLINED = 3
_DRIVES = {"implicit": (implicit_drive, Motors), "plain": (any_drive, Motors), "rated": (rated_drive, RatedMotors)}


@dataclass(frozen=True)
class StepOptions:
    contacts: Literal["none", "plane", "listed"]
    """Against a plane, the step finds its own contacts. Else it reads the list that `collide` made."""
    friction_model: str
    contact_bodies: Collection[int]
    """Those whose contact force to report."""
    wrench_bodies: Collection[int]
    drives: Literal["implicit", "plain", "rated"]
    """The simplest kind that serves all its actuators."""
    ground_modes: Sequence[tuple[CombineMode, ...]] = ()
    """Each shape's combine modes against the ground."""


@dataclass(frozen=True)
class Memory:
    """Floats that one robot's step needs for each env."""

    warm_start_size: int
    scratch_width: int
    """For each listed contact."""


@dataclass(frozen=True)
class GeneratedStep:
    function: wp.Function
    memories: list[Memory]
    is_large: bool = True
    """A small step shares the task's kernel, where a launch of its own would cost more than its arithmetic."""
    pair_scratch_width: int = 0


class _RobotStep:
    """One robot's share: it traces the free motion and its own constraints, and after the solve their results."""

    def __init__(
        self, code: Code, names: Sequence[str], model: ArticulationModel, options: StepOptions, drives: str | None
    ) -> None:
        """`names` are those of its three structs. Without a table of `drives`, it reads what `issue_drives` stored."""
        robot, state, listed = (Buffers(code, name) for name in names)
        self._options, self.tree, dt = options, Tree(model, robot), state.setting("dt")
        tree = self.tree
        self._bias = _less_external_wrenches(
            tree, robot, with_drag(tree, bias_wrenches(tree, robot.vector("gravity", 3)), dt)
        )
        forces, added_diagonal = -generalized_forces(tree, self._bias), []
        for index, (joint, dof) in enumerate(zip(model.joints, tree.joint_dofs, strict=True)):
            viscous = robot.value("joint_viscous_friction", index)
            effort, damping = (
                code.let(f"{drives}.data[{index}][{part}]") if drives else robot.value(field, index)
                for part, field in ((1, "applied_effort"), (2, "implicit_damping"))
            )
            spring = (float(joint.spring_rest) - tree.joint_pos[index]) * float(joint.spring_stiffness)
            forces[dof.index] += effort + spring - viscous * dof.rate
            added_diagonal.append(robot.value("joint_armature", index) + dt * (viscous + damping))
        factor, slide = MassFactor(tree, added_diagonal), LAWS[options.friction_model]
        self.solver = solver = Solver(robot, state, factor, factor.whiten(forces * dt, tree.dofs))
        self._contacts = (
            ListedContacts(solver, tree, listed, slide)
            if options.contacts == "listed"
            else PlaneContacts(solver, tree, slide, options.ground_modes if options.contacts == "plane" else ())
        )
        self._rows: list[JointRow | MimicRow] = [
            *(JointRow(solver, joint, dof, tree.joint_pos[joint]) for joint, dof in enumerate(tree.joint_dofs)),
            *(MimicRow(solver, tree, index, joint.mimic) for index, joint in enumerate(model.joints) if joint.mimic),
        ]
        self.constraints: list[Constraint] = [*self._rows, self._contacts]

    def finish(self, from_bodies: Mapping[int, Wrench]) -> Memory:
        solver, tree, options, change = self.solver, self.tree, self._options, self.solver.velocity_change()
        for row in self._rows:
            row.finish()
        contact = self._contacts.finish(options.contact_bodies, bool(options.wrench_bodies))
        contact = contact | {body: each + contact.get(body, NO_WRENCH) for body, each in from_bodies.items()}
        carried = joint_wrenches(tree, options.wrench_bodies, change * reciprocal(solver.dt), self._bias, contact)
        for body, wrench in carried.items():
            solver.robot.vector_at("joint_wrench", 6, body).set([*wrench.force, *wrench.torque])
        _integrate(tree, solver.robot, change, solver.dt)
        return Memory(solver.warm_start_size, self._contacts.scratch_width)


def generate_step(model: ArticulationModel, options: StepOptions) -> GeneratedStep:
    """Its function takes the robot's state, its `Motors` or `RatedMotors`, its `SolverState` and its `ContactList`."""
    code = Code()
    step = _RobotStep(code, ("robot", "solver", "contacts"), model, options, "drives")
    solve([step.solver], step.constraints)
    memory = step.finish({})
    function = _native_function(code.text(), len(model.joints), options.drives)
    return GeneratedStep(function, [memory], options.contacts != "none" or len(step.tree.dofs) > _MOST_JOINTS_INLINED)


def generate_joint_step(
    models: Sequence[ArticulationModel], options: Sequence[StepOptions], pairs: ShapePairs
) -> GeneratedStep:
    """Its function takes the pairs' `ContactList`, then each robot's state, `SolverState` and `ContactList`."""
    code = Code()
    steps = [
        _RobotStep(code, [f"argument_{3 * index + part}" for part in (1, 2, 3)], model, own, None)
        for index, (model, own) in enumerate(zip(models, options, strict=True))
    ]
    solvers, trees = [step.solver for step in steps], [step.tree for step in steps]
    between = PairContacts(solvers, trees, pairs, Buffers(code, "argument_0"), LAWS[options[0].friction_model])
    solve(solvers, [*(each for step in steps for each in step.constraints), between])
    between.store_impulses()
    memories = [
        step.finish(between.wrenches(index) if options[index].wrench_bodies else {}) for index, step in enumerate(steps)
    ]
    return GeneratedStep(_joint_function(code.text(), len(models)), memories, pair_scratch_width=between.scratch_width)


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
    per_dt, positions = reciprocal(dt), vector(tree.joint_pos)
    moves = vector(rates[dof.index] * dt for dof in tree.joint_dofs)
    for index, each in enumerate(tree.model.joints):
        if each.kind != "ball":
            positions[index] += moves[index]
        elif each.axis == 0:
            turn = quat_from_vector(positions[index : index + 3])
            turned = turn_quat(turn, rotation_from_quat(turn) @ moves[index : index + 3])
            positions[index : index + 3] = vector_from_quat(turned)
    for joint, dof in enumerate(tree.joint_dofs):
        robot.at("joint_acc", joint).set(change[dof.index] * per_dt)
        robot.at("joint_vel", joint).set(rates[dof.index])
        robot.at("joint_pos", joint).set(positions[joint])


@functools.cache
def _native_function(text: str, num_joints: int, kind_of_drives: str) -> wp.Function:
    """The core's drives are inlined, and all are computed before any is stored, so that their loads overlap."""
    drive_joint, motors_type = _DRIVES[kind_of_drives]
    drive_table = wp.types.matrix((max(num_joints, 1), 3), float)

    @wp.func_native(text)
    def advance(
        env: int,
        robot: ArticulationState,
        solver: SolverState,
        contacts: ContactList,
        drives: drive_table,  # type: ignore[valid-type]
    ) -> None: ...

    @wp.func(inline=True)
    def physics_step(
        env: int,
        robot: ArticulationState,
        motors: motors_type,  # type: ignore[valid-type]
        solver: SolverState,
        contacts: ContactList,
    ) -> None:
        drives = drive_table()
        for joint in range(wp.static(num_joints)):
            drives[joint] = drive_joint(env, robot, motors, joint)
        for joint in range(wp.static(num_joints)):
            store_drive(env, robot, joint, drives[joint])
        advance(env, robot, solver, contacts, drives)

    return physics_step


@functools.cache
def _joint_function(text: str, robots: int) -> wp.Function:
    types = [ContactList, *[ArticulationState, SolverState, ContactList] * robots]
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return wp.func_native(text)(compile_source(f"advance_{digest}", "env", ["..."], [], types))
