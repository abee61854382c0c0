"""Steps Newton's solver between a push of the canonical buffers and a pull."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import warp as wp

from isogym.backends.newton.cfg import NewtonBackendCfg, NewtonCfg
from isogym.configs import to_dict
from isogym.errors import CapacityError, UnsupportedError
from isogym.model import Feature
from isogym.sim import ChangeWatch, PhysicsManager, ProxyArray, SimulationContext
from isogym.sim.arrays import Saved
from isogym.sim.dispatch.cache import checked_cache
from isogym.sim.dispatch.compiler import progress_line
from isogym.sim.dispatch.programs import on_torch_stream
from isogym.sim.faults import Faults
from isogym.sim.memory import bytes_within


@contextlib.contextmanager
def _without_gradients() -> Iterator[None]:
    """Kernels that are defined meanwhile have no backward pass, which halves the time that they take to compile."""
    before, wp.config.enable_backward = wp.config.enable_backward, False
    try:
        yield
    finally:
        wp.config.enable_backward = before


with _without_gradients():
    from isogym.backends.newton import builder, faults
    from isogym.backends.newton.controls import Controls
    from isogym.backends.newton.scene_solver import SceneSolver
    from isogym.backends.newton.solver import NOTIFY, Solver
    from isogym.backends.newton.terrain_contacts import TerrainContacts


@wp.func(inline=True)
def _copy_flag(env: int, source: wp.array[wp.bool]) -> bool:
    return source[env]


class NewtonManager(PhysicsManager):
    package = "isogym.backends.newton"
    cfg: NewtonCfg
    solver: Solver

    def initialize(self, sim: SimulationContext) -> None:
        super().initialize(sim)
        context = builder.NewtonCloneContext(sim, self.cfg.continuous_collision, self.cfg.whole_hulls)
        sim.clone_contexts[builder.NewtonCloneContext] = context

    def needed_features(self) -> dict[Feature, str]:
        needed = super().needed_features()
        if self.cfg.ignore_restitution:
            needed.pop("restitution", None)
        return needed

    def build(self) -> None:
        sim, robots = self.sim, self.sim.articulations
        if all(robot.is_fixed_base and not robot.num_joints for robot in robots):
            raise UnsupportedError("'newton_mjwarp' needs something that can move. 'fused' takes a scene without.")
        self._capacities = builder.capacities(sim.model, self.cfg.solver_cfg, self.cfg.continuous_collision)
        self._dt = sim.cfg.dt / self.cfg.num_substeps
        options = to_dict(self.cfg.solver_cfg) | self._capacities
        options["use_speculative_contacts"] = self.cfg.continuous_collision
        if sim.cfg.deterministic and sim.device != "cpu":
            options["deterministic"] = wp.DeterministicMode.RUN_TO_RUN
        contacts, wrenches = any(each.contact_bodies for each in robots), any(each.wrench_bodies for each in robots)
        partners = sorted({path for robot in robots for path in robot.contact_partners})
        shapes = sim.num_envs * sum(robot.num_shapes for robot in robots)
        self._triangle_pairs = self.cfg.max_triangle_pairs or max(128 * shapes, 10**6)
        features = sim.model.features()
        with self._compiling():
            self._backend = sim.get_or_create_backend(NewtonBackendCfg())
            terrain = TerrainContacts(sim, self._backend.model) if "terrain" in features else None
            native = functools.partial(SceneSolver, sim.model)
            collides = builder.newton_collides(sim.model, self.cfg.continuous_collision)
            self.solver = Solver(
                self._backend, options, contacts, wrenches, partners, self._triangle_pairs, terrain, native, collides
            )
            if any(robot.state.contact_torque is not None for robot in robots):
                self.solver.report_torques()
            if any(robot.needs_pair_details for robot in robots):
                self.solver.report_pair_details()
            if any(robot.model.is_kinematic and robot.num_shapes for robot in robots):
                self.solver.carry_contacts()
            self._warm_up()
        starts: Counter[str] = Counter()
        for robot in robots:
            robot.bind(self.solver, starts, self._dt)
        has_controls = sim.model.actuators or sim.model.tendons or sim.model.equalities
        self._controls = Controls(sim, self.solver.native) if has_controls else None
        self._bouncing = [
            each for each in robots if not self.cfg.ignore_restitution and sim.model.can_bounce(each.model)
        ]
        self._watch = ChangeWatch(sim, *(robot.watched() for robot in robots))
        self._faults = Faults(faults.NAMES, sim.device)

    @contextlib.contextmanager
    def _compiling(self) -> Iterator[None]:
        device = self.sim.device
        with (
            progress_line(f"Compiling Newton's kernels for {device}, once; this takes minutes", after_seconds=5),
            checked_cache("wp_*"),
            _without_gradients(),
            on_torch_stream(device),
        ):
            yield

    def _warm_up(self) -> None:
        """Compile all that a step can launch, before any of it is captured."""
        for group in NOTIFY:
            self.solver.notify(group)
        self.solver.step(self._dt, with_reports=True)
        self.solver.reset()

    def step(self) -> None:
        robots, run, counts = self.sim.articulations, self.sim.dispatcher.run, self._faults.counts
        for substep in range(self.cfg.num_substeps):
            is_last = substep == self.cfg.num_substeps - 1
            if substep == 0:
                self._issue_inertias()
            for robot in robots:
                robot.issue_steady_drives()
            self._watch.issue_check("forces")
            for robot in robots:
                robot.issue_push(self._watch.envs["forces"])
                if robot in self._bouncing:
                    run(faults.count_restitution, robot.state, counts, where=self._watch.envs["forces"])
            if self._controls is not None:
                self._controls.issue_push()
            self.sim.dispatcher.run_engine(functools.partial(self._step_solver, is_last), self.cfg.use_cuda_graph)
            run(faults.count_overflows, self.solver.observables.overflow, counts)
            if self.solver.triangle_pairs is not None:
                run(faults.count_triangles, self.solver.triangle_pairs, self._triangle_pairs, counts)
            for robot in robots:
                robot.issue_pull(self._dt, with_reports=is_last)
            if self._controls is not None:
                self._controls.issue_pull()

    def _issue_inertias(self) -> None:
        """They go first, as the drives depend on them."""
        self._watch.issue_check("inertias")
        for robot in self.sim.articulations:
            robot.issue_inertias(self._watch.envs["inertias"])
        self.sim.dispatcher.run_engine(functools.partial(self._notify_if_changed, "inertias"), self.cfg.use_cuda_graph)

    def _step_solver(self, with_reports: bool) -> None:
        self._notify_if_changed("forces")
        self.solver.step(self._dt, with_reports)

    def _notify_if_changed(self, group: str) -> None:
        def notify() -> None:
            self.solver.notify(group)
            self._watch.flag[group].zero_()

        wp.capture_if(self._watch.flag[group], notify)

    def issue_reset(self, envs: ProxyArray) -> None:
        if self.is_built:
            self.sim.dispatcher.run(_copy_flag, envs, outputs=[self.solver.reset_mask])
            self.sim.dispatcher.run_engine(self.solver.reset, self.cfg.use_cuda_graph)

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

    def get_physics_sim_view(self) -> Any:
        """Newton's `SolverMuJoCo`."""
        self.sim.require_built()
        return self.solver.native

    def release(self) -> None:
        for robot in self.sim.articulations:
            robot.unbind()
        vars(self).pop("solver", None)
        self._controls = None
        super().release()
