"""Trainer settings. Each clips its actions to the file's control range, and scales its rewards for the critic."""

from collections.abc import Callable
from typing import Any

from isogym.configs import replace
from isogym.tasks.recipes import STEADY, tuned
from isogym.tasks.rsl_rl_cfg import RslRlPpoCfg


def _ppo(
    goal: float, iterations: int, hidden_dims: list[int], bound: float = 1.0, kl: float = 0.04, **changes: Any
) -> RslRlPpoCfg:
    """`goal` is a mean return. A run's steps shorten in two stages, and so may its noise."""
    classic = RslRlPpoCfg(goal=[f"mean_return>{goal}"], clip_actions=bound)
    settings: dict[str, Any] = {"steps": 16, "epochs": 4, "batches": 4, "clip": 0.25, "entropy": 0.0, "least_std": 0.05}
    settings |= changes
    floor = settings["least_std"]
    stages = [
        (iterations // 2, {"desired_kl": 0.625 * kl, "least_std": floor / 2}),
        (iterations * 4 // 5, {"desired_kl": 0.3 * kl, "least_std": floor / 4, "entropy_coef": 0.0}),
    ]
    return tuned(classic, hidden_dims, iterations=iterations, kl=kl, num_envs=2048, stages=stages, **STEADY, **settings)


def hopper_ppo() -> RslRlPpoCfg:
    return _ppo(3128, 300, [128, 128], kl=0.03, steps=32, gamma=0.995, std=0.6, entropy=0.002, reward_scale=0.02)


def walker2d_ppo() -> RslRlPpoCfg:
    return _ppo(4896, 300, [256, 128], steps=32, gamma=0.992, std=0.8, entropy=0.004, reward_scale=0.02)


def half_cheetah_ppo() -> RslRlPpoCfg:
    # The cost of controls would end the noise before a fast gait is found.
    return _ppo(7337, 600, [256, 128], gamma=0.98, lam=0.92, std=0.5, least_std=0.2, reward_scale=0.05)


def swimmer_ppo() -> RslRlPpoCfg:
    # A stroke loses ground before it gains more, so a short horizon settles for gliding.
    return _ppo(282, 160, [128, 128], kl=0.03, steps=256, batches=8, gamma=0.9995, lam=0.99, std=0.8, reward_scale=0.02)


def ant_ppo() -> RslRlPpoCfg:
    return _ppo(4079, 400, [256, 128], kl=0.05, gamma=0.98, lam=0.92, std=0.4, least_std=0.12, reward_scale=0.05)


def humanoid_ppo() -> RslRlPpoCfg:
    return _ppo(5000, 300, [256, 128, 128], bound=0.4, kl=0.08, gamma=0.985, lam=0.9, std=0.2, reward_scale=0.02)


def humanoid_standup_ppo() -> RslRlPpoCfg:
    return _ppo(150_000, 200, [256, 128, 128], bound=0.4, kl=0.08, gamma=0.985, std=0.3, reward_scale=5e-4)


def inverted_pendulum_ppo() -> RslRlPpoCfg:
    return _ppo(950, 60, [64, 64], bound=3.0, gamma=0.99, std=0.8, reward_scale=0.1)


def inverted_double_pendulum_ppo() -> RslRlPpoCfg:
    # With less noise it sees little but upright states, and forgets how to catch the poles at an episode's start.
    return replace(_ppo(9100, 150, [64, 64], kl=0.02, gamma=0.99, std=0.3, least_std=0.2, reward_scale=0.01), stages=[])


def reacher_ppo() -> RslRlPpoCfg:
    return _ppo(-4.5, 300, [128, 128], gamma=0.97, std=0.2)


def pusher_ppo() -> RslRlPpoCfg:
    return _ppo(-30, 300, [128, 128], bound=2.0, steps=24, gamma=0.99, std=0.6, least_std=0.2, reward_scale=0.2)


def _with_few_envs(settings: Callable[[], RslRlPpoCfg]) -> Callable[[], RslRlPpoCfg]:
    return lambda: replace(settings(), num_envs=256)


hopper_cpu = _with_few_envs(hopper_ppo)
walker2d_cpu = _with_few_envs(walker2d_ppo)
half_cheetah_cpu = _with_few_envs(half_cheetah_ppo)
swimmer_cpu = _with_few_envs(swimmer_ppo)
ant_cpu = _with_few_envs(ant_ppo)
humanoid_cpu = _with_few_envs(humanoid_ppo)
humanoid_standup_cpu = _with_few_envs(humanoid_standup_ppo)
inverted_pendulum_cpu = _with_few_envs(inverted_pendulum_ppo)
inverted_double_pendulum_cpu = _with_few_envs(inverted_double_pendulum_ppo)
reacher_cpu = _with_few_envs(reacher_ppo)
pusher_cpu = _with_few_envs(pusher_ppo)
