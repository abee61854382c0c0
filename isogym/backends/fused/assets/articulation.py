"""An articulation that owns its generated step and its solver's memory."""

from isogym import assets
from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.engine.solver_state import SolverState, clear_warm_start, row_coefficients
from isogym.backends.fused.engine.step import GeneratedStep, generate_step
from isogym.backends.fused.engine.weights import contact_weights
from isogym.sim import ProxyArray
from isogym.sim.arrays import table


class Articulation(assets.Articulation):
    _step: GeneratedStep
    _solver: SolverState

    def build_engine(self, cfg: FusedCfg) -> None:
        scene, solver = self.sim.model, SolverState()
        weights = contact_weights(self.model, self.data.joint_armature.torch[0].tolist())
        self._step = generate_step(
            self.model, scene.ground is not None, cfg.friction_model, self.contact_bodies, self.wrench_bodies
        )
        solver.dt = self.sim.cfg.dt / cfg.num_substeps
        solver.iterations, solver.tolerance = cfg.iterations, cfg.tolerance
        solver.inverse_impratio = 1 / cfg.impratio
        solver.bounce_threshold = cfg.bounce_threshold_velocity
        solver.contact_row = row_coefficients(scene.contact_compliance, solver.dt)
        solver.limit_row = row_coefficients(scene.limit_compliance, solver.dt)
        if scene.ground is not None:
            solver.ground_height = scene.ground.height
            solver.ground_friction, solver.ground_restitution = scene.ground.friction, scene.ground.restitution
        solver.contact_weights = table(weights, float, self.device)
        solver.warm_start = self.sim.zeros(self._step.warm_start_size).warp
        self._solver = solver

    def release_engine(self) -> None:
        self._solver = SolverState()

    def issue_step(self) -> None:
        self.sim.dispatcher.run(self._step.function, self.state, self._solver, standalone=self._step.is_large)

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        self.sim.dispatcher.run(clear_warm_start, self._solver, where=envs)
