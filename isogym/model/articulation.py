"""A tree of bodies and joints."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isogym.model.fluids import Fluid, FluidShape
from isogym.model.shapes import Shape
from isogym.model.surfaces import Compliance


@dataclass(frozen=True)
class Mimic:
    """Ties a joint to another: its position is `offset` plus `multiplier` times the leader's."""

    leader: int
    """The other joint's index, in the same articulation."""
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass
class Joint:
    """One degree of freedom, called `name`. It moves its body along or about `axis` of `frame`.

    A ball is three in a row. Their positions form a rotation vector, and their velocities the body's spin relative to
    its parent, in `frame`. Of two units, the first is a slider's and the second a hinge's.
    """

    name: str
    kind: Literal["revolute", "prismatic", "ball"]
    """A hinge, a slider, or one axis of a ball."""
    body: int
    """The index of the body that it moves."""
    frame: np.ndarray
    """4x4, in the body's frame. Several joints of one body apply in order, each carried by those before it."""
    axis: int
    """0, 1 or 2, for the X, Y or Z of `frame`."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The lowest and the highest position, m or rad."""
    armature: float = 0.0
    """Added inertia, kg or kg m²."""
    viscous_friction: float = 0.0
    """Its own damping, N s/m or N m s/rad."""
    friction: float = 0.0
    """Dry friction, N or N m."""
    stiffness: float = 0.0
    """Its drive's gain toward `position_target`, N/m or N m/rad."""
    damping: float = 0.0
    """Its drive's gain toward `velocity_target`, N s/m or N m s/rad."""
    position_target: float = 0.0
    """The drive's first target, m or rad."""
    velocity_target: float = 0.0
    """The drive's first target, m/s or rad/s."""
    effort_limit: float = math.inf
    """The most that the drive applies, N or N m."""
    velocity_limit: float = math.inf
    """Its top speed, m/s or rad/s."""
    spring_stiffness: float = 0.0
    """The stiffness of a passive spring, which no effort limit bounds, N/m or N m/rad."""
    spring_rest: float = 0.0
    """The position at which that spring is slack."""
    reference: float = 0.0
    """The position in which the file shows the joint. It is the default."""
    mimic: Mimic | None = None
    """The joint that it follows, if any."""
    path: str = ""
    """Its prim's path, by which tendons, equalities and actuators name it. The axes of a ball share one."""
    limit_compliance: Compliance | None = None
    """How its limits yield. None takes the scene's."""
    limit_margin: float = 0.0
    """A limit acts from this far inside it."""
    friction_compliance: Compliance | None = None
    """How its dry friction yields. None is rigid."""
    max_angle: float = math.inf
    """Of a ball: the limit on the length of its rotation vector. All three axes hold it."""
    actuator_force_range: tuple[float, float] = (-math.inf, math.inf)
    """Bounds the sum of what the scene's `actuators` exert on it."""
    actuator_compensates_gravity: bool = False
    """Whether gravity compensation counts toward that sum."""
    load_friction: float = 0.0
    """More dry friction, as a share of the lengths of the force and the torque that it carries, as in PhysX."""


@dataclass(frozen=True)
class Drag:
    """What slows a body, at its centre of mass. A step takes off a share of its momentum, and never more than all.

    The share is `linear_damping` or `angular_damping`, 1/s, times the step, plus the part of the speed that lies above
    `max_linear_velocity`, m/s, or `max_angular_velocity`, rad/s.
    """

    linear_damping: float = 0.0
    angular_damping: float = 0.0
    max_linear_velocity: float = math.inf
    max_angular_velocity: float = math.inf


NO_DRAG = Drag()
"""The `Drag` that slows nothing."""


@dataclass
class Body:
    """One rigid link, called `name`, whose prim is at `path`."""

    name: str
    path: str
    parent: int
    """Its parent's index, or -1 for the root."""
    pose: np.ndarray
    """4x4, in the parent's frame with all joints at zero. The root's is in the env's frame."""
    joint_frame: np.ndarray
    """The child-side frame of the joint that carries this body, in the body's frame."""
    mass: float
    """kg."""
    com: np.ndarray
    """`[3]`: its centre of mass in its own frame, m."""
    inertia: np.ndarray
    """3x3, about the centre of mass, in the body's axes, kg m²."""
    has_gravity: bool = True
    """Whether gravity pulls on it."""
    prim_poses: dict[str, np.ndarray] = field(default_factory=dict)
    """By path, the frames of the rigid-body prims that make it up, in its own frame."""
    drag: Drag = NO_DRAG
    """Its damping and its caps on speed."""
    gravity_compensation: float = 0.0
    """The share of its weight that an upward force at its centre of mass takes off."""
    fluid_shapes: list[FluidShape] = field(default_factory=list)
    """The ellipsoids on which a fluid acts. With none, it acts on the box of equal inertia."""
    inertia_axes: np.ndarray | None = None
    """3x3, the principal axes that a file chose, in a fluid. The drag depends on them where two moments are equal."""

    def principal_axes(self) -> np.ndarray:
        """Its principal axes of inertia, as the columns of a 3x3 matrix in its own frame."""
        if self.inertia_axes is not None:
            return self.inertia_axes
        is_diagonal = np.abs(np.triu(self.inertia, 1)).max() <= 1e-6 * np.trace(self.inertia)
        return np.eye(3) if is_diagonal else np.linalg.eigh(self.inertia)[1]

    @classmethod
    def world(cls, path: str, pose: np.ndarray) -> "Body":
        """The massless base of a robot whose joints move against the world itself."""
        return cls("world", path, -1, pose, np.eye(4), 0.0, np.zeros(3), np.zeros((3, 3)))


