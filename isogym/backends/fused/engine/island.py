"""What one generated step advances: a robot by itself, or all the robots that can touch or are tied together."""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np

from isogym.backends.fused.cfg import FusedCfg
from isogym.backends.fused.engine.algebra import constant
from isogym.backends.fused.links import ROOT, Links
from isogym.model import ArticulationModel, Body, Joint, SceneModel, Shape
from isogym.model.weights import AtRest, Weights, weigh_at_rest

Part = TypeVar("Part")


@dataclass(frozen=True)
class Drive:
    """What the step must know of a joint's actuator."""

    is_implicit: bool
    is_stabilized: bool
    top_speed: float
    """The share of the joint's velocity limit that it cannot pass, or zero for none."""


@dataclass(frozen=True)
class Robot:
    """What the generator must know of one articulation or rigid object."""

    model: ArticulationModel
    drives: Sequence[Drive]
    weights: Weights
    armature: Sequence[float]
    contact_bodies: Collection[int]
    """Those whose contact force a sensor reads."""
    wrench_bodies: Collection[int]
    partners: Sequence[str]
    """The paths whose contacts with it a sensor tells apart."""
    needs_pair_details: bool
    needs_contact_torques: bool
    others: Sequence["Robot"] = ()
    """What envs 1, 2 and so on have in its place, in turn."""

    @functools.cached_property
    def at_rest(self) -> AtRest:
        return weigh_at_rest(self.model, self.armature)

    def in_env(self, env: int) -> "Robot":
        return [self, *self.others][env % (len(self.others) + 1)]


@dataclass(frozen=True)
class Member(Generic[Part]):
    """A joint, body or shape of one of the island's robots."""

    part: Part
    robot: int
    index: int
    """Its index within its own robot."""
    frame: int
    """The number of the frame that moves it."""
    pose: np.ndarray
    """4x4. A body's or shape's is in that frame. A joint's is that of its frame at zero, in the parent frame."""


