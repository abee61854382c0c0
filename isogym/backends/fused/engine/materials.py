"""What two shapes make where they touch. The ground is the shape after the last."""

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.engine.softness import Softnesses
from isogym.backends.fused.engine.trace import Trace
from isogym.backends.fused.ir import Value, equal, maximum, minimum, select
from isogym.model import ContactSurface, Surface, contact_surface

LEAST_FRICTION = 1e-5
"""MuJoCo's least sliding friction. Torsional and rolling friction are divided by it, so it cannot be zero."""
_RULES: dict[str, Callable[[Value, Value], Value]] = {
    "average": lambda first, second: (first + second) * 0.5,
    "min": minimum,
    "multiply": lambda first, second: first * second,
    "max": maximum,
    "first": lambda first, _: first,
    "second": lambda _, second: second,
}


class _Touch(NamedTuple):
    surface: ContactSurface
    friction: float = -1.0
    """Of a pair that a file lists. Below zero, it follows from the two surfaces' own."""


def _touches(island: Island) -> tuple[list[int], dict[tuple[int, int], _Touch]]:
    """Each shape's kind of surface, and the contact of each two kinds that can meet."""
    scene, paired = island.scene, {path for both in island.scene.contact_pairs for path in both}
    surfaces: list[Any] = [*(shape.part for shape in island.shapes), scene.ground or Surface()]
    numbers: dict[Hashable, int] = {}
    keys = (
        each.path
        if getattr(each, "path", None) in paired
        else repr([getattr(each, field.name) for field in dataclasses.fields(Surface)])
        for each in surfaces
    )
    kinds = [numbers.setdefault(key, len(numbers)) for key in keys]
    grounded = [(number, -1) for number, shape in enumerate(island.shapes) if island.can_land(shape)]
    pairs = [*island.pairs, *(pair[::-1] for pair in island.pairs), *grounded]
    examples = {(kinds[a], kinds[b]): (surfaces[a], surfaces[b]) for a, b in pairs}
    return kinds, {
        key: _Touch(pair.surface, float(pair.friction))
        if (pair := scene.contact_pair(*both))
        else _Touch(contact_surface(*both, scene.contact_compliance))
        for key, both in examples.items()
    }


@dataclasses.dataclass(frozen=True)
class Material:
    """The law of one contact. `damping`, `stiffness` and `softness` are as `softness.py` defines them."""

    friction: Value
    restitution: Value
    twisting: np.ndarray
    """Torsional and rolling friction, m."""
    violation: Value
    """The gap less the margin."""
    damping: Value
    stiffness: Value
    softness: Value


class Materials:
    """Tables of how each two kinds of surface combine. Friction and restitution themselves are read for each env."""

    def __init__(self, trace: Trace) -> None:
        kinds, contacts = _touches(trace.island)
        touches = {each: number for number, each in enumerate(dict.fromkeys(contacts.values()))}
        self._surfaces = surfaces = [each.surface for each in touches]
        self._friction = trace.table(each.friction for each in touches)
        self.contact_size = 6 if any(each.dimension > 3 for each in surfaces) else 3
        self._trace, self._kind, self._kinds = trace, trace.table(kinds), max(kinds) + 1
        every = np.ndindex(self._kinds, self._kinds)
        self._surface = trace.table(touches[contacts[both]] if both in contacts else 0 for both in every)
        self._softnesses = Softnesses(trace, surfaces)
        self._lengths = trace.table(
            [each.margin * 1.0, each.torsional_friction, each.rolling_friction] for each in surfaces
        )
        self._is_frictionless = trace.table(each.frictionless for each in surfaces)
        shapes = trace.island.shapes
        self._owner = trace.table([shape.robot, shape.index] for shape in [*shapes, *shapes[:1]])

    def between(self, shape: Value, other: Value, gap: Value) -> Material:
        surface = self._surface[self._kind[shape] * self._kinds + self._kind[other]]
        friction, restitution = (self._combined(name, surface, shape, other) for name in ("friction", "restitution"))
        lengths, stated = self._lengths[surface], self._friction[surface]
        friction = select(stated < 0.0, friction, stated)
        if self.contact_size > 3:
            friction = maximum(friction, LEAST_FRICTION)
        violation, friction = gap - lengths[0], select(self._is_frictionless[surface], 0.0, friction)
        coefficients = self._softnesses.coefficients(surface, violation)
        return Material(friction, restitution, lengths[1:], violation, *coefficients)

    def _combined(self, name: str, surface: Value, shape: Value, other: Value) -> Value:
        trace = self._trace
        owners = self._owner[shape], self._owner[other]
        first, second = (trace.state(f"shape_{name}", robot).value(index) for robot, index in owners)
        second = select(other < len(trace.island.shapes), second, trace.code.setting(f"step.ground_{name}"))
        rules = [getattr(each, f"{name}_rule") for each in self._surfaces]
        used = sorted(set(rules))
        rule, value = trace.table(map(used.index, rules))[surface], _RULES[used[0]](first, second)
        for number, each in enumerate(used[1:], start=1):
            value = select(equal(rule, number), _RULES[each](first, second), value)
        return value
