"""Actuators, tendons and fluids, as the forces that PhysX is given before each step. This needs no engine.

PhysX's own tendons are not MuJoCo's: a spatial one pulls only at its ends, and a fixed one joins only neighbours.
"""

from isogym.backends.physx.forces.assembly import LineForces

__all__ = ["LineForces"]
