"""The commands that need no policy: `zero_agent`, `random_agent` and `stages`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch

from isogym.isaaclab.rl.verbs.session import Session, count, task_parser
from isogym.measure.stages import measure_stages, stage_table


def zero_agent(argv: list[str]) -> None:
    """Step a task with zero actions."""
    _step(zero_agent, argv, scale=0.0)


def random_agent(argv: list[str]) -> None:
    """Step a task with actions drawn between -1 and 1."""
    _step(random_agent, argv, scale=1.0)


def stages(argv: list[str]) -> None:
    """Print the stages of a task's step, with each one's share of the time and why it is or is not captured."""
    parser = task_parser(stages)
    parser.add_argument("--steps", type=count, default=32, help="How many to time.")
    session = Session(parser, argv)
    session.load()
    with session.env(Path("logs", "stages"), one_agent=False) as env:
        env.reset()
        core = env.unwrapped.core_env
        costs = measure_stages(core, session.flags.steps)
        print(stage_table(costs, env.unwrapped.steps_in_python or core.stepper.capture_obstacle()))


def _step(verb: Callable[..., Any], argv: list[str], scale: float) -> None:
    parser = task_parser(verb)
    parser.add_argument("--max_steps", type=count)
    session = Session(parser, argv)
    session.load()
    with session.env(Path("logs", verb.__name__, session.spec.id, "videos"), one_agent=False) as env:
        env.reset()
        bare, taken = env.unwrapped, 0
        print(f"Observations: {getattr(bare, 'observation_spaces', None) or env.observation_space}")
        print(f"Actions: {action_space(bare)}")
        for _ in session.steps():
            env.step(draw_actions(action_space(bare), bare.num_envs, bare.device, scale))
            taken += 1
        print(f"Took {taken} steps.")


def action_space(env: Any) -> Any:
    """One env's. With several agents, a dict of theirs."""
    return getattr(env, "action_spaces", None) or env.single_action_space


def draw_actions(space: Any, num_envs: int, device: str, scale: float) -> Any:
    """Up to `scale` in size. A discrete action is drawn from all its choices, or is the first if `scale` is 0."""
    if isinstance(space, dict | gym.spaces.Dict):
        return {name: draw_actions(each, num_envs, device, scale) for name, each in space.items()}
    if isinstance(space, gym.spaces.Tuple):
        return tuple(draw_actions(each, num_envs, device, scale) for each in space)
    draws = torch.rand(num_envs, *(space.shape or (1,)), device=device)
    if isinstance(space, gym.spaces.Box):
        return (2 * draws - 1) * scale
    choices = space.n if isinstance(space, gym.spaces.Discrete) else space.nvec
    return (draws * torch.as_tensor(choices, device=device) * bool(scale)).int()
