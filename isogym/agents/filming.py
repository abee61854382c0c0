"""A policy on show: in a video, or in a visualizer."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import torch
from tqdm import tqdm

from isogym.agents.evaluation import Policy
from isogym.envs import DirectRLEnv
from isogym.rendering.video import steps_a_frame, write_video


def idle_policy(env: DirectRLEnv, is_random: bool) -> Policy:
    """Zeros, or actions from -1 to 1, for a look at a task that has no policy yet."""
    generator = torch.Generator(env.device).manual_seed(env.np_random_seed or 0)
    return lambda _: is_random * (2 * torch.rand(env.action_shape, generator=generator, device=env.device) - 1)


def acting(env: DirectRLEnv, policy: Policy) -> Iterator[None]:
    """Yields after the reset, and after each step."""
    observations, _ = env.reset()
    while True:
        yield
        with torch.no_grad():
            observations, *_ = env.step(policy(observations).reshape(env.action_shape))


def film(env: DirectRLEnv, policy: Policy, path: Path, steps: int) -> None:
    """The env needs `render_mode="rgb_array"`."""
    stride = steps_a_frame(path, env.step_dt)
    moments = itertools.islice(acting(env, policy), 0, steps, stride)
    shown = tqdm(moments, "Filming", len(range(0, steps, stride)), leave=False, unit="frame", disable=None)
    write_video(path, (env.render()[0] for _ in shown), stride * env.step_dt)
