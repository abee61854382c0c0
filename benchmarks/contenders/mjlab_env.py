"""Times one of mjlab's tasks, with nothing changed but the number of envs. Run it with mjlab's Python.

python benchmarks/contenders/mjlab_env.py TASK NUM_ENVS DEVICE [MOTION.npz]
"""

import sys

import mjlab.tasks  # noqa: F401
from mjlab.envs import ManagerBasedRlEnv
from mjlab.tasks.registry import load_env_cfg
from timing import time_env

if __name__ == "__main__":
    task, num_envs, device, *motion = sys.argv[1:]
    cfg = load_env_cfg(task)
    cfg.scene.num_envs = int(num_envs)
    if motion:
        cfg.commands["motion"].motion_file = motion[0]
    time_env(ManagerBasedRlEnv(cfg, device=device), device)
