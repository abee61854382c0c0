"""Actions that a task may import, but not use."""

from isogym.isaaclab.unsupported import refused, refused_cfg

_USE_IK = "Use DifferentialInverseKinematicsActionCfg."
_NO_TENDONS = "The layer cannot drive tendons. Drive the joints with JointPositionActionCfg."

FixedTendonPositionAction = refused("FixedTendonPositionAction", _NO_TENDONS)
FixedTendonPositionActionCfg = refused_cfg("FixedTendonPositionActionCfg", _NO_TENDONS)
PinkInverseKinematicsAction = refused("PinkInverseKinematicsAction", _USE_IK)
PinkInverseKinematicsActionCfg = refused_cfg("PinkInverseKinematicsActionCfg", _USE_IK)
RMPFlowAction = refused("RMPFlowAction", _USE_IK)
RMPFlowActionCfg = refused_cfg("RMPFlowActionCfg", _USE_IK)
