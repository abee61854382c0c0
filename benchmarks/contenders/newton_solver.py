"""Times one of Newton's solvers on a task's robot, or finds how many substeps it needs to move that robot rightly.

    python benchmarks/contenders/newton_solver.py TASK NUM_ENVS DEVICE steel --substeps 1
    python benchmarks/contenders/newton_solver.py TASK 8 cpu steel featherstone xpbd --search

A step is one graph: the task's physics steps under random actions, then a reset of the robots that have fallen. It has
no observations, rewards or sensors, so an env on that solver would be slower.
"""

import argparse
import math
from typing import Any

import numpy as np
import warp as wp
from timing import ACTION_BATCHES, time_steps

wp.config.enable_backward = False  # before Newton defines its kernels

import newton  # noqa: E402

from isogym.assets.actuators import configure_joints  # noqa: E402
from isogym.backends.newton.builder import new_builder, prototype_builder  # noqa: E402
from isogym.configs import resolve_matching_names_values  # noqa: E402
from isogym.model import Compliance, SceneModel  # noqa: E402
from isogym.tasks.launch import Launch  # noqa: E402
from isogym.usd.inspection import load_robot  # noqa: E402

_STEEL = {"enable_joint_limits": True, "joint_limit_activation_gap": 0.2, "warn_constraint_overflow": False}
SOLVERS: dict[str, tuple[str, dict[str, Any]]] = {
    "steel": ("SolverSteel", _STEEL),
    "steel_parallel": ("SolverSteel", _STEEL | {"parallel_tree": True, "friction_anchor_beta": 0.0}),
    "featherstone": ("SolverFeatherstone", {"angular_damping": 0.0}),
    "xpbd": ("SolverXPBD", {}),
    "semi_implicit": ("SolverSemiImplicit", {"angular_damping": 0.0}),
    "vbd": ("SolverVBD", {}),
    "kamino": ("SolverKamino", {}),
    "mujoco": ("SolverMuJoCo", {"njmax": 300, "nconmax": 64, "iterations": 10, "ls_iterations": 20}),
    "c_mujoco": ("SolverMuJoCo", {"use_mujoco_cpu": True, "cone": "elliptic", "impratio": 10.0}),
}
_IN_MAXIMAL_COORDINATES = {"xpbd", "semi_implicit", "vbd", "kamino"}
_FRICTION = 0.7
_CONTACT_GAP = 0.01
"""Of each shape, m. Newton's default of 0.1 would give its solvers many more contacts to solve."""
_CONTACTS_AN_ENV = 96
_CHECKED_SECONDS, _MOST_ERROR, _MOST_SUBSTEPS = 0.5, 0.1, 64


@wp.kernel
def _find_fallen(
    poses: wp.array2d[wp.transform], least_height: float, fallen: wp.array[wp.bool], counts: wp.array[int]
) -> None:
    env = wp.tid()
    upward = wp.quat_rotate(poses[env, 0].q, wp.vec3(0.0, 0.0, 1.0))[2]
    height = poses[env, 0].p[2]
    fallen[env] = not (least_height < height and height < 3.0 and upward > wp.static(math.cos(math.radians(70))))
    if fallen[env]:
        wp.atomic_add(counts, wp.where(height < 3.0 and height > -1.0, 0, 1), 1)


@wp.kernel
def _restore(fallen: wp.array[wp.bool], start: wp.array2d[float], values: wp.array2d[float]) -> None:
    env, index = wp.tid()
    if fallen[env]:
        values[env, index] = start[env, index]


