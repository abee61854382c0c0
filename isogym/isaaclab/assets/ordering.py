"""The orders in which Isaac Lab's engines number a robot's joints and bodies."""

from typing import Any

from isogym.errors import UnsupportedError
from isogym.model import ArticulationModel


def names_in_order(model: ArticulationModel, kind: str, engine: str, sort_siblings: bool) -> list[str]:
    """Of each "joint" or "body": breadth-first for "physx", and depth-first for "mjwarp".

    Newton takes a body's children by their joints' names. PhysX takes them as the USD file lists them, and Isaac Sim
    writes those of a URDF by name too, which `sort_siblings` stands for.
    """
    if engine not in ("physx", "mjwarp"):
        raise UnsupportedError(f"isogym has no ordering {engine!r}. Give 'physx', 'mjwarp' or a list of the names.")
    joints: list[list[str]] = [[] for _ in model.bodies]
    for joint in model.joints:
        joints[joint.body].append(joint.name)
    lineages: list[tuple[Any, ...]] = []
    for index, body in enumerate(model.bodies):
        name = next(iter(joints[index]), body.name) if sort_siblings or engine == "mjwarp" else ""
        lineages.append((*lineages[body.parent], (name, index)) if lineages else ())
    order = sorted(range(len(lineages)), key=lineages.__getitem__)
    if engine == "physx":
        order.sort(key=lambda index: len(lineages[index]))
    return [name for index in order for name in (joints[index] if kind == "joint" else [model.bodies[index].name])]
