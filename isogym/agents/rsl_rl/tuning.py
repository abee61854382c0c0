"""Settings that rsl_rl's PPO lacks, for any of its runners."""

import math
from typing import Any

import torch

from isogym.agents.rsl_rl.captured_ppo import RATE_FACTOR, RATES

_LAST_GAINS = {"actor": 0.01, "critic": 0.1}
_RSL_RL_LEAST_STD = 1e-6


def set_values(ppo: Any, values: dict[str, float]) -> None:
    """Those of `RslRlPpoCfg.values_at`. A captured runner sees them change, and records its graphs again."""
    for name, value in values.items():
        setattr(ppo, name, value)
    ppo.actor.distribution.std_range[0] = max(float(ppo.least_std), _RSL_RL_LEAST_STD)


def set_rate_factor(ppo: Any, factor: float) -> None:
    """rsl_rl's own PPO has its factor written in, so each change that it makes is made again with this one."""
    if hasattr(ppo, "rate_factor"):
        ppo.rate_factor = float(factor)
        return
    if factor == RATE_FACTOR:
        return
    stock_update, last = ppo.update, ppo.learning_rate

    def update() -> Any:
        nonlocal last
        last = ppo.learning_rate
        return stock_update()

    def change_again(optimizer: Any, *_: object) -> None:
        nonlocal last
        if not math.isclose(ppo.learning_rate, last, rel_tol=1e-6):  # ranks share it in float32
            last = min(last * factor, RATES[1]) if ppo.learning_rate > last else max(last / factor, RATES[0])
        ppo.learning_rate = optimizer.param_groups[0]["lr"] = last

    ppo.update = update
    ppo.optimizer.register_step_pre_hook(change_again)


def scale_rewards(ppo: Any, scale: float) -> None:
    """For the critic and the advantages. What is logged stays the env's own."""
    if hasattr(ppo, "reward_scale"):
        ppo.reward_scale = float(scale)
        return
    stock_process = ppo.process_env_step

    def process(observations: Any, rewards: torch.Tensor, *outcomes: Any) -> dict[str, torch.Tensor]:
        return stock_process(observations, scale * rewards, *outcomes) | {"Training/mean_reward": rewards}

    ppo.process_env_step = process


@torch.no_grad()
def draw_weights(ppo: Any, gain: float) -> None:
    """Each layer's have a deviation of its gain over the root of its inputs."""
    for role, last_gain in _LAST_GAINS.items():
        layers = [each for each in getattr(ppo, role).mlp.modules() if isinstance(each, torch.nn.Linear)]
        for layer in layers:
            deviation = (last_gain if layer is layers[-1] else gain) / math.sqrt(layer.in_features)
            layer.weight.copy_(deviation * torch.randn(layer.weight.shape))
            layer.bias.zero_()


def keep_critic_learning(ppo: Any, least_rate: float) -> None:
    """rsl_rl's checkpoints have one rate for both networks, so the critic's steps are lengthened once taken."""
    if hasattr(ppo, "least_critic_rate"):
        ppo.least_critic_rate = float(least_rate)
        return
    weights = [each.detach() for each in ppo.critic.parameters()]
    before = [each.clone() for each in weights]

    def remember(*_: object) -> None:
        torch._foreach_copy_(before, weights)

    def lengthen(optimizer: Any, *_: object) -> None:
        rate = torch.as_tensor(optimizer.param_groups[0]["lr"], device=weights[0].device)
        torch._foreach_sub_(before, weights)
        torch._foreach_mul_(before, (least_rate / rate - 1).clamp(min=0))
        torch._foreach_sub_(weights, before)

    ppo.optimizer.register_step_pre_hook(remember)
    ppo.optimizer.register_step_post_hook(lengthen)
