"""What a user installs, away from this checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
# The dependencies are this environment's, so the extras and the network are taken away by hand.
SEALED = """
import socket, sys
sys.modules.update(dict.fromkeys(["newton", "mujoco_warp", "ovphysx", "viser", "rerun", "wandb", "pytest"]))
def refuse(*_):
    raise AssertionError("It reached for the network.")
socket.socket.connect = socket.getaddrinfo = refuse
import isogym
assert isogym.__file__.startswith(sys.argv[1]), isogym.__file__
"""
TRAIN = """
from isogym.cli import main
assert main(["train", "--task", "Cartpole-Direct-v0", "--seed", "0"]) == 0
"""
STEP_EVERY_TASK = """
import gymnasium as gym, torch
for task in isogym.list_tasks():
    try:
        with gym.make(task, num_envs=2) as env:
            env.reset()
            assert not env.step(torch.zeros(env.action_shape))[-1]["diverged"].any()
    except isogym.errors.UnavailableError as error:
        assert "Soft" in task and "pip install" in str(error)
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_trains_from_an_empty_folder_with_no_extras_and_no_network(source, tmp_path):
    site, empty, alone = tmp_path / "site", tmp_path / "empty", ["--no-deps", "--no-build-isolation", "--no-index"]
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        copy = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "logs", "*.egg-info"))
        subprocess.run([*PIP, "wheel", *alone, "--wheel-dir", tmp_path, copy], check=True)
        (target,) = tmp_path.glob("*.whl")
    subprocess.run([*PIP, "install", *alone, "--target", site, target], check=True)
    assert (site / "isogym/py.typed").exists() and (site / "bin/isogym").exists()
    empty.mkdir()
    command = [sys.executable, "-c", SEALED + TRAIN + STEP_EVERY_TASK * (source == "wheel"), site]
    result = subprocess.run(
        command, cwd=empty, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert float(result.stdout.partition("mean return ")[2].partition(",")[0]) > 4.8
