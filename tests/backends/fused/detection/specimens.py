"""Shapes of every kind, with no engine, and what is known of them without the detection under test."""

import contextlib
from typing import Any

import mujoco
import numpy as np
import warp as wp
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from isogym.assets import RigidObjectCfg
from isogym.backends.fused.detection import GroundDetection, Meetings, PairDetection
from isogym.configs import configclass
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.usd import CapsuleCfg, CuboidCfg, CylinderCfg, SphereCfg
from isogym.usd.authoring import define_shape
from isogym.usd.spawners import ShapeCfg

_CLOUD = np.random.default_rng(0).normal(size=(1000, 3))
_EGG = _CLOUD / np.linalg.norm(_CLOUD, axis=1, keepdims=True) * [0.06, 0.04, 0.05]
SPAWNS = {
    "sphere": SphereCfg(0.05),
    "capsule": CapsuleCfg(0.03, 0.16),
    "box": CuboidCfg((0.08, 0.2, 0.04)),
    "cylinder": CylinderCfg(0.05, 0.06),
    "hull": _CLOUD[:30] * [0.03, 0.02, 0.025] + [0.02, 0, 0.01],
    "egg": _EGG,
}


@configclass
class AnyShapeCfg(ShapeCfg):
    """A body with a collider of any kind, as `define_shape` takes it."""

    kind: str = "ellipsoid"
    size: Any = ()
    points: Any = None
    triangles: Any = None

    def geometry(self, stage, path):
        define_shape(prim := stage.DefinePrim(path), self.kind, self.size, np.eye(4), self.points, self.triangles)
        return prim


ELLIPSOID = AnyShapeCfg("ellipsoid", (0.07, 0.03, 0.045))


@contextlib.contextmanager
def bodies(entities, count):
    """A simulation that has its model, and no engine."""
    with SimulationContext(SimulationCfg(device="cpu")) as sim:
        InteractiveScene(InteractiveSceneCfg(num_envs=count, entities=entities))
        sim._bind_model()
        yield sim


@contextlib.contextmanager
def objects(kinds, count, scales=((), ())):
    """Free bodies. A kind is a name in `SPAWNS`, a spawner's cfg, or a hull's vertices."""
    kinds = [SPAWNS[kind] if isinstance(kind, str) else kind for kind in kinds]
    spawns = [SphereCfg(0.05) if isinstance(kind, np.ndarray) else kind for kind in kinds]
    entities = {f"object{n}": RigidObjectCfg(spawn=spawn, scales=scales[n]) for n, spawn in enumerate(spawns)}
    with bodies(entities, count) as sim:
        for shape, kind in zip(shapes_of(sim), kinds, strict=True):
            if isinstance(kind, np.ndarray):
                hull = ConvexHull(kind)
                shape.kind, shape.size, shape.vertices, shape.planes = "hull", (), kind[hull.vertices], hull.equations
        yield sim


def shapes_of(sim):
    return [shape for robot in sim.articulations for shape in robot.model.shapes]


def hits_of(detection):
    """For each env, the `[hit, 8]` hits of each pair of shapes that has any."""
    detection.issue()
    counts, shapes, hit_counts, hits = (getattr(detection.meetings, name).numpy() for name in Meetings.vars)
    return [
        {
            tuple(shapes[env, slot].tolist()): hits[env, slot, : hit_counts[env, slot]].astype(float)
            for slot in np.flatnonzero(hit_counts[env, :count])
        }
        for env, count in enumerate(counts)
    ]


def pair_detection(sim, lookahead=0.0, max_contacts=None, overflows=None):
    overflows = wp.zeros(1, int, "cpu") if overflows is None else overflows
    options = {"lookahead": lookahead, "max_contacts": max_contacts, "overflows": overflows}
    return PairDetection(sim, sim.articulations, sim.model.touching_pairs(), **options)


def ground_detection(sim, lookahead=0.0):
    return GroundDetection(sim, sim.articulations, lookahead=lookahead, overflows=wp.zeros(1, int, "cpu"))


def detect(sim, poses, lookahead=0.0):
    """Each env's hits, of two objects or of one with the ground. Poses are `[env, object, 7]`."""
    for robot, own in zip(sim.articulations, np.swapaxes(poses, 0, 1), strict=True):
        robot.state.root_pose.numpy()[:] = own
    detection = (pair_detection if len(sim.articulations) > 1 else ground_detection)(sim, lookahead)
    return [next(iter(found.values()), np.zeros((0, 8))) for found in hits_of(detection)]


