"""From the `SceneModel` to Newton's builder."""

import itertools
from dataclasses import replace
from typing import Any

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverMuJoCo

from isogym.backends.newton.cfg import MJWarpSolverCfg, NewtonBaseCfg, NewtonBuilderCfg, NewtonCfg, NewtonSteelCfg
from isogym.backends.newton.cores import add_cores, cored_shapes
from isogym.backends.newton.visuals import add_ground, add_primitive, add_visuals
from isogym.backends.newton.worlds import add_worlds
from isogym.backends.planes import SLAB, slab
from isogym.model import (
    MUJOCO_COMPLIANCE,
    RIGID,
    Adhesion,
    ArticulationModel,
    Compliance,
    Ground,
    Link,
    SceneModel,
    Shape,
    body_links,
    hull_faces,
    joint_motion,
    pose_matrix,
    pose_vector,
    single_joint_links,
)
from isogym.model.alternatives import each_alternative
from isogym.rendering import NewtonWarpRendererCfg
from isogym.sim import ClonePlan, PhysicsCfg, Simulation, SimulationContext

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
_GROUND_CONTACTS = {"sphere": 1, "capsule": 2, "cylinder": 4, "box": 4, "hull": 4, "ellipsoid": 2}
_ON_TERRAIN = 3
"""How many times more contacts a shape may have there."""


def new_builder(cfg: NewtonBuilderCfg | None = None) -> newton.ModelBuilder:
    """The builder that `cfg` names. Without one, an empty builder with MuJoCo-Warp's attributes."""
    if cfg is None:
        return _builder_for(NewtonCfg())
    sim = SimulationContext.current()
    own = sim.physics_manager.cfg
    if cfg.physics_cfg is None:
        return _builder_for(own if isinstance(own, NewtonBaseCfg) else NewtonCfg())
    if cfg.physics_cfg != own or not isinstance(own, NewtonBaseCfg):
        return _builder_for(cfg.physics_cfg)
    if not sim.is_editable():  # a `MODEL_INIT` callback finds the scene in it, and may edit that
        sim.clone_contexts[NewtonCloneContext].replicate(sim.clone_plan)
    return sim.get_or_create_backend(NewtonBuilderCfg())


def _builder_for(physics: PhysicsCfg) -> newton.ModelBuilder:
    builder = newton.ModelBuilder()
    if isinstance(physics, NewtonBaseCfg):  # every scene is written with MuJoCo's attributes, which others pass over
        SolverMuJoCo.register_custom_attributes(builder)
    if isinstance(physics, NewtonSteelCfg):
        newton.solvers.SolverSteel.register_custom_attributes(builder)
    return builder


class NewtonCloneContext:
    """Fills the simulation's builder with one world for each env, all at the origin."""

    def __init__(self, sim: Simulation, continuous_collision: bool = False, whole_hulls: bool = False) -> None:
        self._sim, self._continuous_collision, self._whole_hulls = sim, continuous_collision, whole_hulls

    def replicate(self, plan: ClonePlan) -> None:
        builder, scene = self._sim.get_or_create_backend(NewtonBuilderCfg()), self._sim.model
        if builder.world_count:
            return
        prototype = prototype_builder(scene, newton_collides(scene, self._continuous_collision), self._whole_hulls)
        if self._continuous_collision:
            add_cores(prototype, scene)
        if any(isinstance(each.cfg, NewtonWarpRendererCfg) for each in self._sim.backends("renderer")):
            add_visuals(prototype, self._sim.render_context.visuals, scene.body_paths())
        add_worlds(builder, prototype, scene, plan.num_envs)
        _place_joints(builder, prototype, scene)
        if (ground := scene.ground) is not None:
            add_ground(builder, ground, **_surface(ground, scene.contact_compliance, is_visible=True))
            _filter_ground(builder, prototype, scene)


