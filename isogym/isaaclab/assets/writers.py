"""An asset's writers. Each has three forms: positional, `_index` and `_mask`."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from isogym.assets import BaseArticulation
from isogym.errors import UnsupportedError
from isogym.isaaclab import versions
from isogym.isaaclab.assets.fields import tensor
from isogym.isaaclab.unsupported import TENDONS
from isogym.isaaclab.utils.quaternions import to_core
from isogym.math import quat_apply
from isogym.sim.selection import ByIndex, ByMask, Selection

_HINTS = ("skip_forward", "warn_limit_violation")


def add_writer(
    cls: type, name: str, columns: str | None, write: Callable[..., None], *values: str, envs_first: bool = False
) -> None:
    """Give a class the three forms of `write(asset, selection, *values)`. A value that ends in "?" may be left out."""

    def form(kind: type[Selection], suffix: str) -> Callable[..., None]:
        axes = [axis for axis in (("env", columns) if envs_first else (columns, "env")) if axis]
        names = [each.rstrip("?") for each in values]
        # Only 2.3 takes its optional values before the ids.
        first = names if versions.is_2x() and versions.at_least("2.3", plain=False) else set(names) & set(values)
        order = [each for each in names if each in first] + [f"{axis}_{suffix}" for axis in axes]
        order += [*(each for each in names if each not in first), *_HINTS, "full_data"]
        either = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature(
            [inspect.Parameter(n, either, default=inspect.Parameter.empty if n in values else None) for n in order]
        )

        def method(self: Any, *args: Any, **kwargs: Any) -> None:
            given = signature.bind(*args, **kwargs).arguments
            selection = kind(*(_chosen(given.get(f"{axis}_{suffix}")) for axis in ("env", columns) if axis))
            arguments = [given.get(each) for each in names]
            if given.get("full_data") and kind is ByIndex:
                arguments = [_selected(selection, tensor(each)) for each in arguments]
            write(self, selection, *arguments)

        method.__name__, method.__doc__ = name, f"Takes ({', '.join(order)}). {write.__doc__ or ''}"
        return method

    setattr(cls, name, form(ByIndex, "ids"))
    setattr(cls, f"{name}_index", getattr(cls, name))
    setattr(cls, f"{name}_mask", form(ByMask, "mask"))


def _chosen(ids: Any) -> Any:
    return None if isinstance(ids, slice) and ids == slice(None) else ids


def _selected(selection: Selection, whole: torch.Tensor) -> torch.Tensor:
    rows = selection.rows(whole)
    return rows if selection.columns is None else ByIndex(selection.columns).rows(rows.transpose(0, 1)).transpose(0, 1)


def _into(*fields: str) -> Callable[..., None]:
    def write(asset: Any, selection: Selection, *values: Any) -> None:
        given = {field: value for field, value in zip(fields, values, strict=True) if value is not None}
        asset.core.write_fields(selection, given)

    return write


def _core_pose(pose: Any) -> torch.Tensor:
    pose = tensor(pose)
    return torch.cat([pose[..., :3], to_core(pose[..., 3:7])], -1) if versions.is_2x() else pose


def _com_arm(core: BaseArticulation, selection: Selection, xyzw: torch.Tensor) -> torch.Tensor:
    offset = selection.rows(core.data.body_com_pos_b.torch[:, 0])
    return quat_apply(xyzw.expand(*offset.shape[:-1], 4), offset)


def root_values(core: BaseArticulation, selection: Selection, frame: str, pose: Any, velocity: Any) -> dict[str, Any]:
    """The core's link pose and centre-of-mass velocity, from those of `frame`: "link", "com", or "" for the same."""
    values: dict[str, Any] = {}
    if pose is not None:
        pose = values["root_pose"] = _core_pose(pose)
        if frame == "com":
            arm = _com_arm(core, selection, pose[..., 3:])
            values["root_pose"] = pose - torch.nn.functional.pad(arm, (0, 4))
    if velocity is not None:
        velocity = values["root_velocity"] = tensor(velocity)
        if frame == "link":
            xyzw = selection.rows(core.data.root_pose.torch)[:, 3:] if pose is None else pose[..., 3:]
            carried = torch.linalg.cross(velocity[..., 3:], _com_arm(core, selection, xyzw))
            values["root_velocity"] = velocity + torch.nn.functional.pad(carried, (0, 3))
    return values


def split_state(part: str, value: Any) -> tuple[Any, Any]:
    """The pose and the velocity in a "pose", a "velocity" or a 13-wide "state"."""
    if part == "state":
        return tensor(value)[..., :7], tensor(value)[..., 7:]
    return (value, None) if part == "pose" else (None, value)


