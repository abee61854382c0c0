"""Train Cartpole with Stable-Baselines3, which the `sb3` extra installs.

python examples/train_sb3.py
"""

import gymnasium as gym
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from isogym.agents import Sb3VecEnvWrapper


def main(iterations: int = 150, num_envs: int = 1024, log_dir: str = "logs/sb3") -> float:
    with gym.make("isogym:Cartpole-Direct-v0", num_envs=num_envs) as env:
        wrapped = Sb3VecEnvWrapper(env)
        settings = {"n_steps": 16, "batch_size": 4 * num_envs, "n_epochs": 5, "learning_rate": 3e-3}
        model = PPO("MlpPolicy", wrapped, seed=0, device="cpu", tensorboard_log=log_dir, **settings)
        model.learn(16 * num_envs * iterations)
        return float(evaluate_policy(model, wrapped, n_eval_episodes=num_envs)[0])


if __name__ == "__main__":
    print(f"Mean return: {tyro.cli(main):.3f}")
