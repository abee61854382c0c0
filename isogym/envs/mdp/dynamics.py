"""Events that change what moves a robot: external wrenches, inertias and gravity."""

from collections.abc import Sequence
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.state import NominalValues, nominal_body
from isogym.envs.managers import SceneEntityCfg
from isogym.envs.mdp.events import ADD, UNIFORM, apply_draw, draw_from
from isogym.envs.mdp.forms import Form, prepared
from isogym.math.device import RandomStream, uniform

__all__ = ["apply_external_force_torque", "randomize_physics_scene_gravity", "randomize_rigid_body_inertia"]

_ROBOT = SceneEntityCfg("robot")
_VectorBounds = wp.types.matrix((2, 3), float)


@wp.func(inline=True)
def _draw_wrench(
    env: int, body: int, robot: ArticulationState, rng: RandomStream, force_range: wp.vec2, torque_range: wp.vec2
) -> None:
    wrench = wp.spatial_vector()
    for axis in range(6):
        wrench[axis] = uniform(env, rng, wp.where(axis < 3, force_range, torque_range))
    robot.external_wrench_b[env, body] = wrench
    robot.external_wrench_w[env, body] = wp.spatial_vector()


@prepared
def apply_external_force_torque(
    env: Any, force_range: Sequence[float], torque_range: Sequence[float], asset_cfg: SceneEntityCfg = _ROBOT
) -> Form:
    """Draws each component of a force, N, and a torque, N m, for each selected body.

    They act at its centre of mass and in its own axes, until they are drawn again or the env resets.
    """
    env.scene[asset_cfg.name].data.allocate_external_wrenches()
    return _draw_wrench, {}


@wp.func(inline=True)
def randomize_rigid_body_inertia(
    env: int,
    body: int,
    robot: ArticulationState,
    nominal: NominalValues,
    rng: RandomStream,
    inertia_distribution_params: wp.vec2,
    operation: int = ADD,
    distribution: int = UNIFORM,
    diagonal_only: bool = True,
) -> None:
    """Draws a body's inertia, kg m², around its nominal one.

    One draw applies to the three diagonal entries or, without `diagonal_only`, to all nine.
    """
    draw, square = draw_from(env, rng, inertia_distribution_params, distribution), robot.scale[env] * robot.scale[env]
    for entry in range(9):
        own = nominal.body_inertia[nominal_body(env, body, robot, nominal), entry] * square
        is_drawn = entry % 4 == 0 or not diagonal_only
        robot.body_inertia[env, body, entry] = wp.where(is_drawn, apply_draw(own, draw, operation), own)


@wp.func(inline=True)
def _draw_gravity(
    env: int,
    gravity: wp.array[wp.vec3],
    rng: RandomStream,
    nominal_gravity: wp.vec3,
    gravity_distribution_params: _VectorBounds,  # type: ignore[valid-type]
    operation: int,
    distribution: int,
) -> None:
    drawn, bounds = wp.vec3(), wp.transpose(gravity_distribution_params)
    for axis in range(3):
        drawn[axis] = apply_draw(nominal_gravity[axis], draw_from(env, rng, bounds[axis], distribution), operation)
    gravity[env] = drawn


@prepared
def randomize_physics_scene_gravity(
    env: Any, gravity_distribution_params: Sequence[Sequence[float]], operation: str, distribution: str = "uniform"
) -> Form:
    """Draws each env's gravity, m/s², around the simulation cfg's.

    `gravity_distribution_params` is two vectors in world axes: the lower and upper bounds, or the mean and deviation.
    """
    return _draw_gravity, {"gravity": env.sim.gravity, "nominal_gravity": tuple(env.sim.cfg.gravity)}
