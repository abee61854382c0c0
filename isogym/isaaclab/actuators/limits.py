"""What an actuator's eight fields for its limits mean in the installed version."""

from typing import Any

from isogym.errors import ConfigError
from isogym.isaaclab import versions


def _either(cfg: Any, *names: str) -> Any:
    """The value that these fields, which mean the same, give."""
    given = {name: value for name in names if (value := getattr(cfg, name)) is not None}
    first = next(iter(given.values()), None)
    if any(value != first for value in given.values()):
        raise ConfigError(f"{' and '.join(given)} differ in the actuator of {cfg.joint_names_expr}. Set only one.")
    return first


def limits_of(cfg: Any, is_implicit: bool) -> dict[str, Any]:
    """The four limits that the cfg states, under 3.0's names."""
    joint_effort = _either(cfg, "joint_effort_limit", "effort_limit_sim")
    motor_speed = _either(cfg, "actuator_velocity_limit", "velocity_limit")
    if is_implicit and versions.is_2x():
        joint_effort, motor_speed = _either(cfg, "joint_effort_limit", "effort_limit_sim", "effort_limit"), None
    elif is_implicit and joint_effort is None:
        joint_effort = cfg.effort_limit
    return {
        "joint_effort_limit": joint_effort,
        "joint_velocity_limit": _either(cfg, "joint_velocity_limit", "velocity_limit_sim"),
        "actuator_effort_limit": _either(cfg, "actuator_effort_limit", "effort_limit"),
        "actuator_velocity_limit": motor_speed,
    }
