"""`physics=mujoco_c`. This module holds the settings, and imports no engine."""

from isogym.configs import configclass
from isogym.model import SURFACE_FEATURES
from isogym.sim import PhysicsCfg

__all__ = ["MujocoCfg"]


@configclass
class MujocoCfg(PhysicsCfg):
    name = "mujoco_c"
    features = frozenset(SURFACE_FEATURES)
    requirements = {"mujoco": "mujoco-core==4.1.0"}
    class_type = "isogym_mujoco.manager:MujocoManager"

    impratio: float = 10.0
