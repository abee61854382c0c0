"""Trainer settings."""

from isogym.configs import replace
from isogym.tasks.skrl_cfg import SkrlPpoCfg


def pendulum_mappo() -> SkrlPpoCfg:
    return SkrlPpoCfg(
        algorithm="mappo",
        num_steps_per_env=16,
        max_iterations=300,
        hidden_dims=[32, 32],
        learning_rate=3e-4,
        learning_epochs=8,
        mini_batches=1,
        desired_kl=0.008,
        value_loss_scale=2.0,
    )


def pendulum_ippo() -> SkrlPpoCfg:
    return replace(pendulum_mappo(), algorithm="ippo")
