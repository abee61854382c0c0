"""From the `SceneModel` to Newton's builder."""

import itertools
from typing import Any

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverMuJoCo

from isogym.backends.newton.cfg import MJWarpSolverCfg, NewtonBuilderCfg
from isogym.backends.newton.cores import add_cores, cored_shapes
from isogym.backends.newton.visuals import add_ground, add_primitive, add_visuals
from isogym.backends.newton.worlds import add_worlds
from isogym.model import (
    RIGID,
    ArticulationModel,
    Compliance,
    Ground,
    Link,
    SceneModel,
    Shape,
    body_links,
    hull_faces,
    pose_matrix,
    pose_vector,
    single_joint_links,
)
from isogym.rendering import NewtonWarpRendererCfg
from isogym.sim import ClonePlan, SimulationContext

NO_LIMIT = 1e9
"""Newton cannot give limits later to a joint that began with none, so every joint has some."""

_RAW_SOLREF = 1
_Solimp = wp.types.vector(5, float)
_FRICTION_MODES = {
    1: newton.ShapeFrictionMode.NONE,
    3: newton.ShapeFrictionMode.SLIDING,
    4: newton.ShapeFrictionMode.SLIDING_TORSIONAL,
    6: newton.ShapeFrictionMode.SLIDING_TORSIONAL_ROLLING,
}
_LEAST_FRICTION = 2e-5  # MuJoCo warns below 1e-5
_GROUND_CONTACTS = {"sphere": 1, "capsule": 2, "cylinder": 4, "box": 4, "hull": 4, "ellipsoid": 4}
_ON_TERRAIN = 3
"""How many times more contacts a shape may have there."""


def new_builder(_: NewtonBuilderCfg | None = None) -> newton.ModelBuilder:
    builder = newton.ModelBuilder()
    SolverMuJoCo.register_custom_attributes(builder)
    return builder


class NewtonCloneContext:
    """Fills the simulation's builder with one world for each env, all at the origin."""

    def __init__(self, sim: SimulationContext, continuous_collision: bool = False) -> None:
        self._sim, self._continuous_collision = sim, continuous_collision

    def replicate(self, plan: ClonePlan) -> None:
        builder, scene = self._sim.get_or_create_backend(NewtonBuilderCfg()), self._sim.model
        if builder.world_count:
            return
        prototype = prototype_builder(scene)
        if self._continuous_collision:
            add_cores(prototype, scene)
        if any(isinstance(each.cfg, NewtonWarpRendererCfg) for each in self._sim.backends("renderer")):
            add_visuals(prototype, self._sim.render_context.visuals, scene.body_paths())
        add_worlds(builder, prototype, scene, plan.num_envs)
        if (ground := scene.ground) is not None:
            add_ground(builder, ground, **_surface(ground, scene.contact_compliance, is_visible=True))


def capacities(scene: SceneModel, cfg: MJWarpSolverCfg, continuous_collision: bool = False) -> dict[str, int]:
    """The cfg's `nconmax` and `njmax`, or what the scene can need."""
    models, features = scene.articulations.values(), scene.features()
    against_ground = sum(_GROUND_CONTACTS[shape.kind] for model in models for shape in model.shapes)
    against_ground += len(cored_shapes(scene)) if continuous_collision else 0
    against_ground *= _ON_TERRAIN if "terrain" in features else 1
    bodies_touch = bool(features.keys() & {"self-collision", "contact between articulations"})
    nconmax = cfg.nconmax or max(against_ground * ((scene.ground is not None) + 2 * bodies_touch), 1)
    joint_rows = 2 * sum(len(model.joints) for model in models)  # a limit, and dry friction
    joint_rows += sum(joint.mimic is not None for model in models for joint in model.joints)
    dimension = max([3, *(each.dimension for each in scene.surfaces())])
    contact_rows = dimension if cfg.cone == "elliptic" else 2 * (dimension - 1)
    return {"nconmax": nconmax, "njmax": cfg.njmax or joint_rows + nconmax * contact_rows}


def prototype_builder(scene: SceneModel) -> newton.ModelBuilder:
    """One env, without the ground. Its robots wait high up, and have no drives."""
    builder = new_builder()
    for model in scene.articulations.values():
        _add_articulation(builder, model, scene)
    shapes = [shape for model in scene.articulations.values() for shape in model.shapes]
    for (a, first), (b, second) in itertools.combinations(enumerate(shapes if scene.collision_filters else []), 2):
        if scene.is_filtered(first, second):
            builder.add_shape_collision_filter_pair(a, b)
    return builder


