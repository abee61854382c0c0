"""Which lines an island has, and what acts along each. All of this is known before the step is traced."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from isogym.backends.fused.engine.algebra import constant
from isogym.backends.fused.engine.island import Island
from isogym.errors import UnsupportedError
from isogym.model import (
    MUJOCO_COMPLIANCE,
    Actuator,
    Adhesion,
    Compliance,
    Connect,
    Equality,
    JointCoupling,
    JointTransmission,
    Pulley,
    Site,
    SiteTransmission,
    SliderCrank,
    Tendon,
    TendonCoupling,
    TendonTransmission,
    Weld,
    Wrap,
)

Part = TypeVar("Part", bound=Actuator | Tendon | Equality)


class Anchor(NamedTuple):
    """A pose on one of the island's frames. The world's frame and body are -1."""

    frame: int
    robot: int
    body: int
    pose: np.ndarray


class Gear(NamedTuple):
    """The part of a line that is `ratio` times a joint's position."""

    joint: int
    ratio: float


class Term(NamedTuple):
    """A wrench on a frame, which changes with the pose. Each has a slot of its own."""

    slot: int
    frame: int


@dataclass(eq=False)
class Line:
    """A unit force along it is an effort on each of its `gears`, and a wrench for each of its `terms`."""

    number: int
    gears: list[Gear]
    terms: list[Term]
    is_internal: bool
    """Whether its wrenches add up to nothing."""
    tendon: int = -1
    """Its column in the scene's arrays."""
    actuators: list[int] = field(default_factory=list)


class Stretch(NamedTuple):
    """Of a spatial tendon: from one anchor to the next, perhaps round a shape. Each has its frame's slot."""

    start: int
    end: int
    start_slot: int
    end_slot: int
    share: float
    shape: int = -1
    shape_slot: int = 0
    side: int = -1
    radius: float = 0.0
    is_sphere: bool = False


class Pair(NamedTuple):
    """A line between two anchors, whose slots are `slot` and the next. A join has several, from `line` on."""

    line: int
    slot: int
    first: int
    second: int
    gear: np.ndarray
    """What its kind makes of up to six numbers."""


class Coupling(NamedTuple):
    """An equality's row: `line`'s length, less a polynomial of `leader`'s, stays at `origin`."""

    equality: int
    compliance: Compliance
    line: int
    origin: float = 0.0
    leader: int = -1
    leader_origin: float = 0.0
    coefficients: tuple[float, ...] = (0.0,) * 5
    is_join: bool = False


class Bound(NamedTuple):
    """A limit on a line's length, margin included, or else its dry friction."""

    line: int
    compliance: Compliance
    lower: float = -math.inf
    upper: float = math.inf
    friction: float = 0.0


