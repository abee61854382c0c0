"""What is stored from the release, and how it is used. The release and today's code both run this file."""

import re
from pathlib import Path

import gymnasium as gym
import torch

STORED = Path(__file__).with_name("0.1.0")
CARTPOLE, GO1 = "Cartpole-Direct-v0", "Velocity-Flat-Go1-v0"
TERMS, HOOKS = (f"tests.release.tasks:Released-{kind}-v0" for kind in ("Terms", "Hooks"))
STATES = {"direct": CARTPOLE, "hooks": HOOKS, "terms": TERMS, "go1": GO1}
_SMALL = ["agent.actor.hidden_dims=[8]", "agent.critic.hidden_dims=[8]", "agent.actor.obs_normalization=true"]
RUNS = {
    "rsl_rl": ["--task", CARTPOLE, *_SMALL],
    "skrl": ["--task", CARTPOLE, "--rl_library", "skrl", "agent.hidden_dims=[8]", "agent.obs_normalization=true"],
    "go1": ["--task", GO1, *_SMALL],
}


def make(task):
    return gym.make(task, num_envs=2, device="cpu", seed=0)


def next_steps(env, count=6):
    """What the env returns for fixed actions, stacked by name."""
    steps = []
    for index in range(count):
        actions = 0.3 * torch.sin(index + torch.arange(env.action_space.shape[1] * 2.0)).reshape(2, -1)
        observations, rewards, terminated, truncated, _ = env.step(actions)
        step = observations | {"rewards": rewards, "terminated": terminated, "truncated": truncated}
        steps.append({name: each.clone() for name, each in step.items()})
    return {name: torch.stack([step[name] for step in steps]).numpy() for name in steps[0]}


def fixed_observations(size):
    return torch.sin(torch.arange(3.0 * size)).reshape(3, size)


def manual_code(checkout):
    """The Python blocks of each page that has any."""
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]
    blocks = {page.stem: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for page in pages}
    return {name: each for name, each in blocks.items() if each}
