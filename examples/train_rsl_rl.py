"""Train Cartpole with rsl_rl's own runner.

python examples/train_rsl_rl.py
"""

import gymnasium as gym
import tyro
from rsl_rl.runners import OnPolicyRunner

import isogym
from isogym.agents import RslRlVecEnvWrapper, evaluate


def main(iterations: int = 150, num_envs: int = 1024, log_dir: str = "logs/rsl_rl") -> float:
    with gym.make("Cartpole-Direct-v0", num_envs=num_envs, seed=0) as env:
        settings = isogym.load_agent_cfg("Cartpole-Direct-v0").runner_dict()
        # isogym.agents.CapturedRunner takes the same arguments.
        runner = OnPolicyRunner(RslRlVecEnvWrapper(env), settings, log_dir, env.device)
        runner.learn(iterations, init_at_random_ep_len=True)
        return evaluate(env, runner.get_inference_policy()).mean_return


if __name__ == "__main__":
    print(f"Mean return: {tyro.cli(main):.3f}")
