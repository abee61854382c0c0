"""An entity that is another file or shape in each env. Its model has the shapes of all, and each env uses its own."""

import dataclasses
import itertools

import numpy as np

from isogym.errors import UnsupportedError
from isogym.model.articulation import ArticulationModel, Joint

_OWN_VALUES = (
    *("limits", "armature", "viscous_friction", "friction", "stiffness", "damping"),
    *("position_target", "velocity_target", "effort_limit", "velocity_limit"),
)
"""A joint's, which each env has for itself."""
_LABELS = ("name", "path", "frame", "axis")
_PLACES = 1e-5


def add_alternatives(model: ArticulationModel, others: dict[str, ArticulationModel]) -> None:
    """`others` are by the names that errors give them. Their links and joints take the first's names."""
    own_count = len(model.shapes)
    for number, (name, other) in enumerate(others.items(), start=1):
        if difference := _difference(model, other):
            raise UnsupportedError(
                f"{name} must have the joint tree of the first of {model.path}'s assets: {difference}."
            )
        first, turn = len(model.shapes), (number, len(others) + 1)
        for shape in other.shapes:
            link = model.bodies[shape.body].path
            path = f"{link}/alternative_{number}{shape.path.removeprefix(other.path)}"
            model.shapes.append(dataclasses.replace(shape, path=path, turn=turn))
        model.excluded_pairs |= {(first + a, first + b) for a, b in other.excluded_pairs}
        model.added_pairs |= {(first + a, first + b) for a, b in other.added_pairs}
        for body, its_body in zip(model.bodies, other.bodies, strict=True):
            its_body.name, its_body.path = body.name, body.path
        for joint, its_joint in zip(model.joints, other.joints, strict=True):
            its_joint.name, its_joint.path = joint.name, joint.path
        model.alternatives.append(other)
    for shape in model.shapes[:own_count]:
        shape.turn = 0, len(others) + 1
    pairs = itertools.combinations(range(len(model.shapes) * model.self_collision), 2)
    model.excluded_pairs |= {(a, b) for a, b in pairs if model.shapes[a].turn != model.shapes[b].turn}


def _difference(first: ArticulationModel, other: ArticulationModel) -> str:
    for field in ("fixed_base", "self_collision", "fluid", "root_damping", "root_armature", "root_friction"):
        if getattr(first, field) != getattr(other, field):
            return f"its {field} differs"
    if (len(first.bodies), len(first.joints)) != (len(other.bodies), len(other.joints)):
        return f"it has {len(other.bodies)} links and {len(other.joints)} joints"
    for ours, theirs in zip(first.bodies, other.bodies, strict=True):
        for field in ("parent", "has_gravity", "gravity_compensation", "drag"):
            if getattr(ours, field) != getattr(theirs, field):
                return f"the {field} of its link {theirs.name!r} differs"
        if ours.parent >= 0 and not np.allclose(ours.pose, theirs.pose, atol=_PLACES):
            return f"its link {theirs.name!r} is at another place in its parent"
    shared = [each.name for each in dataclasses.fields(Joint) if each.name not in (*_OWN_VALUES, *_LABELS)]
    for own, its in zip(first.joints, other.joints, strict=True):
        if field := next((each for each in shared if getattr(own, each) != getattr(its, each)), ""):
            return f"the {field} of its joint {its.name!r} differs"
        if not np.allclose(own.frame[:, [own.axis, 3]], its.frame[:, [its.axis, 3]], atol=_PLACES):
            return f"its joint {its.name!r} has another axis or place"
    return ""


def each_alternative(model: ArticulationModel) -> list[ArticulationModel]:
    """The model as env 0, 1 and so on have it, in its present order of links and joints."""
    models = [model]
    for other in model.alternatives:
        bodies = {(each.path, each.name): each for each in other.bodies}
        joints = {(each.path, each.name): each for each in other.joints}
        masses, values = [], []
        for body in model.bodies:
            its = bodies[body.path, body.name]
            masses.append(dataclasses.replace(body, mass=its.mass, com=its.com, inertia=its.inertia))
        for joint in model.joints:
            stated = {field: getattr(joints[joint.path, joint.name], field) for field in _OWN_VALUES}
            values.append(dataclasses.replace(joint, **stated))
        models.append(dataclasses.replace(model, bodies=masses, joints=values))
    return models
