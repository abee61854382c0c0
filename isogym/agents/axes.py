"""How a policy follows each axis of a velocity command alone. A mean error hides a direction in which it is frozen."""

from dataclasses import dataclass
from typing import Any

import torch

from isogym.agents.evaluation import Policy, acting_steps
from isogym.envs.mdp.commands import UniformVelocityCommand

AXES = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
_SLOW = 0.2
"""Of the range's end."""
_SETTLING_S, _MEASURED_S = 1.5, 3.0


@dataclass(frozen=True)
class AxisResponse:
    """In m/s or rad/s, in the root's frame."""

    axis: str
    command: float
    velocity: float
    """The mean along that axis, over the envs whose episodes went on. NaN if none did."""
    upright: float
    """The share of those envs."""


@torch.no_grad()
def follow_axes(env: Any, policy: Policy) -> list[AxisResponse]:
    """Both ways, slow and fast, within the command's ranges. Empty if the task has no such command, or too few envs."""
    manager = getattr(env, "command_manager", None)
    terms = [manager.get_term(name) for name in manager.active_terms] if manager else []
    term = next((each for each in terms if isinstance(each, UniformVelocityCommand)), None)
    trials = _trials(term.cfg.ranges) if term else []
    if term is None or not 0 < len(trials) <= env.num_envs:
        return []
    trial = torch.arange(env.num_envs, device=env.device) % len(trials)
    axes, speeds = (torch.tensor(each, device=env.device)[trial] for each in zip(*trials, strict=True))
    data, observations = env.scene[term.cfg.asset_name].data, env.reset()[0]
    velocities = data.root_lin_vel_b.torch, data.root_ang_vel_b.torch
    term.command.torch.copy_(torch.eye(3, device=env.device)[axes] * speeds[:, None])
    term.timer.time_left.torch[:] = term.heading.torch[:] = torch.inf
    is_up, total = torch.ones_like(trial, dtype=torch.bool), torch.zeros_like(speeds)

    def add_step() -> None:
        is_up.logical_and_(~env.episodes.done.torch)
        total.add_(torch.cat([velocities[0][:, :2], velocities[1][:, 2:]], 1).gather(1, axes[:, None])[:, 0])

    seconds = min(1.0, 0.9 * env.max_episode_length * env.step_dt / (_SETTLING_S + _MEASURED_S))
    start = None
    for steps in acting_steps(env, policy, observations, add_step):
        if start is None and steps * env.step_dt >= seconds * _SETTLING_S:
            start = steps
            total.zero_()
        elif start is not None and (steps - start) * env.step_dt >= seconds * _MEASURED_S:
            break
    means, is_up, trial = (total / (steps - (start or 0))).cpu(), is_up.cpu(), trial.cpu()
    return [
        AxisResponse(AXES[axis], speed, means[own & is_up].mean().item(), is_up[own].float().mean().item())
        for (axis, speed), own in zip(trials, trial == torch.arange(len(trials))[:, None], strict=True)
    ]


def _trials(ranges: Any) -> list[tuple[int, float]]:
    trials = set()
    for axis, name in enumerate(AXES):
        low, high = getattr(ranges, name)
        trials |= {(axis, min(max(share * end, low), high)) for end in (low, high) for share in (_SLOW, 1.0) if end}
    return sorted(trials)


def describe_axes(responses: list[AxisResponse]) -> str:
    """A line for each axis."""
    lines = []
    for axis in dict.fromkeys(each.axis for each in responses):
        cells = [
            f"{each.command:+.2f} -> {each.velocity:+.2f}" + f" ({1 - each.upright:.0%} fell)" * (each.upright < 0.9)
            for each in responses
            if each.axis == axis
        ]
        lines.append(f"  {axis}: {', '.join(cells)}")
    return "\n".join(["Each command alone, asked -> done:", *lines])
