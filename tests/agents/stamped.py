"""An env whose observations are its episode's step number, so that a trainer's storage can be read."""

from typing import Any

import warp as wp

from isogym.envs import DirectRLEnv, WarpTask
from isogym.tasks.cartpole.cfg import CartpoleEnvCfg


@wp.func
def stamp(env: int, episode_length: wp.array[int]) -> wp.vec4:
    return wp.vec4(float(episode_length[env]))


@wp.func
def secret_stamp(env: int, episode_length: wp.array[int]) -> wp.vec2:
    return wp.vec2(100.0 + float(episode_length[env]))


@wp.func
def ends_early(env: int, episode_length: wp.array[int]) -> bool:
    return episode_length[env] > env


@wp.func
def one(env: int, cfg: Any) -> float:
    return cfg.rew_scale_alive


def stamped(device="cpu", seconds=5.0, **functions):
    class Stamped(DirectRLEnv):
        warp_task = WarpTask(rewards=one, observations={"policy": stamp, "critic": secret_stamp}, **functions)

    return Stamped(CartpoleEnvCfg(state_space=2, episode_length_s=seconds), num_envs=4, device=device)
