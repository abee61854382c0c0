"""Splits the scene into islands, and steps each."""

from typing import cast

from isogym.backends.fused.assets.articulation import Articulation
from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.islands import IslandStep
from isogym.errors import CapacityError, UnsupportedError
from isogym.sim import PhysicsManager
from isogym.sim.arrays import Saved
from isogym.sim.faults import Faults

MAX_JOINTS = 128
MAX_SHAPES = 1024
MAX_TOUCHING = 32
"""Articulations and objects that can touch or are tied together. A row spans all their degrees of freedom."""


class FusedManager(PhysicsManager):
    package = "isogym.backends.fused"
    applies_drag = True
    cfg: FusedCfg
    _islands: dict[tuple[int, ...], IslandStep]
    """Each island's step, by the indices of its robots."""

    @property
    def _robots(self) -> list[Articulation]:
        return cast(list[Articulation], self.sim.articulations)

    def build(self) -> None:
        robots, scene = self._robots, self.sim.model
        pairs = scene.touching_pairs()
        touching = tuple(sorted({robot for both in pairs for robot in both}))
        groups = [(index,) for index in range(len(robots)) if index not in touching] + [touching] * bool(touching)
        for part in (*scene.tendons, *scene.equalities, *scene.actuators):
            linked = set(scene.articulations_of(part))
            if len(joined := [group for group in groups if linked.intersection(group)]) > 1:
                groups = [*(group for group in groups if group not in joined), tuple(sorted(sum(joined, ())))]
        for group in groups:
            _require_within_limits([robots[index] for index in group])
        self._faults, self._islands = Faults(["max_contacts"], self.sim.device), {}
        for group in groups:
            own = {(group.index(a), group.index(b)): each for (a, b), each in pairs.items() if a in group}
            self._islands[group] = IslandStep([robots[index] for index in group], own, self.cfg, self._faults.counts)
        self._capacity = max((each.max_contacts for each in self._islands.values()), default=0)

    def step(self) -> None:
        for _ in range(self.cfg.num_substeps):
            for island in self._islands.values():
                for _ in range(4 if self.cfg.integrator == "rk4" else 1):
                    island.issue_step()

    def saved_arrays(self) -> Saved:
        return {
            name: each for group, island in self._islands.items() for name, each in island.saved_arrays(group).items()
        }

    def raise_faults(self) -> None:
        if self._capacity and (found := self._faults.take()):
            raise CapacityError(
                f"'fused' dropped {found['max_contacts']} contact(s). "
                f"Raise sim.physics.max_contacts above {self._capacity}."
            )

    def release(self) -> None:
        self._islands = {}
        for articulation in self._robots:
            articulation.issue_forget = None


def _require_within_limits(robots: list[Articulation]) -> None:
    what = robots[0].prim_path if len(robots) == 1 else "the articulations and objects that can touch"
    for kind, count, most in (
        ("articulations and objects that can touch", len(robots), MAX_TOUCHING),
        (f"joints in {what}", sum(robot.num_joints for robot in robots), MAX_JOINTS),
        (f"colliders in {what}", sum(robot.num_shapes for robot in robots), MAX_SHAPES),
    ):
        if count > most:
            raise UnsupportedError(f"'fused' takes up to {most} {kind}, and this scene has {count}. Use newton_mjwarp.")
