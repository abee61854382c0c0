"""`isogym isaaclab`, on a small project."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

from isogym.cli import main

PROJECT = Path(__file__).parent / "project"
TASK = ["--task", "balance:Balance-v0", "--device", "cpu"]


def command(*arguments, version="3.0"):
    return main(["isaaclab", "--version", version, *map(str, arguments)])


def test_a_script_for_2x_runs_unedited_and_gets_the_captured_runner(tmp_path):
    script = PROJECT / "scripts" / "train.py"
    arguments = [str(script), "--task", "Balance-v0", "--headless", "--version", "$(x) y"]
    done = subprocess.run(
        [sys.executable, "-m", "isogym", "isaaclab", "--version", "2.x", "--max_steps", "5", *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(PROJECT), *sys.path])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout.splitlines()[-1])
    assert (report["trainer"], report["argv"], report["rest"]) == ("CapturedRunner", arguments, arguments[-2:])
    assert report["errors"] == pytest.approx([0] * 5, abs=1e-2 if torch.cuda.is_available() else 1e-6)
    assert done.stderr.count("There is no GPU") == (not torch.cuda.is_available())


def test_a_module_runs_as_main_and_keeps_its_exit_status(project, tmp_path, monkeypatch):
    project("3.0")
    monkeypatch.setattr(sys, "argv", ["isogym"])
    (tmp_path / "exits.py").write_text("import sys, isaaclab.app\nif __name__ == '__main__': sys.exit(sys.argv[2])")
    with pytest.raises(SystemExit, match="last"):
        command("-m", "exits", "-m", "last")


def test_training_resuming_playing_and_scoring(project, tmp_path):
    project("3.0")
    task = [*TASK, "--agent", "rsl_rl_new_cfg_entry_point"]
    assert command("train", *task, "--run_timestamp", "1", "--seed", 3, "env.rewards.alive.weight=2.0") == 0
    first = tmp_path / "logs" / "rsl_rl" / "balance" / "1"
    env_cfg = yaml.unsafe_load((first / "params" / "env.yaml").read_text())
    assert (env_cfg["seed"], env_cfg["rewards"]["alive"]["weight"]) == (3, 2.0)
    assert command("train", *task, "--run_timestamp", "2", "--checkpoint", "latest", "--max_iterations", 1) == 0
    second = first.with_name("2")
    assert [each.name for each in second.glob("*.pt")] == ["model_2.pt"]

    assert command("play", *task, "--max_steps", 2) == 0
    assert torch.jit.load(second / "exported" / "policy.pt")(torch.zeros(1, 4)).shape == (1, 1)

    assert command("score", *task, "--checkpoint", first, "--num_envs", 64, "--json", "score.json") == 0
    score = json.loads((tmp_path / "score.json").read_text())
    fallen = 1 - score["share_not_terminated"]
    assert 0 < fallen < 1
    # Each step but that of a fall earns the step's length.
    assert score["mean_return"] == pytest.approx(0.02 * (score["mean_length"] - fallen))


def test_a_command_films_its_env(project, tmp_path):
    import av

    project("3.0")
    assert command("zero_agent", *TASK, "--video", "--video_length", 3) == 0
    with av.open(tmp_path / "logs" / "zero_agent" / "Balance-v0" / "videos" / "step_0.mp4") as video:
        assert len(list(video.decode())) == 3


@pytest.mark.parametrize("library", ["skrl", "sb3"])
def test_the_other_trainers_train_and_score(project, tmp_path, library):
    project("3.0")
    assert command("train", *TASK, "--rl_library", library) == 0
    assert command("score", *TASK, "--rl_library", library, "--num_envs", 16, "--json", "score.json") == 0
    score = json.loads((tmp_path / "score.json").read_text())
    assert score["mean_return"] == pytest.approx(0.02 * (score["mean_length"] - 1 + score["share_not_terminated"]))


def test_the_commands_without_a_policy(project, capsys):
    project("2.x")
    assert command("list_envs", "--package", "balance", "--keyword", "Balance", version="2.x") == 0
    assert capsys.readouterr().out.splitlines()[-1].split() == ["Balance-v0", "rsl_rl", "skrl", "sb3"]
    for verb in ("zero_agent", "random_agent"):
        assert command(verb, *TASK, "--max_steps", 3, version="2.x") == 0
        assert "Took 3 steps." in capsys.readouterr().out
    from isogym.isaaclab.rl.verbs import requests

    assert requests.zero_agent(requests.SimpleAgentRequest("balance:Balance-v0", device="cpu", max_steps=2)) == 0
    assert "Took 2 steps." in capsys.readouterr().out
    assert command("stages", *TASK, version="2.x") == 0
    assert "rewards" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "neither a file nor one of the commands"),
        (["-m", "no_such_module"], "no module named"),
        (["train", "--task", "balance:Balanse-v0"], "Did you mean 'Balance-v0'"),
        (["train", "--task", "no_such_package:Balance-v0"], "Cannot import 'no_such_package'"),
        (["train", *TASK, "--agent", "rsl_rl"], "rsl_rl_cfg_entry_point"),
        (["train", *TASK, "env.decimaton=2"], "Did you mean 'decimation'"),
        (["play", *TASK], "There is no checkpoint in logs/rsl_rl/balance"),
        (["play", *TASK, "--checkpoint", "pretrained"], "does not download"),
    ],
)
def test_bad_input_is_refused(project, capsys, arguments, message):
    project("3.0")
    assert command(*arguments) == 2
    assert message in capsys.readouterr().err
