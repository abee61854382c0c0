"""What a user installs, away from this checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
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
LEAN = """
import json, sys, psutil  # psutil needs `resource` on Linux alone
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    hidden = set(json.loads(sys.argv[1]))

    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in cls.hidden else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
sys.modules["resource"] = None
import gymnasium as gym, torch, isogym
from isogym.cli import main
from isogym.agents.training import Training

for task in ("Cartpole-Camera-Direct-v0", "Lift-Cube-Franka-v0"):
    with gym.make(task, num_envs=2, device="cpu") as env:
        env.reset()
        env.step(torch.zeros(env.action_shape))

class Started(BaseException):
    pass

def stop(*_):
    raise Started

Training._after_iteration = stop
try:
    main(["train", "--task", "Cartpole-Direct-v0", "--num_envs", "16", "--device", "cpu"])
except Started:
    on_demand = {"av", "PIL", "matplotlib", "trimesh", "collada", "coacd", "lxml", "mujoco", "onnx", "scipy", "skrl"}
    print("Loaded:", sorted(on_demand & sys.modules.keys()))

import isogym.measure.speed
from pathlib import Path
import numpy as np, trimesh
from isogym.rendering.video import write_video
from isogym.usd.importers.meshes import load_mesh
for suffix in ("stl", "obj", "dae", "glb", "ply", "3mf", "off"):
    trimesh.creation.cylinder(1.0, 2.0).export(path := Path(f"mesh.{suffix}"))
    if suffix == "obj":
        path.write_bytes("# créé à Genève\\n".encode("cp1252") + path.read_bytes())
    assert len(load_mesh(path).faces) == 128, suffix
for name in ("film.mp4", "film.gif"):
    write_video(Path(name), np.zeros((2, 16, 16, 3), np.uint8), 0.02)
"""


def data_files(package):
    files = (each for each in package.rglob("*") if each.is_file() and each.suffix not in (".py", ".pyc"))
    return {each.relative_to(package) for each in files}


def test_every_data_file_is_declared():
    package, patterns = ROOT / "isogym", PROJECT["tool"]["setuptools"]["package-data"]["isogym"]
    assert {each.relative_to(package) for pattern in patterns for each in package.glob(pattern)} == data_files(package)


def test_the_source_names_nothing_that_only_unix_has():
    modules = r"^\s*(?:import|from) (?:resource|fcntl|termios|tty|pty|pwd|grp|readline|curses)\b"
    calls = r"\bos\.(?:fork|killpg|setsid|getuid|uname|getloadavg|sysconf|statvfs|nice|mkfifo|wait\w*)\b|preexec_fn"
    signals = r"\bsignal\.(?:alarm|setitimer|pause|pthread_\w+|SIG(?!INT|TERM|_)\w+)|get_context\(.fork"
    pattern = re.compile("|".join([modules, calls, signals]), re.MULTILINE)
    sources = {str(path): path.read_text(encoding="utf-8") for path in (ROOT / "isogym").rglob("*.py")}
    assert (
        len(sources) > 100
        and {path: found[0] for path, text in sources.items() if (found := pattern.search(text))} == {}
    )


def modules_outside_a_plain_install():
    wanted, pending = set(), list(map(Requirement, PROJECT["project"]["dependencies"]))
    while pending:
        name, extras = canonicalize_name((needed := pending.pop()).name), {"", *needed.extras}
        for extra in {extra for extra in extras if (name, extra) not in wanted}:
            wanted.add((name, extra))
            needs = map(Requirement, requires(name) or ())
            pending += [each for each in needs if not each.marker or each.marker.evaluate({"extra": extra})]
    names = {"isogym", *(name for name, _ in wanted)}
    owners = packages_distributions()
    return [
        module
        for module in owners
        if not names & set(map(canonicalize_name, owners[module])) and module not in sys.stdlib_module_names
    ]


def test_a_plain_install_loads_video_plots_and_meshes_only_when_used(tmp_path):
    """With every other package hidden, it makes and steps envs and starts to train, and then reads and films."""
    hidden = json.dumps(modules_outside_a_plain_install())
    assert "embreex" in hidden and "pytest" in hidden
    command, path = [sys.executable, "-c", LEAN, hidden], {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Loaded: []" in result.stdout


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
    assert data_files(site / "isogym") == data_files(ROOT / "isogym") and (site / "bin/isogym").exists()
    empty.mkdir()
    command = [sys.executable, "-c", SEALED + TRAIN + STEP_EVERY_TASK * (source == "wheel"), site]
    result = subprocess.run(
        command, cwd=empty, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert float(result.stdout.partition("mean return ")[2].partition(",")[0]) > 4.8
