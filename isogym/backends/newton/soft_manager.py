"""`newton_vbd`: the rigid step, then the soft one between its two poses. Reactions reach the next rigid step."""

import itertools
from typing import Any

import warp as wp

from isogym.assets import ArticulationState, BaseArticulation, BaseDeformableObject, DeformableState
from isogym.backends.newton.cfg import NewtonVbdCfg
from isogym.backends.newton.manager import NewtonManager
from isogym.backends.newton.soft_solver import FREE, PINNED, SoftSolver
from isogym.errors import CapacityError
from isogym.math.device import xyz
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, struct_fields
from isogym.sim.faults import Faults
from isogym.sim.memory import bytes_within


@wp.struct
class Nodes:
    """One deformable's part of Newton's particle arrays, as `[env, node]` views. It is that object's `root_view`."""

    position: wp.array2d[wp.vec3]
    velocity: wp.array2d[wp.vec3]
    target: wp.array2d[wp.vec3]
    flags: wp.array2d[int]
    materials: wp.array3d[float]
    """Of its tetrahedra, or else its triangles."""
    nominal: wp.vec3
    """Their first three values, for a modulus of 1."""


@wp.struct
class Bodies:
    """One robot's part."""

    start: wp.array2d[wp.transform]
    end: wp.array2d[wp.transform]
    reactions: wp.array2d[wp.spatial_vector]
    friction: wp.array2d[float]


@wp.func(inline=True)
def _push_nodes(env: int, soft: DeformableState, nodes: Nodes) -> None:
    for node in range(soft.nodal_pos.shape[1]):
        nodes.position[env, node] = soft.nodal_pos[env, node]
        nodes.velocity[env, node] = soft.nodal_vel[env, node]
        nodes.target[env, node] = xyz(soft.kinematic_target[env, node])
        nodes.flags[env, node] = wp.where(soft.kinematic_target[env, node][3] == 0.0, PINNED, FREE)
    for element in range(nodes.materials.shape[1]):
        for part in range(3):
            nodes.materials[env, element, part] = nodes.nominal[part] * soft.youngs_modulus[env]


@wp.func(inline=True)
def _pull_nodes(env: int, soft: DeformableState, nodes: Nodes) -> None:
    for node in range(soft.nodal_pos.shape[1]):
        soft.nodal_pos[env, node] = nodes.position[env, node]
        soft.nodal_vel[env, node] = nodes.velocity[env, node]


@wp.func(inline=True)
def _into_env_frame(env: int, poses: wp.array2d[wp.transform], origins: wp.array[wp.vec3]) -> None:
    for body in range(poses.shape[1]):
        poses[env, body] = wp.transform(poses[env, body].p - origins[env], poses[env, body].q)


@wp.func(inline=True)
def _lend_reactions(
    env: int, robot: ArticulationState, bodies: Bodies, kept: wp.array2d[wp.spatial_vector], least_friction: float
) -> None:
    for body in range(kept.shape[1]):
        force, torque = wp.spatial_top(bodies.reactions[env, body]), wp.spatial_bottom(bodies.reactions[env, body])
        arm = wp.transform_vector(bodies.start[env, body], robot.body_com_pos_b[env, body])
        kept[env, body] = robot.external_wrench_w[env, body]
        robot.external_wrench_w[env, body] = kept[env, body] + wp.spatial_vector(force, torque - wp.cross(arm, force))
    for shape in range(robot.shape_friction.shape[1]):
        bodies.friction[env, shape] = wp.pow(wp.max(robot.shape_friction[env, shape], least_friction), 2.0)


@wp.func(inline=True)
def _restore(env: int, robot: ArticulationState, kept: wp.array2d[wp.spatial_vector]) -> None:
    for body in range(kept.shape[1]):
        robot.external_wrench_w[env, body] = kept[env, body]


@wp.func(inline=True)
def _forget(env: int, bodies: Bodies) -> None:
    for body in range(bodies.reactions.shape[1]):
        bodies.reactions[env, body] = wp.spatial_vector()