def _place_joints(builder: newton.ModelBuilder, prototype: newton.ModelBuilder, scene: SceneModel) -> None:
    """Where each world's asset has them."""
    for model, first in zip(scene.articulations.values(), prototype.articulation_start, strict=False):
        assets = each_alternative(model)
        for number, asset in enumerate(assets[1:], start=1):
            for world in range(number, builder.world_count, len(assets)) if model.root_stiffness else ():
                builder.body_q[world * prototype.body_count + first] = as_transform(asset.bodies[0].pose)
            for index, link in enumerate(single_joint_links(asset)[1:], start=first + 1):
                frames = _joint_frames(link)
                for world in range(number, builder.world_count, len(assets)):
                    joint = world * prototype.joint_count + index
                    builder.joint_X_p[joint], builder.joint_X_c[joint] = frames


def _joint_frames(link: Link) -> tuple[wp.transform, wp.transform]:
    """In its parent, and in itself."""
    return as_transform(_at_reference(link) @ link.frame), as_transform(link.frame)


def newton_collides(scene: SceneModel, continuous_collision: bool) -> bool:
    """Whether Newton's pipeline finds the contacts. MuJoCo's would take a mesh for its convex hull."""
    has_meshes = any(shape.kind == "mesh" for model in scene.articulations.values() for shape in model.shapes)
    return continuous_collision or has_meshes or bool(scene.ground and scene.ground.terrain)


def _filter_ground(builder: newton.ModelBuilder, prototype: newton.ModelBuilder, scene: SceneModel) -> None:
    """The ground is the builder's last shape."""
    shapes = [shape for model in scene.articulations.values() for shape in model.shapes]
    passing = {shape.path for shape in shapes if not scene.touches_ground(shape)}
    ground = builder.shape_count - 1
    for own, label in enumerate(prototype.shape_label):
        if label in passing or label.removesuffix("/core") in passing:
            for shape in range(own, ground, prototype.shape_count):
                builder.add_shape_collision_filter_pair(shape, ground)


def capacities(scene: SceneModel, cfg: MJWarpSolverCfg, continuous_collision: bool = False) -> dict[str, int]:
    """The cfg's `nconmax` and `njmax`, or what the scene can need."""
    models, features = scene.articulations.values(), scene.features()
    against_ground = sum(_GROUND_CONTACTS.get(shape.kind, 0) for model in models for shape in model.shapes)
    against_ground += len(cored_shapes(scene)) if continuous_collision else 0
    against_ground *= _ON_TERRAIN if features.keys() & {"terrain", "height fields", "concave scenery"} else 1
    bodies_touch = bool(features.keys() & {"self-collision", "contact between articulations"})
    nconmax = cfg.nconmax or max(against_ground * ((scene.ground is not None) + 2 * bodies_touch), 1)
    joint_rows = 2 * sum(len(model.joints) for model in models)  # a limit, and dry friction
    joint_rows += sum(joint.mimic is not None for model in models for joint in model.joints)
    joint_rows += 6 * len(scene.equalities) + 3 * len(scene.tendons) + sum(6 for each in models if each.root_friction)
    dimension = max([3, *(each.dimension for each in (*scene.surfaces(), *scene.contact_pairs.values()))])
    contact_rows = dimension if cfg.cone == "elliptic" else 2 * (dimension - 1)
    return {"nconmax": nconmax, "njmax": cfg.njmax or joint_rows + nconmax * contact_rows}


def prototype_builder(
    scene: SceneModel, for_newtons_contacts: bool = False, whole_hulls: bool = False
) -> newton.ModelBuilder:
    """One env, without the ground. Its robots have no drives."""
    builder = new_builder()
    for model in scene.articulations.values():
        _add_articulation(builder, _with_whole_hulls(model) if whole_hulls else model, scene, for_newtons_contacts)
    shapes = [shape for model in scene.articulations.values() for shape in model.shapes]
    for (a, first), (b, second) in itertools.combinations(enumerate(shapes if scene.collision_filters else []), 2):
        if scene.is_filtered(first, second):
            builder.add_shape_collision_filter_pair(a, b)
    return builder


def _with_whole_hulls(model: ArticulationModel) -> ArticulationModel:
    shapes = [replace(each, vertices=each.polytope.points) if each.polytope else each for each in model.shapes]
    return replace(model, shapes=shapes)


