"""Controllers that rest on solvers of other packages. A task that chooses one is refused."""

from isogym.isaaclab.unsupported import refused, refused_cfg

_ADVICE = "Use DifferentialIKControllerCfg or OperationalSpaceControllerCfg."

_CFGS = """DampingTaskCfg FrameTaskCfg LocalFrameTaskCfg
NullSpacePostureTaskCfg PinkIKControllerCfg RmpFlowControllerCfg"""
_CLASSES = "LocalFrameTask NewtonIKSolver NullSpacePostureTask PinkIKController RmpFlowController convert_usd_to_urdf"
_RMPFLOW_ARMS = "AGIBOT_LEFT_ARM AGIBOT_RIGHT_ARM FRANKA GALBOT_LEFT_ARM GALBOT_RIGHT_ARM UR10"

_names = {name: refused_cfg(name, _ADVICE) for name in _CFGS.split()}
_names |= {name: refused(name, _ADVICE) for name in _CLASSES.split()}
_names |= {f"{arm}_RMPFLOW_CFG": _names["RmpFlowControllerCfg"]() for arm in _RMPFLOW_ARMS.split()}
globals().update(_names)
__all__ = list(_names)
