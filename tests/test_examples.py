"""The examples run. The training scripts learn, where an untrained Cartpole's return is below zero."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mujoco
import pytest
import torch

from examples.deploy_mujoco import Controller
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.policy import load_policy
from isogym.cli import main
from isogym.testing.reference import Twin, mujoco_spec
from isogym.testing.rig import Rig
from tests.cli.commands import QUICK, train

EXAMPLES, GO1 = Path(__file__).parents[1] / "examples", "Velocity-Flat-Go1-v0"


@pytest.mark.parametrize("trainer", ["rsl_rl", "skrl", "sb3", "numpy"])
def test_a_training_script_learns_cartpole(trainer, tmp_path, monkeypatch):
    script = importlib.import_module(f"examples.train_{trainer}")
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    assert script.main(num_envs=512) > 4.5


@pytest.mark.slow
def test_an_installed_package_brings_its_tasks_and_a_broken_one_only_warns(tmp_path):
    source = shutil.copytree(EXAMPLES / "my_robot", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True)
    (entry_points,) = (tmp_path / "site").glob("*.dist-info/entry_points.txt")
    entry_points.write_text(entry_points.read_text().replace("]\n", "]\nbroken = no_such_package\n", 1))
    command = [sys.executable, "-m", "isogym", "train", "--task", "Pup-Walk-v0", *QUICK, "env.episode_length_s=0.5"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert "power -0." in result.stdout and "'no_such_package' could not be loaded" in result.stderr


def test_the_deployed_controller_senses_and_drives_as_the_env_does(tmp_path):
    path = train(tmp_path, GO1, *QUICK, "env.episode_length_s=0.5")
    assert main(["export", "--checkpoint", str(path)]) == 0
    checkpoint = Checkpoint.load(path)
    with checkpoint.launch.again(1, "cpu", 0).make_env(play=True) as env:
        env.cfg.events["base_com"].params["com_range"] = {}
        observations, robot = env.reset(seed=0)[0], env.scene["robot"]
        observations, *_ = env.step(action := torch.linspace(-9, 9, 12)[None])
        (tmp_path / "go1.xml").write_text(mujoco_spec(robot.model).to_xml())
        controller = Controller(str(path.parent / "exported/policy.onnx"), str(tmp_path / "go1.xml"))
        twin = Twin(mujoco_spec(robot.model), Rig(env.scene), 0)
        controller.data.qpos, controller.data.qvel, controller.action = (
            twin.data.qpos,
            twin.data.qvel,
            action[0].numpy(),
        )
        mujoco.mj_forward(controller.model, controller.data)
        controller.act(controller.sense(env.command_manager.get_command("base_velocity")[0].numpy()))
        assert controller.action == pytest.approx(load_policy(checkpoint, env)(observations)[0].numpy(), abs=1e-4)
        for targets in (controller.targets, -9 * controller.targets):  # the second saturates the motors
            controller.targets, controller.data.qpos[7:] = targets, robot.data.joint_pos.numpy()[0]
            controller.data.qvel[6:] = robot.data.joint_vel.numpy()[0]
            robot.set_joint_position_target_index(target=targets)
            env.sim.step()
            assert controller.torques() == pytest.approx(robot.data.applied_effort.numpy()[0], abs=1e-3)
