"""Trainer settings."""

from isogym.configs import replace
from isogym.tasks.recipes import STEADY, narrowing, tuned
from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, SymmetryCfg, mlp_models

_HALF_TURN = "isogym.tasks.quadcopter.symmetry:with_half_turns"


def _ppo(iterations: int, hidden_dims: list[int]) -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(gamma=0.98, symmetry_cfg=SymmetryCfg(_HALF_TURN))
    models = mlp_models(hidden_dims, obs_normalization=True)
    return RslRlPpoCfg(num_steps_per_env=24, max_iterations=iterations, init_std=0.5, algorithm=algorithm, **models)


def hover_ppo() -> RslRlPpoCfg:
    return _ppo(200, [64, 64])


def gates_ppo() -> RslRlPpoCfg:
    return _ppo(400, [128, 128])


def hover_gpu() -> RslRlPpoCfg:
    """Long steps move the point at which it rests by centimetres, so the last are short.

    Each stage records the graphs again, which would be felt in so short a run, so the only one comes after the goal.
    """
    return tuned(
        hover_ppo(),
        [64, 64],
        steps=8,
        iterations=220,
        epochs=2,
        batches=4,
        kl=0.012,
        clip=0.3,
        gamma=0.95,
        lam=0.88,
        entropy=0.0,
        std=0.5,
        mirrored=True,
        least_std=0.5,
        stages=narrowing({160: 0.002}),
        rate_factor=1.2,
        least_critic_rate=0.001,
    )


def gates_gpu() -> RslRlPpoCfg:
    return tuned(
        gates_ppo(),
        [128, 128],
        steps=16,
        iterations=600,
        epochs=3,
        batches=6,
        kl=0.03,
        clip=0.3,
        gamma=0.98,
        lam=0.92,
        entropy=0.0,
        std=0.5,
        mirrored=True,
        least_std=0.12,
        stages=narrowing({150: 0.015, 300: 0.006}),
        **STEADY,
    )


def hover_cpu() -> RslRlPpoCfg:
    stages = narrowing({50: 0.015, 90: 0.005, 150: 0.002})
    cfg = replace(hover_gpu(), num_envs=512, num_steps_per_env=16, max_iterations=200, least_std=0.35, stages=stages)
    cfg.algorithm.desired_kl = 0.05
    return cfg


def gates_cpu() -> RslRlPpoCfg:
    return replace(gates_gpu(), num_envs=1024, **mlp_models([64, 64], obs_normalization=True))