def _add_articulation(
    builder: newton.ModelBuilder, model: ArticulationModel, scene: SceneModel, for_newtons_contacts: bool
) -> None:
    links, first = single_joint_links(model), builder.body_count
    # Until the first step places them, robots wait high up, where they take no room for contacts. But MuJoCo measures
    # tendons, the reach of actuators at sites, and the rest of a root's spring, in these poses.
    is_measured = model.root_stiffness or scene.actuators or any(tendon.route for tendon in scene.tendons)
    height = 0.0 if is_measured else 100.0 * (builder.articulation_count + 1)
    joints, poses = [], {-1: pose_matrix((0, 0, height))}
    for index, link in enumerate(links):
        body = None if link.body is None else model.bodies[link.body]
        poses[index] = poses[link.parent] @ _at_reference(link)
        builder.add_link(
            xform=as_transform(poses[index]),
            mass=link.mass,
            com=wp.vec3(*link.com),
            inertia=wp.mat33(*link.inertia.ravel()),
            lock_inertia=True,
            label=body.path if body else f"{model.path}/carrier_{index}",
            custom_attributes={
                "mujoco:gravcomp": 0.0 if body is None else body.gravity_compensation if body.has_gravity else 1.0
            },
        )
        if index:
            joints.append(_add_joint(builder, link, first + link.parent, first + index, scene.limit_compliance))
        elif model.fixed_base:
            joints.append(builder.add_joint_fixed(-1, first, parent_xform=as_transform(poses[0])))
        else:
            joints.append(_add_free_joint(builder, model, first))
    builder.add_articulation(joints, label=model.path)

    moved = {id(link.joint): joint for link, joint in zip(links, joints, strict=True)}
    for joint in model.joints:
        if mimic := joint.mimic:
            leader = model.joints[mimic.leader]
            offset = mimic.offset + mimic.multiplier * leader.reference - joint.reference
            builder.set_joint_mimic(moved[id(joint)], moved[id(leader)], coeffs=(offset, mimic.multiplier))
    own, can_touch = body_links(links), set(model.collision_pairs())
    pulls = [each.transmission for each in scene.actuators if isinstance(each.transmission, Adhesion)]
    gaps, shapes = dict(gap for pull in pulls for gap in pull.gaps), []
    for pair in scene.contact_pairs.values() if for_newtons_contacts else ():  # its pipeline knows no pair's margin
        gaps |= {path: max(gaps.get(path, 0.0), pair.margin) for path in (pair.first, pair.second)}
    for shape in model.shapes:
        surface = _surface(shape, scene.contact_compliance, gap=gaps.get(shape.path, 0.0))
        add = add_collider if for_newtons_contacts else _add_for_mujoco
        shapes.append(add(builder, shape, first + own[shape.body], **surface))
    for a, b in itertools.combinations(range(len(shapes)), 2):
        if (a, b) not in can_touch and model.shapes[a].body != model.shapes[b].body:
            builder.add_shape_collision_filter_pair(shapes[a], shapes[b])


def _at_reference(link: Link) -> np.ndarray:
    """Its pose in its parent, where Newton has its joint at zero."""
    is_shifted = link.joint is not None and link.joint.kind != "ball" and link.joint.reference
    return link.pose @ joint_motion(link.joint, link.joint.reference) if link.joint and is_shifted else link.pose


def _dry_friction(compliance: Compliance) -> dict[str, Any]:
    return {"mujoco:solreffriction": wp.vec2(*compliance.solref), "mujoco:solimpfriction": _Solimp(*compliance.solimp)}


def _add_free_joint(builder: newton.ModelBuilder, model: ArticulationModel, child: int) -> int:
    joint = builder.add_joint_free(child, custom_attributes=_dry_friction(MUJOCO_COMPLIANCE))
    builder.joint_damping[-6:], builder.joint_armature[-6:] = [model.root_damping] * 6, [model.root_armature] * 6
    builder.joint_friction[-6:], builder.joint_stiffness[-6:] = [model.root_friction] * 6, [model.root_stiffness] * 6
    return joint


