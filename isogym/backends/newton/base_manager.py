"""What Newton's rigid solvers share: a step between a push of the canonical buffers and a pull."""

import abc
import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import warp as wp

from isogym.backends.newton.backend import NewtonBackend
from isogym.backends.newton.cfg import NewtonBackendCfg, NewtonBaseCfg
from isogym.errors import UnsupportedError
from isogym.sim import ChangeWatch, PhysicsManager, ProxyArray
from isogym.sim.dispatch.cache import checked_cache
from isogym.sim.dispatch.compiler import progress_line
from isogym.sim.dispatch.programs import on_torch_stream

if TYPE_CHECKING:
    from newton.solvers import SolverBase

    from isogym.backends.newton.assets.articulation import Articulation
    from isogym.backends.newton.base_solver import BaseSolver


@contextlib.contextmanager
def without_gradients() -> Iterator[None]:
    """Kernels that are defined meanwhile have no backward pass, which halves the time that they take to compile."""
    before, wp.config.enable_backward = wp.config.enable_backward, False
    try:
        yield
    finally:
        wp.config.enable_backward = before


@wp.func(inline=True)
def _copy_flag(env: int, source: wp.array[wp.bool]) -> bool:
    return source[env]


class BaseNewtonManager(PhysicsManager[NewtonBackend]):
    """Binds each robot to its part of Newton's arrays, and orders the work of a step. A subclass brings the solver."""

    package = "isogym.backends.newton"
    cfg: NewtonBaseCfg
    solver: "BaseSolver"

    @property
    def robots(self) -> list["Articulation"]:
        """The simulation's articulations, which the factory has made of Newton's class."""
        return cast("list[Articulation]", self.sim.articulations)

    def build(self) -> None:
        sim, robots = self.sim, self.robots
        if all(robot.is_fixed_base and not robot.num_joints for robot in robots):
            raise UnsupportedError(f"{self.cfg.name!r} needs something that can move. 'fused' takes a scene without.")
        self._dt = sim.cfg.dt / self.cfg.num_substeps
        with self._compiling():
            self._backend = backend = sim.get_or_create_backend(NewtonBackendCfg())
            self.solver = self._new_solver(backend)
            if any(robot.needs_pair_details for robot in robots):
                self.solver.report_pair_details()
            self.solver.warm_up(self._dt)
        starts: Counter[str] = Counter()
        for robot in robots:
            robot.bind(self.solver, starts, self._dt)
        self._watch = ChangeWatch(sim, *(robot.watched() for robot in robots))

    @abc.abstractmethod
    def _new_solver(self, backend: NewtonBackend) -> "BaseSolver":
        """The solver for the finalized model."""

    def _wanted_reports(self) -> tuple[bool, bool, list[str]]:
        """Whether sensors need contacts, whether they need joint wrenches, and the partners that they tell apart."""
        partners = sorted({path for robot in self.robots for path in robot.contact_partners})
        contacts = any(robot.contact_bodies for robot in self.robots)
        return contacts, any(robot.wrench_bodies for robot in self.robots), partners

    @contextlib.contextmanager
    def _compiling(self) -> Iterator[None]:
        device = self.sim.device
        with (
            progress_line(f"Compiling Newton's kernels for {device}, once; this takes minutes", after_seconds=5),
            checked_cache("wp_*"),
            without_gradients(),
            on_torch_stream(device),
        ):
            yield

    def step(self) -> None:
        robots, watch = self.robots, self._watch
        watch.issue_check("inertias")  # they go first, as the drives depend on them
        for robot in robots:
            robot.issue_inertias(watch.envs["inertias"])
        self._issue_weighing()
        for substep in range(self.cfg.num_substeps):
            is_last = substep == self.cfg.num_substeps - 1
            for robot in robots:
                robot.issue_steady_drives()
            watch.issue_check("forces")
            for robot in robots:
                robot.issue_push(watch.envs["forces"])
            self._issue_before_solver()
            self.sim.dispatcher.run_engine(functools.partial(self._step_solver, is_last), self.cfg.use_cuda_graph)
            for robot in robots:
                robot.issue_pull(self._dt, with_reports=is_last)
            self._issue_after_solver()

    @abc.abstractmethod
    def _issue_weighing(self) -> None:
        """Bring `solver.inverse_inertia` up to date in the envs whose inertias have changed."""

    @abc.abstractmethod
    def _issue_before_solver(self) -> None:
        """Push what only this solver takes."""

    def _step_solver(self, with_reports: bool) -> None:
        self.solver.step(self._dt, with_reports)

    @abc.abstractmethod
    def _issue_after_solver(self) -> None:
        """Count overflows, and pull what only this solver gives."""

    def issue_reset(self, envs: ProxyArray) -> None:
        """Clear what the solver remembers of these envs."""
        if self.is_built:
            self.sim.dispatcher.run(_copy_flag, envs, outputs=[self.solver.reset_mask])
            self.sim.dispatcher.run_engine(self.solver.reset, self.cfg.use_cuda_graph)

    def get_physics_sim_view(self) -> "SolverBase":
        """Newton's own solver, such as its `SolverMuJoCo`."""
        self.sim.require_built()
        return self.solver.native

    def release(self) -> None:
        for robot in self.robots:
            robot.unbind()
        vars(self).pop("solver", None)
        super().release()
