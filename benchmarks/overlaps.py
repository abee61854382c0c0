"""How deep a trained policy presses its robot and its objects into each other, by C MuJoCo's collision detection.

    python benchmarks/overlaps.py RUN --physics newton_mjwarp

Each env's deepest overlap is taken after each of its steps.
"""

import itertools
from pathlib import Path

import numpy as np
import tyro
from tabulate import tabulate

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.filming import acting
from isogym.agents.policy import load_policy
from isogym.measure.overlaps import Overlaps


def main(run: tyro.conf.Positional[Path], physics: str = "fused", num_envs: int = 32, steps: int = 150) -> None:
    checkpoint = Checkpoint.load(run)
    launch = checkpoint.launch_of(None).again(num_envs, None, 0).with_tokens([f"physics={physics}"])
    with launch.make_env(play=True) as env:
        overlaps = Overlaps(env)
        seen = [overlaps.depths() for _ in itertools.islice(acting(env, load_policy(checkpoint, env)), steps)]
    rows = [[both, *1e3 * np.percentile([each[both] for each in seen], [50, 99, 100])] for both in seen[0]]
    print(tabulate(rows, ["Overlap, mm", "Median", "99%", "Deepest"], floatfmt=".3f"))


if __name__ == "__main__":
    tyro.cli(main)
