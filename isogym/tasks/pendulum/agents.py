"""Trainer settings."""

from isogym.configs import replace
from isogym.tasks.skrl_cfg import SkrlPpoCfg


def pendulum_mappo() -> SkrlPpoCfg:
    # With an adaptive rate and no entropy bonus, the policies lose their noise before they can balance.
    return SkrlPpoCfg(
        algorithm="mappo",
        num_steps_per_env=32,
        max_iterations=250,
        hidden_dims=[32, 32],
        obs_normalization=False,
        init_std=0.5,
        learning_rate=1e-3,
        desired_kl=None,
        learning_epochs=4,
        value_clip=0.0,
        entropy_loss_scale=0.005,
        value_loss_scale=2.0,
    )


def pendulum_ippo() -> SkrlPpoCfg:
    return replace(pendulum_mappo(), algorithm="ippo")
