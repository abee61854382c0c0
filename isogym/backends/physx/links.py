"""Where PhysX has each body. This needs no engine.

Links and joints are named by index, so that no name from a user's file can act as a path pattern.
"""

import dataclasses

import numpy as np

from isogym.model import LEAST_INERTIA, LEAST_MASS, ArticulationModel, Link, SceneModel, body_links, single_joint_links
from isogym.sim.cloner import ENVS_PATH

GROUND_PATH = "/World/ground"
EVERY_ENV = f"{ENVS_PATH}/env_*"


def physx_links(model: ArticulationModel) -> list[Link]:
    """PhysX reports no wrench on a root link, and a lone body is no articulation, so these gain a welded link."""
    links = single_joint_links(model)
    root = links[0]
    extra = Link(None, 0, None, np.eye(4), np.eye(4), LEAST_MASS, root.com, LEAST_INERTIA * np.eye(3))
    if model.fixed_base:
        mount = dataclasses.replace(extra, parent=-1, pose=root.pose, mass=1.0, inertia=np.eye(3))
        root.pose = np.eye(4)
        return [mount, *(dataclasses.replace(link, parent=link.parent + 1) for link in links)]
    return links if len(links) > 1 else [root, extra]


def physx_frame(link: Link) -> np.ndarray:
    """The joint's frame, turned so that its axis is X, as it is inside PhysX."""
    frame = link.frame.copy()
    frame[:3, :3] = np.roll(frame[:3, :3], -link.joint.axis if link.joint else 0, axis=1)
    return frame


def robot_path(env_path: str, index: int) -> str:
    return f"{env_path}/robot_{index}"


def scenery_path(env_path: str, index: int) -> str:
    return f"{env_path}/scenery_{index}"


def scenery_bodies(model: ArticulationModel) -> list[int]:
    """Those with a triangle mesh, which no link may have. A kinematic body, in the root's frame, holds their shapes."""
    return sorted({shape.body for shape in model.shapes if shape.triangles is not None})


def link_path(env_path: str, index: int, model: ArticulationModel, body: int, of_shapes: bool = False) -> str:
    """The path of a body's link or, with `of_shapes`, of what holds its shapes, which differs for scenery."""
    holder = scenery_path if of_shapes and body in scenery_bodies(model) else robot_path
    return f"{holder(env_path, index)}/link_{body_links(physx_links(model))[body]}"


def partner_pattern(scene: SceneModel, env_path: str, path: str) -> str:
    """The path of what holds the shapes of the body, or the ground, that has this path on the simulation's stage."""
    for index, model in enumerate(scene.articulations.values()):
        if path in (paths := [body.path for body in model.bodies]):
            return link_path(env_path, index, model, paths.index(path), of_shapes=True)
    return GROUND_PATH
