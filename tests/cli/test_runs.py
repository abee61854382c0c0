"""Run folders: resuming, repeating, warm starts, seeds and signals."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
import torch

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import read_curves
from isogym.cli import main
from isogym.tasks.cartpole import agents, cfg
from tests.cli.commands import CARTPOLE, PENDULUM, QUICK, SMALL_SAC, play, refusal, train
from tests.cli.curriculum_task import TASK

SHORT = [*QUICK, "--recipe", "classic", "env.episode_length_s=0.2"]


def optimizer_steps(state):
    if "step" in state:
        return {int(state["step"])}
    return {step for each in state.values() if isinstance(each, dict) for step in optimizer_steps(each)}


def weights(checkpoint):
    return Checkpoint.load(checkpoint).state["actor_state_dict"]


@pytest.mark.parametrize(
    ("task", "arguments", "steps"),
    [
        (CARTPOLE, [], 100),
        (CARTPOLE, ["--runner", "captured", "agent.actor.obs_normalization=true"], 100),
        (CARTPOLE, ["agent.actor.rnn_type=lstm", "agent.critic.rnn_type=gru"], 100),
        (CARTPOLE, ["agent.algorithm.symmetry_cfg.use_data_augmentation=true"], 100),
        (CARTPOLE, ["--rl_library", "skrl"], 100),
        (CARTPOLE, SMALL_SAC, 80 - 2 * 2),  # each start refills the buffer
        (PENDULUM, ["agent.num_steps_per_env=16"], 80),
        (PENDULUM, ["--algorithm", "IPPO", "agent.num_steps_per_env=16"], 80),
    ],
)
def test_every_trainer_resumes_its_optimiser_and_counters(task, arguments, steps, tmp_path):
    first = train(tmp_path, task, *SHORT, *arguments)
    assert train(tmp_path, None, "--resume", first.parent, "--max_iterations", 5) == first
    resumed = Checkpoint.load(first)
    assert optimizer_steps(resumed.state) == {steps}
    assert (resumed.infos["iterations"], resumed.infos["curriculum"]["common_step_counter"]) == (5, 80)
    assert read_curves(first.parent)["Episode/return"][0].tolist() == [0, 1, 2, 3, 4]
    assert first.with_name("learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert play(first, "--num_envs", "4")["episodes"] == 4


def test_a_curriculum_resumes_even_with_more_envs(tmp_path):
    checkpoint = train(tmp_path, TASK, *SHORT)
    train(tmp_path, TASK, "--resume", "--max_iterations", 3, "--num_envs", 20)
    curriculum = Checkpoint.load(checkpoint).infos["curriculum"]
    assert curriculum["difficulty"] == 24 and curriculum["levels"].tolist() == [48 + env % 16 for env in range(20)]


def test_resuming_an_earlier_checkpoint_or_an_ended_run_overwrites_nothing(tmp_path, capsys):
    latest = train(tmp_path / "a", CARTPOLE, *SHORT, "agent.save_interval=1")
    before = latest.read_bytes()
    fork = train(tmp_path / "b", None, "--resume", "--checkpoint", latest.with_name("model_1.pt"))
    assert optimizer_steps(Checkpoint.load(fork).state) == {40}
    assert main(["train", "--resume", str(latest)]) == 0 and "raise --max_iterations" in capsys.readouterr().out
    assert latest.read_bytes() == before


def test_a_run_repeats_bit_for_bit_even_after_its_task_has_changed(tmp_path, monkeypatch, caplog):
    first = train(tmp_path / "a", CARTPOLE, *QUICK[:-2])
    original, settings = cfg.CartpoleEnvCfg, agents.cartpole_ppo()
    settings.actor.hidden_dims, settings.algorithm.schedule = [5], "fixed"
    monkeypatch.setattr(cfg, "CartpoleEnvCfg", lambda: original(action_scale=1.0, initial_pole_angle_range=(0.0, 0.1)))
    monkeypatch.setattr(agents, "cartpole_ppo", lambda: settings)
    second = train(tmp_path / "b", None, "--config", first.parent)
    torch.testing.assert_close(weights(second), weights(first), rtol=0, atol=0)
    assert "env.action_scale=100.0" in caplog.text


def test_a_warm_start_takes_the_weights_alone(tmp_path):
    first = train(tmp_path / "a", CARTPOLE, *SHORT)
    frozen = ["agent.algorithm.schedule=fixed", "agent.algorithm.learning_rate=1e-12"]
    second = train(tmp_path / "b", TASK, *SHORT, "--checkpoint", first, *frozen)
    torch.testing.assert_close(weights(second), weights(first))
    assert optimizer_steps(Checkpoint.load(second).state) == {40}
    torch.testing.assert_close(weights(train(tmp_path / "c", None, "--config", second.parent)), weights(first))


def test_seeds_give_a_run_each_and_their_mean_and_spread(tmp_path, capsys):
    assert main(["train", "--task", CARTPOLE, "--log_dir", str(tmp_path), *QUICK[:-2], "--seeds", "0", "1", "2"]) == 0
    (folder,) = tmp_path.glob("*/*_seeds")
    summary = json.loads((folder / "summary.json").read_text())
    returns = torch.tensor([play(folder.parent / row["run"] / "model.pt")["mean_return"] for row in summary["runs"]])
    assert [row["seed"] for row in summary["runs"]] == [0, 1, 2] and len(set(returns.tolist())) == 3
    assert (summary["mean"]["mean_return"], summary["std"]["mean_return"]) == pytest.approx(
        (returns.mean().item(), returns.std().item()), rel=1e-4
    )
    assert (folder / "summary.txt").read_text() in capsys.readouterr().out and (folder / "learning_curve.png").exists()


def test_wandb_gets_the_scalars_offline(tmp_path):
    private = {f"WANDB_{name}_DIR": str(tmp_path) for name in ("CONFIG", "CACHE", "DATA")}
    environment = os.environ | private | {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    command = ["train", "--task", CARTPOLE, "--log_dir", str(tmp_path), "--logger", "wandb", *SHORT]
    subprocess.run([sys.executable, "-m", "isogym", *command], env=environment, check=True, capture_output=True)
    (log,) = tmp_path.glob("*/*/wandb/offline-run-*/*.wandb")
    assert b"Episode/return" in log.read_bytes() and b"steps_per_iteration" in log.read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_at_any_moment_resumes(number, tmp_path):
    interval = f"agent.save_interval={1 if number == signal.SIGKILL else 10**6}"
    command = [
        "train",
        "--task",
        CARTPOLE,
        "--log_dir",
        str(tmp_path),
        *SHORT,
        interval,
        "agent.max_iterations=1000000",
    ]
    with subprocess.Popen([sys.executable, "-m", "isogym", *command], stderr=subprocess.PIPE, text=True) as process:
        while not list(tmp_path.glob("*/*/model.pt" if number == signal.SIGKILL else "*/*/events.*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        time.sleep(random.Random(number).uniform(0.5, 1))
        process.send_signal(number)
        errors = process.communicate()[1]
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number and "isogym train --resume" in errors
    (path,) = tmp_path.glob("*/*/model.pt")
    total = Checkpoint.load(path).infos["iterations"] + 2
    assert train(tmp_path, CARTPOLE, "--resume", "--max_iterations", total) == path
    assert optimizer_steps(Checkpoint.load(path).state) == {20 * total}
    assert read_curves(path.parent)["Loss/value"][0].tolist() == list(range(total))


def test_a_run_that_died_before_its_first_checkpoint_starts_over(tmp_path):
    checkpoint = train(tmp_path, CARTPOLE, *SHORT)
    expected = weights(checkpoint)
    for each in checkpoint.parent.glob("*.pt"):
        each.rename(f"{each}.partial")
    torch.testing.assert_close(weights(train(tmp_path, CARTPOLE, "--resume")), expected, rtol=0, atol=0)


def test_a_start_that_cannot_work_is_named_and_leaves_no_run(tmp_path, capsys):
    checkpoint = train(tmp_path / "a", CARTPOLE, *QUICK, "env.episode_length_s=0.2")
    contents = bytearray(checkpoint.read_bytes())
    contents[contents.index(weights(checkpoint)["mlp.2.weight"].numpy().tobytes()) + 100] ^= 1
    (flipped := tmp_path / "flipped.pt").write_bytes(contents)
    (tmp_path / "run.json").write_text("[]")
    cases = {
        ("--resume", flipped): "is damaged",
        ("--config", tmp_path): "does not describe a run",
        ("--config", tmp_path / "b"): "No such run",
        ("--resume", "--task", CARTPOLE): "holds no run",
        ("--resume", checkpoint, "--task", "Ant-Direct-v0"): "trained on Cartpole-Direct-v0, not Ant",
        ("--resume", checkpoint, "--rl_library", "skrl"): "cannot change",
        ("--resume", checkpoint, "--seeds", 1, 2): "neither --config nor --seeds",
        ("--checkpoint", checkpoint, "--task", "Ant-Direct-v0", *QUICK): "does not fit",
        ("--checkpoint", checkpoint, "--rl_library", "skrl"): "trained with rsl_rl, not skrl",
        ("--task", PENDULUM, "--rl_library", "rsl_rl"): "Valid choices: skrl mappo, skrl ippo",
        ("--task", CARTPOLE, "--algorithm", "distillation", *QUICK): "needs a teacher",
        ("--task", CARTPOLE, "--seeds", 1, 1): "distinct",
        ("--task", CARTPOLE, "--seeds", 1, -1): "seed must be",
        ("--task", CARTPOLE, "--num_envs", 1, "agent.num_steps_per_env=2"): "cannot fill 4 mini-batches",
        ("--task", "Ant-Direct-v0", "agent.algorithm.symmetry_cfg.use_mirror_loss=true"): "declares no symmetry",
        (): "Give a --task",
    }
    for arguments, message in cases.items():
        assert message in refusal(capsys, "train", "--log_dir", tmp_path / "b", *arguments)
    assert not (tmp_path / "b").exists()