def _add_joint(builder: newton.ModelBuilder, link: Link, parent: int, child: int, limit: Compliance) -> int:
    common: dict[str, Any] = dict(zip(("parent_xform", "child_xform"), _joint_frames(link), strict=True))
    common["collision_filter_parent"] = False  # the model says which shapes touch
    if (joint := link.joint) is None:
        return builder.add_joint_fixed(parent, child, **common)
    limit = joint.limit_compliance or limit
    attributes = _dry_friction(joint.friction_compliance or RIGID) | {
        "mujoco:solreflimit": wp.vec2(*limit.solref),
        "mujoco:solreflimit_mode": _RAW_SOLREF,
        "mujoco:solimplimit": _Solimp(*limit.solimp),
        "mujoco:limit_margin": joint.limit_margin,
    }
    common |= {"armature": joint.armature, "label": joint.name, "custom_attributes": attributes}
    if joint.kind == "ball":
        return builder.add_joint_ball(parent, child, **common)
    attributes["mujoco:dof_ref"] = joint.reference
    added = getattr(builder, f"add_joint_{joint.kind}")(
        parent,
        child,
        axis=wp.vec3(*np.eye(3)[joint.axis]),
        limit_lower=max(joint.limits[0] - joint.reference, -NO_LIMIT),
        limit_upper=min(joint.limits[1] - joint.reference, NO_LIMIT),
        actuator_mode=newton.JointTargetMode.NONE,  # the core computes the drives
        **common,
    )
    builder.joint_stiffness[-1], builder.joint_rest_q[-1] = joint.spring_stiffness, joint.spring_rest - joint.reference
    return added


def add_collider(builder: newton.ModelBuilder, shape: Shape, body: int, **surface: Any) -> int:
    shape = slab(shape) if shape.kind == "plane" else shape
    common = surface | {"xform": as_transform(shape.pose), "label": shape.path}
    if shape.triangles is not None:
        mesh = newton.Mesh(shape.vertices, shape.triangles.ravel(), compute_inertia=False)
        return builder.add_shape_mesh(body, mesh=mesh, **common)
    if shape.vertices is not None and shape.kind != "ellipsoid":
        most = max(len(shape.vertices), newton.Mesh.MAX_HULL_VERTICES)  # else MuJoCo drops all but 64
        mesh = newton.Mesh(shape.vertices, hull_faces(shape.vertices).ravel(), compute_inertia=False, maxhullvert=most)
        return builder.add_shape_convex_hull(body, mesh=mesh, **common)
    return add_primitive(builder, body, shape.kind, shape.size, **common)


def _add_for_mujoco(builder: newton.ModelBuilder, shape: Shape, body: int, **surface: Any) -> int:
    """A box stands for a plane or a height field, until `SpecWriter.shape_scenery` puts MuJoCo's own in its place."""
    if shape.kind not in ("plane", "heightfield"):
        return add_collider(builder, shape, body, **surface)
    lowest = 0.0 if shape.heights is None else shape.heights.min() * shape.size[2]
    surface |= {"xform": as_transform(shape.pose @ pose_matrix((0, 0, lowest))), "label": shape.path}
    return add_primitive(builder, body, "box", shape.size[:3] if shape.kind == "heightfield" else SLAB, **surface)


def _surface(
    surface: Shape | Ground, default: Compliance, is_visible: bool = False, gap: float = 0.0
) -> dict[str, Any]:
    mu, torsional, rolling = (max(each, _LEAST_FRICTION) for each in (surface.friction, *surface.other_frictions))
    return {
        "cfg": newton.ModelBuilder.ShapeConfig(
            density=0.0,
            mu=mu,
            mu_torsional=torsional,
            mu_rolling=rolling,
            friction_mode=_FRICTION_MODES[surface.dimension],
            margin=surface.margin,
            gap=gap,
            kf=-1.0,  # a positive one would replace the friction's softness where Newton finds the contacts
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