def pose(position, turn=(0, 0, 0)):
    return [*position, *Rotation.from_rotvec(turn).as_quat()]


def extent_along(shape, scale, placed, directions):
    """The support function."""
    own = Rotation.from_quat(placed[3:]).inv().apply(directions)
    if shape.kind == "cylinder":
        reach = shape.size[0] * np.hypot(own[..., 0], own[..., 1]) + shape.size[1] * np.abs(own[..., 2])
    elif shape.kind == "ellipsoid":
        reach = np.linalg.norm(own * shape.size, axis=-1)
    else:
        reach = (own @ shape.corners().T).max(-1) + (shape.size[0] if shape.kind in ("sphere", "capsule") else 0)
    return scale * reach + directions @ placed[:3]


def height_above(shape, scale, placed, points):
    """The signed distance, or for a hull that to its faces' planes."""
    own = Rotation.from_quat(placed[3:]).inv().apply(points - placed[:3]) / scale
    aside, along = np.hypot(own[:, 0], own[:, 1]), np.abs(own[:, 2])
    if shape.kind == "hull":
        planes = getattr(shape, "planes", None)
        planes = ConvexHull(shape.vertices).equations if planes is None else planes
        return scale * (own @ planes[:, :3].T + planes[:, 3]).max(1)
    if shape.kind == "ellipsoid":  # to first order
        level = np.linalg.norm(own / shape.size, axis=1)
        return scale * (level - 1) * level / np.linalg.norm(own / np.square(shape.size), axis=1)
    if shape.kind in ("sphere", "capsule"):
        return scale * (np.hypot(aside, np.maximum(along - sum(shape.size[1:]), 0)) - shape.size[0])
    beyond = (np.abs(own) if shape.kind == "box" else np.stack([aside, along], 1)) - shape.size
    return scale * (np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(1), 0))


class InMujoco:
    def __init__(self, shapes, scales):
        spec = mujoco.MjSpec()
        spec.option.ccd_tolerance, spec.option.ccd_iterations = 1e-9, 200
        for index, (shape, scale) in enumerate(zip(shapes, scales, strict=True)):
            body = spec.worldbody.add_body()
            body.add_freejoint()
            if shape.kind == "hull":
                spec.add_mesh(name=str(index), uservert=(shape.vertices * scale).ravel())
                body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index))
            else:
                size = np.pad(shape.size, (0, 3 - len(shape.size))) * scale
                body.add_geom(type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"), size=size)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)

    def distance(self, poses):
        """And the direction in which it grows as the second shape moves."""
        self.data.qpos[:] = poses[:, [0, 1, 2, 6, 3, 4, 5]].ravel()
        mujoco.mj_kinematics(self.model, self.data)
        ends = np.zeros(6)
        distance = mujoco.mj_geomDistance(self.model, self.data, 0, 1, 10.0, ends)
        return distance, (ends[3:] - ends[:3]) / distance


def random_turns(rng, count):
    """A third are square to the axes, and a third nearly so: there faces and edges lie along each other."""
    square = Rotation.create_group("O")[rng.integers(24, size=count)]
    nearly = Rotation.from_rotvec(rng.normal(size=(count, 3)) * 10 ** rng.uniform(-4, -1.5, (count, 1))) * square
    turns = np.stack([each.as_quat() for each in (Rotation.random(count, rng), square, nearly)])
    return turns[np.arange(count) // 12 % 3, np.arange(count)]


def grazing(sim, gaps, seed=0):
    """Two objects at these distances. Returns their scales and poses, and each env in MuJoCo."""
    rng, shapes = np.random.default_rng(seed), shapes_of(sim)
    scales = [tuple(robot.model.scale_in(env) for robot in sim.articulations) for env in range(len(gaps))]
    twins, poses = {each: InMujoco(shapes, each) for each in set(scales)}, np.zeros((len(gaps), 2, 7))
    poses[..., 3:] = np.stack([random_turns(rng, len(gaps)) for _ in shapes], axis=1)
    for env, gap in enumerate(gaps):
        poses[env, 1, :3] = rng.normal(size=3) * 0.04 + np.eye(3)[rng.integers(3)] * rng.choice([-0.45, 0.45])
        distance, direction = twins[scales[env]].distance(poses[env])
        poses[env, 1, :3] += direction * (gap - distance)
    return scales, poses, [twins[each] for each in scales]
