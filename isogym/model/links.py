"""An articulation as a tree with one joint into each link, for engines that want it so."""

from dataclasses import dataclass

import numpy as np

from isogym.model.articulation import ArticulationModel, Joint

LEAST_MASS = 1e-6
"""The mass of a link that only carries a joint, kg. Engines that need such links take no massless one."""
LEAST_INERTIA = 1e-9
"""The moment of inertia that is added to every `Link`, kg m²."""


@dataclass
class Link:
    """A link with at most one joint above it. A body with several joints becomes a chain of these.

    One that only carries a joint lies where that joint's body does when the later joints are at zero. `mass`, `com` and
    `inertia` are as on a `Body`.
    """

    body: int | None
    """The index of the body that it stands for, or None if it only carries a joint."""
    parent: int
    """Its parent link's index, or -1 for the root."""
    joint: Joint | None
    """The joint above it, or None for the root and for a weld. For a ball, the first of the three."""
    pose: np.ndarray
    """4x4, in the parent link, with the joint at zero."""
    frame: np.ndarray
    """The joint's frame in this link, 4x4."""
    mass: float
    com: np.ndarray
    inertia: np.ndarray


def single_joint_links(model: ArticulationModel) -> list[Link]:
    """An articulation as links with at most one joint each, in depth-first order."""
    links: list[Link] = []
    last_link = {-1: -1}
    for index in model.depth_first_bodies():
        body = model.bodies[index]
        parent, pose = last_link[body.parent], body.pose
        joints: list[Joint | None] = [
            joint for joint in model.joints if joint.body == index and (joint.kind != "ball" or joint.axis == 0)
        ]
        for joint in joints or [None]:
            frame = joint.frame if joint else body.joint_frame
            links.append(Link(None, parent, joint, pose, frame, LEAST_MASS, frame[:3, 3], LEAST_INERTIA * np.eye(3)))
            parent, pose = len(links) - 1, np.eye(4)
        last_link[index], own = parent, links[-1]
        own.body, own.mass, own.com = index, max(body.mass, LEAST_MASS), body.com
        own.inertia = own.inertia + body.inertia
    return links


def body_links(links: list[Link]) -> list[int]:
    """For each body, the index of the link that stands for it."""
    of_bodies = {link.body: index for index, link in enumerate(links) if link.body is not None}
    return [of_bodies[body] for body in sorted(of_bodies)]
