"""Newton, with its MuJoCo-Warp, VBD and Steel solvers. Importing this package loads only their settings."""

from isogym.backends.newton.cfg import (
    MJWarpSolverCfg,
    NewtonBackendCfg,
    NewtonBuilderCfg,
    NewtonCfg,
    NewtonSteelCfg,
    NewtonVbdCfg,
)

__all__ = ["MJWarpSolverCfg", "NewtonBackendCfg", "NewtonBuilderCfg", "NewtonCfg", "NewtonSteelCfg", "NewtonVbdCfg"]
