import json
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import isogym
from isogym.cli import main
from isogym.sim import physics_cfg
from tests.cli.commands import CARTPOLE, QUICK, play, train


@pytest.mark.parametrize("task", [CARTPOLE, "examples.cartpole_torch:Cartpole-Torch-v0"])
def test_cartpole_learns_to_balance(task, tmp_path):
    checkpoint = train(tmp_path, task, "--seed", "0")
    results = play(checkpoint)
    assert results["episodes"] == 1024 and results["mean_return"] >= 4.8 and results["success_rate"] > 0.95
    returns = EventAccumulator(str(checkpoint.parent)).Reload().Scalars("Episode/return")
    assert returns[-1].value > 4.5 > returns[0].value


def has_learned(results):
    if results["task"] == CARTPOLE:
        return results["mean_return"] >= 4.8
    return results["mean_episode_length"] > 700 and results["reward_rates"]["progress"] > 3


@pytest.mark.learning
@pytest.mark.parametrize("physics", ["fused", "newton_mjwarp", "ovphysx"])
@pytest.mark.parametrize(
    ("task", "iterations", "kept"),
    [(CARTPOLE, 150, 0.9), ("Ant-Direct-v0", 150, 0.9), ("Humanoid-Direct-v0", 300, 0.75)],
)
def test_a_task_is_learned_on_every_engine_and_fused_policies_hold_on_newton(task, iterations, kept, physics, tmp_path):
    if obstacle := physics_cfg(physics).licence_obstacle():
        pytest.skip(obstacle)
    options = ["--recipe", "classic", "--seed", "0", "--max_iterations", str(iterations)]
    checkpoint = train(tmp_path, task, *options, f"physics={physics}")
    assert has_learned(own := play(checkpoint))
    if physics == "fused":
        moved = play(checkpoint, "physics=newton_mjwarp")
        assert has_learned(moved) and moved["mean_return"] >= kept * own["mean_return"]


def meets_its_threshold(results):
    task, metrics = results["task"], results["metrics"]
    if "Camera" in task:
        return results["mean_return"] >= 4.5
    if "Allegro" in task:
        return metrics["Metrics/goal/goals"] >= 10
    if "Franka" in task:
        return results["success_rate"] >= 0.9
    ranges, rng = isogym.load_task_cfg(task).commands["base_velocity"].ranges, np.random.default_rng(0)
    commands = np.stack([rng.uniform(*each, 100_000) for each in (ranges.lin_vel_x, ranges.lin_vel_y)], 1)
    commands[:2000] = 0  # those that stand
    constant_error = np.linalg.norm(commands - np.median(commands, 0), axis=1).mean()
    standing = metrics["Episode_Termination/time_out"]
    return metrics["Metrics/base_velocity/error_vel_xy"] < constant_error / 2 and standing > (
        0.9 if "Flat" in task else 0.8
    )


@pytest.mark.learning
@pytest.mark.parametrize(
    "task", [each for each in isogym.list_tasks() if re.search("Velocity|(?<!Soft-)Franka-v|Allegro|Camera", each)]
)
def test_a_task_is_learned_at_its_default_settings_and_holds_on_newton(task, tmp_path):
    checkpoint = train(tmp_path, task, "--seed", "0")
    own, moved = play(checkpoint), play(checkpoint, "physics=newton_mjwarp")
    assert meets_its_threshold(own)
    if "Franka" in task:
        assert moved["success_rate"] >= 0.8 * own["success_rate"]
    else:
        assert meets_its_threshold(moved) and moved["mean_return"] >= 0.85 * own["mean_return"]


@pytest.mark.learning
@pytest.mark.parametrize("task", ["Hover-Crazyflie-v0", "Gates-Crazyflie-v0"])
def test_a_quadcopter_learns_to_fly_and_holds_on_newton(task, tmp_path):
    checkpoint = train(tmp_path, task, "--seed", "0")
    assert (own := play(checkpoint)["success_rate"]) > 0.95
    assert play(checkpoint, "physics=newton_mjwarp")["success_rate"] >= 0.85 * own


@pytest.mark.learning
@pytest.mark.cuda
def test_a_student_lifts_the_cube_from_pixels_under_known_and_held_out_textures(tmp_path):
    teacher = train(tmp_path / "teacher", "Lift-Cube-Franka-v0", "--seed", "0")
    student = train(tmp_path / "student", "Lift-Cube-Franka-Pixels-v0", "--checkpoint", teacher, "--seed", "0")
    assert play(student)["success_rate"] >= 0.9
    assert play(student, "presets=unseen")["success_rate"] >= 0.8


