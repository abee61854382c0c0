"""Train Cartpole with skrl's own runner.

python examples/train_skrl.py
"""

import gymnasium as gym
import tyro
from skrl.utils.runner.torch import Runner
from torch import Tensor

from isogym.agents import SkrlVecEnvWrapper, evaluate


def main(iterations: int = 150, num_envs: int = 1024, log_dir: str = "logs/skrl") -> float:
    layers = [{"name": "net", "input": "OBSERVATIONS", "layers": [32, 32], "activations": "elu"}]
    settings = {
        "seed": 0,
        "models": {
            "separate": True,
            "policy": {"class": "GaussianMixin", "network": layers, "output": "ACTIONS"},
            "value": {"class": "DeterministicMixin", "network": layers, "output": "ONE"},
        },
        "memory": {"class": "RandomMemory", "memory_size": 16},
        "agent": {"class": "PPO", "rollouts": 16, "learning_rate": 3e-3, "experiment": {"directory": log_dir}},
        "trainer": {"class": "SequentialTrainer", "timesteps": 16 * iterations, "close_environment_at_exit": False},
    }
    with gym.make("isogym:Cartpole-Direct-v0", num_envs=num_envs, seed=0) as env:
        wrapped = SkrlVecEnvWrapper(env)
        runner = Runner(wrapped, settings)
        agent = wrapped.attach(runner.agent)  # so that time-outs bootstrap from the final observation
        runner.run()

        def mean_actions(observations: dict[str, Tensor]) -> Tensor:
            return agent.act(observations["policy"], None, timestep=0, timesteps=0)[1]["mean_actions"]

        return evaluate(env, mean_actions).mean_return


if __name__ == "__main__":
    print(f"Mean return: {tyro.cli(main):.3f}")
