"""A robot's file as text for a reader: its tree, masses and limits, and the values that look wrong."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from pxr import Sdf, Usd
from tabulate import tabulate

from isogym.configs import validate
from isogym.model import SURFACE_FEATURES, ArticulationModel, Body, Compliance, Joint, SceneModel
from isogym.usd.account import Account, unwarned
from isogym.usd.files import FileCfg
from isogym.usd.mechanism_tables import describe_mechanisms
from isogym.usd.mjc.conventions import state_drives_too
from isogym.usd.parser import parse_stage
from isogym.usd.schemas import RigidBodyMaterialCfg
from isogym.usd.spawners import new_stage
from isogym.usd.whole_files import SceneFileCfg, WholeFile

ROBOT_PATH = "/robot"


def load_robot(cfg: FileCfg) -> tuple[Usd.Stage, ArticulationModel]:
    """On a stage of its own."""
    stage, scene = load_file(cfg)
    return stage, scene.articulations[ROBOT_PATH]


def load_file(cfg: FileCfg) -> tuple[Usd.Stage, SceneModel]:
    """The same, with its actuators, tendons and all else that lies outside the articulation."""
    validate(cfg)
    stage = _empty_stage()
    stage.SetDefaultPrim(cfg.spawn(stage, ROBOT_PATH))
    return stage, _parsed(stage)


def converted(cfg: FileCfg) -> tuple[Sdf.Layer, ArticulationModel]:
    """All of the file in one layer, with the cfg's choices as attributes that a later reader follows; and its robot."""
    validate(cfg)
    stage = _empty_stage()
    stage.SetDefaultPrim(root := cfg.read(stage, Sdf.Path(ROBOT_PATH)))
    whole = Usd.Stage.Open(stage.Flatten(addSourceFileComment=False))
    with unwarned():  # what one articulation leaves out is still written
        cfg.adapt(root)
    model = _parsed(stage).articulations[ROBOT_PATH]
    state_drives_too(cfg.apply_properties(whole.GetDefaultPrim()))
    return whole.GetRootLayer(), model


def _parsed(stage: Usd.Stage) -> SceneModel:
    return parse_stage(stage, [ROBOT_PATH], RigidBodyMaterialCfg(), Compliance(), Compliance())


def _empty_stage() -> Usd.Stage:
    stage = new_stage()
    stage.RemovePrim("/World")
    return stage


def describe_file(cfg: FileCfg) -> str:
    """As one articulation, or for a `SceneFileCfg` as its entities; then its mechanisms and its account."""
    with unwarned():
        if isinstance(cfg, SceneFileCfg):
            whole = WholeFile.open(cfg)
            root, scene, titles = whole.root, whole.model, [f"Entity {tree.name!r}. " for tree in whole.trees]
        else:
            stage, scene = load_file(cfg)
            root, titles = stage.GetDefaultPrim(), [""]
    parts = [title + describe_robot(model) for title, model in zip(titles, scene.articulations.values(), strict=True)]
    return "\n\n".join([*parts, *describe_mechanisms(scene), Account.load(root).describe()])


def describe_robot(model: ArticulationModel) -> str:
    depths, links = {-1: -1}, []
    for index, body in enumerate(model.bodies):
        depths[index] = depths[body.parent] + 1
        kinds = Counter(shape.kind for shape in model.shapes if shape.body == index)
        moments = " ".join(f"{each:.3g}" for each in np.linalg.eigvalsh(body.inertia))
        colliders = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        links.append(("· " * depths[index] + body.name, f"{body.mass:.4g}", moments, colliders))
    fields = ("effort_limit", "velocity_limit", "stiffness", "damping", "armature", "viscous_friction", "friction")
    joints = [
        (
            joint.name,
            joint.kind,
            *(f"{value:.4g}" for value in (*joint.limits, *(getattr(joint, each) for each in fields))),
            _extras(model, joint),
        )
        for joint in model.joints
    ]
    summary = (
        f"{'Fixed' if model.fixed_base else 'Floating'} base, {len(model.bodies)} links, {len(model.joints)} joints, "
        f"{len(model.shapes)} colliders, {sum(body.mass for body in model.bodies):.4g} kg. "
        f"Self-collision is {'on' if model.self_collision else 'off'}."
    )
    parts = [
        summary,
        tabulate(links, ("link", "kg", "principal inertias", "colliders"), disable_numparse=True),
        tabulate(
            joints,
            ("joint", "kind", "lower", "upper", "effort", "speed", *fields[2:5], "viscous", "dry", ""),
            disable_numparse=True,
        ),
        *_contact_properties(model),
        "\n".join(f"Suspicious: {each}" for each in suspicions(model)) or "Nothing looks suspicious.",
    ]
    return "\n\n".join(parts)


