"""Trains and then plays, as a script for Isaac Lab 2.1 and rsl_rl 2.3 does. rsl_rl is imported before the layer."""

import argparse
import json
import sys

from isaaclab.app import AppLauncher

parser = argparse.ArgumentParser()
parser.add_argument("--task")
AppLauncher.add_app_launcher_args(parser)
flags, rest = parser.parse_known_args()
app = AppLauncher(flags).app


def main():
    from rsl_rl.runners.on_policy_runner import OnPolicyRunner

    class ExportingRunner(OnPolicyRunner):
        def __init__(self, env, train_cfg, log_dir=None, device="cpu", name=None):
            super().__init__(env, train_cfg, log_dir, device)
            self.name = name

        def save(self, path, infos=None):
            super().save(path, infos)
            if self.logger_type == "tensorboard":
                export_policy_as_jit(self.alg.policy, self.obs_normalizer, "exported", f"{self.name}.pt")

    import gymnasium as gym
    import torch
    from balance.agents import OldRunnerCfg
    from balance.env_cfg import BalanceEnvCfg
    from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper, export_policy_as_jit

    env_cfg, agent_cfg = BalanceEnvCfg(), OldRunnerCfg()
    env_cfg.sim.device = flags.device
    env = RslRlVecEnvWrapper(gym.make(flags.task, cfg=env_cfg))
    runner = ExportingRunner(env, agent_cfg.to_dict(), log_dir="run", device=agent_cfg.device, name="last")
    runner.add_git_repo_to_log(__file__)
    runner.learn(num_learning_iterations=agent_cfg.max_iterations, init_at_random_ep_len=True)

    player = OnPolicyRunner(env, agent_cfg.to_dict(), log_dir=None, device=agent_cfg.device)
    player.load("run/model_1.pt")
    policy, exported = player.get_inference_policy(device=env.unwrapped.device), torch.jit.load("exported/last.pt")
    obs, _ = env.get_observations()
    errors = []
    while app.is_running():
        with torch.inference_mode():
            actions = policy(obs)
            errors.append((exported(obs.cpu()) - actions.cpu()).abs().max().item())
            obs, _, _, _ = env.step(actions)
    env.close()
    print(json.dumps({"trainer": type(runner.trainer).__name__, "errors": errors, "argv": sys.argv, "rest": rest}))


if __name__ == "__main__":
    main()
    app.close()