def _root(frame: str, part: str) -> Callable[..., None]:
    def write(asset: Any, selection: Selection, value: Any) -> None:
        """In the world's frame."""
        for field, each in root_values(asset.core, selection, frame, *split_state(part, value)).items():
            asset.core.write_fields(selection, {field: each})

    return write


def _set_coms(asset: Any, selection: Selection, coms: Any) -> None:
    """Positions in the links' frames. A pose's rotation is left out: inertias are in the links' axes."""
    asset.core.write_fields(selection, {"body_com_pos_b": tensor(coms)[..., :3]})


def _set_position_limits(asset: Any, selection: Selection, limits: Any) -> None:
    """The default positions are clamped into them."""
    data = asset.core.data
    asset.core.write_fields(selection, {"joint_pos_limits": limits})
    clamped = data.default_joint_pos.torch.clamp(*data.joint_pos_limits.torch.unbind(-1))
    chosen = clamped if isinstance(selection, ByMask) else _selected(selection, clamped)
    selection.assign(default=(data.default_joint_pos.torch, chosen))


def _set_frictions(asset: Any, selection: Selection, static: Any, dynamic: Any = None, viscous: Any = None) -> None:
    """A joint has one dry friction: the dynamic one, where it is given and the cfg names PhysX."""
    asset._expect_friction()
    dry = static if dynamic is None or asset._sim.names_newton else dynamic
    _into("joint_friction", "joint_viscous_friction")(asset, selection, dry, viscous)


class BodyWriters:
    """Of the root's state, and of the bodies' masses."""


class JointWriters:
    """Of the joints' state, targets and parameters."""

    def __getattr__(self, name: str) -> Any:
        if "tendon" in name and name.startswith(("set_", "write_", "find_")):
            raise UnsupportedError(TENDONS)
        return object.__getattribute__(self, name)


for _frame in ("", "link", "com"):
    for _part in ("pose", "velocity", "state"):
        _name = f"write_root_{_frame}_{_part}_to_sim".replace("__", "_")
        add_writer(BodyWriters, _name, None, _root(_frame, _part), f"root_{_part}")
add_writer(BodyWriters, "set_masses", "body", _into("body_mass"), "masses")
add_writer(BodyWriters, "set_inertias", "body", _into("body_inertia"), "inertias")
add_writer(BodyWriters, "set_coms", "body", _set_coms, "coms")

add_writer(JointWriters, "write_joint_state_to_sim", "joint", _into("joint_pos", "joint_vel"), "position", "velocity")
for _name, (_value, _field) in {
    "position": ("position", "joint_pos"),
    "velocity": ("velocity", "joint_vel"),
    "stiffness": ("stiffness", "joint_stiffness"),
    "damping": ("damping", "joint_damping"),
    "armature": ("armature", "joint_armature"),
    "velocity_limit": ("limits", "joint_vel_limits"),
    "effort_limit": ("limits", "joint_effort_limits"),
    "dynamic_friction_coefficient": ("joint_dynamic_friction_coeff", "joint_friction"),
    "viscous_friction_coefficient": ("joint_viscous_friction_coeff", "joint_viscous_friction"),
}.items():
    add_writer(JointWriters, f"write_joint_{_name}_to_sim", "joint", _into(_field), _value)
add_writer(JointWriters, "write_joint_friction_to_sim", "joint", _set_frictions, "joint_friction")
for _name in ("write_joint_position_limit_to_sim", "write_joint_limits_to_sim"):
    add_writer(JointWriters, _name, "joint", _set_position_limits, "limits")
add_writer(
    JointWriters,
    "write_joint_friction_coefficient_to_sim",
    "joint",
    _set_frictions,
    "joint_friction_coeff",
    "joint_dynamic_friction_coeff?",
    "joint_viscous_friction_coeff?",
)


class TargetCommand:
    """`robot.actuators.target_command`."""

    def __init__(self, asset: Any) -> None:
        self.core, data = asset.core, asset.data
        self.position, self.velocity = data.joint_pos_target, data.joint_vel_target
        self.effort = data.joint_effort_target


for _name, _field in {"position": "pos", "velocity": "vel", "effort": "effort"}.items():
    add_writer(JointWriters, f"set_joint_{_name}_target", "joint", _into(f"joint_{_field}_target"), "target")
    add_writer(TargetCommand, f"set_{_name}", "joint", _into(f"joint_{_field}_target"), "value")
