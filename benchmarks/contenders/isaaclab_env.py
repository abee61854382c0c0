"""Times one of Isaac Lab 3.0's tasks as a Warp env on Newton, its fastest form. Run it with Isaac Lab's Python.

python benchmarks/contenders/isaaclab_env.py TASK NUM_ENVS DEVICE
"""

import sys

import isaaclab_tasks  # noqa: F401
from isaaclab.app import launch_simulation
from isaaclab_tasks.utils import resolve_task_config
from timing import time_env

if __name__ == "__main__":
    task, num_envs, device = sys.argv[1:]
    sys.argv[1:] = ["physics=newton_mjwarp"]  # Isaac Lab reads its presets there
    cfg, _ = resolve_task_config(task, "rsl_rl_cfg_entry_point")
    cfg.scene.num_envs, cfg.sim.device, cfg.seed = int(num_envs), device, 0
    with launch_simulation(cfg, {"device": device}):
        from isaaclab_experimental.envs.frontend import WarpFrontend

        time_env(WarpFrontend.build_env(cfg, task), device)
