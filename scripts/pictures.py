"""Draw the manual's picture of each task, and the README's strip of trained policies.

python scripts/pictures.py RUN...
"""

import itertools
from pathlib import Path

import numpy as np
import tyro
from PIL import Image

import isogym
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.filming import acting, idle_policy
from isogym.agents.policy import load_policy
from isogym.cli.showing import with_few_envs
from isogym.tasks.launch import Launch

FOLDER = Path(__file__).parents[1] / "docs/pictures"
ON_STAIRS = 84
"""An env on a high level of the rising stairs."""


def picture(task: str, checkpoint: Checkpoint | None) -> np.ndarray:
    """Two and a half seconds into an episode, or without a policy, at its start."""
    launch = (checkpoint.launch_of(None) if checkpoint else Launch(task)).again(None, "cpu", 0)
    view = ["env.viewer.resolution=(300, 225)", f"env.viewer.env_index={ON_STAIRS * ('Rough' in task)}"]
    with with_few_envs(launch.with_tokens(view)).make_env(play=True, render_mode="rgb_array") as env:
        policy = load_policy(checkpoint, env) if checkpoint else idle_policy(env, is_random=False)
        next(itertools.islice(acting(env, policy), round(2.5 / env.step_dt) if checkpoint else 0, None))
        return env.render()[0]


def main(runs: tyro.conf.Positional[list[Path]]) -> None:
    trained = {each.launch.task: each for each in map(Checkpoint.load, runs)}
    pictures = {task: picture(task, trained.get(task)) for task in isogym.list_tasks()}
    if trained:
        pictures["trained"] = np.hstack([pictures[task] for task in trained][:4])
    FOLDER.mkdir(exist_ok=True)
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(FOLDER / f"{name}.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    tyro.cli(main)
