"""The commands, run in this process."""

import json

from isogym.cli import main

CARTPOLE, PENDULUM = "Cartpole-Direct-v0", "Pendulum-MARL-Direct-v0"
QUICK = ["--device", "cpu", "--num_envs", "16", "--max_iterations", "2", "--seed", "1"]
SMALL_SAC = ["--algorithm", "sac", "agent.batch_size=32", "agent.memory_size=2000", "agent.learning_starts=2"]


def train(folder, task, *arguments):
    """Returns the checkpoint of the one run in `folder`."""
    assert main(["train", *(["--task", task] if task else []), "--log_dir", str(folder), *map(str, arguments)]) == 0
    (checkpoint,) = folder.glob("*/*/model.pt")
    return checkpoint


def play(checkpoint, *arguments):
    results = checkpoint.with_name("results.json")
    assert main(["play", "--checkpoint", str(checkpoint), "--json", str(results), *arguments]) == 0
    return json.loads(results.read_text())


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert main(list(map(str, arguments))) == 2
    return capsys.readouterr().err.splitlines()[-1]
