"""Which lines a scene has, and what acts along each. Its rows hold their structs' fields in order."""

import itertools
import math
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isogym.backends.physx.equalities import engine_holds, gains
from isogym.backends.physx.forces import lines as kinds
from isogym.errors import UnsupportedError
from isogym.model import (
    WORLD,
    Actuator,
    Compliance,
    Joint,
    JointCoupling,
    JointTransmission,
    Pulley,
    SceneModel,
    Site,
    SiteTransmission,
    SliderCrank,
    Tendon,
    TendonCoupling,
    TendonTransmission,
    Wrap,
    pose_vector,
)
from isogym.model.actuators import UNBOUNDED

_LEAST_SOFTNESS = 0.05
_LEAST_MOBILITY = 0.05
"""A row is stable while contacts leave its line this share of its freedom. So is one that they stop altogether."""
_MOST_DAMPING = 0.8
"""The share of its velocity that a row takes off in a step."""
_NO_SITE = Site(WORLD, np.eye(4))
_NO_COUPLING = (-1, -1, 0.0, (0.0,) * 5)


@dataclass
class Line:
    ratios: dict[int, float]
    """By column, for every one that it depends on."""
    tendon: int = -1
    is_direct: bool = False
    motors: list[tuple[Any, ...]] = field(default_factory=list)


