"""How a file asks to be stepped."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    """The defaults are MuJoCo's. No backend reads these: `PhysicsCfg.with_options` turns them into its settings."""

    timestep: float = 0.002
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    integrator: Literal["euler", "rk4", "implicit", "implicitfast", "discrete"] = "euler"
    cone: Literal["pyramidal", "elliptic"] = "pyramidal"
    impratio: float = 1.0
    disabled: frozenset[str] = frozenset()
    """MuJoCo's flags that are off. The reader has already left out what "contact", "limit" and their like turn off."""
