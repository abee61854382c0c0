"""`newton_mjwarp`: Newton's MuJoCo-Warp solver."""

import functools

import warp as wp

from isogym.backends.newton.backend import NewtonBackend
from isogym.backends.newton.base_manager import BaseNewtonManager, without_gradients
from isogym.backends.newton.cfg import NewtonCfg
from isogym.configs import to_dict
from isogym.errors import CapacityError
from isogym.model import Feature
from isogym.sim import Simulation
from isogym.sim.arrays import Saved
from isogym.sim.faults import Faults
from isogym.sim.memory import bytes_within

with without_gradients():
    from isogym.backends.newton import builder, faults
    from isogym.backends.newton.controls import Controls
    from isogym.backends.newton.scene_solver import SceneSolver
    from isogym.backends.newton.solver import Solver
    from isogym.backends.newton.terrain_contacts import TerrainContacts


class NewtonManager(BaseNewtonManager):
    """Adds MuJoCo's own parts to the shared step: its capacities, tendons, actuators and warm start."""

    cfg: NewtonCfg
    solver: Solver

    def initialize(self, sim: Simulation) -> None:
        super().initialize(sim)
        context = builder.NewtonCloneContext(sim, self.cfg.continuous_collision, self.cfg.whole_hulls)
        sim.clone_contexts[builder.NewtonCloneContext] = context

    def needed_features(self) -> dict[Feature, str]:
        needed = super().needed_features()
        if self.cfg.ignore_restitution:
            needed.pop("restitution", None)
        return needed

    def build(self) -> None:
        super().build()
        sim = self.sim
        has_controls = sim.model.actuators or sim.model.tendons or sim.model.equalities
        self._controls = Controls(sim, self.solver.native) if has_controls else None
        self._bouncing = [
            each for each in self.robots if not self.cfg.ignore_restitution and sim.model.can_bounce(each.model)
        ]
        self._faults = Faults(faults.NAMES, sim.device)

    def _new_solver(self, backend: NewtonBackend) -> Solver:
        sim, robots = self.sim, self.robots
        self._capacities = builder.capacities(sim.model, self.cfg.solver_cfg, self.cfg.continuous_collision)
        options = to_dict(self.cfg.solver_cfg) | self._capacities
        options["use_speculative_contacts"] = self.cfg.continuous_collision
        if sim.cfg.deterministic and sim.device != "cpu":
            options["deterministic"] = wp.DeterministicMode.RUN_TO_RUN
        shapes = sim.num_envs * sum(robot.num_shapes for robot in robots)
        self._triangle_pairs = self.cfg.max_triangle_pairs or max(128 * shapes, 10**6)
        terrain = TerrainContacts(sim, backend.model) if "terrain" in sim.model.features() else None
        native = functools.partial(SceneSolver, sim.model)
        collides = builder.newton_collides(sim.model, self.cfg.continuous_collision)
        solver = Solver(backend, options, *self._wanted_reports(), self._triangle_pairs, terrain, native, collides)
        if any(robot.state.contact_torque is not None for robot in robots):
            solver.report_torques()
        if any(robot.model.is_kinematic and robot.num_shapes for robot in robots):
            solver.carry_contacts()
        return solver

    def _issue_weighing(self) -> None:
        self.sim.dispatcher.run_engine(functools.partial(self._notify_if_changed, "inertias"), self.cfg.use_cuda_graph)

    def _issue_before_solver(self) -> None:
        changed = self._watch.envs["forces"]
        for robot in self._bouncing:
            self.sim.dispatcher.run(faults.count_restitution, robot.state, self._faults.counts, where=changed)
        if self._controls is not None:
            self._controls.issue_push()

    def _step_solver(self, with_reports: bool) -> None:
        self._notify_if_changed("forces")
        super()._step_solver(with_reports)

    def _issue_after_solver(self) -> None:
        run, counts = self.sim.dispatcher.run, self._faults.counts
        run(faults.count_overflows, self.solver.observables.overflow, counts)
        if self.solver.triangle_pairs is not None:
            run(faults.count_triangles, self.solver.triangle_pairs, self._triangle_pairs, counts)
        if self._controls is not None:
            self._controls.issue_pull()

    def _notify_if_changed(self, group: str) -> None:
        def notify() -> None:
            self.solver.notify(group)
            self._watch.flag[group].zero_()

        wp.capture_if(self._watch.flag[group], notify)

    def native_bytes(self) -> int:
        solver = self.solver
        return bytes_within(
            solver.model, solver.state, solver.control, solver.contacts, solver.native.mjw_data, solver.native.mjw_model
        )

    def saved_arrays(self) -> Saved:
        return {"warm_start": self.solver.native.mjw_data.qacc_warmstart}

    def raise_faults(self) -> None:
        found = self._faults.take()
        if found.pop("restitution", 0):
            raise self.unsupported("restitution", "Or leave each shape's restitution at 0, or set ignore_restitution.")
        if found.pop("max_triangle_pairs", 0):
            raise CapacityError(
                f"Newton dropped contacts. Raise sim.physics.max_triangle_pairs above {self._triangle_pairs}."
            )
        if found:
            settings = " and ".join(f"sim.physics.solver_cfg.{name} above {self._capacities[name]}" for name in found)
            raise CapacityError(
                f"Newton dropped contacts or constraints {max(found.values())} time(s). Raise {settings}."
            )

    def release(self) -> None:
        self._controls = None
        super().release()
