"""The default backend: isogym's own reduced-coordinate engine, which generates a step for the scene at hand."""

from isogym.backends.fused.cfg import FusedCfg

__all__ = ["FusedCfg"]
