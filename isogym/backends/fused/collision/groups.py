"""Which joints move which contacts."""

from isogym.usd import ArticulationModel


def joint_chains(model: ArticulationModel) -> list[list[int]]:
    """The joints that move each body."""
    chains: list[list[int]] = []
    for index, body in enumerate(model.bodies):
        own = [number for number, joint in enumerate(model.joints) if joint.body == index]
        chains.append((chains[body.parent] if index else []) + own)
    return chains


def contact_groups(model: ArticulationModel) -> tuple[list[list[int]], dict[int, int]]:
    """Each group's joints, and the group of each shape that can move.

    Against the ground, a group is one path from the root to a tip.
    """
    chains, groups, of_shapes = joint_chains(model), list[list[int]](), {}
    for index, shape in enumerate(model.shapes):
        chain = chains[shape.body]
        if chain or not model.fixed_base:
            if not groups or any(ours != theirs for ours, theirs in zip(chain, groups[-1], strict=False)):
                groups.append(chain)
            groups[-1] = max(groups[-1], chain, key=len)
            of_shapes[index] = len(groups) - 1
    return groups, of_shapes