class Robots:
    """A task's robot in each env, with the task's colliders, pairs, gains and actions, on one solver."""

    def __init__(self, task: str, num_envs: int, solver: str, substeps: int) -> None:
        cfg = Launch(task).env_cfg()
        self.num_envs, self._name, self._steps = num_envs, solver, cfg.decimation * substeps
        self._dt, self.step_seconds = cfg.sim.dt / substeps, cfg.sim.dt * cfg.decimation
        self._has_targets = hasattr(cfg, "terminations")
        if self._has_targets:
            fell_down = cfg.terminations.get("fell_down")
            self._least_height = fell_down.params["minimum_height"] if fell_down else 0.1
            self._scale = cfg.actions["joint_pos"].scale
        else:
            self._least_height, self._scale = cfg.termination_height, cfg.action_scale * cfg.joint_gears[".*"]
        self.model = model = self._build(cfg.scene.all_entities()["robot"])
        self._pipeline = self._contacts = None
        if "mujoco" not in solver:
            self._pipeline = newton.CollisionPipeline(model, rigid_contact_max=_CONTACTS_AN_ENV * num_envs)
            self._contacts = self._pipeline.contacts()
        kind, options = SOLVERS[solver]
        self._solver = getattr(newton.solvers, kind)(model, **options)
        self.state, self._next, self._control = model.state(), model.state(), model.control()
        newton.eval_fk(model, model.joint_q, model.joint_qd, self.state)
        self._fallen = wp.zeros(num_envs + 1, wp.bool)
        self.counts = wp.zeros(2, int)
        """Robots that have fallen, and that have diverged."""

    def _build(self, robot: Any) -> newton.Model:
        _, model = load_robot(robot.spawn)
        model.joints = configure_joints(model.joints, robot.actuators)
        one = prototype_builder(SceneModel({model.path: model}, None, Compliance(), Compliance()))
        ids, _, angles = resolve_matching_names_values(robot.init_state.joint_pos, [each.name for each in model.joints])
        one.joint_q[:3] = robot.init_state.pos
        for index, angle in zip(ids, angles, strict=True):
            one.joint_q[7 + index] = angle
        for dof, joint in enumerate(model.joints, start=6):
            one.joint_target_mode[dof] = int(newton.JointTargetMode.POSITION)
            one.joint_target_ke[dof], one.joint_target_kd[dof] = joint.stiffness, joint.damping
            one.joint_effort_limit[dof] = joint.effort_limit
        one.shape_material_mu[:] = [_FRICTION] * one.shape_count
        one.shape_gap[:] = [0.0 if "mujoco" in self._name else _CONTACT_GAP] * one.shape_count
        every = new_builder()
        if self._name == "kamino":
            newton.solvers.SolverKamino.register_custom_attributes(every)
        every.replicate(one, self.num_envs)
        every.add_ground_plane(cfg=newton.ModelBuilder.ShapeConfig(mu=_FRICTION, gap=one.shape_gap[0]))
        if self._name == "vbd":
            every.color()
        return every.finalize()

    def commands(self, actions: np.ndarray) -> list[wp.array]:
        """From `[steps, envs, joints]` within ±1, what `command` takes at each step."""
        start = self.model.joint_q if self._has_targets else wp.zeros_like(self.model.joint_qd)
        values = np.tile(start.numpy().reshape(self.num_envs, -1), (len(actions), 1, 1))
        values[..., -actions.shape[-1] :] += self._scale * actions
        return [wp.array(each.ravel(), float) for each in values]

    def command(self, values: wp.array) -> None:
        wp.copy(self._control.joint_target_q if self._has_targets else self._control.joint_f, values)

    def advance(self) -> None:
        """An even number of steps, so the two states end where they began."""
        for _ in range(self._steps):
            self.state.clear_forces()
            if self._pipeline is not None:
                self._pipeline.collide(self.state, self._contacts)
            self._solver.step(self.state, self._next, self._control, self._contacts, self._dt)
            self.state, self._next = self._next, self.state

    def reset_fallen(self) -> None:
        count, model, state = self.num_envs, self.model, self.state
        wp.launch(
            _find_fallen, count, [state.body_q.reshape((count, -1)), self._least_height, self._fallen, self.counts]
        )
        for start, values in ((model.joint_q, state.joint_q), (model.joint_qd, state.joint_qd)):
            rows = [each.reshape((count, -1)) for each in (start, values)]
            wp.launch(_restore, rows[0].shape, [self._fallen, *rows])
        newton.eval_fk(model, state.joint_q, state.joint_qd, state, mask=self._fallen[:count])
        self._solver.reset(state, self._fallen, flags=0)

    def joint_positions(self) -> np.ndarray:
        if self._name in _IN_MAXIMAL_COORDINATES:
            newton.eval_ik(self.model, self.state, self.state.joint_q, self.state.joint_qd)
        return self.state.joint_q.numpy().reshape(self.num_envs, -1)[:, 7:].copy()

    @property
    def num_joints(self) -> int:
        return self.model.joint_dof_count // self.num_envs - 6


