"""Newton with MuJoCo-Warp. Importing this package loads only its settings."""

from isogym.backends.newton.cfg import MJWarpSolverCfg, NewtonBackendCfg, NewtonBuilderCfg, NewtonCfg, NewtonVbdCfg

__all__ = ["MJWarpSolverCfg", "NewtonBackendCfg", "NewtonBuilderCfg", "NewtonCfg", "NewtonVbdCfg"]
