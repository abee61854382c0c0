"""One island's generated step, with the memory and the detection that it needs."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState, ImplicitActuatorCfg, MechanismState
from isogym.assets.steady_drives import fade_ends
from isogym.backends.fused.assets.articulation import Articulation
from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.detection import GroundDetection, PairDetection
from isogym.backends.fused.engine.arguments import PartnerSums, StepArguments, forget_last_step
from isogym.backends.fused.engine.island import Drive, Island, Robot
from isogym.backends.fused.engine.step import generate_step
from isogym.backends.fused.launch import choose_target, step_function
from isogym.model import ShapePairs
from isogym.model.alternatives import each_alternative
from isogym.model.weights import weigh
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, saved_fields, table, uploaded

_MOST_DOFS_INLINED = 3
"""So small a step shares the task's kernel, where a launch of its own would cost more than its arithmetic."""
_COLUMNS_TOUCHED = 128
"""The extra room for contacts where each triangle of a height field gives one."""


class IslandStep:
    """Generates, allocates and launches the step of one island: robots that can touch, or are tied together."""

    def __init__(self, robots: Sequence[Articulation], pairs: ShapePairs, cfg: FusedCfg, overflows: wp.array) -> None:
        """`pairs` counts robots by their place in `robots`."""
        self.robots, self._sim = robots, (sim := robots[0].sim)
        first, dt = [0, *itertools.accumulate(robot.num_shapes for robot in robots)], sim.cfg.dt / cfg.num_substeps
        numbered = [(first[a] + ours, first[b] + theirs) for (a, b), own in pairs.items() for ours, theirs in own]
        self._island = island = Island([*map(_described, robots)], numbered, sim.model, cfg, dt, sim.num_envs)
        rooms = [16 + 4 * robot.num_shapes for robot in robots if island.ground == "listed" and robot.num_shapes]
        has_columns = cfg.follows_mujoco and any(shape.part.kind == "heightfield" for shape in island.shapes)
        rooms += [16 + 8 * min(len(numbered), first[-1]) + _COLUMNS_TOUCHED * has_columns] * bool(pairs)
        self.max_contacts = cfg.max_contacts or max(rooms, default=0)
        listed = sum(cfg.max_contacts or room for room in rooms)

        self._target = choose_target(island, sim.device, sim.dispatcher.num_envs)
        self._step = generate_step(island, self._target, listed)
        self._arguments = arguments = self._allocate(listed, overflows)
        self._detections: list[GroundDetection | PairDetection] = []
        shared = {"lookahead": dt * cfg.continuous_collision, "overflows": overflows, "as_mujoco": cfg.follows_mujoco}
        if island.ground == "listed":
            self._detections.append(GroundDetection(sim, robots, **shared))
            arguments.ground = self._detections[-1].meetings
        if pairs:
            own: dict[str, Any] = {"max_contacts": cfg.max_contacts, "multiccd": cfg.multiccd}
            self._detections.append(PairDetection(sim, robots, pairs, **shared, **own))
            arguments.pairs = self._detections[-1].meetings
        self._listed_states = b""
        for robot, spans in zip(robots, self._step.carried.spans, strict=True):
            robot.max_contacts = self.max_contacts
            robot.issue_forget = functools.partial(
                self._issue_forget, spans["warm_start"].start, spans["remainders"].stop
            )

    def _allocate(self, listed: int, overflows: wp.array) -> StepArguments:
        sim, cfg, step, arguments = self._sim, self._island.cfg, self._step, StepArguments()
        arguments.dt, arguments.iterations, arguments.tolerance = self._island.dt, cfg.iterations, cfg.tolerance
        arguments.inverse_impratio, arguments.bounce_threshold = 1 / cfg.impratio, cfg.bounce_threshold_velocity
        if ground := sim.model.ground:
            arguments.ground_height, arguments.ground_friction = ground.height, ground.friction
            arguments.ground_restitution = ground.restitution
        arguments.int_constants = table(step.constants["int"] or [0], int, sim.device)
        arguments.float_constants = table(step.constants["float"] or [0], float, sim.device)
        arguments.overflows, is_shared = overflows, self._target.lanes > 1
        self._carried = sim.zeros(step.carried.size, contiguous=is_shared)
        arguments.carried = self._carried.warp
        if step.source.far_size:
            arguments.far_memory = sim.zeros(step.source.far_size, contiguous=True).warp
        if listed:
            arguments.last_count = sim.zeros(dtype=wp.int32).warp
            arguments.last_keys = sim.zeros(listed, dtype=wp.int32, contiguous=is_shared).warp
            arguments.last_impulses = sim.zeros(listed, step.contact_size, contiguous=is_shared).warp
        if any(robot.contact_partners for robot in self.robots):
            arguments.partners = uploaded([_partner_sums(robot) for robot in self.robots], PartnerSums, sim.device)
        if sim.mechanisms.saved_arrays():
            arguments.mechanisms = uploaded([sim.mechanisms.state], MechanismState, sim.device)
        return arguments

    def _list_states(self) -> None:
        """Uploads the robots' states as one array, if they have changed.

        A state gains arrays when they are first used.
        """
        states: list[Any] = [robot.state for robot in self.robots]
        if len(states) > 1 and (now := b"".join(bytes(each.__ctype__()) for each in states)) != self._listed_states:
            self._listed_states, self._arguments.robots = now, uploaded(states, ArticulationState, self._sim.device)

    def issue_step(self) -> None:
        """Sends one engine step to the dispatcher: the other robots' drives, detection, and then the generated step."""
        island, target, source, lead = self._island, self._target, self._step.source, self.robots[self._island.lead]
        self._list_states()
        for robot in self.robots:
            if robot.num_joints and robot is not lead:
                robot.issue_drives()
        for detection in self._detections:
            detection.issue()
        is_implicit = all(isinstance(each, ImplicitActuatorCfg) for each in lead.cfg.actuators.values())
        drives = "rated" if lead.data.rated_motors else "implicit" if is_implicit else "plain"
        is_large = bool(self._detections) or island.ground != "none" or island.num_dofs > _MOST_DOFS_INLINED
        is_large |= target.gang > 1
        self._sim.dispatcher.run(
            step_function(source.text, target.threads, target.gang, lead.num_joints, drives),
            lead.state,
            lead.data.rated_motors or lead.data.motors,
            self._arguments,
            standalone=is_large,
            repeats=is_large and not self._detections,
            lanes=target.threads if source.block_size else 0,
            block_size=source.block_size,
            gang=target.gang,
        )

    def _issue_forget(self, first: int, end: int, envs: ProxyArray) -> None:
        self._sim.dispatcher.run(forget_last_step, self._arguments, first, end, where=envs)

    def saved_arrays(self, numbers: Sequence[int]) -> Saved:
        """What the step keeps for the next one, by name. `numbers` are the robots' indices in the scene."""
        arrays = {
            f"{number}/{name}": self._carried.torch[:, span.start : span.stop]
            for number, spans in zip(numbers, self._step.carried.spans, strict=True)
            for name, span in spans.items()
        }
        listed = saved_fields(self._arguments, "last_count", "last_keys", "last_impulses")
        return arrays | {f"{numbers[0]}/{name}": array for name, array in listed.items()}


def _described(robot: Articulation) -> Robot:
    """What the generator must know of a robot, as plain values."""
    rated = robot.data.rated_motors
    is_stabilized = np.zeros(robot.num_joints, bool) if rated is None else rated.is_stabilized.numpy()
    columns = robot.data.motors.is_implicit.numpy(), is_stabilized, fade_ends(robot.data)
    drives = [Drive(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]
    sensed = robot.contact_bodies, robot.wrench_bodies, robot.contact_partners, robot.needs_pair_details
    every = []
    for number, model in enumerate(each_alternative(robot.model)):
        armature = robot.data.joint_armature.torch[number % robot.sim.num_envs].tolist()
        weights = weigh(model, armature)
        every.append(Robot(model, drives, weights, armature, *sensed, robot.state.contact_torque is not None))
    return dataclasses.replace(every[0], others=every[1:])


def _partner_sums(robot: Articulation) -> PartnerSums:
    sums = PartnerSums()
    if robot.contact_partners:
        sums.forces = robot.pair_forces.warp
    if robot.contact_partners and robot.needs_pair_details:
        sums.frictions, sums.points = robot.pair_frictions.warp, robot.pair_points.warp
    return sums
