"""How soon large scenes start with no cached kernels, how fast they step, and how soon larger ones are refused.

    python benchmarks/sizes.py --device cpu --only "chain of 60"

Each has a new process and an empty cache. Its time runs from the start of that process to the end of the first step.
"""

import os
import re
import tempfile
import time

import tyro
from tabulate import tabulate

from isogym.measure.processes import in_new_process

_TIMED_SECONDS = 1.0


def start_and_step(name: str, physics: str, device: str, num_envs: int, started: float) -> dict[str, object]:
    import numpy as np
    import warp as wp

    from isogym.errors import UnsupportedError
    from isogym.sim import physics_cfg
    from isogym.testing.large_scenes import PAST_LIMITS, WITHIN_LIMITS
    from isogym.testing.oracle.world import open_world

    layout = WITHIN_LIMITS.get(name) or PAST_LIMITS[name][0]
    row: dict[str, object] = {"scene": name, "joints": sum(len(part.joints) for part in layout.parts)}
    try:
        with open_world(layout, physics_cfg(physics), num_envs, sensors=False, device=device) as world:
            for part in (each for each in layout.parts if each.joints):  # enough for a finger to carry its load
                world.scene[part.name].write_joint_stiffness_to_sim_index(stiffness=3.0)
                world.scene[part.name].write_joint_damping_to_sim_index(damping=0.2)
            world.step()
            wp.synchronize()
            row["seconds"] = time.time() - started
            world.run(0.1)
            wp.synchronize()
            began, steps = time.perf_counter(), 0
            while time.perf_counter() - began < _TIMED_SECONDS:
                world.step(10)
                wp.synchronize()
                steps += 10
            row["physics steps/s"] = round(steps * num_envs / (time.perf_counter() - began))
            return row | {"outcome": "stepped" if np.isfinite(world.state()[0]).all() else "diverged"}
    except UnsupportedError as error:
        return row | {"seconds": time.time() - started, "outcome": str(error)}


def main(only: str = "", physics: str = "fused", device: str = "cpu", num_envs: int = 16, cold: bool = True) -> None:
    """`only` is a regex for the names of the scenes."""
    from isogym.testing.large_scenes import PAST_LIMITS, WITHIN_LIMITS

    rows = []
    for name in filter(re.compile(only).search, [*WITHIN_LIMITS, *PAST_LIMITS]):
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update({"WARP_CACHE_PATH": cache, "CUDA_CACHE_DISABLE": "1"} if cold else {})
            rows.append(in_new_process(start_and_step, name, physics, device, num_envs, time.time()))
    print(tabulate(rows, headers="keys", floatfmt=".1f", missingval="-"))


if __name__ == "__main__":
    tyro.cli(main, use_underscores=True)
