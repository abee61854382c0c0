"""`isaaclab.controllers`. Their quaternions are in the installed version's order."""

from isogym.isaaclab.controllers.differential_ik import DifferentialIKController, DifferentialIKControllerCfg
from isogym.isaaclab.controllers.joint_impedance import JointImpedanceController, JointImpedanceControllerCfg
from isogym.isaaclab.controllers.newton_ik import (
    NewtonIKJointLimitObjectiveCfg,
    NewtonIKObjectiveCfg,
    NewtonIKPoseObjectiveCfg,
    NewtonIKSolverCfg,
)
from isogym.isaaclab.controllers.operational_space import OperationalSpaceController, OperationalSpaceControllerCfg
from isogym.isaaclab.controllers.planners import *
