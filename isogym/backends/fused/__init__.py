"""The default backend: our own reduced-coordinate engine, one generated kernel for each robot."""

from isogym.backends.fused.cfg import FusedCfg

__all__ = ["FusedCfg"]