@pytest.mark.learning
def test_the_stand_ins_policy_lifts_the_soft_block(tmp_path):
    checkpoint = train(tmp_path, "Lift-Soft-StandIn-Franka-v0", "--seed", "0")
    assert play(checkpoint, "--task", "Lift-Soft-Franka-v0", "--num_envs", "32")["success_rate"] >= 0.85


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    overrides = ["env.episode_length_s=0.5", "agent.actor.hidden_dims=[8]", "physics=fused", "env.scene.num_envs=8"]
    return train(tmp_path_factory.mktemp("a run's ü logs"), CARTPOLE, *QUICK, *overrides)


def test_play_repeats_the_runs_overrides_under_its_own(checkpoint):
    assert play(checkpoint)["episodes"] == 1024
    assert play(checkpoint)["mean_episode_length"] == 30
    assert play(checkpoint, "env.episode_length_s=0.25")["mean_episode_length"] == 15
    assert json.loads(checkpoint.with_name("run.json").read_text())["env"]["scene"]["num_envs"] == 8


def test_a_seed_repeats_the_weights(tmp_path):
    first, second = (torch.load(train(tmp_path / name, CARTPOLE, *QUICK)) for name in "ab")
    torch.testing.assert_close(first["actor_state_dict"], second["actor_state_dict"], rtol=0, atol=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--task", "Cartpol-Direct-v0"], "Did you mean 'Cartpole-Direct-v0'? Valid choices: Ant-Direct-v0"),
        (["--task", CARTPOLE, "physics=bullet"], "Unknown physics 'bullet'. Valid choices: fused"),
        (["--task", CARTPOLE, "env.sim.dtt=1"], "Did you mean 'dt'?"),
        (["--task", CARTPOLE, "env.sim.dt=-1"], "dt must be a positive"),
        (["--task", CARTPOLE, "agent.algorithm.schedule=cosine"], "adaptive"),
        (["--task", CARTPOLE, "--max_iterations", "0"], "max_iterations must be a positive integer"),
        (["--task", CARTPOLE, "--device", "tpu"], "Unknown device 'tpu'"),
        (["--task", "Ant-Direct-v0", "env.joint_gears..*_knee=1"], "'.*_knee' matches no joint. Valid choices: front"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_run(arguments, message, tmp_path, capsys):
    assert main(["train", "--log_dir", str(tmp_path), *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(tmp_path.iterdir())


def test_a_rollout_that_does_not_fit_in_memory_is_explained_and_leaves_no_run(tmp_path, capsys):
    arguments = ["--task", CARTPOLE, *QUICK, "--recipe", "classic", f"agent.num_steps_per_env={2**50}"]
    assert main(["train", "--log_dir", str(tmp_path), *arguments]) == 2
    advice, cause = capsys.readouterr().err.splitlines()[-2:]
    assert "Lower --num_envs" in advice and "allocate" in cause and not list(tmp_path.iterdir())


def test_a_bad_checkpoint_is_named(checkpoint, tmp_path, capsys):
    def error(path, *arguments):
        assert main(["play", "--checkpoint", str(path), *arguments]) == 2
        return capsys.readouterr().err

    assert "No such checkpoint" in error(tmp_path / "missing.pt")
    assert "was trained on Cartpole" in error(checkpoint, "--task", "Ant-Direct-v0")
    assert "Cannot write" in error(checkpoint, "--json", str(tmp_path))
    for contents in (b"", b"hello", checkpoint.read_bytes()[:2000]):
        (tmp_path / "cut.pt").write_bytes(contents)
        assert "damaged" in error(tmp_path / "cut.pt")
    torch.save({"infos": print}, tmp_path / "code.pt")
    assert "damaged, or is not a checkpoint" in error(tmp_path / "code.pt")
    state = torch.load(checkpoint)
    state["infos"]["isogym"]["format_version"] += 1
    torch.save(state, tmp_path / "newer.pt")
    assert "newer isogym" in error(tmp_path / "newer.pt")


def test_listing_loads_no_engine():
    script = (
        "import sys, isogym.cli; isogym.cli.main(['list']);"
        "assert not {'torch', 'warp', 'pxr', 'newton', 'ovphysx'} & sys.modules.keys()"
    )
    listed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert {CARTPOLE, "Ant-Direct-v0", "Humanoid-Direct-v0"} <= set(listed)
