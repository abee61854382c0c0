"""Another import path for `isogym.model.reshaping`."""

from isogym.model.reshaping import Y_TO_Z, bake_references, joint_motion, merge_fixed_joints, turn_y_up_to_z_up

__all__ = ["Y_TO_Z", "bake_references", "joint_motion", "merge_fixed_joints", "turn_y_up_to_z_up"]