class Island:
    """Joints, bodies and shapes are numbered through the robots in turn.

    Each joint has a frame that turns about its own Z axis or slides along it. After those come the roots' frames.
    """

    def __init__(
        self,
        robots: Sequence[Robot],
        pairs: Sequence[tuple[int, int]],
        scene: SceneModel,
        cfg: FusedCfg,
        dt: float,
        num_envs: int = 1,
    ) -> None:
        """`pairs` are the shapes that can touch each other, and `dt` is one engine step, s."""
        self._num_envs = num_envs
        self.alternatives = [0] * len(robots)
        """Which of its `MultiAssetCfg`'s assets each robot is."""
        self.robots, self.pairs, self.scene, self.cfg, self.dt = robots, pairs, scene, cfg, dt
        self.models = models = [robot.model for robot in robots]
        self.first_joint = [0, *itertools.accumulate(len(model.joints) for model in models)]
        self.first_body = [0, *itertools.accumulate(len(model.bodies) for model in models)]
        self.joints: list[Member[Joint]] = []
        self.bodies: list[Member[Body]] = []
        self.shapes: list[Member[Shape]] = []
        self.parents: list[int] = []
        """The frame that carries each joint."""
        for robot in range(len(robots)):
            self._add(robot)
        self.lead = self.joints[0].robot if self.joints else 0
        """The robot whose drives are computed within the step."""
        self.floating = [robot for robot, model in enumerate(models) if not model.fixed_base]
        self.num_dofs = 6 * len(self.floating) + len(self.joints)
        self.num_frames = len(self.joints) + len(robots)
        self.children = defaultdict[int, list[int]](list)
        for joint, parent in enumerate(self.parents):
            self.children[parent].append(joint)
        self.ground = self._ground_source()
        self.damps_joints = cfg.integrator not in ("explicit", "rk4")
        """Whether the joints' and the roots' passive damping is implicit."""
        self.damps_everything = self.damps_joints and cfg.integrator != "euler"
        """Whether that of actuators, tendons and fluids is too."""
        self.damps_afterwards = self.damps_joints and cfg.follows_mujoco
        """Whether the constraints are solved without it."""

    @functools.cached_property
    def by_env(self) -> list["Island"]:
        """The island as envs 0, 1 and so on have it, in turn, where their assets differ. Only the first has shapes."""
        scene, paths = self.scene, list(self.scene.articulations)
        parts = (*scene.tendons, *scene.equalities, *scene.actuators)
        tied = {paths[each] for part in parts for each in scene.articulations_of(part)}
        counts = [
            len(robot.others) + 1
            for robot, model in zip(self.robots, self.models, strict=True)
            if len(model.bodies) > 1 or model.root_friction or model.root_stiffness or model.path in tied
        ]
        islands = [self]
        for env in range(1, min(math.lcm(*counts), self._num_envs)):
            robots = [robot.in_env(env) for robot in self.robots]
            bare = [dataclasses.replace(each, model=dataclasses.replace(each.model, shapes=[])) for each in robots]
            islands.append(island := Island(bare, (), scene, self.cfg, self.dt))
            island.alternatives = [env % (len(robot.others) + 1) for robot in self.robots]
        return islands

    def _add(self, robot: int) -> None:
        own, first = self.robots[robot], self.first_joint[robot]
        every = [Links(each.model, has_whole_balls=False) for each in (own, *own.others)]
        frames = {ROOT: self.first_joint[-1] + robot} | {link: first + link for link in every[0].offsets}
        for index, joint in enumerate(own.model.joints):
            self.parents.append(frames[every[0].chains[index][-2]])
            self.joints.append(Member(joint, robot, index, frames[index], constant(every[0].offsets[index])))
        for index, body in enumerate(own.model.bodies):
            frame, pose = frames[every[0].of_body[index]], constant(every[0].body_poses[index])
            self.bodies.append(Member(body, robot, index, frame, pose))
        for index, shape in enumerate(own.model.shapes):
            links = every[shape.turn[0]]
            pose = constant(constant(links.body_poses[shape.body]) @ shape.pose)
            self.shapes.append(Member(shape, robot, index, frames[links.of_body[shape.body]], pose))

    def _ground_source(self) -> Literal["none", "plane", "listed"]:
        """The step finds the contacts of primitives with a plane by itself. Others are listed before it."""
        moving = [shape.part for shape in self.shapes if self.can_land(shape)]
        if self.scene.ground is None or not moving:
            return "none"
        are_plain = all(shape.vertices is None and shape.turn[1] == 1 for shape in moving)
        return "plane" if are_plain and not self.scene.ground.terrain else "listed"

    def moves(self, frame: int) -> bool:
        return frame < len(self.joints) or frame - len(self.joints) in self.floating

    def can_land(self, shape: Member[Shape]) -> bool:
        return self.moves(shape.frame) and self.scene.touches_ground(shape.part)

    def is_lone_body(self, robot: int) -> bool:
        """Whether it floats, all its links move as one, and it is integrated about its centre of mass."""
        model = self.models[robot]
        return robot in self.floating and not (model.joints or model.root_armature or self.cfg.follows_mujoco)

    @functools.cached_property
    def at_rest(self) -> list[AtRest]:
        """For each robot. Its tendons' armature is added here."""
        return [each.at_rest for each in self.robots]

    def joint_weight(self, joint: int) -> float:
        """A joint's inverse inertia at rest: the W of its rows, as MuJoCo takes it."""
        robot, index = self.joints[joint].robot, self.joints[joint].index
        return float(self.at_rest[robot].dofs[index - len(self.models[robot].joints)])

    def contact_weight(self, shape: Member[Shape]) -> float:
        """The mean inverse mass of a shape's link, times its robot's mass. The step divides by each env's own."""
        robot, body = self.robots[shape.robot].in_env(shape.part.turn[0]), shape.part.body
        if self.cfg.follows_mujoco:
            turn = shape.part.turn[0]
            at_rest = self.by_env[turn].at_rest[shape.robot] if turn < len(self.by_env) else robot.at_rest
            return at_rest.bodies[body, 0] * sum(each.mass for each in robot.model.bodies)
        return robot.weights.links[body]

    def body_of(self, shape: Member[Shape]) -> int:
        return self.first_body[shape.robot] + shape.part.body

    def levels(self) -> list[list[int]]:
        """The joints, by their distance from a root."""
        levels, frames = [], list(range(len(self.joints), self.num_frames))
        while frames := [child for frame in frames for child in self.children[frame]]:
            levels.append(frames)
        return levels
