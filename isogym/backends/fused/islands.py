"""What one generated step advances: a robot by itself, or all the robots whose bodies can touch."""

import itertools
from typing import Any

import numpy as np
import warp as wp

from isogym.assets.materials import mode_table
from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.collision.contact_list import new_contact_list
from isogym.backends.fused.collision.convex import ALL_KEPT
from isogym.backends.fused.collision.pairs import collide_pairs, combine_pairs
from isogym.backends.fused.collision.solids import make_solids, place_solids
from isogym.backends.fused.engine.step import generate_joint_step, generate_step
from isogym.sim.arrays import table
from isogym.usd.model import ShapePairs


class LoneRobot:
    max_contacts = 0

    def __init__(self, robot: Any, cfg: FusedCfg, overflows: wp.array) -> None:
        weights = robot.contact_weights()
        self._robot, self._step = robot, generate_step(robot.model, robot.step_options(cfg))
        robot.allocate(cfg, weights, self._step.memories[0], overflows)

    def issue_step(self) -> None:
        robot = self._robot
        robot.issue_collide(touches_bodies=False)
        arguments = (robot.state, robot.data.rated_motors or robot.data.motors, robot.solver, robot.contacts)
        robot.sim.dispatcher.run(self._step.function, *arguments, standalone=self._step.is_large)
        robot.issue_report()


class TouchingRobots:
    def __init__(self, robots: list[Any], pairs: ShapePairs, cfg: FusedCfg, overflows: wp.array) -> None:
        """`pairs` counts robots by their place in `robots`."""
        self.robots, self._sim, models = robots, robots[0].sim, [robot.model for robot in robots]
        weights = [robot.contact_weights() for robot in robots]
        self._step = generate_joint_step(models, [robot.step_options(cfg) for robot in robots], pairs)
        for robot, own, memory in zip(robots, weights, self._step.memories, strict=True):
            robot.allocate(cfg, own, memory, overflows)
        self._first_body = [0, *itertools.accumulate(robot.num_bodies for robot in robots)]
        self._first_shape = first = [0, *itertools.accumulate(robot.num_shapes for robot in robots)]
        shapes = [(first[a] + ours, first[b] + theirs) for (a, b), group in pairs.items() for ours, theirs in group]
        self._pairs = table(shapes, int, self._sim.device)
        every = [shape for model in models for shape in model.shapes]
        self._modes = mode_table(((every[a], every[b]) for a, b in shapes), self._sim.device)
        self._ends = table(np.cumsum([0, *map(len, pairs.values())]), int, self._sim.device)
        self._solids = make_solids(self._sim, models)
        self.max_contacts = cfg.max_contacts or 16 + ALL_KEPT * min(len(shapes), 2 * first[-1])
        sizes = len(pairs), self.max_contacts, self._step.pair_scratch_width
        self.contacts = new_contact_list(self._sim, models, *sizes, overflows)
        paths = [body.path for model in models for body in model.bodies]
        self._partner_of = [robot.partner_columns(paths) for robot in robots]

    def issue_step(self) -> None:
        run = self._sim.dispatcher.run
        for robot, *firsts in zip(self.robots, self._first_body, self._first_shape, strict=False):
            robot.issue_drives()
            run(place_solids, robot.state, robot.data.tree, self._solids, *firsts)
        for robot in self.robots:
            robot.issue_collide(touches_bodies=True)
        run(collide_pairs, self._solids, self._pairs, self._ends, self.contacts, standalone=True)
        if self._modes is not None:
            run(combine_pairs, self._solids, self._pairs, self._modes, self.contacts)
        own = [each for robot in self.robots for each in (robot.state, robot.solver, robot.contacts)]
        run(self._step.function, self.contacts, *own, standalone=True)
        for robot, first, partner_of in zip(self.robots, self._first_body, self._partner_of, strict=False):
            robot.issue_report()
            robot.issue_add_forces(self.contacts, first, partner_of)
