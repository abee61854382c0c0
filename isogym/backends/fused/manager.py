"""Steps every articulation's kernel."""

from typing import Any

from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.islands import LoneRobot, TouchingRobots
from isogym.errors import CapacityError, UnsupportedError
from isogym.sim import PhysicsManager
from isogym.sim.arrays import Saved, saved_fields, under
from isogym.sim.faults import Faults

MAX_JOINTS = 64
MAX_SHAPES = 128
MAX_TOUCHING = 8
"""Articulations and objects whose bodies can touch. The code grows with the square of their number."""
_CARRIED = ("count", "key", "impulse")
"""What a step takes from the last one's contacts."""


class FusedManager(PhysicsManager):
    package = "isogym.backends.fused"
    applies_drag = True
    cfg: FusedCfg
    _touching: TouchingRobots | None = None

    def build(self) -> None:
        for model in self.sim.model.articulations.values():
            if len(model.joints) > MAX_JOINTS or len(model.shapes) > MAX_SHAPES:
                raise UnsupportedError(
                    f"{model.path} has {len(model.joints)} joints and {len(model.shapes)} colliders; "
                    f"'fused' takes up to {MAX_JOINTS} and {MAX_SHAPES}. Use newton_mjwarp or ovphysx."
                )
        robots, pairs = self.sim.articulations, self.sim.model.touching_pairs()
        touching = sorted({robot for both in pairs for robot in both})
        if len(touching) > MAX_TOUCHING or sum(robots[each].num_joints for each in touching) > MAX_JOINTS:
            raise UnsupportedError(
                f"'fused' takes up to {MAX_TOUCHING} articulations and objects that can touch, with {MAX_JOINTS} "
                f"joints in all, and this scene has {len(touching)}. Use newton_mjwarp."
            )
        self._faults = faults = Faults(["max_contacts"], self.sim.device)
        lone = [robot for index, robot in enumerate(robots) if index not in touching]
        self._islands: list[Any] = [LoneRobot(robot, self.cfg, faults.counts) for robot in lone]
        if touching:
            renumbered = {(touching.index(a), touching.index(b)): each for (a, b), each in pairs.items()}
            self._touching = TouchingRobots([robots[each] for each in touching], renumbered, self.cfg, faults.counts)
            self._islands.append(self._touching)
        self._capacity = max((each.max_contacts for each in (*robots, *self._islands)), default=0)

    def shared_contacts(self, robot: Any) -> list[Any]:
        """The lists of contacts between bodies that this robot has a part in."""
        return [self._touching.contacts] if self._touching and robot in self._touching.robots else []

    def step(self) -> None:
        for _ in range(self.cfg.num_substeps):
            for island in self._islands:
                island.issue_step()

    def saved_arrays(self) -> Saved:
        arrays = under("pairs", saved_fields(self._touching.contacts, *_CARRIED)) if self._touching else {}
        for index, robot in enumerate(self.sim.articulations):
            arrays |= under(
                str(index), saved_fields(robot.solver, "warm_start") | saved_fields(robot.contacts, *_CARRIED)
            )
        return arrays

    def raise_faults(self) -> None:
        if self._capacity and (found := self._faults.take()):
            raise CapacityError(
                f"'fused' dropped {found['max_contacts']} contact(s). "
                f"Raise sim.physics.max_contacts above {self._capacity}."
            )

    def release(self) -> None:
        self._islands, self._touching = [], None
        for articulation in self.sim.articulations:
            articulation.release_engine()
