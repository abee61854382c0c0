"""Another import path for `isogym.model.links`."""

from isogym.model.links import LEAST_INERTIA, LEAST_MASS, Link, body_links, single_joint_links

__all__ = ["LEAST_INERTIA", "LEAST_MASS", "Link", "body_links", "single_joint_links"]
