"""MuJoCo's drag on a body in a fluid: that of the box with the same mass and inertia. It is explicit."""

from typing import Any

import numpy as np
import warp as wp

from isogym.assets import ArticulationState
from isogym.model import ArticulationModel
from isogym.sim.arrays import table


@wp.struct
class Medium:
    density: float
    viscosity: float
    wind: wp.vec3
    axes: wp.array[wp.mat33]
    """Each body's principal ones, as rows. It is empty without a fluid."""


def make_medium(model: ArticulationModel, device: str) -> Any:
    medium = Medium()
    if fluid := model.fluid:
        medium.density, medium.viscosity, medium.wind = fluid.density, fluid.viscosity, wp.vec3(*fluid.wind)
        medium.axes = table(np.array([body.principal_axes().T for body in model.bodies]), wp.mat33, device)
    return medium


@wp.func(inline=True)
def fluid_wrench(
    env: int, robot: ArticulationState, medium: Medium, body: int, turn: wp.quat, twist: wp.spatial_vector
) -> wp.spatial_vector:
    """At the centre of mass, whose `twist` this is, in world axes."""
    mass = robot.body_mass[env, body]
    if medium.axes.shape[0] == 0 or mass <= 0.0:
        return wp.spatial_vector()
    axes, tensor = medium.axes[body], wp.mat33()
    for entry in range(9):
        tensor[entry // 3, entry % 3] = robot.body_inertia[env, body, entry]
    moments, sides = wp.get_diag(axes * tensor * wp.transpose(axes)), wp.vec3()
    for axis in range(3):
        sides[axis] = wp.sqrt(wp.max(wp.trace(tensor) - 2.0 * moments[axis], 1e-15) * 6.0 / mass)
    to_box = axes * wp.quat_to_matrix(wp.quat_inverse(turn))
    velocity, spin = to_box * (wp.spatial_top(twist) - medium.wind), to_box * wp.spatial_bottom(twist)
    diameter = (sides[0] + sides[1] + sides[2]) / 3.0
    stokes, force, torque = wp.pi * diameter * medium.viscosity, wp.vec3(), wp.vec3()
    for axis in range(3):
        ahead, behind = sides[(axis + 1) % 3], sides[(axis + 2) % 3]
        swept = sides[axis] * (wp.pow(ahead, 4.0) + wp.pow(behind, 4.0)) / 64.0
        force[axis] = -(3.0 * stokes + 0.5 * medium.density * ahead * behind * wp.abs(velocity[axis])) * velocity[axis]
        torque[axis] = -(diameter * diameter * stokes + medium.density * swept * wp.abs(spin[axis])) * spin[axis]
    return wp.spatial_vector(force * to_box, torque * to_box)
