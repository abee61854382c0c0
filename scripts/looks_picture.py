"""Draw the picture in docs/looks.md: four shipped robots as they ship, and below in their makers' looks.

python scripts/looks_picture.py GO1_FILE G1_FILE PANDA_FILE ALLEGRO_FILE
"""

from pathlib import Path

import numpy as np
import tyro
from PIL import Image

from isogym.tasks.launch import Launch

PICTURE = Path(__file__).parents[1] / "docs/pictures/looks.jpg"
VIEWS = {
    "Velocity-Flat-Go1-v0": ((-1.5, 0.35, 0.45), (0.0, 0.0, -0.15)),
    "Velocity-Flat-G1-v0": ((2.4, -1.5, 0.6), (0.0, 0.0, -0.12)),
    "Lift-Cube-Franka-v0": ((1.35, -1.45, 0.9), (0.2, 0.0, 0.33)),
    "Reorient-Cube-Allegro-v0": ((0.45, -0.35, 0.4), (0.03, 0.0, 0.0)),
}
"""Each task's eye, and what that looks at."""


def picture(task: str, looks: Path | None) -> np.ndarray:
    eye, lookat = VIEWS[task]
    tokens = ["env.viewer.resolution=(300, 270)", f"env.viewer.eye={eye}", f"env.viewer.lookat={lookat}"]
    tokens += ["env.viewer.asset_name=robot"]
    tokens += [f"env.scene.entities.robot.spawn.looks={looks}"] if looks else []
    launch = Launch(task, num_envs=1, device="cpu", seed=0).with_tokens(tokens)
    with launch.make_env(play=True, render_mode="rgb_array") as env:
        env.reset()
        return env.render()[0]


def main(go1: Path, g1: Path, panda: Path, allegro: Path, /) -> None:
    files = dict(zip(VIEWS, (go1, g1, panda, allegro), strict=True))
    columns = [np.vstack([picture(task, None), picture(task, file)]) for task, file in files.items()]
    Image.fromarray(np.hstack(columns)).save(PICTURE, quality=90, subsampling=0)


if __name__ == "__main__":
    tyro.cli(main)
