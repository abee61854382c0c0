"""From an actuator's cfg to the core's."""

import inspect
import math
import re
from typing import Any

import torch

from isogym import assets as core
from isogym.assets.actuators import configure_joints
from isogym.configs.base import resolve_type
from isogym.isaaclab import notices, versions
from isogym.isaaclab.actuators import models
from isogym.isaaclab.actuators.limits import limits_of
from isogym.isaaclab.notices import say_once
from isogym.isaaclab.sim.context import SimulationContext
from isogym.isaaclab.utils.string import resolve_matching_names, resolve_matching_names_values
from isogym.model import Joint

_IN_THE_STEP = {
    models.ImplicitActuator: core.ImplicitActuatorCfg,
    models.IdealPDActuator: core.IdealPDActuatorCfg,
    models.DCMotor: core.DCMotorCfg,
    models.DelayedPDActuator: core.DelayedPDActuatorCfg,
}
"""The classes that the core computes in Warp. Any other runs as torch code."""


def _friction(cfg: Any, names_newton: bool) -> Any:
    """A joint has one dry friction, as in Newton. Of PhysX's two it is the dynamic one, where that is given."""
    if cfg.dynamic_friction is None:
        return cfg.friction
    if names_newton:
        notices.accept("ActuatorBaseCfg.dynamic_friction", "the engine that the cfg names does not read it either")
        return cfg.friction
    if cfg.friction not in (None, cfg.dynamic_friction):
        say_once(f"A joint has one dry friction: dynamic_friction, {cfg.dynamic_friction}, also holds it at rest.")
    return cfg.dynamic_friction


def _for_every_joint(value: Any, names: list[str], kept: list[str]) -> Any:
    """For those of a group's joints that it keeps. In Isaac Lab, a joint that a dict leaves out gets zero."""
    if not isinstance(value, dict):
        return value
    _, named, numbers = resolve_matching_names_values(value, names)
    stated = dict(zip(named, numbers, strict=True))
    return {re.escape(name): stated.get(name, 0.0) for name in kept}


def _limits(cfg: Any, is_implicit: bool, joints: list[Joint]) -> dict[str, Any]:
    """A motor model that states no effort limit takes the file's. In 2.x, the engine then sets none of its own."""
    limits = limits_of(cfg, is_implicit)
    if not is_implicit and limits["actuator_effort_limit"] is None and versions.at_least("2.3"):
        limits["actuator_effort_limit"] = {re.escape(joint.name): joint.effort_limit for joint in joints}
    if not is_implicit and limits["joint_effort_limit"] is None and versions.is_2x():
        limits["joint_effort_limit"] = math.inf
    return limits


def _builder(cfg: Any, model: type, count: int) -> Any:
    """What the core calls in place of the class, which gets its own cfg and its version's arguments."""

    def build(_: Any, joint_ids: Any, **given: Any) -> Any:
        device, is_implicit = given["device"], model.is_implicit_model  # type: ignore[attr-defined]
        ids = torch.arange(count, device=device)[joint_ids]
        given["effort_limit"] = given["joint_effort_limit" if is_implicit else "actuator_effort_limit"]
        given |= {"velocity_limit": given["actuator_velocity_limit"], "dynamic_friction": given["friction"]}
        names, taken = models.argument_names(is_implicit), inspect.signature(model).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in taken.values()):
            names = [name for name in names if name in taken]
        values = {name: given[name] for name in ("joint_names", "num_envs", "device", *names)}
        return model(cfg=cfg, joint_ids=slice(None) if len(ids) == count else ids, **values)

    return build


def core_actuator_cfgs(groups: dict[str, Any], joints: list[Joint], sim: SimulationContext) -> dict[str, Any]:
    """Of the groups that select one joint, the last drives it, as in Isaac Lab.

    What that one leaves unstated is the earlier group's, whose values therefore replace the file's in `joints`.
    """
    names = [joint.name for joint in joints]
    selected = {group: resolve_matching_names(cfg.joint_names_expr, names)[1] for group, cfg in groups.items()}
    drivers, cfgs = {name: group for group, own in selected.items() for name in own}, {}
    for group, cfg in groups.items():
        if lost := [name for name in selected[group] if drivers[name] != group]:
            takers = ", ".join(f"{name} (by {drivers[name]!r})" for name in lost)
            say_once(f"The actuator {group!r} selects joints that a later one drives: {takers}.")
            joints[:] = configure_joints(joints, {group: _core_cfg(cfg, joints, lost, sim)})
        if kept := [name for name in selected[group] if name not in lost]:
            cfgs[group] = _core_cfg(cfg, joints, kept, sim)
    return cfgs


def _core_cfg(cfg: Any, all_joints: list[Joint], kept: list[str], sim: SimulationContext) -> Any:
    """For some of a group's joints. PhysX holds a joint to its velocity limit, and Newton does not."""
    model = resolve_type(cfg.class_type)
    ids, names = resolve_matching_names(cfg.joint_names_expr, [joint.name for joint in all_joints])
    values = _limits(cfg, model.is_implicit_model, [all_joints[index] for index in ids])
    values["friction"] = _friction(cfg, sim.names_newton)
    values |= {name: getattr(cfg, name) for name in ("stiffness", "damping", "armature", "viscous_friction")}
    if model is models.DCMotor:
        values |= {"saturation_effort": cfg.saturation_effort, "brakes_above_limit": cfg.brakes_above_limit}
    elif model is models.DelayedPDActuator:
        values |= {"min_delay": cfg.min_delay, "max_delay": cfg.max_delay}
    elif model not in _IN_THE_STEP:
        values["class_type"] = _builder(cfg, model, len(all_joints))
    if model.is_implicit_model:  # PhysX bounds its drives within its solver, so any gain is stable there
        values["stabilize"] = not sim.names_newton
    kind = _IN_THE_STEP.get(model, core.ImplicitActuatorCfg if model.is_implicit_model else core.IdealPDActuatorCfg)
    return kind(
        joint_names_expr=list(map(re.escape, kept)),
        separate_limits=True,
        velocity_limit_mode="ignore" if sim.names_newton else "cutoff",
        **{name: _for_every_joint(value, names, kept) for name, value in values.items()},
    )
