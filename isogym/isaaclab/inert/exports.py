"""`isaaclab.utils.leapp`: the labels that terms carry for an exporter that is not here."""

POSE7_ELEMENT_NAMES = ["x", "y", "z", "qx", "qy", "qz", "qw"]
POSE6_ELEMENT_NAMES = ["x", "y", "z", "angular_x", "angular_y", "angular_z"]
WRENCH6_ELEMENT_NAMES = ["fx", "fy", "fz", "tx", "ty", "tz"]
