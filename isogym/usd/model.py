"""The parsed scene, free of USD and of any engine. SI units and radians; a pose is a 4x4 matrix."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from isogym.configs.base import configclass
from isogym.configs.checks import require_positive
from isogym.errors import ConfigError

Feature = Literal[
    "restitution",
    "self-collision",
    "contact between articulations",
    "collision filters",
    "convex hulls",
    "terrain",
    "ball joints",
    "mimic joints",
    "joint springs",
    "filtered contacts",
    "sizes by env",
    "deformable objects",
    "combine modes",
    "filtered friction and points",
]
"""What only some backends simulate."""

ROUND = ("sphere", "capsule")

CombineMode = Literal["average", "min", "multiply", "max"]
"""How a contact joins its two surfaces' values. Where they name different modes, the later one here wins."""
COMBINE_MODES: tuple[CombineMode, ...] = get_args(CombineMode)
CombineModes = tuple[CombineMode | None, CombineMode | None]
"""A surface's, for friction and for restitution. None leaves the choice to the other surface."""
LARGER = ("max", "max")

ShapePairs = dict[tuple[int, int], list[tuple[int, int]]]
"""For two articulations, or one twice, the pairs of their shapes. Each is given by its index."""


@configclass
class Compliance:
    """How a contact or a joint limit yields, with the meaning of MuJoCo's `solref` and `solimp`."""

    time_constant: float = 0.02
    """Seconds in which a violation decays. An engine raises it to twice its step, where that is longer."""
    damping_ratio: float = 1.0
    impedance: float = 0.95
    """The share of an acceleration into the constraint that it resists at once."""

    def check(self) -> None:
        require_positive(time_constant=self.time_constant, damping_ratio=self.damping_ratio)
        if not 0 < self.impedance < 1:
            raise ConfigError(f"impedance must lie between 0 and 1, got {self.impedance!r}.")


@dataclass
class Shape:
    """A collider. Capsules and cylinders lie along their own Z axis."""

    path: str
    kind: Literal["sphere", "capsule", "cylinder", "box", "hull"]
    body: int
    pose: np.ndarray
    """In the body's frame."""
    size: tuple[float, ...]
    """(radius,) for a sphere, (radius, half length) for a capsule or cylinder, half extents for a box."""
    friction: float
    restitution: float
    vertices: np.ndarray | None = None
    """Of a convex hull, in the shape's frame. Its `size` is empty."""
    combine_modes: CombineModes = (None, None)

    @property
    def reach(self) -> float:
        """The radius of a sphere about its origin that holds it."""
        if self.vertices is not None:
            return float(np.linalg.norm(self.vertices, axis=1).max())
        return sum(self.size) if self.kind in ROUND else math.hypot(*self.size)

    def corners(self, cylinder_sides: int = 0) -> np.ndarray:
        """Points whose hull it is, but for a sphere's or capsule's radius. A cylinder's go round each rim in turn."""
        if self.vertices is not None:
            return self.vertices
        if self.kind == "box":
            return np.array(list(itertools.product(*[(-half, half) for half in self.size])))
        if self.kind == "sphere":
            return np.zeros((1, 3))
        ends = np.outer([-1, 1], [0, 0, self.size[1]])
        if self.kind == "capsule":
            return ends
        angles = np.linspace(0, 2 * np.pi, cylinder_sides, endpoint=False)
        return (ends[:, None] + self.size[0] * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)).reshape(-1, 3)


@dataclass(frozen=True)
class Mimic:
    """`position = offset + multiplier * leader's position`."""

    leader: int
    multiplier: float = 1.0
    offset: float = 0.0


RIGID = Compliance(time_constant=1e-4, impedance=0.9999)
"""Of mimic joints and dry friction."""


@dataclass
class Joint:
    """One degree of freedom. It moves its body along or about `axis` of `frame`.

    A ball is three in a row. Their positions form a rotation vector, and their velocities the body's spin relative to
    its parent, in `frame`.
    """

    name: str
    kind: Literal["revolute", "prismatic", "ball"]
    body: int
    frame: np.ndarray
    """In the body's frame. Several joints of one body apply in order, each carried by those before it."""
    axis: int
    limits: tuple[float, float] = (-math.inf, math.inf)
    armature: float = 0.0
    viscous_friction: float = 0.0
    friction: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    position_target: float = 0.0
    velocity_target: float = 0.0
    effort_limit: float = math.inf
    velocity_limit: float = math.inf
    spring_stiffness: float = 0.0
    """A passive spring, which no effort limit bounds."""
    spring_rest: float = 0.0
    reference: float = 0.0
    """The position in which the file shows the joint. It is the default."""
    mimic: Mimic | None = None