def _contact_properties(model: ArticulationModel) -> list[str]:
    """A table of the colliders that have any, or nothing."""
    groups = defaultdict(list)
    for shape in model.shapes:
        if any(needs(shape) for needs in SURFACE_FEATURES.values()):
            soft = (
                (shape.solref(Compliance()), shape.solimp(Compliance()))
                if shape.compliance or shape.spring
                else ((), ())
            )
            cells = [(shape.dimension,), (shape.friction, shape.torsional_friction, shape.rolling_friction)]
            cells += [(shape.priority,), (shape.margin,), *soft]
            groups[tuple(" ".join(f"{each:.4g}" for each in cell) for cell in cells)].append(shape.path.split("/")[-1])
    rows = [(textwrap.shorten(f"{len(names)}: {', '.join(names)}", 50), *row) for row, names in groups.items()]
    headers = ("colliders", "condim", "friction", "priority", "margin", "solref", "solimp")
    return [tabulate(rows, headers, disable_numparse=True)] if rows else []


def _extras(model: ArticulationModel, joint: Joint) -> str:
    notes = [f"spring {joint.spring_stiffness:.4g} toward {joint.spring_rest:.4g}"] if joint.spring_stiffness else []
    if mimic := joint.mimic:
        notes.append(f"= {mimic.multiplier:.4g} {model.joints[mimic.leader].name} {mimic.offset:+.4g}")
    return "; ".join(notes)


def suspicions(model: ArticulationModel) -> Iterator[str]:
    carried = [body.mass for body in model.bodies]
    for index in reversed(range(1, len(carried))):
        carried[model.bodies[index].parent] += carried[index]
    if not model.shapes:
        yield "it has no colliders, so it falls through the ground."
    size = max([0.2, *(math.hypot(*body.pose[:3, 3]) for body in model.bodies[1:])])
    for shape in model.shapes:
        if shape.reach > 10 * size:
            link = model.bodies[shape.body].name
            yield f"a collider of {link} reaches {shape.reach:.3g} m. Is its mesh in millimetres?"
    for body in model.bodies:
        yield from (f"{body.name} {each}" for each in _of_inertia(body, size))
    for joint in model.joints:
        lower, upper = joint.limits
        if not (carried[joint.body] or joint.armature):
            yield f"{joint.name} moves no mass, so it cannot be simulated."
        if lower == upper:
            yield f"{joint.name} is locked by its limits."
        elif not lower <= joint.reference <= upper:
            yield f"{joint.name} starts outside its limits, unless init_state.joint_pos sets it."
        if joint.kind == "revolute" and 4 * math.tau < upper - lower < 1e3:
            yield f"{joint.name} turns from {lower:.4g} to {upper:.4g} rad. Are those degrees?"


def _of_inertia(body: Body, size: float) -> Iterator[str]:
    least, middle, most = np.linalg.eigvalsh(body.inertia)
    if least + middle < 0.999 * most:
        yield "has inertias that no real body has: the two smaller must sum to the largest or more."
    if body.mass > 0.01 and most < 1e-8 * body.mass:
        yield "has a mass, but next to no inertia."
    if body.mass > 0.01 and math.sqrt(max(most, 0) / body.mass) > 3 * size:
        yield f"has the inertia of a body {2 * math.sqrt(most / body.mass):.3g} m across."
