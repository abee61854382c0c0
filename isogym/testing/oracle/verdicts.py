"""How far an engine's step lies from MuJoCo's, and why."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from isogym.testing.oracle import reference
from isogym.testing.oracle.layout import GRAVITY
from isogym.testing.oracle.reference import AMENDMENTS, Amendment, Outcome

OUTLIER = 0.01
"""A step whose relative error is larger needs a cause."""
ROUNDING = 2e-3
"""The relative error that float32 can cause. A gap is off by some 1e-7 m, which the default stiffness of 2,600 / s²
turns, on a lever of 0.04 m, into 1e-3 of gravity's acceleration. A body may lie between two contacts."""
UNEXPLAINED = "unexplained"
_SAME_POINT, _SAME_NORMAL = 1e-4, 1e-3
"""m and rad."""
_TRUNCATIONS = 3.0
"""An explicit and an implicit step err to opposite sides, so by two truncations. Contacts' levers get one more."""


@dataclass(frozen=True)
class Explanation:
    """Of a converged step's error."""

    cause: str
    """Empty unless the step is an outlier."""
    residual: float
    """The relative error against MuJoCo with `amendments`."""
    force_residual: float
    amendments: tuple[Amendment, ...]
    allowance: float
    """The relative error that another integrator of the same order could make."""
    differing_pairs: list[str]
    """The bodies whose contact points or normals are not MuJoCo's."""


class Trial:
    """The step from one state, with MuJoCo's answer."""

    def __init__(self, model: Any, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self._model, self._state = model, (qpos, qvel)
        self._expected = reference.step(model, qpos, qvel)
        change = self._velocities(self._expected) - reference.velocities(model, qpos, qvel)
        self.scale = max(float(np.abs(change).max()), GRAVITY * model.opt.timestep)
        """The largest entry of MuJoCo's Δv, or that of a free fall, as things at rest have none."""

    def _velocities(self, outcome: Outcome) -> np.ndarray:
        return reference.velocities(self._model, outcome.qpos, outcome.qvel)

    def error(self, outcome: Outcome, expected: Outcome | None = None) -> float:
        """The largest difference in Δv, over `scale`. It is infinite if the engine diverged."""
        if not (np.isfinite(outcome.qpos).all() and np.isfinite(outcome.qvel).all()):
            return math.inf
        difference = self._velocities(outcome) - self._velocities(expected or self._expected)
        return float(np.abs(difference).max() / self.scale)

    def force_error(self, outcome: Outcome, expected: Outcome | None = None) -> float:
        """The largest difference in a body's net contact force, over the largest such force or the least weight."""
        forces = (expected or self._expected).contacts.forces
        scale = max(np.abs(forces).max(), GRAVITY * self._model.body_mass[self._model.body_weldid > 0].min())
        return float(np.nan_to_num(np.abs(outcome.contacts.forces - forces).max() / scale, nan=math.inf))

    def explain(self, outcome: Outcome) -> Explanation:
        """Each cause is tested: an amendment must remove the error, and a sensor must show the differing contact."""
        amendments, expected = self._nearest_reference(outcome)
        residual, force_residual = self.error(outcome, expected), self.force_error(outcome, expected)
        allowance = _TRUNCATIONS * reference.truncation(self._model, *self._state) / self.scale
        pairs = self._differing_pairs(outcome, expected)
        if max(self.error(outcome), self.force_error(outcome)) <= OUTLIER:
            cause = ""
        elif max(residual, force_residual) <= OUTLIER:
            cause = "by design: " + (", ".join(amendments[1:]) or (amendments[0] if self._model.nu else "integrator"))
        elif max(residual, force_residual) <= OUTLIER + allowance:
            cause = "by design: integrator"
        else:
            cause = "contact points" if pairs and math.isfinite(residual) else UNEXPLAINED
        return Explanation(cause, residual, force_residual, amendments, allowance, pairs)

    def _nearest_reference(self, outcome: Outcome) -> tuple[tuple[Amendment, ...], Outcome]:
        """With the fewest amendments that come within twice the least error."""
        first, *others = AMENDMENTS if self._model.nu else AMENDMENTS[:1]
        choices = [(first, *rest) for size in range(len(others) + 1) for rest in itertools.combinations(others, size)]
        steps = {(): self._expected} | {each: reference.step(self._model, *self._state, each) for each in choices}
        errors = {each: self.error(outcome, expected) for each, expected in steps.items()}
        least = min(errors.values())
        enough = min(2 * least, max(least, OUTLIER))
        return next((each, steps[each]) for each, error in errors.items() if error <= enough)

    def _differing_pairs(self, outcome: Outcome, expected: Outcome) -> list[str]:
        model, ours, theirs, names = self._model, outcome.contacts, expected.contacts, set()
        for pair in zip(*np.nonzero(np.isfinite(ours.normal_forces[..., 0])), strict=True):
            forces = ours.normal_forces[pair], theirs.normal_forces[pair]
            if not any(each.any() for each in forces) or self._has_closed_form(*pair):
                continue
            if all(each.any() for each in forces):
                turn = np.linalg.norm(np.subtract(*(each / np.linalg.norm(each) for each in forces)))
                if turn < _SAME_NORMAL and np.linalg.norm(ours.points[pair] - theirs.points[pair]) < _SAME_POINT:
                    continue
            names.add(" on ".join(model.body(body).name for body in sorted(pair, reverse=True)))
        return sorted(names)

    def _has_closed_form(self, first: int, second: int) -> bool:
        """A sphere touches a sphere, a capsule or a box at one point, on which no two narrow phases may disagree."""
        kinds = mujoco.mjtGeom
        both = [set(self._model.geom_type[self._model.geom_bodyid == body].tolist()) for body in (first, second)]
        simple = {int(each) for each in (kinds.mjGEOM_SPHERE, kinds.mjGEOM_CAPSULE, kinds.mjGEOM_BOX)}
        return {int(kinds.mjGEOM_SPHERE)} in both and both[0] | both[1] <= simple
