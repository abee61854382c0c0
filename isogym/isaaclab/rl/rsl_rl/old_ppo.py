"""Where a setting means something else in rsl_rl 2 and 3, which Isaac Lab 2.x trains with."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import torch
from rsl_rl.modules import EmpiricalNormalization
from tensordict import TensorDict
from torch import Tensor, nn

SAMPLES_TO_NORMALIZE = 10**8


def clip_gradients_together(alg: Any) -> None:
    """`max_grad_norm` bounds the actor's and the critic's gradients as one vector."""
    bound, alg.max_grad_norm = alg.max_grad_norm, math.inf

    def clip(optimizer: Any, *_: Any) -> None:
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], bound)

    alg.optimizer.register_step_pre_hook(clip)


class SettlingNormalization(EmpiricalNormalization):
    """`empirical_normalization` stops learning after a time. rsl_rl's own `until` would read the count on the host."""

    @torch.jit.unused
    def update(self, x: Tensor) -> None:
        is_settled, before = self.count >= SAMPLES_TO_NORMALIZE, [each.clone() for each in self.buffers()]
        super().update(x)
        for buffer, old in zip(self.buffers(), before, strict=True):
            buffer.copy_(torch.where(is_settled, old, buffer))


def unscale_rnd_schedule(algorithm: dict[str, Any], step_dt: float) -> None:
    """A schedule's `final_value` is for a step, and rsl_rl now takes it to be for a second."""
    schedule = (algorithm.get("rnd_cfg") or {}).get("weight_schedule") or {}
    if "final_value" in schedule:
        schedule["final_value"] /= step_dt


def on_groups(mirror: Callable[..., Any], critic_group: str) -> Callable[..., Any]:
    """A symmetry function for a TensorDict. Those for rsl_rl 2 take one group at a time, and are told which."""
    parameters = inspect.signature(mirror).parameters
    if not {"obs_type", "is_critic"} & parameters.keys():
        return mirror

    def call(env: Any, obs: Tensor | None, actions: Tensor | None, is_critic: bool) -> Any:
        which = (
            {"obs_type": "critic" if is_critic else "policy"} if "obs_type" in parameters else {"is_critic": is_critic}
        )
        return mirror(env=env, obs=obs, actions=actions, **which)

    def mirror_groups(env: Any, obs: TensorDict | None, actions: Tensor | None) -> tuple[Any, Any]:
        policy, actions = call(env, None if obs is None else obs["policy"], actions, is_critic=False)
        if obs is None:
            return None, actions
        groups = {"policy": policy}
        if critic_group != "policy":
            groups[critic_group], _ = call(env, obs[critic_group], None, is_critic=True)
        return TensorDict(groups, batch_size=[len(policy)]), actions

    return mirror_groups