class NewtonVbdManager(NewtonManager):
    """Without deformables, it is `newton_mjwarp`."""

    cfg: NewtonVbdCfg
    soft_solver: Any = None
    nodes: dict[BaseDeformableObject, Nodes]

    def build(self) -> None:
        sim = self.sim
        self._moves_rigidly = any(robot.num_joints or not robot.is_fixed_base for robot in sim.articulations)
        if self._moves_rigidly or not sim.deformables:
            super().build()
        if sim.deformables:
            self._soft_faults = Faults(["contacts"], sim.device)
            with self._compiling():
                self.soft_solver = SoftSolver(sim.model, sim.num_envs, self.cfg, self._soft_faults.counts)
                self.soft_solver.step(sim.cfg.dt)
                self.soft_solver.reactions.zero_()
            self._bind_nodes()
            self._bind_bodies()

    def _part(self, struct: Any, first: int, count: int, **sources: Any) -> Any:
        for name, source in sources.items():
            values = wp.to_torch(source)
            rows = values[: len(values) // self.sim.num_envs * self.sim.num_envs].unflatten(0, (self.sim.num_envs, -1))
            if count:
                setattr(
                    struct, name, wp.from_torch(rows[:, first : first + count], struct_fields(struct._cls)[name].dtype)
                )
        return struct

    def _bind_nodes(self) -> None:
        solver, by_path = self.soft_solver, {each.prim_path: each for each in self.sim.deformables}
        model, state, self.nodes, firsts = solver.model, solver.state, {}, [0, 0, 0]
        for path, soft in self.sim.model.deformables.items():
            counts = [len(soft.points), len(soft.triangles), len(soft.tetrahedra)]
            arrays = {"position": state.particle_q, "velocity": state.particle_qd, "flags": model.particle_flags}
            nodes = self._part(Nodes(), firsts[0], counts[0], target=solver.control.particle_target_q, **arrays)
            kind, materials = (2, model.tet_materials) if counts[2] else (1, model.tri_materials)
            self._part(nodes, firsts[kind], counts[kind], materials=materials)
            nodes.nominal = wp.vec3(*(wp.to_torch(nodes.materials)[0, 0, :3] / soft.youngs_modulus).tolist())
            self.nodes[by_path[path]], firsts = nodes, [*map(sum, zip(firsts, counts, strict=True))]

    def _bind_bodies(self) -> None:
        solver, robots, self._bodies = self.soft_solver, self.sim.articulations, {}
        first_bodies = itertools.accumulate([0, *(each.num_bodies for each in robots)])
        first_shapes = itertools.accumulate([0, *(each.num_shapes for each in robots)])
        for robot, body, shape in zip(robots, first_bodies, first_shapes, strict=False):
            own = self._part(
                Bodies(), body, robot.num_bodies, start=solver.start, end=solver.end, reactions=solver.reactions
            )
            if robot.num_shapes:
                count = sum(each.num_shapes for each in robots) * self.sim.num_envs  # the ground's comes last
                self._part(own, shape, robot.num_shapes, friction=solver.model.shape_material_mu[:count])
            robot.data.allocate_external_wrenches()
            self._bodies[robot] = own, self.sim.zeros(robot.num_bodies, dtype=wp.spatial_vector)

    def _issue_poses(self, robot: BaseArticulation, poses: wp.array) -> None:
        robot.data.issue_link_poses(poses, None)
        self.sim.dispatcher.run(_into_env_frame, poses, self.sim.origins)

    def step(self) -> None:
        if self.soft_solver is None:
            return super().step()
        run, friction = self.sim.dispatcher.run, max(each.model.friction for each in self.nodes)
        for robot, (bodies, kept) in self._bodies.items():
            self._issue_poses(robot, bodies.start)
            run(_lend_reactions, robot.state, bodies, kept, friction)
        if self._moves_rigidly:
            super().step()
        for robot, (bodies, kept) in self._bodies.items():
            run(_restore, robot.state, kept)
            self._issue_poses(robot, bodies.end)
        for soft, nodes in self.nodes.items():
            run(_push_nodes, soft.state, nodes)
        run(_copy_gravity, self.sim.gravity, outputs=[self.soft_solver.model.gravity])
        self.sim.dispatcher.run_engine(self._step_soft, self.cfg.use_cuda_graph)
        for soft, nodes in self.nodes.items():
            run(_pull_nodes, soft.state, nodes)
            soft.issue_refresh(None)
        return None

    def _step_soft(self) -> None:
        self.soft_solver.step(self.sim.cfg.dt)

    def issue_reset(self, envs: ProxyArray) -> None:
        if self.is_built and self._moves_rigidly:
            super().issue_reset(envs)
        for bodies, _ in self._bodies.values() if self.soft_solver else ():
            self.sim.dispatcher.run(_forget, bodies, where=envs)

    def native_bytes(self) -> int:
        return bytes_within(self.soft_solver) + (super().native_bytes() if self._moves_rigidly else 0)

    def saved_arrays(self) -> Saved:
        bodies = self._bodies.values() if self.soft_solver else ()
        reactions = {f"reactions/{index}": own.reactions for index, (own, _) in enumerate(bodies)}
        return reactions | (super().saved_arrays() if self._moves_rigidly else {})

    def raise_faults(self) -> None:
        if self._moves_rigidly:
            super().raise_faults()
        if self.soft_solver and self._soft_faults.take():
            raise CapacityError("The deformables' nodes touch over 8 shapes each, and Newton dropped contacts.")

    def release(self) -> None:
        self.soft_solver = None
        super().release()


@wp.func(inline=True)
def _copy_gravity(env: int, gravity: wp.array[wp.vec3]) -> wp.vec3:
    return gravity[env]
