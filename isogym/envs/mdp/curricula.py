"""Curriculum terms."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import warp as wp

from isogym.assets import ArticulationState
from isogym.configs.base import children
from isogym.envs.managers.events import schedule
from isogym.errors import ConfigError, unknown_name
from isogym.math.device import RandomStream, uniform_index
from isogym.scene import TerrainState

__all__ = ["modify_env_param", "modify_reward_weight", "modify_term_cfg", "schedule", "terrain_levels_vel"]


@wp.func(inline=True)
def terrain_levels_vel(
    env: int,
    robot: ArticulationState,
    terrain: TerrainState,
    command: wp.array2d[float],
    rng: RandomStream,
    max_episode_length_s: float,
) -> float:
    """Moves an env to a harder or an easier row of the terrain when its episode ends, and returns that row.

    It moves up if the robot ended more than half a patch from its start, and down if it covered less than half the
    commanded distance. An env that passes the last row gets a random one.
    """
    moved = robot.root_pose[env].p - robot.spawn_origin[env]
    distance, levels = wp.length(wp.vec2(moved[0], moved[1])), terrain.origins.shape[0]
    level = terrain.level[env]
    if distance > 0.5 * terrain.patch_size[0]:
        level += 1
    elif distance < 0.5 * max_episode_length_s * wp.length(wp.vec2(command[env, 0], command[env, 1])):
        level = wp.max(level - 1, 0)
    if level >= levels:
        level = uniform_index(env, rng, levels)
    terrain.level[env] = level
    robot.spawn_origin[env] = terrain.origins[level, terrain.column[env]]
    return float(level)


@schedule
def modify_reward_weight(env: Any, step: int, term_name: str, weight: float, num_steps: int) -> None:
    """Sets the weight of the reward called `term_name`, from env step `num_steps` on."""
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


@schedule
def modify_env_param(
    env: Any, step: int, address: str, modify_fn: Callable[..., Any], modify_params: dict[str, Any] | None = None
) -> None:
    """As `modify_term_cfg`, for a path from the env itself, such as "cfg.events.push.interval_range_s[0]"."""
    if (value := modify_fn(env, step, read_address(env, address), **modify_params or {})) is not None:
        write_address(env, address, value)


def read_address(root: Any, address: str) -> Any:
    """The value at a path of attributes, keys and indices, such as "a.b[2].c"."""
    return _follow(root, address)[0][-1]


def write_address(root: Any, address: str, value: Any) -> None:
    """Store a value at such a path. A tuple on the way is replaced by a changed copy."""
    nodes, keys = _follow(root, address)
    for holder, key in reversed(list(zip(nodes, keys, strict=False))):
        if isinstance(holder, tuple):
            value = (*holder[:key], value, *holder[key + 1 :])
        elif isinstance(key, int) or isinstance(holder, dict):
            holder[key] = value
            return
        else:
            setattr(holder, key, value)
            return


def _follow(root: Any, address: str) -> tuple[list[Any], list[Any]]:
    """The objects along the path, from `root` to its end, and the keys between them."""
    keys = [int(index) if index else name for name, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", address)]
    if not keys:
        raise ConfigError(f"address must be a dotted path, got {address!r}.")
    nodes = [root]
    for key in keys:
        holder = nodes[-1]
        try:
            nodes.append(holder[key] if isinstance(key, int) or isinstance(holder, Mapping) else getattr(holder, key))
        except (AttributeError, LookupError, TypeError):
            known = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", ())
            raise unknown_name(f"part of {address!r},", key, map(str, known)) from None
    return nodes, keys
