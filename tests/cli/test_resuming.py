"""A resumed or repeated run does what its command says, and a failure to write loses nothing."""

import dataclasses
import json
import os
import subprocess
import sys

import pytest
import torch

from isogym.agents import resuming
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import read_curves
from isogym.agents.learner import learner_type
from isogym.configs import to_dict
from isogym.configs.base import walk
from isogym.configs.drift import lasting_differences
from isogym.configs.files import write_whole
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch
from tests.cli.commands import CARTPOLE, PENDULUM, SMALL_SAC, refusal, train
from tests.envs.carts import cart_cfg

TINY = ["--device", "cpu", "--num_envs", "8", "--max_iterations", "1", "--seed", "1", "--recipe", "classic"]
TINY += ["env.episode_length_s=0.1", "agent.num_steps_per_env=4"]
RSL_RL_SAC = ["--rl_library", "rsl_rl", "--algorithm", "sac", "agent.algorithm.batch_size=16"]
RSL_RL_SAC += [f"agent.algorithm.{each}" for each in ("num_warmup_transitions=8", "replay_buffer_capacity=999")]
RSL_RL_SAC += ["agent.algorithm.num_updates=2", "agent.actor.hidden_dims=[8]", "agent.critic.hidden_dims=[8]"]


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch):
    monkeypatch.setattr("isogym.agents.plotter.Plotter.plot", lambda *_: None)


def resume(checkpoint, *arguments):
    total = Checkpoint.load(checkpoint).infos["iterations"] + 1
    return train(checkpoint.parents[2], None, "--resume", checkpoint.parent, "--max_iterations", total, *arguments)


def rates(checkpoint):
    return [float(each) for path, each in walk(Checkpoint.load(checkpoint).state) if path.endswith(".lr")]


def weights(checkpoint):
    return Checkpoint.load(checkpoint).state["actor_state_dict"]


@pytest.mark.parametrize(
    ("task", "arguments", "settings"),
    [
        (CARTPOLE, ["agent.algorithm.schedule=fixed"], ["algorithm.learning_rate"]),
        (CARTPOLE, ["agent.algorithm.schedule=fixed", "--runner", "captured"], ["algorithm.learning_rate"]),
        (CARTPOLE, ["--algorithm", "distillation"], ["algorithm.learning_rate"]),
        (CARTPOLE, RSL_RL_SAC, [f"algorithm.{role}_learning_rate" for role in ("actor", "critic", "alpha")]),
        (CARTPOLE, ["--rl_library", "skrl", "agent.desired_kl=None"], ["learning_rate"]),
        (CARTPOLE, SMALL_SAC, ["learning_rate"]),
        (PENDULUM, ["agent.desired_kl=None"], ["learning_rate"]),
    ],
)
def test_every_optimiser_takes_a_new_rate(task, arguments, settings, tmp_path):
    teacher = ["--checkpoint", train(tmp_path / "a", task, *TINY)] if "distillation" in arguments else []
    checkpoint = resume(
        train(tmp_path / "b", task, *TINY, *arguments, *teacher), *(f"agent.{x}=2e-5" for x in settings)
    )
    assert rates(checkpoint) and rates(checkpoint) == pytest.approx([2e-5] * len(rates(checkpoint)))


@pytest.mark.parametrize("agent", [("rsl_rl", "ppo"), ("rsl_rl", "sac"), ("skrl", "ppo"), ("skrl", "sac")])
def test_no_other_setting_lives_on_in_a_checkpoint(agent):
    """Each number is changed in turn. Where a new learner's state then differs, loading a checkpoint would undo it."""

    def state(*overrides):
        torch.manual_seed(0)
        cfg = dataclasses.replace(launch, agent_overrides=(*launch.agent_overrides, *overrides)).agent_cfg()
        values = walk(learner_type(agent[0])(env, cfg).state())
        return {path: torch.as_tensor(each) for path, each in values if isinstance(each, torch.Tensor | float)}

    small = {("rsl_rl", "sac"): RSL_RL_SAC[4:], ("skrl", "sac"): SMALL_SAC[2:]}.get(agent, [])
    launch = Launch(CARTPOLE, num_envs=8, device="cpu", rl_library=agent[0], algorithm=agent[1]).with_tokens(small)
    with launch.make_env() as env:
        first, held = state(), set()
        for path, value in walk(to_dict(launch.agent_cfg())):
            if type(value) in (int, float) and not path[-1].isdigit():
                other = state(f"{path}={value + 1 if type(value) is int else 0.9 * value or 0.1}")
                held |= {path} if any(not torch.equal(first[name], other[name]) for name in first) else set()
    assert len(held) >= 2 and held <= {*resuming._RATES.values(), *resuming._IN_THE_WEIGHTS}


