"""Trainer settings. Each clips its actions to the file's control range."""

from typing import Any

from isogym.tasks.recipes import STEADY, narrowing, tuned
from isogym.tasks.rsl_rl_cfg import RslRlPpoCfg


def _ppo(goal: float, iterations: int, hidden_dims: list[int], bound: float = 1.0, **changes: Any) -> RslRlPpoCfg:
    """`goal` is a mean return."""
    classic = RslRlPpoCfg(goal=[f"mean_return>{goal}"], clip_actions=bound)
    settings: dict[str, Any] = {
        "steps": 24,
        "epochs": 4,
        "batches": 4,
        "kl": 0.05,
        "clip": 0.25,
        "gamma": 0.99,
        "entropy": 0.0,
        "std": 0.6 * bound,
        "least_std": 0.1 * bound,
        **STEADY,
        "stages": narrowing({iterations // 2: 0.025, iterations * 3 // 4: 0.012}),
    }
    return tuned(classic, hidden_dims, iterations=iterations, **settings | changes)


def hopper_ppo() -> RslRlPpoCfg:
    return _ppo(3128, 400, [128, 128], gamma=0.997, entropy=0.002)


def walker2d_ppo() -> RslRlPpoCfg:
    return _ppo(4896, 500, [128, 128], gamma=0.995, entropy=0.002)


def half_cheetah_ppo() -> RslRlPpoCfg:
    return _ppo(7337, 600, [256, 128], gamma=0.98, lam=0.92, entropy=0.005)


def swimmer_ppo() -> RslRlPpoCfg:
    # A stroke loses ground before it gains more, so a short horizon settles for gliding.
    return _ppo(282, 150, [64, 64], steps=128, gamma=0.999, lam=0.99)


def ant_ppo() -> RslRlPpoCfg:
    return _ppo(4079, 500, [256, 128], gamma=0.98, std=0.35)


def humanoid_ppo() -> RslRlPpoCfg:
    return _ppo(5000, 400, [256, 128, 128], bound=0.4, steps=16, std=0.2)


def humanoid_standup_ppo() -> RslRlPpoCfg:
    return _ppo(150_000, 400, [256, 128, 128], bound=0.4, steps=16, entropy=0.005)


def inverted_pendulum_ppo() -> RslRlPpoCfg:
    return _ppo(950, 40, [64, 64], bound=3.0, std=0.8)


def inverted_double_pendulum_ppo() -> RslRlPpoCfg:
    return _ppo(9100, 100, [64, 64], std=0.3)


def reacher_ppo() -> RslRlPpoCfg:
    return _ppo(-4.5, 200, [64, 64], gamma=0.95, std=0.2)


def pusher_ppo() -> RslRlPpoCfg:
    return _ppo(-30, 400, [128, 128], bound=2.0, gamma=0.98, std=0.6)
