"""A long run under random actions, which reports memory and divergences as it goes. A terrain keeps every level in use.

python benchmarks/soak.py --task Velocity-Rough-Go1-v0 --num_envs 65536 --steps 1000000000
"""

import math
import resource

import gymnasium as gym
import torch
import tyro
import warp as wp

from isogym.tasks.launch import Launch

REPORTS = 10


def gpu_megabytes(device: str) -> float:
    """This process's alone, so that others can share the GPU."""
    return (
        0.0 if device == "cpu" else (torch.cuda.memory_reserved(device) + wp.get_mempool_used_mem_high(device)) / 2**20
    )


def soak(task: str = "Velocity-Rough-Go1-v0", num_envs: int = 65_536, steps: int = 10**9) -> None:
    with gym.make(task, cfg=Launch(task, num_envs=num_envs, seed=0).env_cfg(play=True)) as env:
        env.reset()
        actions = torch.empty(env.action_shape, device=env.device)
        between_reports = math.ceil(steps / num_envs / REPORTS)
        for report in range(1, REPORTS + 1):
            for _ in range(between_reports):
                *_, info = env.step(actions.uniform_(-1, 1))
            print(
                f"{report * between_reports * num_envs:,} steps: {int(info['divergences'].sum())} divergences,",
                f"{gpu_megabytes(env.device):.1f} MB on the GPU,",
                f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:.1f} MB on the host",
                flush=True,
            )


if __name__ == "__main__":
    tyro.cli(soak, use_underscores=True)