def test_an_adaptive_rate_goes_on_until_it_is_fixed(tmp_path):
    always_faster = ["agent.algorithm.desired_kl=1e6", "agent.algorithm.num_learning_epochs=1"]
    checkpoint = train(tmp_path, CARTPOLE, *TINY, *always_faster, "agent.algorithm.learning_rate=1e-4")
    (first,) = rates(checkpoint)
    assert rates(resume(checkpoint, "agent.algorithm.learning_rate=1e-4"))[0] > 2 * first > 2e-4
    assert rates(resume(checkpoint, "agent.algorithm.schedule=fixed")) == pytest.approx([1e-4])


def test_a_setting_that_the_weights_overrule_is_named_and_not_recorded(tmp_path, caplog):
    checkpoint = resume(train(tmp_path, CARTPOLE, *TINY), "agent.init_std=0.1", "agent.num_envs=12")
    infos = Checkpoint.load(checkpoint).infos
    assert "agent.init_std=0.1 has no effect" in caplog.text and infos["agent"]["init_std"] == 1.0
    assert infos["launch"]["num_envs"] == 12
    train(tmp_path / "again", None, "--config", checkpoint.parent, "--max_iterations", 1)
    assert "will not repeat that run exactly: it was resumed after iteration 1" in caplog.text


def test_a_warm_start_repeats_after_its_source_has_trained_on_or_says_why_not(tmp_path, capsys, caplog):
    source = train(tmp_path / "source", CARTPOLE, *TINY)
    warm = train(tmp_path / "warm", None, "--checkpoint", source.parent, "--seed", 2)
    resume(source)
    again = train(tmp_path / "again", None, "--config", warm.parent)
    torch.testing.assert_close(weights(again), weights(warm), rtol=0, atol=0)
    assert not caplog.text
    source.with_name("model_1.pt").unlink()
    assert f"{source} at iteration 1, which has been changed" in refusal(capsys, "train", "--config", warm.parent)


def test_a_repeat_stops_at_the_goal_as_its_run_did(tmp_path):
    goal = ["--stop_at_goal", "mean_episode_length>1", "--goal_interval", 1, "--max_iterations", 9]
    first = train(tmp_path / "a", CARTPOLE, *TINY, *goal)
    assert Checkpoint.load(train(tmp_path / "b", None, "--config", first.parent)).infos["iterations"] == 1


def test_changes_to_a_task_that_no_override_undoes_are_listed():
    cfg = cart_cfg()
    recorded = json.loads(json.dumps(to_dict(cfg)))
    del recorded["viewer"], recorded["has_time_limit"]  # fields that an earlier version lacked
    assert list(lasting_differences(recorded, cfg)) == []
    cfg.rewards["other"] = cfg.rewards.pop("alive")
    cfg.observations["policy"].terms["mine"].func, cfg.success = "mine:function", cfg.rewards["other"]
    expected = {"rewards.alive", "rewards.other", "observations.policy.terms.mine.func", "success"}
    assert set(lasting_differences(recorded, cfg)) == expected


LIMITED = """
import resource, sys
from isogym.cli import main
for limit in sys.argv[1].split(","):
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), resource.RLIM_INFINITY))
    print(main(sys.argv[2:]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_run_that_cannot_write_its_checkpoint_or_its_log_says_so_once_and_resumes(tmp_path):
    small = ["agent.actor.hidden_dims=[2]", "agent.critic.hidden_dims=[2]", "agent.save_interval=10"]
    checkpoint = train(tmp_path, CARTPOLE, *TINY, *small, "agent.algorithm.num_learning_epochs=1")
    limits = f"{checkpoint.stat().st_size - 1000},{checkpoint.stat().st_size + 2000}"
    command = [sys.executable, "-c", LIMITED, limits, "train", "--resume", checkpoint, "--max_iterations", "999"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    messages = [line for line in done.stderr.splitlines() if line.startswith("isogym: ")]
    assert done.stdout.split() == ["2", "2"] and "Traceback" not in done.stderr, done.stderr
    assert "model.pt: File too large" in messages[0] and "events.out" in messages[1] and len(messages) == 2
    assert done.stderr.count("isogym train --resume") == 2 and not list(checkpoint.parent.glob("*.partial"))

    checkpoint.with_name("model_70.pt.123.partial").write_bytes(b"what a kill leaves")
    total = Checkpoint.load(resume(checkpoint)).infos["iterations"]
    assert total > 10 and read_curves(checkpoint.parent)["Loss/value"][0].tolist() == list(range(total))
    assert not list(checkpoint.parent.glob("*.partial"))


def test_writing_clears_away_only_its_own_abandoned_files(tmp_path):
    old, fresh, other = (tmp_path / f"{name}.partial" for name in ("a[1].npz.1", "a[1].npz.2", "a1.npz.1"))
    for each in (old, fresh, other):
        each.touch()
    os.utime(old, (0, 0)), os.utime(other, (0, 0))
    write_whole(tmp_path / "a[1].npz", b"whole")
    (tmp_path / "folder").mkdir()
    with pytest.raises(ConfigError, match="Cannot write"):
        write_whole(tmp_path / "folder", b"whole")
    assert {each.name for each in tmp_path.iterdir()} == {"a[1].npz", "folder", fresh.name, other.name}