@dataclass(frozen=True)
class Drag:
    """What slows a body, at its centre of mass. A step takes off a share of its momentum, and never more than all.

    The share is the damping (1/s) times the step, plus the part of the speed that lies above its cap.
    """

    linear_damping: float = 0.0
    angular_damping: float = 0.0
    max_linear_velocity: float = math.inf
    max_angular_velocity: float = math.inf


NO_DRAG = Drag()


@dataclass
class Body:
    name: str
    path: str
    parent: int
    """-1 for the root."""
    pose: np.ndarray
    """In the parent's frame with all joints at zero; the root's is in the env's frame."""
    joint_frame: np.ndarray
    """The child-side frame of the joint that carries this body, in the body's frame."""
    mass: float
    com: np.ndarray
    inertia: np.ndarray
    """3x3, about the centre of mass, in the body's axes."""
    has_gravity: bool = True
    prim_poses: dict[str, np.ndarray] = field(default_factory=dict)
    """By path, the frames of the rigid-body prims that make it up, in its own frame."""
    drag: Drag = NO_DRAG

    @classmethod
    def world(cls, path: str, pose: np.ndarray) -> "Body":
        """The massless base of a robot whose joints move against the world itself."""
        return cls("world", path, -1, pose, np.eye(4), 0.0, np.zeros(3), np.zeros((3, 3)))


@dataclass
class ArticulationModel:
    """A tree of bodies, parents first. Unless it has a `file_order`, they are in depth-first order of the file."""

    path: str
    fixed_base: bool
    self_collision: bool
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    excluded_pairs: set[tuple[int, int]] = field(default_factory=set)
    """Shapes that the file keeps from touching, the lower index first."""
    scales: tuple[float, ...] = ()
    """Of a single body, about its origin. The envs take them in turn."""
    file_order: list[int] = field(default_factory=list)
    """The bodies' indices in depth-first order of the file, once they have been renumbered."""

    def depth_first_bodies(self) -> list[int]:
        return self.file_order or list(range(len(self.bodies)))

    def depth_first_joints(self) -> list[int]:
        """The joints' indices, in the order in which the engines have them."""
        bodies = self.depth_first_bodies()
        return sorted(range(len(self.joints)), key=lambda joint: bodies.index(self.joints[joint].body))

    def scale_in(self, env: int) -> float:
        return self.scales[env % len(self.scales)] if self.scales else 1.0

    def scales_in(self, num_envs: int) -> np.ndarray:
        return np.resize(self.scales or 1.0, num_envs)

    def still_bodies(self) -> set[int]:
        """Those that are welded to a fixed base."""
        moving, still = {joint.body for joint in self.joints}, {0} if self.fixed_base else set()
        for index, body in enumerate(self.bodies):
            if body.parent in still and index not in moving:
                still.add(index)
        return still

    def collision_pairs(self) -> list[tuple[int, int]]:
        """The shapes that can touch each other. Welded links count as one, which never touches its parent."""
        moving, units = {joint.body for joint in self.joints}, [0]
        for index, body in enumerate(self.bodies[1:], start=1):
            units.append(index if index in moving else units[body.parent])

        def can_touch(pair: tuple[int, int]) -> bool:
            upper, lower = sorted(units[self.shapes[each].body] for each in pair)
            return upper not in (lower, units[self.bodies[lower].parent]) and pair not in self.excluded_pairs

        return list(filter(can_touch, itertools.combinations(range(len(self.shapes) * self.self_collision), 2)))


@dataclass
class HeightField:
    """Square cells, each with its own four corners, so that neighbours may meet in a vertical face.

    A cell is two triangles, split from its least corner to its greatest. The outermost cells are level, and go on.
    """

    corners: np.ndarray
    """`[x, y, 4]` heights, at the cell's (0, 0), (1, 0), (0, 1) and (1, 1)."""
    origin: tuple[float, float]
    """The least corner of the first cell."""
    cell_size: float


@dataclass
class Ground:
    """What all envs share: a horizontal plane, or else a terrain."""

    path: str
    height: float
    friction: float
    restitution: float
    terrain: HeightField | None = None
    combine_modes: CombineModes = (None, None)

    def is_within(self, path: str) -> bool:
        return f"{self.path}/".startswith(f"{path}/")


def contact_modes(first: Shape | Ground, second: Shape | Ground) -> tuple[CombineMode, ...]:
    """For friction and for restitution. Where neither surface names a mode, the larger value holds."""
    both = zip(first.combine_modes, second.combine_modes, strict=True)
    return tuple(max(filter(None, modes), key=COMBINE_MODES.index, default="max") for modes in both)


@dataclass
class Deformable:
    """At rest, in the env's frame. Cloth has no tetrahedra. The other fields are `DeformableBodyMaterialCfg`'s."""

    path: str
    points: np.ndarray
    triangles: np.ndarray
    tetrahedra: np.ndarray
    youngs_modulus: float
    poissons_ratio: float
    density: float
    damping: float
    friction: float
    thickness: float


