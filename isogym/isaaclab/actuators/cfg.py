"""The actuators' cfgs."""

from typing import Any, ClassVar

from isogym.isaaclab import versions
from isogym.isaaclab.actuators import models
from isogym.isaaclab.utils.configclass import MISSING, configclass

PerJoint = float | dict[str, float] | None


@configclass
class ActuatorBaseCfg:
    """Each value is a number, a dict by joint regex, or None for the file's.

    The `joint_*` limits, once called `*_sim`, are the engine's. The `actuator_*` ones are the motor model's.
    """

    class_type: Any = MISSING
    joint_names_expr: list[str] = MISSING
    effort_limit: PerJoint = None
    velocity_limit: PerJoint = None
    effort_limit_sim: PerJoint = None
    velocity_limit_sim: PerJoint = None
    actuator_effort_limit: PerJoint = None
    actuator_velocity_limit: PerJoint = None
    joint_effort_limit: PerJoint = None
    joint_velocity_limit: PerJoint = None
    stiffness: PerJoint = MISSING
    damping: PerJoint = MISSING
    armature: PerJoint = None
    friction: PerJoint = None
    """Dry friction, N or N m. Before 2.2, a share of the joint's load."""
    dynamic_friction: PerJoint = None
    """A joint has one dry friction. It is this, where this is given and the cfg names PhysX."""
    viscous_friction: PerJoint = None


@configclass
class ImplicitActuatorCfg(ActuatorBaseCfg):
    class_type = models.ImplicitActuator


@configclass
class IdealPDActuatorCfg(ActuatorBaseCfg):
    class_type = models.IdealPDActuator


@configclass
class DCMotorCfg(IdealPDActuatorCfg):
    class_type = models.DCMotor
    saturation_effort: PerJoint = MISSING
    brakes_above_limit: ClassVar[bool] = versions.at_least("2.2")


@configclass
class DelayedPDActuatorCfg(IdealPDActuatorCfg):
    class_type = models.DelayedPDActuator
    min_delay: int = 0
    max_delay: int = 0


@configclass
class RemotizedPDActuatorCfg(DelayedPDActuatorCfg):
    class_type = models.RemotizedPDActuator
    joint_parameter_lookup: list[list[float]] = MISSING


@configclass
class ActuatorNetLSTMCfg(DCMotorCfg):
    class_type = models.ActuatorNetLSTM
    stiffness = None
    damping = None
    network_file: str = MISSING


@configclass
class ActuatorNetMLPCfg(DCMotorCfg):
    class_type = models.ActuatorNetMLP
    stiffness = None
    damping = None
    network_file: str = MISSING
    pos_scale: float = MISSING
    vel_scale: float = MISSING
    torque_scale: float = MISSING
    input_order: str = MISSING
    input_idx: Any = MISSING


__all__ = [name for name in dir() if name.endswith("Cfg")]