class Layout:
    """Columns and bodies are numbered through the `robots` in turn."""

    def __init__(self, scene: SceneModel, dt: float) -> None:
        self._scene, self._dt, models = scene, dt, list(scene.articulations.values())
        tendons = {
            column: each
            for column, each in enumerate(scene.tendons)
            if not any(isinstance(part, Wrap) for part in each.route)  # one that wraps and acts has been refused
        }
        couplings = {
            column: each
            for column, (each, is_held) in enumerate(zip(scene.equalities, engine_holds(scene), strict=True))
            if isinstance(each, JointCoupling | TendonCoupling) and not is_held
        }
        parts: list[Any] = [*tendons.values(), *scene.actuators, *couplings.values()]
        limited = {index for index, model in enumerate(models) if any(map(_is_limited_ball, model.joints))}
        self.robots = sorted(limited.union(*map(scene.articulations_of, parts)))
        self.first_column: dict[int, int] = {}
        self.first_body: dict[int, int] = {}
        self.joints: list[Joint | None] = []
        """Each column's, or None for a root's."""
        self.owners: list[int] = []
        self.chains: list[set[int]] = []
        """The columns that move each body."""
        for robot in self.robots:
            self._add_robot(robot, models[robot])
        self.lines: list[Line] = []
        self.pieces: list[tuple[Any, ...]] = []
        self.rows: list[tuple[Any, ...]] = []
        self._softened: list[str] = []
        self._tendons = {each.path: self._tendon(column, each) for column, each in tendons.items()}
        activations = itertools.accumulate((each.dynamics != "none" for each in scene.actuators), initial=0)
        for column, (actuator, activation) in enumerate(zip(scene.actuators, activations, strict=False)):
            if actuator.enabled:
                self._actuator(column, actuator, activation)
        for column, coupling in couplings.items():
            self._coupling(column, coupling)
        for column, joint in enumerate(self.joints):
            if joint and _is_limited_ball(joint):
                line, span = self._on_ball(kinds.SWING, column, ()), (-math.inf, joint.max_angle - joint.limit_margin)
                self._row(joint.path, line, span, joint.limit_compliance or scene.limit_compliance)

        wrapping = [each.path for column, each in enumerate(scene.tendons) if column not in tendons]
        for paths, what in (
            (wrapping, "tendon(s) that wrap read a length of zero"),
            (self._softened, "limit(s) or coupling(s) are softer than their solref and solimp"),
        ):
            if paths:
                warnings.warn(f"On PhysX, {len(paths)} {what}. The first: {paths[0]}", stacklevel=2)

    @property
    def is_implicit(self) -> bool:
        """Whether any force depends on how the step ends."""
        laws = [(each.gain == "affine") * each.gain_parameters[2] for each in self._scene.actuators]
        laws += [(each.bias == "affine") * each.bias_parameters[2] for each in self._scene.actuators]
        return bool(self.rows) or any(laws) or any(each.damping for each in self._scene.tendons)

    def laws(self) -> list[tuple[Any, ...]]:
        rows, ends = [], itertools.accumulate(len(line.motors) for line in self.lines)
        for line, end in zip(self.lines, ends, strict=True):
            own = self._scene.tendons[line.tendon] if line.tendon >= 0 else Tendon("", "")
            is_cable = bool(own.route) and own.spring_range[0] == 0 < own.spring_range[1]
            passive = own.stiffness, own.spring_range, own.damping, is_cable
            rows.append((end - len(line.motors), end, own.actuator_force_range, line.is_direct, line.tendon, *passive))
        return rows

    def _add_robot(self, robot: int, model: Any) -> None:
        first, first_body, roots = len(self.joints), len(self.chains), 0 if model.fixed_base else 6
        self.first_column[robot], self.first_body[robot] = first, first_body
        self.joints += [None] * roots + model.joints
        self.owners += [first_body] * roots + [first_body + joint.body for joint in model.joints]
        for index, body in enumerate(model.bodies, start=first_body):
            own = {column for column in range(first, len(self.joints)) if self.owners[column] == index}
            self.chains.append(own | (self.chains[first_body + body.parent] if body.parent >= 0 else set()))

    def _column(self, path: str) -> int:
        return [joint and joint.path for joint in self.joints].index(path)

    def _line(self, ratios: dict[int, float], **options: Any) -> int:
        self.lines.append(Line(ratios, **options))
        return len(self.lines) - 1

    def _piece(self, kind: int, line: int, gear: Any, first: Site = _NO_SITE, second: Site = _NO_SITE) -> int:
        """Returns its line. The joints that carry both of its sites feel nothing."""
        frames: list[Any] = []
        chains = []
        for robot, body, pose in map(self._scene.locate, (first, second)):
            frames += [self.first_body[robot] + body if robot >= 0 else -1, pose_vector(pose)]
            chains.append(self.chains[frames[-2]] if robot >= 0 else set())
        self.lines[line].ratios |= dict.fromkeys(chains[0] ^ chains[1], 0.0)
        self.pieces.append((kind, line, *frames, [*gear, *[0.0] * (6 - len(gear))]))
        return line

    def _on_ball(self, kind: int, column: int, gear: Any) -> int:
        return self._piece(kind, self._line(dict.fromkeys(range(column, column + 3), 0.0)), gear)

    def _row(
        self,
        path: str,
        line: int,
        span: Any,
        compliance: Compliance,
        friction: float = 0.0,
        coupling: Any = _NO_COUPLING,
    ) -> None:
        """It meets outside forces a step late, so it can be only so stiff."""
        stiffness, damping, softness = stated = gains(compliance, self._dt)
        softness, damping = max(softness, _LEAST_SOFTNESS), min(damping, _MOST_DAMPING / self._dt)
        stiffness = min(stiffness, (softness + _LEAST_MOBILITY) * damping / self._dt)
        if (stiffness, damping, softness) != stated:
            self._softened.append(path)
        self.rows.append(
            (line, span, friction or math.inf, 0.0 if friction else stiffness, damping, softness, *coupling)
        )

    def _tendon(self, column: int, tendon: Tendon) -> int:
        if tendon.armature:
            raise UnsupportedError(f"PhysX has no tendon armature, and {tendon.path} has some. Use newton_mjwarp.")
        ratios: dict[int, float] = {}
        for path, ratio in tendon.joints:
            ratios[self._column(path)] = ratios.get(self._column(path), 0.0) + ratio
        line, share = self._line(ratios, tendon=column), 1.0
        for here, ahead in itertools.pairwise(tendon.route):
            if isinstance(here, Pulley):
                share = 1 / here.divisor
            elif isinstance(here, Site) and isinstance(ahead, Site):
                self._piece(kinds.STRETCH, line, [share], here, ahead)
        if tendon.is_limited:
            lower, upper = tendon.limits[0] + tendon.limit_margin, tendon.limits[1] - tendon.limit_margin
            span = (lower, upper) if lower < upper else ((lower + upper) / 2,) * 2
            self._row(tendon.path, line, span, tendon.limit_compliance)
        if tendon.friction:
            self._row(tendon.path, line, (0.0, 0.0), tendon.friction_compliance, tendon.friction)
        return line

    def _transmission(self, actuator: Actuator) -> tuple[int, float, Any]:
        """Its line, its length over that line's, and its gear on a rotation vector, where that is all of it."""
        gear = actuator.gear
        match actuator.transmission:
            case TendonTransmission(path):
                return self._tendons[path], gear[0], ()
            case JointTransmission(path, in_parent):
                joint = self.joints[column := self._column(path)]
                if joint and joint.kind != "ball":
                    return self._line({column: 1.0}, is_direct=True), gear[0], ()
                if in_parent:
                    return self._on_ball(kinds.TURN_IN_PARENT, column, gear[:3]), 1.0, gear[:3]
                return self._line(dict(enumerate(gear[:3], start=column))), 1.0, gear[:3]
            case SiteTransmission(site, None):
                return self._piece(kinds.SITE, self._line({}), gear, site), 1.0, ()
            case SiteTransmission(site, Site() as reference):
                line = self._piece(kinds.OFFSET, self._line({}), gear, site, reference)
                return line, 1.0, () if any(gear[:3]) else gear[3:]
            case SliderCrank(crank, slider, rod):
                return self._piece(kinds.CRANK, self._line({}), [rod], crank, slider), gear[0], ()
        raise TypeError(actuator.transmission)

    def _actuator(self, column: int, own: Actuator, activation: int) -> None:
        line, gear, turning = self._transmission(own)
        gain = own.gain_parameters[:3] if own.gain == "affine" else (own.gain_parameters[0], 0.0, 0.0)
        bias = own.bias_parameters[:3] if own.bias == "affine" else (0.0, 0.0, 0.0)
        is_filter, steps = own.dynamics.startswith("filter"), self._dt / max(own.dynamics_parameters[0], 1e-15)
        is_servo = (own.gain, own.bias, gain[0]) == ("fixed", "affine", -bias[1]) and not is_filter
        uptake = {"filter": steps, "filterexact": -math.expm1(-steps)}.get(own.dynamics, self._dt)
        law = gear, gain, bias, own.control_range, own.force_range, math.tau * math.hypot(*turning) * is_servo
        dynamics = -1 if own.dynamics == "none" else activation, own.activation_range, is_filter, uptake, own.acts_early
        self.lines[line].motors.append((column, *law, *dynamics))

    def _coupling(self, column: int, coupling: JointCoupling | TendonCoupling) -> None:
        def line_and_origin(path: str) -> tuple[int, float]:
            if isinstance(coupling, TendonCoupling):
                if path not in self._tendons:
                    raise UnsupportedError(
                        f"PhysX has no tendon wrapping, which {coupling.path} would need for {path}."
                    )
                return self._tendons[path], self._scene.tendons[self._scene.tendon_at(path)].reference_length
            joint: Any = self.joints[self._column(path)]
            return self._line({self._column(path): 1.0}), joint.reference

        line, origin = line_and_origin(coupling.follower)
        leader = line_and_origin(coupling.leader) if coupling.leader else (-1, 0.0)
        self._row(
            coupling.path,
            line,
            (origin, origin),
            coupling.compliance,
            coupling=(column, *leader, coupling.coefficients),
        )

    def bounds(self) -> list[tuple[float, float]]:
        """On what the actuators give each column."""
        return [joint.actuator_force_range if joint and self._scene.actuators else UNBOUNDED for joint in self.joints]

    def lifts(self) -> list[bool]:
        return [bool(joint and joint.actuator_compensates_gravity and self._scene.actuators) for joint in self.joints]


def _is_limited_ball(joint: Joint) -> bool:
    return joint.kind == "ball" and joint.axis == 0 and math.isfinite(joint.max_angle)
