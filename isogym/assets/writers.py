"""Writing an articulation's state, commands and parameters.

Each writer is declared once, and has two forms:

- `<name>_index(*, <values>, env_ids=None, joint_ids=None)` takes values for the selected rows and columns.
- `<name>_mask(*, <values>, env_mask=None, joint_mask=None)` takes full-size values, and can be captured.

Values broadcast. Body and shape writers say `body_` and `shape_` for `joint_`.
"""

import abc
import inspect
from collections.abc import Callable
from typing import Any

from isogym.sim.arrays import ArrayLike
from isogym.sim.selection import ByIndex, ByMask, Selection

Writer = Callable[..., None]


def none_for_all(ids: Any) -> Any:
    """None in place of `slice(None)`, as it needs no index."""
    return None if isinstance(ids, slice) and ids == slice(None) else ids


def writers(columns: str | None, doc: str, **fields: str) -> tuple[Writer, Writer]:
    """The index and mask forms of a writer that stores each keyword's value in a field of the asset's data."""

    def form(selection: type[Selection], suffix: str) -> Writer:
        selectors = [f"{axis}_{suffix}" for axis in ("env", columns) if axis]
        keyword = inspect.Parameter.KEYWORD_ONLY
        signature = inspect.Signature(
            [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
            + [inspect.Parameter(name, keyword) for name in fields]
            + [inspect.Parameter(name, keyword, default=None) for name in selectors]
        )

        def write(self: "Writable", /, **arguments: ArrayLike) -> None:
            chosen = selection(*(none_for_all(arguments.pop(name, None)) for name in selectors))
            if arguments.keys() != fields.keys():
                raise TypeError(f"This writer takes {', '.join([*fields, *selectors])}; got {', '.join(arguments)}.")
            self.write_fields(chosen, {fields[name]: value for name, value in arguments.items()})

        write.__doc__, vars(write)["__signature__"] = doc, signature
        return write

    return form(ByIndex, "ids"), form(ByMask, "mask")


class Writable(abc.ABC):
    @abc.abstractmethod
    def write_fields(self, selection: Selection, values: dict[str, Any]) -> None:
        """Store values in the data fields that they are keyed by."""


class ArticulationWriters(Writable):
    write_root_pose_to_sim_index, write_root_pose_to_sim_mask = writers(
        None, "`[N, 7]`: the root link's position in the world, then its xyzw quaternion.", root_pose="root_pose"
    )
    write_root_velocity_to_sim_index, write_root_velocity_to_sim_mask = writers(
        None, "`[N, 6]`: linear at the centre of mass, then angular, in world axes.", root_velocity="root_velocity"
    )
    write_joint_state_to_sim_index, write_joint_state_to_sim_mask = writers(
        "joint", "Positions (m or rad) and their rates.", position="joint_pos", velocity="joint_vel"
    )
    write_joint_position_to_sim_index, write_joint_position_to_sim_mask = writers(
        "joint", "m or rad.", position="joint_pos"
    )
    write_joint_velocity_to_sim_index, write_joint_velocity_to_sim_mask = writers(
        "joint", "m/s or rad/s.", velocity="joint_vel"
    )

    set_joint_position_target_index, set_joint_position_target_mask = writers(
        "joint", "m or rad. A target holds until it is set again.", target="joint_pos_target"
    )
    set_joint_velocity_target_index, set_joint_velocity_target_mask = writers(
        "joint", "m/s or rad/s.", target="joint_vel_target"
    )
    set_joint_effort_target_index, set_joint_effort_target_mask = writers(
        "joint", "N or N m, added to the drive's effort.", target="joint_effort_target"
    )

    write_joint_stiffness_to_sim_index, write_joint_stiffness_to_sim_mask = writers(
        "joint", "N/m or N m/rad.", stiffness="joint_stiffness"
    )
    write_joint_damping_to_sim_index, write_joint_damping_to_sim_mask = writers(
        "joint", "N s/m or N m s/rad.", damping="joint_damping"
    )
    write_joint_armature_to_sim_index, write_joint_armature_to_sim_mask = writers(
        "joint", "kg or kg m².", armature="joint_armature"
    )
    write_joint_friction_to_sim_index, write_joint_friction_to_sim_mask = writers(
        "joint", "Dry friction, N or N m.", friction="joint_friction"
    )
    write_joint_position_limit_to_sim_index, write_joint_position_limit_to_sim_mask = writers(
        "joint", "`[N, J, 2]`: lower and upper.", limits="joint_pos_limits"
    )
    write_joint_velocity_limit_to_sim_index, write_joint_velocity_limit_to_sim_mask = writers(
        "joint", "m/s or rad/s.", limits="joint_vel_limits"
    )
    write_joint_effort_limit_to_sim_index, write_joint_effort_limit_to_sim_mask = writers(
        "joint", "N or N m.", limits="joint_effort_limits"
    )
    set_masses_index, set_masses_mask = writers("body", "kg. Inertia stays as it is.", masses="body_mass")
    set_coms_index, set_coms_mask = writers("body", "`[N, B, 3]` in each link's frame, m.", coms="body_com_pos_b")
    set_inertias_index, set_inertias_mask = writers(
        "body", "`[N, B, 9]` about the centre of mass, in the link's axes, kg m².", inertias="body_inertia"
    )
    set_frictions_index, set_frictions_mask = writers("shape", "Coulomb coefficients.", frictions="shape_friction")
    set_restitutions_index, set_restitutions_mask = writers("shape", "From 0 to 1.", restitutions="shape_restitution")


class TargetCommand(Writable):
    """The drive targets, under Isaac Lab's newer names."""

    set_position_index, set_position_mask = writers("joint", "m or rad.", value="joint_pos_target")
    set_velocity_index, set_velocity_mask = writers("joint", "m/s or rad/s.", value="joint_vel_target")
    set_effort_index, set_effort_mask = writers("joint", "N or N m.", value="joint_effort_target")

    def __init__(self, asset: Writable) -> None:
        self._asset = asset

    def write_fields(self, selection: Selection, values: dict[str, Any]) -> None:
        self._asset.write_fields(selection, values)
