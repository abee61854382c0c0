"""What a robot's file may hold that can be left out, most of it because no backend simulates it."""

from collections.abc import Collection

from isogym.errors import UnsupportedError

IGNORABLE = {
    "tendons": "tendons",
    "closed_loops": "closed loops",
    "ball_limits": "limits on a ball joint",
    "curved_couplings": "couplings that are not linear between two joints",
    "mimic_joints": "mimic joints",
    "load_friction": "joint friction that grows with the load",
    "acceleration_drives": "acceleration drives",
    "actuators": "actuators other than a joint's motor or servo",
    "passive_forces": "fluid forces, partial gravity compensation, or springs and damping on a free joint",
    "deformables": "flexes, plugins, or height fields and signed distance fields on a body",
    "contact_properties": "a collider's own softness, margin, priority, and frictions other than sliding",
    "other_bodies": "several robots or objects in one file",
}


def refuse_unless_ignored(what: str, element: str, ignored: Collection[str]) -> None:
    if what not in ignored:
        raise UnsupportedError(
            f"{element}: no backend simulates {IGNORABLE[what]}. "
            f"To load the robot without, add {what!r} to FileCfg(ignore=[...]) or to --ignore."
        )
