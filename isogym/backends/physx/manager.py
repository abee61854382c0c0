"""Steps ovphysx. No graph can hold that step, so the graphs go around it."""

import functools
import itertools
from typing import TYPE_CHECKING, cast

import torch
from pxr import UsdGeom

from isogym.assets import BaseDeformableObject
from isogym.backends.physx import authoring
from isogym.backends.physx.cfg import OvPhysxBackendCfg, PhysxCfg
from isogym.backends.physx.copies import isolated_copies
from isogym.backends.physx.deformables import warn_of_softness
from isogym.backends.physx.equalities import engine_holds, loops
from isogym.backends.physx.forces import LineForces
from isogym.backends.physx.loops import add_loops
from isogym.backends.physx.scene_settings import gpu_buffer_sizes, write_scene_settings
from isogym.backends.physx.soft_view import DeformableView
from isogym.errors import CapacityError, UnavailableError, UnsupportedError
from isogym.sim import ChangeWatch, ClonePlan, PhysicsManager, Simulation
from isogym.sim.arrays import Saved
from isogym.sim.dispatch.compiler import core_count

if TYPE_CHECKING:
    from isogym.backends.physx.assets.articulation import Articulation
    from isogym.backends.physx.runtime import OvPhysxBackend

_MIN_ENVS_FOR_THREADS = 64


class OvPhysxCloneContext:
    """Loads the scene with one copy for each env."""

    def __init__(self, sim: Simulation, backend_cfg: OvPhysxBackendCfg, continuous_collision: bool, dt: float) -> None:
        self._dt = dt
        self._sim, self._backend_cfg, self._continuous_collision = sim, backend_cfg, continuous_collision

    def replicate(self, plan: ClonePlan) -> None:
        sim, backend = self._sim, self._sim.get_or_create_backend(self._backend_cfg)
        starts = [robot.data.default_joint_pos.torch[0].cpu().numpy() for robot in sim.articulations]
        prototype = authoring.author_prototype(sim.model, sim.stage, plan.source, starts)
        add_loops(prototype, sim.model, plan.source, self._dt)
        if self._continuous_collision:
            authoring.anticipate_contacts(prototype)
        if sim.device == "cpu" or sim.model.features().keys() & {"sizes by env", "deformable objects"}:
            backend.load(isolated_copies(prototype, plan, sim.model))
        else:
            if loops(sim.model):  # on CUDA, their joints would not see the world's anchor move to its env
                UsdGeom.Xformable(prototype.GetPrimAtPath(plan.source)).AddTranslateOp().Set(
                    tuple(plan.origins[0].tolist())
                )
            backend.load(prototype)
            backend.clone(plan)


