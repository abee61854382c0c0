"""How well a policy does at one of the layer's tasks."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from isogym.agents.evaluation import FirstEpisodes
from isogym.isaaclab.assets.fields import tensor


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
    """Over each env's first episode, just after a reset. A trainer's wrapper may read and so clear the env's sums."""
    episodes, tracking, first = env.core_env.episodes, _tracking(env), FirstEpisodes(env.core_env)
    falls, total, steps, sums = (torch.zeros(size, dtype=torch.float64, device=env.device) for size in ((), (), (), 4))

    def counted_steps() -> Iterator[int]:
        for taken in itertools.count(1):
            if tracking:
                sums.add_(tracking()[first.running].sum(0))
            step()
            total.add_((episodes.reward.torch * first.running).sum())
            steps.add_(first.running.sum())
            falls.add_((episodes.terminated.torch & first.running).sum())
            first.after_step()
            yield taken

    first.run_out(counted_steps())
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