@dataclass
class ArticulationModel:
    """A robot or an object: a tree of `bodies` with their `joints` and collision `shapes`, under the prim at `path`.

    Parents come first. Unless it has a `file_order`, the bodies are in depth-first order of the file.
    """

    path: str
    fixed_base: bool
    """Whether its root is fixed to the world. Otherwise the root has six degrees of freedom."""
    self_collision: bool
    """Whether its shapes can touch each other."""
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    excluded_pairs: set[tuple[int, int]] = field(default_factory=set)
    """Shapes that the file keeps from touching, the lower index first."""
    scales: tuple[float, ...] = ()
    """Factors on the size of a single body, about its origin. The envs take them in turn."""
    file_order: list[int] = field(default_factory=list)
    """The bodies' indices in depth-first order of the file, once they have been renumbered."""
    added_pairs: set[tuple[int, int]] = field(default_factory=set)
    """Shapes that touch, given `self_collision`, though one's link carries the other's."""
    fluid: Fluid | None = None
    """The air or water that it moves through, if any."""
    is_mocap: bool = False
    """Whether its fixed base is MuJoCo's mocap body: one that is posed at will, and has no velocity."""
    root_damping: float = 0.0
    """Damping on each of a floating base's six velocities: its origin's in the env's axes, and its spin in its own."""
    root_armature: float = 0.0
    """Inertia added on each of those six."""
    root_friction: float = 0.0
    """Dry friction on each of those six. It yields by `MUJOCO_COMPLIANCE`."""
    root_stiffness: float = 0.0
    """The stiffness of a spring that pulls a floating base to its first body's `pose`: N/m, and N m/rad."""
    alternatives: list["ArticulationModel"] = field(default_factory=list)
    """What envs 1, 2 and so on have in its place, in turn. Their shapes are among its own."""

    @property
    def is_kinematic(self) -> bool:
        """Whether it is fixed and has no joints. Its pose and its velocity both stay as they are written."""
        return self.fixed_base and not self.joints

    def depth_first_bodies(self) -> list[int]:
        """The bodies' indices, in depth-first order of the file."""
        return self.file_order or list(range(len(self.bodies)))

    def depth_first_joints(self) -> list[int]:
        """The joints' indices, in the order in which the engines have them."""
        bodies = self.depth_first_bodies()
        return sorted(range(len(self.joints)), key=lambda joint: bodies.index(self.joints[joint].body))

    def scale_in(self, env: int) -> float:
        """The factor on its size in one env."""
        return self.scales[env % len(self.scales)] if self.scales else 1.0

    def scales_in(self, num_envs: int) -> np.ndarray:
        """`[num_envs]`: the factor on its size in each env."""
        return np.resize(self.scales or 1.0, num_envs)

    def still_bodies(self) -> set[int]:
        """The indices of a fixed base and of the bodies that are welded to it."""
        moving, still = {joint.body for joint in self.joints}, {0} if self.fixed_base else set()
        for index, body in enumerate(self.bodies):
            if body.parent in still and index not in moving:
                still.add(index)
        return still

    def rigid_units(self) -> list[int]:
        """For each body, the first of the links that are welded to it."""
        moving, units = {joint.body for joint in self.joints}, [0]
        for index, body in enumerate(self.bodies[1:], start=1):
            units.append(index if index in moving else units[body.parent])
        return units

    def are_neighbours(self, first: int, second: int, units: list[int]) -> bool:
        """Whether two shapes are in one of the `rigid_units`, or in one and its parent."""
        upper, lower = sorted(units[self.shapes[each].body] for each in (first, second))
        return upper in (lower, units[self.bodies[lower].parent])

    def collision_pairs(self) -> list[tuple[int, int]]:
        """The shapes that can touch each other. Neighbours do only if they are among `added_pairs`."""
        units, pairs = self.rigid_units(), itertools.combinations(range(len(self.shapes) * self.self_collision), 2)
        return [
            pair
            for pair in pairs
            if pair in self.added_pairs or not (pair in self.excluded_pairs or self.are_neighbours(*pair, units))
        ]
