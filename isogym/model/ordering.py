"""Numbering a robot's bodies and joints in another order than the file's."""

import dataclasses
from collections.abc import Sequence

from isogym.errors import ConfigError, unknown_name
from isogym.model.articulation import ArticulationModel

Order = str | Sequence[str]
"""A numbering of joints or bodies: the file's "depth_first", "breadth_first", or a list with every name once."""

RULES = ("depth_first", "breadth_first")


def reorder(model: ArticulationModel, joint_order: Order, body_order: Order) -> None:
    """Renumber a model that is in depth-first order. Its shapes keep their order, and its motion stays as it is."""
    depths: list[int] = []
    for body in model.bodies:
        depths.append(depths[body.parent] + 1 if depths else 0)
    bodies = _sorted(body_order, [body.name for body in model.bodies], depths, "body")
    joints = _sorted(joint_order, [each.name for each in model.joints], [depths[each.body] for each in model.joints])
    new_body = {old: new for new, old in enumerate(bodies)} | {-1: -1}
    new_joint = {old: new for new, old in enumerate(joints)}
    for old, body in enumerate(model.bodies):
        if new_body[body.parent] > new_body[old]:
            raise ConfigError(
                f"body_order must have {model.bodies[body.parent].name!r} before its child {body.name!r}."
            )
    for old, joint in enumerate(model.joints[1:], start=1):
        if (before := model.joints[old - 1]).body == joint.body and new_joint[old] != new_joint[old - 1] + 1:
            raise ConfigError(f"joint_order must have {joint.name!r} right after {before.name!r}: they move one body.")
    for body in model.bodies:
        body.parent = new_body[body.parent]
    for shape in model.shapes:
        shape.body = new_body[shape.body]
    for joint in model.joints:
        joint.body = new_body[joint.body]
        joint.mimic = joint.mimic and dataclasses.replace(joint.mimic, leader=new_joint[joint.mimic.leader])
    model.file_order = [new_body[old] for old in range(len(bodies))]
    model.bodies, model.joints = [model.bodies[old] for old in bodies], [model.joints[old] for old in joints]


def _sorted(order: Order, names: list[str], depths: list[int], kind: str = "joint") -> list[int]:
    if isinstance(order, str):
        if order not in RULES:
            raise unknown_name(f"{kind}_order", order, RULES)
        return sorted(range(len(names)), key=depths.__getitem__ if order == "breadth_first" else None)
    if sorted(order) != sorted(names):
        raise ConfigError(f"{kind}_order must have each of these names once: {', '.join(names)}.")
    return [names.index(name) for name in order]