@dataclass
class SceneModel:
    """One env."""

    articulations: dict[str, ArticulationModel]
    """By prim path."""
    ground: Ground | None
    contact_compliance: Compliance
    limit_compliance: Compliance

    collision_filters: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of prim paths in two articulations. What lies under the one never touches what lies under the other."""
    deformables: dict[str, Deformable] = field(default_factory=dict)

    def touching_pairs(self) -> ShapePairs:
        """The shapes that can touch each other, of which one at least can move."""
        models = list(self.articulations.values())
        pairs = {(index, index): model.collision_pairs() for index, model in enumerate(models)}
        for (a, first), (b, second) in itertools.combinations(enumerate(models), 2):
            still = first.still_bodies(), second.still_bodies()
            pairs[a, b] = [
                (i, j)
                for (i, ours), (j, theirs) in itertools.product(enumerate(first.shapes), enumerate(second.shapes))
                if not (ours.body in still[0] and theirs.body in still[1]) and not self.is_filtered(ours, theirs)
            ]
        return {robots: shapes for robots, shapes in sorted(pairs.items()) if shapes}

    def is_filtered(self, first: Shape, second: Shape) -> bool:
        return any(
            f"{first.path}/".startswith(f"{ours}/") and f"{second.path}/".startswith(f"{theirs}/")
            for both in self.collision_filters
            for ours, theirs in (both, both[::-1])
        )

    def touching_surfaces(self) -> list[tuple[Shape, Shape | Ground]]:
        """The same pairs, and each shape with the ground."""
        models = list(self.articulations.values())
        pairs: list[tuple[Shape, Shape | Ground]] = [
            (models[a].shapes[i], models[b].shapes[j]) for (a, b), own in self.touching_pairs().items() for i, j in own
        ]
        return pairs + [(shape, self.ground) for model in models for shape in model.shapes if self.ground]

    def can_bounce(self, model: ArticulationModel) -> bool:
        """False where all that its shapes can touch is a ground whose mode cancels their restitution."""
        index = [each.path for each in self.articulations.values()].index(model.path)
        if not (ground := self.ground) or ground.restitution or any(index in both for both in self.touching_pairs()):
            return True
        return any(contact_modes(shape, ground)[1] in ("average", "max") for shape in model.shapes)

    def body_paths(self) -> list[str]:
        """In the order of one env's scene data."""
        return [body.path for robot in self.articulations.values() for body in robot.bodies]

    def body_scales(self, env: int) -> list[float]:
        """In the same order."""
        return [robot.scale_in(env) for robot in self.articulations.values() for _ in robot.bodies]

    def names_combine_modes(self) -> bool:
        """Whether any surface asks for something other than the larger value."""
        shapes = (shape for model in self.articulations.values() for shape in model.shapes)
        return any(each and set(each.combine_modes) - {None, "max"} for each in (*shapes, self.ground))

    def features(self) -> dict[Feature, str]:
        """Those that this scene needs, each with how to do without it."""
        needed: dict[Feature, str] = {}
        colliding = [model for model in self.articulations.values() if model.shapes]
        for model in colliding:
            if model.collision_pairs():
                needed["self-collision"] = f"Or spawn {model.path} with self_collision=False."
            if any(shape.kind == "hull" for shape in model.shapes):
                needed["convex hulls"] = f"Or give {model.path} primitive colliders."
            surfaces: list[Shape | Ground | None] = [*model.shapes, self.ground]
            if any(each and each.restitution for each in surfaces) and self.can_bounce(model):
                needed["restitution"] = f"Or give {model.path} and the ground materials with restitution=0."
        for model in self.articulations.values():
            if any(joint.kind == "ball" for joint in model.joints):
                needed["ball joints"] = f"Or give {model.path} three hinges in place of each."
            if any(joint.spring_stiffness for joint in model.joints):
                needed["joint springs"] = f"Or give {model.path} drives in their place."
            if any(joint.mimic for joint in model.joints):
                needed["mimic joints"] = f"Or spawn {model.path} with ignore=['mimic_joints']."
            if model.scales:
                needed["sizes by env"] = f"Or leave out the scales of {model.path}."
        if self.deformables:
            needed["deformable objects"] = f"Or leave out {', '.join(self.deformables)}."
        if self.names_combine_modes() and any(contact_modes(*both) != LARGER for both in self.touching_surfaces()):
            needed["combine modes"] = "Or leave the materials' combine modes at None."
        if self.collision_filters:
            needed["collision filters"] = "Or leave out the scene's collision_filters."
        if self.ground and self.ground.terrain:
            needed["terrain"] = "Or use a ground plane."
        if len(colliding) > 1:
            needed["contact between articulations"] = (
                f"Or spawn all but one of {', '.join(model.path for model in colliding)} with "
                "collision_props=CollisionPropertiesCfg(collision_enabled=False)."
            )
        return needed