def _add_articulation(builder: newton.ModelBuilder, model: ArticulationModel, scene: SceneModel) -> None:
    links, first = single_joint_links(model), builder.body_count
    # Until the first step places them, robots wait high up, where they take no room for contacts.
    joints, poses = [], {-1: pose_matrix((0, 0, 100.0 * (builder.articulation_count + 1)))}
    for index, link in enumerate(links):
        body = None if link.body is None else model.bodies[link.body]
        poses[index] = poses[link.parent] @ link.pose
        builder.add_link(
            xform=as_transform(poses[index]),
            mass=link.mass,
            com=wp.vec3(*link.com),
            inertia=wp.mat33(*link.inertia.ravel()),
            lock_inertia=True,
            label=body.path if body else f"{model.path}/carrier_{index}",
            custom_attributes={"mujoco:gravcomp": float(body is not None and not body.has_gravity)},
        )
        if index:
            joints.append(_add_joint(builder, link, first + link.parent, first + index, scene.limit_compliance))
        elif model.fixed_base:
            joints.append(builder.add_joint_fixed(-1, first, parent_xform=as_transform(poses[0])))
        else:
            joints.append(builder.add_joint_free(first))
    builder.add_articulation(joints, label=model.path)

    moved = {id(link.joint): joint for link, joint in zip(links, joints, strict=True)}
    for joint in model.joints:
        if mimic := joint.mimic:
            leader = moved[id(model.joints[mimic.leader])]
            builder.set_joint_mimic(moved[id(joint)], leader, coeffs=(mimic.offset, mimic.multiplier))
    own, can_touch = body_links(links), set(model.collision_pairs())
    shapes = [
        add_collider(builder, each, first + own[each.body], **_surface(each, scene.contact_compliance))
        for each in model.shapes
    ]
    for a, b in itertools.combinations(range(len(shapes)), 2):
        if (a, b) not in can_touch and model.shapes[a].body != model.shapes[b].body:
            builder.add_shape_collision_filter_pair(shapes[a], shapes[b])


def _add_joint(builder: newton.ModelBuilder, link: Link, parent: int, child: int, limit: Compliance) -> int:
    frames = {"parent_xform": as_transform(link.pose @ link.frame), "child_xform": as_transform(link.frame)}
    if (joint := link.joint) is None:
        return builder.add_joint_fixed(parent, child, **frames)
    dry = {"mujoco:solreffriction": wp.vec2(*RIGID.solref), "mujoco:solimpfriction": _Solimp(*RIGID.solimp)}
    if joint.kind == "ball":
        return builder.add_joint_ball(
            parent, child, armature=joint.armature, label=joint.name, custom_attributes=dry, **frames
        )
    return getattr(builder, f"add_joint_{joint.kind}")(
        parent,
        child,
        axis=wp.vec3(*np.eye(3)[joint.axis]),
        limit_lower=max(joint.limits[0], -NO_LIMIT),
        limit_upper=min(joint.limits[1], NO_LIMIT),
        armature=joint.armature,
        actuator_mode=newton.JointTargetMode.NONE,  # the core computes the drives
        label=joint.name,
        custom_attributes={
            "mujoco:solreflimit": wp.vec2(*limit.solref),
            "mujoco:solreflimit_mode": _RAW_SOLREF,
            "mujoco:solimplimit": _Solimp(*limit.solimp),
            **dry,
        },
        **frames,
    )


def add_collider(builder: newton.ModelBuilder, shape: Shape, body: int, **surface: Any) -> int:
    common = surface | {"xform": as_transform(shape.pose), "label": shape.path}
    if shape.vertices is not None:
        most = max(len(shape.vertices), newton.Mesh.MAX_HULL_VERTICES)  # else MuJoCo drops all but 64
        mesh = newton.Mesh(shape.vertices, hull_faces(shape.vertices).ravel(), compute_inertia=False, maxhullvert=most)
        return builder.add_shape_convex_hull(body, mesh=mesh, **common)
    return add_primitive(builder, body, shape.kind, shape.size, **common)


def _surface(surface: Shape | Ground, default: Compliance, is_visible: bool = False) -> dict[str, Any]:
    mu, torsional, rolling = (max(each, _LEAST_FRICTION) for each in (surface.friction, *surface.other_frictions))
    return {
        "cfg": newton.ModelBuilder.ShapeConfig(
            density=0.0,
            mu=mu,
            mu_torsional=torsional,
            mu_rolling=rolling,
            friction_mode=_FRICTION_MODES[surface.dimension],
            margin=surface.margin,
            gap=0.0,
            is_visible=is_visible,
        ),
        "custom_attributes": {
            "mujoco:solref": wp.vec2(*surface.solref(default)),
            "mujoco:solref_mode": _RAW_SOLREF,
            "mujoco:geom_solimp": _Solimp(*surface.solimp(default)),
            "mujoco:geom_priority": surface.priority,
        },
    }


def as_transform(pose: np.ndarray) -> wp.transform:
    return wp.transform(*pose_vector(pose))
