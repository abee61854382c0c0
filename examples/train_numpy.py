"""Train Cartpole in one file, in CleanRL's manner: NumPy arrays, Gymnasium's wrappers, and PPO written out.

python examples/train_numpy.py
"""

import gymnasium as gym
import numpy as np
import torch
import tyro
from gymnasium.wrappers import vector
from torch import Tensor, nn

from isogym.envs import NumpyVectorEnv

STEPS, GAMMA, LAMBDA, CLIP = 16, 0.99, 0.95, 0.2


def network() -> nn.Module:
    return nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))


def main(iterations: int = 150, num_envs: int = 1024) -> float:
    env = gym.make("Cartpole-Direct-v0", num_envs=num_envs)
    statistics = vector.RecordEpisodeStatistics(NumpyVectorEnv(env, "next_step"), buffer_length=num_envs)
    envs = vector.TransformObservation(statistics, lambda observations: observations.clip(-10, 10))
    torch.manual_seed(0)
    actor, critic, log_std = network(), network(), nn.Parameter(torch.tensor(0.0))
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters(), log_std], lr=3e-3)

    def policy(observations: Tensor) -> torch.distributions.Normal:
        return torch.distributions.Normal(actor(observations), log_std.exp())

    latest, ended = torch.from_numpy(envs.reset(seed=0)[0]), torch.zeros(num_envs, dtype=torch.bool)
    env.episode_length_buf = torch.randint(env.max_episode_length, [num_envs])  # so each rollout has episodes that end
    for _ in range(iterations):
        rows = []
        with torch.no_grad():
            for _ in range(STEPS):
                action = policy(latest).sample()
                after, reward, terminated, truncated = map(torch.from_numpy, envs.step(action.numpy())[:4])
                error = reward.float() + GAMMA * ~terminated * critic(after)[:, 0] - critic(latest)[:, 0]
                rows.append((latest, action, error, ~ended))  # the step after an episode's last only resets
                latest, ended = after, terminated | truncated
            observations, actions, advantages, is_real = map(torch.stack, zip(*rows, strict=True))
            for step in reversed(range(STEPS - 1)):
                advantages[step] += GAMMA * LAMBDA * is_real[step + 1] * advantages[step + 1]
            observations, actions, advantages = observations[is_real], actions[is_real], advantages[is_real, None]
            returns, old_log_prob = critic(observations) + advantages, policy(observations).log_prob(actions)
            advantages = (advantages - advantages.mean()) / advantages.std()
        for batch in 5 * torch.randperm(len(actions)).chunk(4):
            ratio = (policy(observations[batch]).log_prob(actions[batch]) - old_log_prob[batch]).exp()
            gain = torch.minimum(ratio * advantages[batch], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[batch])
            optimizer.zero_grad()
            ((critic(observations[batch]) - returns[batch]).square().mean() - gain.mean()).backward()
            optimizer.step()
    envs.close()
    return float(np.mean(statistics.return_queue))


if __name__ == "__main__":
    print(f"Mean return: {tyro.cli(main):.3f}")