class Layout:
    """An island's lines, with the tables of their geometry and of what acts along them."""

    def __init__(self, island: Island) -> None:
        self.island, scene = island, island.scene
        self.anchors: list[Anchor] = []
        self.lines: list[Line] = []
        self.slots = 0
        self.routes: dict[int, list[Stretch]] = {}
        self.pairs: dict[str, list[Pair]] = {}
        """By the kind of their geometry."""
        self.couplings: list[Coupling] = []
        self.bounds: list[Bound] = []
        self.actuators: dict[int, Actuator] = {}
        """By their columns."""
        self.adhesions: dict[int, int] = {}
        """The body of each such line."""
        self.lifts: dict[int, list[int]] = {}
        """The lines of bodies' gravity compensation, each with the joints whose actuators are charged for it."""
        self.damped_alone: dict[int, set[int]] = {}
        """For a line, the joints that take its implicit damping on their diagonals."""
        self.dampers: dict[int, int] = {}
        """The lines whose rows take the rest, each with the line that it is a part of."""
        self.inertias: dict[int, int] = {}
        """The same, for the rows of tendons' armature."""
        paths = [model.path for model in scene.articulations.values()]
        self._robots = {paths.index(model.path): robot for robot, model in enumerate(island.models)}
        self._joint_lines: dict[int, Line] = {}
        self._alternative = 0
        """Of the robot whose part is being added."""
        self._tendons = {each.path: self._tendon(column, each) for column, each in self._ours(scene.tendons)}
        for column, actuator in self._ours(scene.actuators):
            self.actuators[column] = actuator
            self._transmission(actuator).actuators.append(column)
        for column, equality in self._ours(scene.equalities):
            if isinstance(equality, Connect | Weld):
                self._join(column, equality)
            elif isinstance(equality, JointCoupling | TendonCoupling):
                self._couple(column, equality)
        self._add_ball_limits()
        self._add_root_frictions()
        self._add_lifts()
        for line in list(filter(self._is_damped, self.lines)):
            self._add_dampers(line)
        for line in (each for each in self._tendons.values() if scene.tendons[each.tendon].armature):
            parts = self._split(line, least_gears=1) if island.cfg.follows_mujoco else [line]
            self.inertias |= {part.number: line.number for part in parts}

    def _ours(self, parts: Sequence[Part]) -> Iterator[tuple[int, Part]]:
        """The parts that belong to this island, each with its column.

        One that is wholly on the world goes with robot 0.
        """
        for column, part in enumerate(parts):
            if (owner := next(iter(self.island.scene.articulations_of(part)), 0)) in self._robots:
                self._alternative = self.island.alternatives[self._robots[owner]]
                yield column, part

    @functools.cached_property
    def by_env(self) -> list["Layout"]:
        """For each of `Island.by_env`. Only their anchors' poses differ."""
        return [self, *map(Layout, self.island.by_env[1:])]

    def chain(self, frame: int) -> list[int]:
        """The frames from this one to its root. The world has none."""
        parents = self.island.parents
        return [] if frame < 0 else [frame, *self.chain(parents[frame])] if frame < len(parents) else [frame]

    def exerts_force(self, line: Line) -> bool:
        """Whether a line has a force of its own, besides any impulse from its rows."""
        tendon = self.island.scene.tendons[line.tendon] if line.tendon >= 0 else None
        return bool(line.actuators or line.number in self.lifts or (tendon and (tendon.stiffness or tendon.damping)))

    def _add_line(self, gears: list[Gear], terms: list[Term], is_internal: bool = True) -> Line:
        self.lines.append(Line(len(self.lines), gears, terms, is_internal))
        return self.lines[-1]

    def _terms(self, frames: list[int]) -> list[Term]:
        self.slots += len(frames)
        return [Term(*each) for each in enumerate(frames, start=self.slots - len(frames))]

    def _anchor(self, site: Site) -> int:
        place = self.island.scene.locate(site, self._alternative)
        if place.articulation < 0:
            return self._add_anchor(Anchor(-1, self.island.lead, -1, place.pose))
        return self._on_body(self.island.first_body[self._robots[place.articulation]] + place.body, place.pose)

    def _on_body(self, number: int, pose: np.ndarray) -> int:
        body = self.island.bodies[number]
        return self._add_anchor(Anchor(body.frame, body.robot, number, constant(body.pose @ pose)))

    def _add_anchor(self, anchor: Anchor) -> int:
        self.anchors.append(anchor)
        return len(self.anchors) - 1

    def joint(self, path: str) -> int:
        articulation, index = self.island.scene.joint_at(path)
        return self.island.first_joint[self._robots[articulation]] + index

    def _joint_line(self, joint: int) -> Line:
        if joint not in self._joint_lines:
            self._joint_lines[joint] = self._add_line([Gear(joint, 1.0)], [])
        return self._joint_lines[joint]

    def _pair(self, kind: str, anchors: list[int], gear: list[float], frames: list[int], rows: int = 1) -> Line:
        """Adds `rows` lines of one kind of geometry, and returns the first. With several frames, they are internal."""
        lines = [self._add_line([], self._terms(frames), len(frames) > 1) for _ in range(rows)]
        padded = np.array([*gear, *[0.0] * (6 - len(gear))], float)
        own = Pair(lines[0].number, lines[0].terms[0].slot, anchors[0], anchors[-1], padded)
        self.pairs.setdefault(kind, []).append(own)
        return lines[0]

    def _frames(self, anchors: list[int]) -> list[int]:
        return [self.anchors[each].frame for each in anchors]

    def _tendon(self, column: int, tendon: Tendon) -> Line:
        if tendon.armature and any(isinstance(each, Wrap) for each in tendon.route):
            raise UnsupportedError(f"{tendon.path} wraps round a shape, so it can have no armature, as in MuJoCo.")
        gears = [Gear(self.joint(path), float(ratio)) for path, ratio in tendon.joints]
        line = self._route(tendon) if tendon.route else self._add_line(gears, [])
        line.tendon, (lower, upper), margin = column, tendon.limits, tendon.limit_margin
        if tendon.is_limited:
            self.bounds.append(Bound(line.number, tendon.limit_compliance, lower + margin, upper - margin))
        if tendon.friction:
            self.bounds.append(Bound(line.number, tendon.friction_compliance, friction=tendon.friction))
        return line

    def _route(self, tendon: Tendon) -> Line:
        sites = [each.frame if isinstance(each, Wrap) else each for each in tendon.route]
        anchors = [self._anchor(each) if isinstance(each, Site) else -1 for each in sites]
        terms = self._terms(sorted(set(self._frames([each for each in anchors if each >= 0]))))
        slots = {term.frame: term.slot for term in terms}
        line, share, stretches = self._add_line([], terms), 1.0, []
        for index, (here, ahead) in enumerate(itertools.pairwise(tendon.route)):
            if isinstance(here, Wrap) and isinstance(ahead, Wrap):
                raise UnsupportedError(f"'fused' needs a site between two wrapping shapes, and {tendon.path} has none.")
            if isinstance(here, Pulley):
                share = 1 / here.divisor
            elif isinstance(here, Site) and not isinstance(ahead, Pulley):
                start, end = anchors[index], anchors[index + 1 + isinstance(ahead, Wrap)]
                own = Stretch(start, end, slots[self.anchors[start].frame], slots[self.anchors[end].frame], share)
                if isinstance(ahead, Wrap):
                    shape, side = anchors[index + 1], self._anchor(ahead.side) if ahead.side else -1
                    around = shape, slots[self.anchors[shape].frame], side, float(ahead.radius), ahead.kind == "sphere"
                    own = Stretch(*own[:5], *around)
                stretches.append(own)
        self.routes[line.number] = stretches
        return line

    def may_hold_side(self, stretch: Stretch) -> bool:
        """Whether its side site can lie inside its shape."""
        if stretch.side < 0:
            return False
        side, shape = self.anchors[stretch.side], self.anchors[stretch.shape]
        return side.frame != shape.frame or bool(np.linalg.norm((side.pose - shape.pose)[:3, 3]) < stretch.radius)

    def _transmission(self, actuator: Actuator) -> Line:
        gear = [float(each) for each in actuator.gear]
        match actuator.transmission:
            case TendonTransmission(path):
                return self._tendons[path]
            case JointTransmission(path, in_parent):
                if self.island.joints[joint := self.joint(path)].part.kind != "ball":
                    return self._joint_line(joint)
                if in_parent:
                    return self._on_ball("turn in parent", joint, gear[:3])
                return self._add_line([Gear(joint + axis, gear[axis]) for axis in range(3) if gear[axis]], [])
            case SiteTransmission(site, None):
                return self._pair("site", anchors := [self._anchor(site)], gear, self._frames(anchors))
            case SiteTransmission(site, Site() as reference):
                frames = self._frames(anchors := [self._anchor(site), self._anchor(reference)])
                shared = next((each for each in self.chain(frames[0]) if each in self.chain(frames[1])), -1)
                line = self._pair("offset", anchors, gear, [*frames, shared])
                line.is_internal = shared >= 0
                return line
            case SliderCrank(crank, slider, rod):
                anchors = [self._anchor(crank), self._anchor(slider)]
                return self._pair("crank", anchors, [rod], self._frames(anchors))
            case Adhesion(body):
                line = self._add_line([], [])
                self.adhesions[line.number] = self.anchors[self._anchor(Site(body, np.eye(4)))].body
                return line
        raise TypeError(actuator.transmission)

    def _on_ball(self, kind: str, joint: int, gear: list[float]) -> Line:
        """Adds a line on a ball joint.

        Its last axis has the ball's own frame, and the pair's `second` is its first joint.
        """
        anchor = self._add_anchor(Anchor(joint + 2, self.island.joints[joint].robot, -1, np.eye(4)))
        return self._pair(kind, [anchor, joint], gear, [joint + 2, self.island.parents[joint]])

    def _join(self, column: int, equality: Connect | Weld) -> None:
        anchors = [self._anchor(equality.first), self._anchor(equality.second)]
        kind, gear, rows = ("weld", [equality.torque_scale], 6) if isinstance(equality, Weld) else ("connect", [], 3)
        first = self._pair(kind, anchors, gear, self._frames(anchors), rows).number
        self.couplings += [Coupling(column, equality.compliance, first + row, is_join=True) for row in range(rows)]

    def _couple(self, column: int, equality: JointCoupling | TendonCoupling) -> None:
        def line_and_origin(path: str) -> tuple[int, float]:
            if isinstance(equality, JointCoupling):
                joint = self.joint(path)
                return self._joint_line(joint).number, float(self.island.joints[joint].part.reference)
            line = self._tendons[path]
            return line.number, float(self.island.scene.tendons[line.tendon].reference_length)

        leader = line_and_origin(equality.leader) if equality.leader else (-1, 0.0)
        coefficients = tuple(map(float, equality.coefficients))
        self.couplings.append(
            Coupling(column, equality.compliance, *line_and_origin(equality.follower), *leader, coefficients)
        )

    def _add_ball_limits(self) -> None:
        for number, joint in enumerate(each.part for each in self.island.joints):
            if joint.kind == "ball" and joint.axis == 0 and math.isfinite(joint.max_angle):
                line = self._on_ball("swing", number, [])
                compliance = joint.limit_compliance or self.island.scene.limit_compliance
                self.bounds.append(Bound(line.number, compliance, upper=joint.max_angle - joint.limit_margin))

    def _add_root_frictions(self) -> None:
        for robot in self.island.floating:
            for axis in range(6 * bool(friction := self.island.models[robot].root_friction)):
                anchors = [self._on_body(self.island.first_body[robot], np.eye(4))]
                line = self._pair("root", anchors, np.eye(6)[axis].tolist(), self._frames(anchors))
                self.bounds.append(Bound(line.number, MUJOCO_COMPLIANCE, friction=friction))

    def _add_lifts(self) -> None:
        joints = [each.part for each in self.island.joints]
        charged = [index for index, joint in enumerate(joints) if joint.actuator_compensates_gravity]
        for number, body in enumerate(self.island.bodies):
            share, carrying = (
                body.part.gravity_compensation,
                [each for each in self.chain(body.frame) if each in charged],
            )
            if share and carrying and self.actuators:
                anchors = [self._on_body(number, np.eye(4)), body.index]
                self.lifts[self._pair("lift", anchors, [share], [body.frame]).number] = carrying

    def _is_damped(self, line: Line) -> bool:
        is_damped = line.tendon >= 0 and self.island.scene.tendons[line.tendon].damping > 0
        for each in map(self.actuators.__getitem__, line.actuators):
            is_damped |= each.gain == "muscle" or (each.gain == "affine" and each.gain_parameters[2] != 0)
            is_damped |= each.bias == "affine" and each.bias_parameters[2] != 0
        return is_damped and self.island.damps_everything

    def _add_dampers(self, line: Line) -> None:
        self.damped_alone[line.number] = {gears[0].joint for gears in self._branches(line) if len(gears) == 1}
        self.dampers |= {part.number: line.number for part in self._split(line, least_gears=2)}

    def _branches(self, line: Line) -> list[list[Gear]]:
        """A line's gears, grouped by the innermost of its joints that carries each."""
        branches, joints = defaultdict[int, list[Gear]](list), {gear.joint for gear in line.gears}
        for gear in line.gears:
            branches[[each for each in self.chain(gear.joint) if each in joints][-1]].append(gear)
        return list(branches.values())

    def _split(self, line: Line, least_gears: int) -> list[Line]:
        """New lines for its parts, since MuJoCo's matrices couple only joints of which one carries the other."""
        robots = defaultdict[int, list[Term]](list)
        for term in line.terms:
            if term.frame >= 0 and self.island.moves(term.frame):
                robots[self.chain(term.frame)[-1]].append(term)
        parts = [self._add_line(gears, []) for gears in self._branches(line) if len(gears) >= least_gears]
        return parts + [self._add_line([], terms) for terms in robots.values()]
