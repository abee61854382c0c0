"""A checkpoint's policy, acting in an env."""

import torch
from torch import Tensor

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.evaluation import Policy
from isogym.agents.learner import learner_type
from isogym.envs import DirectRLEnv


def load_actors(checkpoint: Checkpoint, env: DirectRLEnv) -> dict[str, Actor]:
    """A checkpoint's actors, on the CPU, by the observation group that each reads."""
    with checkpoint.fitting(env):
        return learner_type(checkpoint.launch.rl_library).actors(checkpoint, env)


def load_policy(checkpoint: Checkpoint, env: DirectRLEnv) -> Policy:
    """The mean actions, of all agents side by side. A recurrent policy forgets when its env's episode ends."""
    actors = {group: actor.to(env.device) for group, actor in load_actors(checkpoint, env).items()}
    memories = {group: actor.new_memory(env.num_envs) for group, actor in actors.items()}

    def act(group: str, observations: dict[str, Tensor]) -> Tensor:
        inputs = [observations[name] for name in (group, *actors[group].image_groups)]
        if not memories[group]:
            return actors[group](*inputs)
        running = (env.episode_length_buf > 0)[:, None]
        actions, *following = actors[group](*inputs, *(each * running for each in memories[group]))
        for memory, new in zip(memories[group], following, strict=True):
            memory.copy_(new)
        return actions

    def policy(observations: dict[str, Tensor]) -> Tensor:
        return torch.cat([act(group, observations) for group in actors], dim=1)

    policy.is_replayable = True  # type: ignore[attr-defined]
    return policy
