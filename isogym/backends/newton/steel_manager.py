"""`newton_steel`: Newton's Steel solver, with hard contacts."""

import warnings

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.joint_space import JointSpace, make_joint_space, update_joint_space
from isogym.backends.newton.backend import NewtonBackend
from isogym.backends.newton.base_manager import BaseNewtonManager, without_gradients
from isogym.backends.newton.cfg import MJWarpSolverCfg, NewtonSteelCfg
from isogym.errors import CapacityError, UnsupportedError
from isogym.sim import Simulation
from isogym.sim.faults import Faults
from isogym.sim.memory import bytes_within

with without_gradients():
    from isogym.backends.newton import builder
    from isogym.backends.newton.exchange import NewtonArrays
    from isogym.backends.newton.steel_solver import SteelSolver

_FAULTS = ("overflow", "kinematic velocity")


@wp.func(inline=True)
def _weigh_joints(env: int, space: JointSpace, newton: NewtonArrays) -> None:
    """Invert the mass matrix in place, by Gauss-Jordan elimination, and keep the joints' part of its diagonal."""
    matrix, size = space.mass_matrix, space.mass_matrix.shape[1]
    for pivot in range(size):
        inverse = 1.0 / wp.max(matrix[env, pivot, pivot], 1e-12)
        matrix[env, pivot, pivot] = 1.0
        for column in range(size):
            matrix[env, pivot, column] = matrix[env, pivot, column] * inverse
        for row in range(size):
            if row != pivot:
                factor = matrix[env, row, pivot]
                matrix[env, row, pivot] = 0.0
                for column in range(size):
                    matrix[env, row, column] = matrix[env, row, column] - factor * matrix[env, pivot, column]
    roots = size - newton.dof.shape[0]
    for joint in range(newton.dof.shape[0]):
        newton.inverse_inertia[env, newton.dof[joint]] = matrix[env, roots + joint, roots + joint]
    for entry in range(size * size):  # `update_joint_space` leaves the entries that pair two branches as they are
        matrix[env, entry // size, entry % size] = 0.0


@wp.func(inline=True)
def _cancel_weights(env: int, robot: ArticulationState, space: JointSpace, newton: NewtonArrays) -> None:
    for body in range(newton.link.shape[0]):
        lift = robot.gravity[env] * (robot.body_mass[env, body] * (space.weight_share[body] - 1.0))
        newton.body_f[env, newton.link[body]] += wp.spatial_vector(lift, wp.vec3())


@wp.func(inline=True)
def _count_overflow(env: int, overflow: wp.array[wp.bool], counts: wp.array[int]) -> None:
    if overflow[env]:
        wp.atomic_add(counts, 0, 1)
        overflow[env] = False


@wp.func(inline=True)
def _count_motion(env: int, robot: ArticulationState, counts: wp.array[int]) -> None:
    if wp.length_sq(robot.root_velocity[env]) > 0.0:
        counts[1] = 1


class NewtonSteelManager(BaseNewtonManager):
    """Supplies what Steel lacks: the joints' apparent inertias for the drives, and bodies without gravity."""

    cfg: NewtonSteelCfg
    solver: SteelSolver
    solver_type: type[SteelSolver] = SteelSolver

    def initialize(self, sim: Simulation) -> None:
        super().initialize(sim)
        sim.clone_contexts[builder.NewtonCloneContext] = builder.NewtonCloneContext(sim)

    def build(self) -> None:
        if any(robot.state.contact_torque is not None for robot in self.robots):
            raise UnsupportedError("'newton_steel' does not report contact_torque. 'fused' and 'newton_mjwarp' do.")
        super().build()
        self._weightless = [robot for robot in self.robots if not all(body.has_gravity for body in robot.model.bodies)]
        for robot in self._weightless:
            robot.data.allocate_external_wrenches()  # so that each step writes `body_f` afresh
        self._spaces = {robot: make_joint_space(self.sim, robot.model)[0] for robot in self.robots}
        self._faults = Faults(_FAULTS, self.sim.device)

    def _new_solver(self, backend: NewtonBackend) -> SteelSolver:
        # Those within `contact_offset` count too, so there are more than under MuJoCo.
        self._room = self.cfg.max_contacts or 2 * builder.capacities(self.sim.model, MJWarpSolverCfg())["nconmax"]
        return self.solver_type(backend, self.sim, self.cfg, self._room, *self._wanted_reports())

    def _issue_weighing(self) -> None:
        run, changed = self.sim.dispatcher.run, self._watch.envs["inertias"]
        for robot, space in self._spaces.items():
            if robot.num_joints:
                run(update_joint_space, robot.state, self.sim.origins, robot.data.tree, space, where=changed)
                run(_weigh_joints, space, robot.arrays, where=changed)

    def _issue_before_solver(self) -> None:
        for robot in self._weightless:
            self.sim.dispatcher.run(_cancel_weights, robot.state, self._spaces[robot], robot.arrays)

    def _issue_after_solver(self) -> None:
        self.sim.dispatcher.run(_count_overflow, self.solver.overflow, self._faults.counts)
        for robot in self.robots:
            if robot.model.is_kinematic and robot.num_shapes:
                self.sim.dispatcher.run(_count_motion, robot.state, self._faults.counts)

    def native_bytes(self) -> int:
        solver = self.solver
        return bytes_within(solver.model, solver.state, solver.control, solver.contacts, solver.native)

    def raise_faults(self) -> None:
        found = self._faults.take()
        if "kinematic velocity" in found:
            warnings.warn(
                "'newton_steel' leaves out the velocity of a kinematic body, which so carries nothing along. "
                "'fused' and 'newton_mjwarp' take it.",
                stacklevel=2,
            )
        if "overflow" in found:
            raise CapacityError(f"Newton dropped contacts. Raise sim.physics.max_contacts above {self._room}.")
