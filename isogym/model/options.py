"""How a file asks to be stepped."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    """How a file asks to be stepped, with MuJoCo's defaults.

    No backend reads these: `PhysicsCfg.with_options` turns them into its settings.
    """

    timestep: float = 0.002
    """The physics step, s."""
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    """In world axes, m/s²."""
    integrator: Literal["euler", "rk4", "implicit", "implicitfast", "discrete"] = "euler"
    """MuJoCo's name for the integrator, in lower case."""
    cone: Literal["pyramidal", "elliptic"] = "pyramidal"
    """The shape of the friction cone."""
    impratio: float = 1.0
    """How many times less a contact's friction yields than its normal."""
    disabled: frozenset[str] = frozenset()
    """MuJoCo's flags that are off. The reader has already left out what "contact", "limit" and their like turn off."""