class OvPhysxManager(PhysicsManager["OvPhysxBackend"]):
    """Runs PhysX through ovphysx. Its native resource is the `OvPhysxBackend`."""

    package = "isogym.backends.physx"
    applies_drag = has_fixed_damping = True
    cfg: PhysxCfg
    soft_views: dict[BaseDeformableObject, DeformableView]
    _backend: "OvPhysxBackend"

    @property
    def _robots(self) -> list["Articulation"]:
        return cast("list[Articulation]", self.sim.articulations)

    def load_prototype(self) -> None:
        sim, self._dt = self.sim, self.sim.cfg.dt / self.cfg.num_substeps
        if sim.deformables and sim.device == "cpu":  # PhysX would log an error, and go on without them
            raise UnavailableError("'ovphysx' has cloth and soft bodies only on CUDA. On the CPU, use 'newton_vbd'.")
        warn_of_softness(sim.model, self.cfg)
        self._lines = LineForces(sim, self._dt)
        self._shapes = sum(robot.num_shapes for robot in sim.articulations)
        scene = sim.stage.GetPrimAtPath(sim.cfg.physics_prim_path)
        write_scene_settings(scene, self.cfg, sim.cfg, sim.num_envs, self._shapes)
        threads = sim.cfg.num_threads or core_count()
        backend_cfg = OvPhysxBackendCfg(sim.device, threads if sim.num_envs >= _MIN_ENVS_FOR_THREADS else 0)
        self._backend = sim.get_or_create_backend(backend_cfg)
        sim.clone_contexts[OvPhysxCloneContext] = OvPhysxCloneContext(
            sim, backend_cfg, self.cfg.continuous_collision, self._dt
        )

    def build(self) -> None:
        self._backend.warm_up()
        robots, active = self._robots, self.sim.mechanisms.equality_active
        for index, robot in enumerate(robots):
            robot.bind(self._backend, index, self._lines)
        switches = {"equalities": [active]} if any(engine_holds(self.sim.model)) else {}
        with torch.inference_mode(False):
            self.soft_views = {soft: DeformableView(self._backend, soft) for soft in self.sim.deformables}
        watched = [robot.watched() for robot in robots] + [view.watched() for view in self.soft_views.values()]
        self._watch = ChangeWatch(self.sim, {"state": []}, *watched, switches)

    def step(self) -> None:
        robots, watch = self._robots, self._watch
        for substep in range(self.cfg.num_substeps):
            is_last = substep == self.cfg.num_substeps - 1
            for group in watch.envs:
                watch.issue_check(group)
            for robot in robots:
                robot.issue_drives()
            self._lines.issue_forces()
            for robot in robots:
                robot.issue_push(watch)
            for view in self.soft_views.values():
                view.issue_push(self._dt)
            self.sim.dispatcher.run_engine(functools.partial(self._step_engine, is_last), capturable=False)
            for robot in robots:
                robot.issue_pull(self._dt, is_last)
            for view in self.soft_views.values():
                view.issue_pull()
            self._lines.issue_reports()
            watch.issue_accept("state")

    def _step_engine(self, with_reports: bool) -> None:
        flags = self._watch.flags.torch
        if changed := list(itertools.compress(self._watch.envs, flags.tolist())):
            self._check(changed)
            flags.zero_()
        for robot in self._robots:
            robot.send_parameters(changed, self._watch)
        # New mass frames reach the GPU only within a step. So one is taken, and undone.
        if rewinds := "links" in changed and self.sim.device != "cpu":
            self._backend.physx.step_sync(self._dt)
        for robot in self._robots:
            robot.send_state_and_forces(changed, of_every_env=rewinds)
        for view in self.soft_views.values():
            view.send(changed)
        self._backend.physx.step_sync(self._dt)
        for robot in self._robots:
            robot.receive(with_reports)
        for view in self.soft_views.values():
            view.receive()

    def _check(self, changed: list[str]) -> None:
        try:
            if "equalities" in changed:
                self._refuse_switches()
            for view in self.soft_views.values() if "pins" in changed else ():
                view.check_pins()
        except UnsupportedError:
            self._watch.forget()  # the other writes have not been sent, and the next step must find them again
            raise

    def _refuse_switches(self) -> None:
        scene, active = self.sim.model, self.sim.mechanisms.equality_active.numpy() != 0
        for equality, column in itertools.compress(zip(scene.equalities, active.T, strict=True), engine_holds(scene)):
            if (column != equality.active).any():
                raise UnsupportedError(
                    f"PhysX cannot switch a loop or a linear coupling on or off, so {equality.path} must stay as its "
                    "file has it. 'fused' and 'newton_mjwarp' can."
                )

    def saved_arrays(self) -> Saved:
        return self._lines.saved_arrays()

    def raise_faults(self) -> None:
        if counts := self._backend.overflows.counts:
            sizes, times = gpu_buffer_sizes(self.cfg, self.sim.num_envs, self._shapes), counts.total()
            settings = " and ".join(f"sim.physics.{name} above {sizes[name]}" for name in counts)
            counts.clear()
            raise CapacityError(f"PhysX dropped contacts {times} time(s). Raise {settings}.")

    def get_physics_sim_view(self) -> object:
        """The `ovphysx.PhysX` instance."""
        return self.backend.physx

    def release(self) -> None:
        for robot in self._robots:
            robot.unbind()
        self.soft_views = {}
        super().release()
