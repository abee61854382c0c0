"""Run under torchrun: trains with each trainer, and saves what every rank ends with."""

import json
import os
import sys
from pathlib import Path

import torch

from isogym.agents import training
from isogym.agents.ranks import joined
from isogym.cli import main

folder, loop = Path(sys.argv[1]), training.run_side_by_side


def loop_and_keep(trainings):
    loop(trainings)
    env, learner = trainings[0].env, trainings[0].learner
    kept = {"state": learner.state(), "seed": env.np_random_seed, "pose": env.scene["robot"].data.joint_pos.torch}
    torch.save(kept, folder / f"{name}_{os.environ['RANK']}.pt")


training.run_side_by_side = loop_and_keep
with joined("cpu"):
    for name, arguments in json.loads(sys.argv[2]).items():
        assert main(["train", "--log_dir", str(folder / name), *arguments]) == 0