def _graph_of(*work: Any) -> wp.Graph:
    with wp.ScopedCapture(force_module_load=False) as capture:
        for each in work:
            each()
    return capture.graph


def time_solver(task: str, num_envs: int, solver: str, substeps: int) -> None:
    robots, rng = Robots(task, num_envs, solver, substeps), np.random.default_rng(0)
    commands = robots.commands(rng.uniform(-1, 1, (ACTION_BATCHES, num_envs, robots.num_joints)))
    robots.command(commands[0])
    robots.advance()  # compiles
    robots.reset_fallen()
    graph, steps = _graph_of(robots.advance, robots.reset_fallen), 0

    def step(index: int) -> None:
        nonlocal steps
        robots.command(commands[index])
        wp.capture_launch(graph)
        steps += 1

    def describe() -> dict[str, float]:
        fallen, diverged = robots.counts.numpy() / (steps * num_envs)
        return {"ending_share": fallen, "diverged_share": diverged}

    time_steps(step, wp.synchronize, num_envs, describe)


def _joint_paths(robots: Robots, actions: np.ndarray, as_graph: bool) -> np.ndarray:
    path, graph = [], None
    for values in robots.commands(actions):
        robots.command(values)
        wp.capture_launch(graph) if graph else robots.advance()
        graph = graph or (_graph_of(robots.advance) if as_graph else None)
        path.append(robots.joint_positions())
    return np.array(path)


def search_substeps(task: str, num_envs: int, solvers: list[str]) -> None:
    """Double the substeps until the joints follow C MuJoCo's, as the robots land under random actions."""
    one = Robots(task, 1, "c_mujoco", 1)
    shape = (round(_CHECKED_SECONDS / one.step_seconds), num_envs, one.num_joints)
    actions = np.random.default_rng(0).uniform(-1, 1, shape)
    paths = [_joint_paths(Robots(task, 1, "c_mujoco", 1), actions[:, [env]], False) for env in range(num_envs)]
    expected = np.concatenate(paths, axis=1)
    print(f"{task}: the joints move by {(expected - one.joint_positions()).std():.3f} rad")
    for solver in solvers:
        for substeps in (2**power for power in range(_MOST_SUBSTEPS.bit_length())):
            path = _joint_paths(Robots(task, num_envs, solver, substeps), actions, True)
            error = np.sqrt(np.mean(np.square(path - expected)))
            print(f"{solver} with {substeps} substep(s): off by {error:.3f} rad", flush=True)
            if error < _MOST_ERROR:
                break


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in (("task", str), ("num_envs", int), ("device", str)):
        parser.add_argument(name, type=kind)
    parser.add_argument("solvers", nargs="+", choices=SOLVERS)
    parser.add_argument("--substeps", type=int, default=1, help="the solver's steps in one of the task's physics steps")
    parser.add_argument("--search", action="store_true", help="find the fewest substeps, and time nothing")
    arguments = parser.parse_args()
    wp.set_device(arguments.device)
    if arguments.search:
        search_substeps(arguments.task, arguments.num_envs, arguments.solvers)
    for solver in () if arguments.search else arguments.solvers:
        time_solver(arguments.task, arguments.num_envs, solver, arguments.substeps)
