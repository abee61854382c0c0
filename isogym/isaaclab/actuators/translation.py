"""From an actuator's cfg to the core's."""

import math
from typing import Any

from isogym import assets as core
from isogym.configs.base import resolve_type
from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab import notices, versions
from isogym.isaaclab.actuators import models
from isogym.isaaclab.pending import known
from isogym.isaaclab.settings import say_once

IN_THE_STEP = {
    models.ImplicitActuator: core.ImplicitActuatorCfg,
    models.IdealPDActuator: core.IdealPDActuatorCfg,
    models.DCMotor: core.DCMotorCfg,
    models.DelayedPDActuator: core.DelayedPDActuatorCfg,
}
"""The classes that the core computes in Warp. Any other runs as torch code."""


def _either(cfg: Any, *names: str) -> Any:
    """The value that these fields, which mean the same, give."""
    given = {name: value for name in names if (value := getattr(cfg, name)) is not None}
    first = next(iter(given.values()), None)
    if any(value != first for value in given.values()):
        raise ConfigError(f"{' and '.join(given)} differ in the actuator of {cfg.joint_names_expr}. Set only one.")
    return first


def limits_of(cfg: Any, is_implicit: bool) -> dict[str, Any]:
    """The four limits under 3.0's names, by the installed version's rules."""
    joint_effort = _either(cfg, "joint_effort_limit", "effort_limit_sim")
    motor_effort = _either(cfg, "actuator_effort_limit", "effort_limit")
    motor_speed = _either(cfg, "actuator_velocity_limit", "velocity_limit")
    if is_implicit and versions.is_2x():
        joint_effort = _either(cfg, "joint_effort_limit", "effort_limit_sim", "effort_limit")
    elif is_implicit and joint_effort is None:
        joint_effort = cfg.effort_limit
    return {
        "joint_effort_limit": joint_effort,
        "joint_velocity_limit": _either(cfg, "joint_velocity_limit", "velocity_limit_sim"),
        "actuator_effort_limit": motor_effort,
        "actuator_velocity_limit": motor_speed,
    }


def _friction(cfg: Any) -> Any:
    if cfg.friction and not versions.at_least("2.2"):
        say_once("Before Isaac Lab 2.2, a joint's friction is a share of its load. isogym takes it as N or N m.")
    if cfg.dynamic_friction is None:
        return cfg.friction
    if cfg.friction not in (None, cfg.dynamic_friction):
        notices.accept("ActuatorBaseCfg.friction", "a joint has one dry friction, its dynamic_friction")
    return cfg.dynamic_friction


def core_actuator_cfg(cfg: Any, names_physx: bool) -> Any:
    """PhysX holds a joint to its velocity limit, and Newton does not."""
    model = resolve_type(cfg.class_type)
    values = limits_of(cfg, model.is_implicit_model)
    has_own_limit = not model.is_implicit_model and values["actuator_effort_limit"] is not None
    if has_own_limit and values["joint_effort_limit"] is None and versions.is_2x():
        values["joint_effort_limit"] = math.inf  # the file's limit then no longer holds
    values |= {name: getattr(cfg, name) for name in ("stiffness", "damping", "armature", "viscous_friction")}
    values |= {"friction": _friction(cfg), "joint_names_expr": cfg.joint_names_expr, "separate_limits": True}
    values["velocity_limit_mode"] = "cutoff" if names_physx else "ignore"
    if model is models.DCMotor:
        values |= {"saturation_effort": cfg.saturation_effort, "brakes_above_limit": versions.at_least("2.2")}
    elif model is models.DelayedPDActuator:
        values |= {"min_delay": cfg.min_delay, "max_delay": cfg.max_delay}
    if model in IN_THE_STEP:
        return known(IN_THE_STEP[model], **values)
    raise UnsupportedError(f"{model.__name__} is not supported yet.")
