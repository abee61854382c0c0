"""The description of a scene, free of USD and of any engine. SI units and radians; a pose is a 4x4 matrix."""

from isogym.model.actuators import (
    Actuator,
    Adhesion,
    JointTransmission,
    SiteTransmission,
    SliderCrank,
    TendonTransmission,
    Transmission,
)
from isogym.model.articulation import NO_DRAG, ArticulationModel, Body, Drag, Joint, Mimic
from isogym.model.equalities import Connect, Equality, JointCoupling, TendonCoupling, Weld
from isogym.model.fluids import Fluid, FluidShape
from isogym.model.frames import axis_frame, pose_matrix, pose_vector
from isogym.model.hulls import (
    MAX_HULL_VERTICES,
    MOST_FITTED_VERTICES,
    fitted_hull,
    hull_faces,
    hull_solid,
    hull_vertices,
)
from isogym.model.keyframes import Keyframe
from isogym.model.links import LEAST_INERTIA, LEAST_MASS, Link, body_links, single_joint_links
from isogym.model.mass import Solid, combined, moved, shape_solid
from isogym.model.meshes import height_field_mesh
from isogym.model.needs import MECHANISM_FEATURES
from isogym.model.options import Options
from isogym.model.ordering import Order, reorder
from isogym.model.polytopes import Polytope
from isogym.model.reshaping import bake_references, joint_motion, merge_fixed_joints, turn_y_up_to_z_up
from isogym.model.scene import OPTIONAL_FEATURES, SURFACE_FEATURES, Deformable, Feature, SceneModel, ShapePairs
from isogym.model.shapes import ROUND, SCENERY, Ground, HeightField, Shape
from isogym.model.sites import WORLD, Camera, Place, Site
from isogym.model.surfaces import (
    COMBINE_MODES,
    LARGER,
    MUJOCO_COMPLIANCE,
    RIGID,
    CombineMode,
    CombineModes,
    Compliance,
    ContactPair,
    ContactRule,
    ContactSurface,
    Surface,
    contact_modes,
    contact_rules,
    contact_surface,
)
from isogym.model.tendons import Pulley, Tendon, Wrap

__all__ = [
    "COMBINE_MODES",
    "LARGER",
    "LEAST_INERTIA",
    "LEAST_MASS",
    "MAX_HULL_VERTICES",
    "MECHANISM_FEATURES",
    "MOST_FITTED_VERTICES",
    "MUJOCO_COMPLIANCE",
    "NO_DRAG",
    "OPTIONAL_FEATURES",
    "RIGID",
    "ROUND",
    "SCENERY",
    "SURFACE_FEATURES",
    "WORLD",
    "Actuator",
    "Adhesion",
    "ArticulationModel",
    "Body",
    "Camera",
    "CombineMode",
    "CombineModes",
    "Compliance",
    "Connect",
    "ContactPair",
    "ContactRule",
    "ContactSurface",
    "Deformable",
    "Drag",
    "Equality",
    "Feature",
    "Fluid",
    "FluidShape",
    "Ground",
    "HeightField",
    "Joint",
    "JointCoupling",
    "JointTransmission",
    "Keyframe",
    "Link",
    "Mimic",
    "Options",
    "Order",
    "Place",
    "Polytope",
    "Pulley",
    "SceneModel",
    "Shape",
    "ShapePairs",
    "Site",
    "SiteTransmission",
    "SliderCrank",
    "Solid",
    "Surface",
    "Tendon",
    "TendonCoupling",
    "TendonTransmission",
    "Transmission",
    "Weld",
    "Wrap",
    "axis_frame",
    "bake_references",
    "body_links",
    "combined",
    "contact_modes",
    "contact_rules",
    "contact_surface",
    "fitted_hull",
    "height_field_mesh",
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
