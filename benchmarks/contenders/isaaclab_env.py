"""Times one of Isaac Lab 3.0's tasks: on Newton with Isaac Lab's Python, or with --layer under isogym's.

python benchmarks/contenders/isaaclab_env.py TASK NUM_ENVS DEVICE [--torch | --layer] [--iterations 6]
"""

import argparse
import functools
import importlib.metadata
import sys
import time
from typing import Any

import gymnasium as gym
import torch
from timing import time_env

_WARM_UP_ITERATIONS = 4


def time_iterations(env: Any, agent: Any, iterations: int) -> dict[str, float]:
    """With rsl_rl's runner, at the task's own settings."""
    from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper, handle_deprecated_rsl_rl_cfg
    from rsl_rl.runners import OnPolicyRunner

    with torch.inference_mode():
        wrapped = RslRlVecEnvWrapper(env)
    settings = handle_deprecated_rsl_rl_cfg(agent, importlib.metadata.version("rsl-rl-lib")).to_dict()
    runner, ends = OnPolicyRunner(wrapped, settings, log_dir=None, device=wrapped.device), []
    for count in (_WARM_UP_ITERATIONS, iterations):
        runner.learn(count)
        torch.get_device_module(wrapped.device).synchronize()
        ends.append(time.perf_counter())
    return {"iteration_s": (ends[1] - ends[0]) / iterations}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, kind in {"task": str, "num_envs": int, "device": str}.items():
        parser.add_argument(name, type=kind)
    parser.add_argument("--torch", action="store_true", help="For a task that lacks the faster form of a Warp env.")
    parser.add_argument("--layer", action="store_true")
    parser.add_argument("--assets", help="The layer's asset map.")
    parser.add_argument("--iterations", type=int, default=0, help="Also time so many iterations of PPO.")
    options = parser.parse_args()
    if options.layer:
        import isogym.isaaclab

        isogym.isaaclab.install("3.0", options.assets, physics="fused")
    import isaaclab_tasks  # noqa: F401
    from isaaclab.app import launch_simulation
    from isaaclab_tasks.utils import resolve_task_config

    sys.argv[1:] = ["physics=newton_mjwarp"]  # Isaac Lab reads its presets there
    cfg, agent = resolve_task_config(options.task, "rsl_rl_cfg_entry_point")
    cfg.scene.num_envs, cfg.sim.device, cfg.seed = options.num_envs, options.device, 0
    with launch_simulation(cfg, {"device": options.device}):
        if options.torch or options.layer:
            env = gym.make(options.task, cfg=cfg)
        else:
            from isaaclab_experimental.envs.frontend import WarpFrontend

            env = WarpFrontend.build_env(cfg, options.task)
        training = functools.partial(time_iterations, env, agent, options.iterations)
        time_env(env, options.device, training if options.iterations else dict)


if __name__ == "__main__":
    main()
