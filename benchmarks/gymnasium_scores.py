"""Trains on Gymnasium's MuJoCo tasks in isogym, and scores each policy there and in Gymnasium's own env.

    python benchmarks/gymnasium_scores.py Hopper Walker2d HalfCheetah Ant Swimmer Humanoid

Both scores are the mean return of the policy's mean actions over fresh, complete episodes. Gymnasium's env needs
`glfw` and `imageio`. Other arguments are `isogym train`'s overrides, such as `agent.max_iterations=400`.
"""

import argparse
import contextlib
import json
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.evaluation import SCORED_ENVS, evaluate
from isogym.agents.policy import load_actors, load_policy
from isogym.agents.training import Start, train
from isogym.sim.device import resolve_device
from isogym.tasks.launch import Launch


@torch.no_grad()
def returns_in_gymnasium(name: str, actor: Actor, episodes: int) -> np.ndarray:
    """Of one episode in each of so many envs."""
    with contextlib.closing(gym.make_vec(f"{name}-v5", episodes, vectorization_mode="sync")) as envs:
        observations, _ = envs.reset(seed=0)
        returns, running = np.zeros(episodes), np.ones(episodes, bool)
        while running.any():
            actions = actor(torch.as_tensor(observations, dtype=torch.float32)).numpy()  # type: ignore[union-attr]
            observations, rewards, terminated, truncated, _ = envs.step(actions)
            returns += rewards * running
            running &= ~(terminated | truncated)
    return returns


def trial(name: str, launch: Launch, log_dir: Path, episodes: int, scored_envs: int) -> dict[str, float]:
    outcome = train(Start(launch), log_dir)
    assert outcome.run is not None
    checkpoint = Checkpoint.load(outcome.run.folder)
    with launch.again(scored_envs, launch.device, 0).make_env(play=True) as env:
        ours, actor = evaluate(env, load_policy(checkpoint, env), seed=0), load_actors(checkpoint, env)["policy"]
    theirs = returns_in_gymnasium(name, actor.cpu(), episodes)
    return {
        "seconds": outcome.seconds,
        "isogym": ours.mean_return,
        "episode_length": ours.mean_episode_length,
        "gymnasium": theirs.mean(),
        "standard_error": theirs.std() / episodes**0.5,
        "ratio": theirs.mean() / ours.mean_return,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", help="Gymnasium's, without the version, and then any overrides.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[100])
    parser.add_argument("--episodes", type=int, default=32, help="In Gymnasium's env.")
    parser.add_argument("--scored_envs", type=int, default=SCORED_ENVS, help="Episodes in isogym.")
    parser.add_argument("--num_envs", type=int)
    parser.add_argument("--device")
    parser.add_argument("--log_dir", type=Path, help="Keep the runs here.")
    options = parser.parse_intermixed_args()
    device, tokens = resolve_device(options.device), [each for each in options.names if "=" in each]
    with contextlib.ExitStack() as opened:
        log_dir = options.log_dir or Path(opened.enter_context(tempfile.TemporaryDirectory()))
        for name in (each for each in options.names if each not in tokens):
            launch = Launch(f"Gymnasium-{name}-v5", device=device, num_envs=options.num_envs)
            for seed in options.seeds:
                seeded = launch.tuned_for(device).with_tokens(tokens).changed(seed=seed)
                figures = trial(name, seeded, log_dir, options.episodes, options.scored_envs)
                print(f"{name}, seed {seed}:", json.dumps({key: round(each, 3) for key, each in figures.items()}))


if __name__ == "__main__":
    main()
