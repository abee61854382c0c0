"""A small project, written as one for Isaac Lab is. It runs under 3.0 and 2.x."""

import gymnasium as gym

gym.register(
    id="Balance-v0",
    entry_point="isaaclab.envs:ManagerBasedRLEnv",
    disable_env_checker=True,
    kwargs={
        "env_cfg_entry_point": f"{__name__}.env_cfg:BalanceEnvCfg",
        "rsl_rl_cfg_entry_point": f"{__name__}.agents:OldRunnerCfg",
        "rsl_rl_new_cfg_entry_point": f"{__name__}.agents:NewRunnerCfg",
        "skrl_cfg_entry_point": f"{__name__}:skrl.yaml",
        "sb3_cfg_entry_point": f"{__name__}:sb3.yaml",
    },
)
