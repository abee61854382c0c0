"""What every stage of the step writes with: the code, the island's tables, and the caller's arrays."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.ir import Array, Code, Node, Table, Value, equal

_MOST_IN_TURN = 12
"""An arm has nothing to deal to the lanes. Up to so many joints, one lane walks it, with its geometry folded in."""


class TableByEnv:
    """Several tables, which the envs take in turn. A column that is the same in all of them still folds."""

    def __init__(self, code: Code, tables: np.ndarray, folds: bool) -> None:
        self._code, self._tables, self._folds = code, tables, folds
        self._all = Table(code, np.concatenate(tables), folds=folds)
        self._of_row = functools.cache(lambda row: Table(code, tables[:, row]))

    def __getitem__(self, index: Value) -> Any:
        env, (count, rows) = self._code.setting("env", "int"), self._tables.shape[:2]
        turn = env - env // count * count
        return (
            self._of_row(index)[turn] if self._folds and not isinstance(index, Node) else self._all[turn * rows + index]
        )


class Trace:
    def __init__(self, code: Code, island: Island) -> None:
        self.code, self.island = code, island
        self.num_joints, self.num_robots = len(island.joints), len(island.robots)
        self.dt = code.setting("step.dt")
        self.carried = Array(code, "step.carried")
        self.parent = self.table(island.parents)
        self.is_floating = self.table(not model.fixed_base for model in island.models)
        self._joint_robot = self.table(joint.robot for joint in island.joints)
        self._joint_index = self.table(joint.index - number for number, joint in enumerate(island.joints))
        lanes = code.target.lanes
        self._in_turn = [joint for level in island.levels() for joint in level]
        self._is_narrow = lanes > 1 and self.num_joints <= min(_MOST_IN_TURN, 1.5 * len(island.levels()))
        rounds = [level[first : first + lanes] for level in island.levels() for first in range(0, len(level), lanes)]
        self._rounds = len(rounds)
        self._schedule = self.table(joint for each in rounds for joint in each + [-1] * (lanes - len(each)))

    def table(self, values: Iterable[Any], *, folds: bool = True) -> Table:
        return Table(self.code, list(values), folds=folds)

    def tables(self, tables: Sequence[Iterable[Any]], *, folds: bool = True) -> Table | TableByEnv:
        """One for each of `Island.by_env`."""
        values = np.array([list(each) for each in tables])
        is_shared = (values == values[0]).all()
        return Table(self.code, values[0], folds=folds) if is_shared else TableByEnv(self.code, values, folds)

    def table_by_env(self, rows: Callable[[Island], Iterable[Any]], *, folds: bool = True) -> Table | TableByEnv:
        """A table of what depends on the links' lengths or masses, which a `MultiAssetCfg` varies by env."""
        return self.tables([*map(rows, self.island.by_env)], folds=folds)

    def state(self, field: str, robot: Value) -> Array:
        """A field of a robot's `ArticulationState`."""
        if self.num_robots == 1 or (not isinstance(robot, Node) and robot == self.island.lead):
            return Array(self.code, f"robot.{field}")
        return Array(self.code, "step.robots", member=field, which=robot)

    def mechanisms(self, field: str) -> Array:
        """A field of the scene's `MechanismState`."""
        return Array(self.code, "step.mechanisms", member=field)

    def gravity(self) -> Any:
        return self.state("gravity", self.island.lead).vector(3)

    def robot_and_index(self, joint: Value) -> tuple[Value, Value]:
        return self._joint_robot[joint], joint + self._joint_index[joint]

    def is_lead(self, robot: Value) -> Value:
        return equal(robot, self.island.lead)

    def outward(self) -> Iterator[Value]:
        """Each joint after its parent. Those at one depth are dealt to the lanes."""
        return self._walk(0, self._rounds, 1)

    def inward(self) -> Iterator[Value]:
        """Each joint after its children."""
        return self._walk(self._rounds - 1, -1, -1)

    def _walk(self, start: int, stop: int, step: int) -> Iterator[Value]:
        code, lanes = self.code, self.code.target.lanes
        if self._is_narrow:
            with code.alone(), code.unrolled():
                yield from self._in_turn[::step]
            return
        code.sync()
        for turn in code.loop(start, stop, step):
            joint = self._schedule[turn * lanes + code.lane]
            with code.when(lanes == 1 or joint >= 0):
                yield joint
            code.sync()
