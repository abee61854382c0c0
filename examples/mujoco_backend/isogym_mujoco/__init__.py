"""`physics=mujoco_c`. This module holds the settings, and imports no engine."""

import warnings

from isogym.configs import configclass, replace
from isogym.model import SURFACE_FEATURES, Options
from isogym.sim import PhysicsCfg

__all__ = ["MujocoCfg"]


@configclass
class MujocoCfg(PhysicsCfg):
    """C MuJoCo, on the CPU, one env at a time."""

    name = "mujoco_c"
    features = frozenset(SURFACE_FEATURES) | {
        "self-collision",
        "contact between articulations",
        "collision filters",
        "ground filters",
        "contact pairs",
        "convex hulls",
        "combine modes",
        "filtered contacts",
        "filtered friction and points",
    }
    requirements = {"mujoco": "mujoco-core==4.1.0"}
    class_type = "isogym_mujoco.manager:MujocoManager"

    impratio: float = 10.0
    """How much stiffer friction is than the normal force."""

    def with_options(self, options: Options) -> "MujocoCfg":
        """These settings, for an MJCF file that states these options."""
        if (options.integrator, options.cone) != ("implicitfast", "elliptic"):
            warnings.warn("'mujoco_c' always takes the integrator 'implicitfast' and the elliptic cone.", stacklevel=2)
        return replace(self, impratio=options.impratio)
