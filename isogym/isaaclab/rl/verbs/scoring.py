"""How well a policy does at one of the layer's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from isogym.isaaclab.assets.fields import tensor

_STEPS_BETWEEN_CHECKS = 32


@dataclass(frozen=True)
class Score:
    """The last four are means over all steps, for a task with a velocity command."""

    episodes: int
    mean_return: float
    mean_length: float
    """In env steps."""
    share_not_terminated: float
    """The episodes that ran to their time limit: for a walker, those without a fall."""
    velocity_error: float | None = None
    """From the command, in the base's xy plane, m/s."""
    yaw_rate_error: float | None = None
    """In rad/s."""
    commanded_speed: float | None = None
    """In m/s. A policy that stands still has this as its error."""
    speed: float | None = None


@torch.no_grad()
def score_episodes(env: Any, step: Callable[[], None]) -> Score:
    """Over each env's first episode, just after a reset. Counting later ones would favour the envs that fail early."""
    episodes, tracking = env.core_env.episodes, _tracking(env)
    running = torch.ones(env.num_envs, dtype=torch.bool, device=env.device)
    falls, total, steps, sums = (torch.zeros(size, dtype=torch.float64, device=env.device) for size in ((), (), (), 4))
    for index in range(env.max_episode_length):
        if tracking:
            sums += tracking()[running].sum(0)
        step()
        total += (episodes.reward.torch * running).sum()
        steps += running.sum()
        falls += (episodes.terminated.torch & running).sum()
        running &= ~episodes.done.torch
        if index % _STEPS_BETWEEN_CHECKS == 0 and not running.any():
            break
    mean_return, length, fallen = (each.item() / env.num_envs for each in (total, steps, falls))
    return Score(env.num_envs, mean_return, length, 1 - fallen, *((sums / steps).tolist() if tracking else ()))


def _tracking(env: Any) -> Callable[[], Tensor] | None:
    commands = getattr(env, "command_manager", None)
    terms = [commands.get_term(name) for name in commands.active_terms] if commands else []
    term = next((each for each in terms if hasattr(getattr(each.cfg, "ranges", None), "lin_vel_x")), None)
    if term is None:
        return None

    def measure() -> Tensor:
        data, wanted = env.scene[term.cfg.asset_name].data, tensor(term.command)
        velocity, yaw_rate = tensor(data.root_lin_vel_b)[:, :2], tensor(data.root_ang_vel_b)[:, 2:]
        parts = (wanted[:, :2] - velocity, wanted[:, 2:3] - yaw_rate, wanted[:, :2], velocity)
        return torch.stack([each.norm(dim=1) for each in parts], dim=1)

    return measure
