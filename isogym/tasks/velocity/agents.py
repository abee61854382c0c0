"""Trainer settings."""

from isogym.tasks.rsl_rl_cfg import PpoAlgorithmCfg, RslRlPpoCfg, mlp_models


def _ppo(iterations: int, hidden: list[int], entropy: float, normalized: bool = False) -> RslRlPpoCfg:
    algorithm = PpoAlgorithmCfg(learning_rate=1e-3, entropy_coef=entropy)
    return RslRlPpoCfg(
        num_steps_per_env=24, max_iterations=iterations, algorithm=algorithm, **mlp_models(hidden, normalized)
    )


def go1_flat_ppo() -> RslRlPpoCfg:
    return _ppo(300, [128, 128, 128], entropy=0.01)


def go1_rough_ppo() -> RslRlPpoCfg:
    return _ppo(500, [512, 256, 128], entropy=0.01)


def g1_flat_ppo() -> RslRlPpoCfg:
    return _ppo(500, [256, 128, 128], entropy=0.008, normalized=True)


def g1_rough_ppo() -> RslRlPpoCfg:
    cfg = _ppo(2500, [512, 256, 128], entropy=0.005, normalized=True)
    cfg.algorithm.desired_kl = 0.025  # it sums over 29 actions
    return cfg
