"""Curriculum terms."""

from collections.abc import Callable
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.configs.base import children
from isogym.envs.managers.events import schedule
from isogym.errors import unknown_name
from isogym.math.device import RandomStream, uniform
from isogym.scene import TerrainState

__all__ = ["modify_reward_weight", "modify_term_cfg", "schedule", "terrain_levels_vel"]


@wp.func(inline=True)
def terrain_levels_vel(
    env: int,
    robot: ArticulationState,
    terrain: TerrainState,
    command: wp.array2d[float],
    rng: RandomStream,
    max_episode_length_s: float,
) -> float:
    """Up after walking off its patch, and down after less than half the commanded distance. Past the top, to any."""
    moved = robot.root_pose[env].p - robot.spawn_origin[env]
    distance, levels = wp.length(wp.vec2(moved[0], moved[1])), terrain.origins.shape[0]
    level = terrain.level[env]
    if distance > 0.5 * terrain.patch_size[0]:
        level += 1
    elif distance < 0.5 * max_episode_length_s * wp.length(wp.vec2(command[env, 0], command[env, 1])):
        level = wp.max(level - 1, 0)
    if level >= levels:
        level = wp.min(int(uniform(env, rng, wp.vec2(0.0, float(levels)))), levels - 1)
    terrain.level[env] = level
    robot.spawn_origin[env] = terrain.origins[level, terrain.column[env]]
    return float(level)


@schedule
def modify_reward_weight(env: Any, step: int, term_name: str, weight: float, num_steps: int) -> None:
    cfg = env.reward_manager.get_term_cfg(term_name)
    if step >= num_steps:
        cfg.weight = weight


@schedule
def modify_term_cfg(
    env: Any, step: int, address: str, modify_fn: Callable[..., Any], modify_params: dict[str, Any] | None = None
) -> None:
    """Sets a dotted path of the cfg to `modify_fn(env, step, value, **modify_params)`, unless that is None."""
    holder, node = None, env.cfg
    for key in address.split("."):
        if key not in children(node):
            raise unknown_name(f"part of {address!r},", key, map(str, children(node)))
        holder, node = node, children(node)[key]
    if (value := modify_fn(env, step, node, **modify_params or {})) is not None:
        (holder if isinstance(holder, dict) else vars(holder))[key] = value
