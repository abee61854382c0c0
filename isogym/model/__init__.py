"""The description of a scene, free of USD and of any engine. SI units and radians; a pose is a 4x4 matrix."""

from isogym.model.articulation import NO_DRAG, ArticulationModel, Body, Drag, Joint, Mimic
from isogym.model.frames import axis_frame, pose_matrix, pose_vector
from isogym.model.hulls import (
    MAX_HULL_VERTICES,
    MOST_FITTED_VERTICES,
    fitted_hull,
    hull_faces,
    hull_solid,
    hull_vertices,
)
from isogym.model.links import LEAST_INERTIA, LEAST_MASS, Link, body_links, single_joint_links
from isogym.model.mass import Solid, combined, moved, shape_solid
from isogym.model.ordering import Order, reorder
from isogym.model.reshaping import bake_references, joint_motion, merge_fixed_joints, turn_y_up_to_z_up
from isogym.model.scene import SURFACE_FEATURES, Deformable, Feature, SceneModel, ShapePairs
from isogym.model.shapes import ROUND, Ground, HeightField, Shape
from isogym.model.surfaces import (
    COMBINE_MODES,
    LARGER,
    RIGID,
    CombineMode,
    CombineModes,
    Compliance,
    ContactRule,
    ContactSurface,
    Surface,
    contact_modes,
    contact_rules,
    contact_surface,
)

__all__ = [
    "COMBINE_MODES",
    "LARGER",
    "LEAST_INERTIA",
    "LEAST_MASS",
    "MAX_HULL_VERTICES",
    "MOST_FITTED_VERTICES",
    "NO_DRAG",
    "RIGID",
    "ROUND",
    "SURFACE_FEATURES",
    "ArticulationModel",
    "Body",
    "CombineMode",
    "CombineModes",
    "Compliance",
    "ContactRule",
    "ContactSurface",
    "Deformable",
    "Drag",
    "Feature",
    "Ground",
    "HeightField",
    "Joint",
    "Link",
    "Mimic",
    "Order",
    "SceneModel",
    "Shape",
    "ShapePairs",
    "Solid",
    "Surface",
    "axis_frame",
    "bake_references",
    "body_links",
    "combined",
    "contact_modes",
    "contact_rules",
    "contact_surface",
    "fitted_hull",
    "hull_faces",
    "hull_solid",
    "hull_vertices",
    "joint_motion",
    "merge_fixed_joints",
    "moved",
    "pose_matrix",
    "pose_vector",
    "reorder",
    "shape_solid",
    "single_joint_links",
    "turn_y_up_to_z_up",
]
