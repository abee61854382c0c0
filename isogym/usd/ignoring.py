"""What a file may hold that can be left out, because a backend lacks it or a task does not want it."""

from collections.abc import Collection

from isogym.errors import UnsupportedError

IGNORABLE = {
    "tendons": "a tendon of this kind",
    "closed_loops": "a closed loop of this kind",
    "ball_limits": "a cone as the limit of a ball joint",
    "couplings": "a coupling of this kind",
    "curved_couplings": "couplings that are not linear between two joints",
    "mimic_joints": "mimic joints",
    "load_friction": "joint friction that grows with the load",
    "acceleration_drives": "acceleration drives",
    "actuators": "an actuator of this kind",
    "passive_forces": "fluids, partial gravity compensation, and forces in a free joint",
    "deformables": "flexes, plugins, signed distance fields, or planes and height fields that move",
    "contact_properties": "a collider's own softness, margin, priority, and frictions other than sliding",
    "joint_compliance": "the softness and margin of a joint's own limits and friction",
    "other_bodies": "several robots or objects in one file",
    "floor": "a second ground",
}
"""By the word for `FileCfg.ignore`, how an error speaks of it."""


def refuse_unless_ignored(what: str, element: str, ignored: Collection[str]) -> None:
    if what not in ignored:
        raise UnsupportedError(
            f"{element}: no backend simulates {IGNORABLE[what]}. "
            f"To load the robot without, add {what!r} to FileCfg(ignore=[...]) or to --ignore."
        )
