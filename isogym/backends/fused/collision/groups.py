"""Which joints move which contacts."""

from dataclasses import dataclass

from isogym.usd import ArticulationModel

POINTS_IN_SHAPE = {"sphere": 1, "capsule": 2, "cylinder": 6, "box": 8, "hull": 4}
"""At which it can touch a plane."""


def joint_chains(model: ArticulationModel) -> list[list[int]]:
    """The joints that move each body."""
    chains: list[list[int]] = []
    for index, body in enumerate(model.bodies):
        own = [number for number, joint in enumerate(model.joints) if joint.body == index]
        chains.append((chains[body.parent] if index else []) + own)
    return chains


def is_crowded(model: ArticulationModel, body: int) -> bool:
    """Whether a link has enough contacts, and enough degrees of freedom, for them to share its twist."""
    dofs = len(joint_chains(model)[body]) + (0 if model.fixed_base else 6)
    return dofs >= 10 and sum(POINTS_IN_SHAPE[shape.kind] for shape in model.shapes if shape.body == body) >= 8


@dataclass
class ContactGroup:
    """Against the ground: the shapes along one path from the root to a tip, or those of one crowded link."""

    joints: list[int]
    shapes: list[int]
    crowded_body: int | None


def contact_groups(model: ArticulationModel) -> list[ContactGroup]:
    """Of the shapes that can move, in their order."""
    chains, groups = joint_chains(model), list[ContactGroup]()
    for index, shape in enumerate(model.shapes):
        chain, crowded = chains[shape.body], shape.body if is_crowded(model, shape.body) else None
        if chain or not model.fixed_base:
            forks = groups and any(ours != theirs for ours, theirs in zip(chain, groups[-1].joints, strict=False))
            if not groups or forks or crowded != groups[-1].crowded_body:
                groups.append(ContactGroup(chain, [], crowded))
            groups[-1].joints = max(groups[-1].joints, chain, key=len)
            groups[-1].shapes.append(index)
    return groups
