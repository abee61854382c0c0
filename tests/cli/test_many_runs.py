"""Runs side by side, sweeps, goals and recipes."""

import json
import math

import pytest
import torch

import isogym
import isogym.agents.training
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import read_curves
from isogym.agents.evaluation import evaluate, evaluate_together
from isogym.agents.plotter import Plotter
from isogym.agents.runs import Run
from isogym.cli import main
from isogym.configs import replace
from isogym.tasks.cartpole.agents import cartpole_gpu, cartpole_ppo
from isogym.tasks.launch import Launch
from isogym.tasks.registry import recipes_of
from tests.cli.commands import CARTPOLE, play, refusal, train

SMALL = ["--num_envs", "64", "env.episode_length_s=0.3"]
TUNED = "Cartpole-Tuned-v0"


def recipe(width):
    stages = [(4, {"gamma": 0.5, "num_learning_epochs": 1})]
    return lambda: replace(cartpole_gpu(), num_steps_per_env=3, max_iterations=7, num_envs=width, stages=stages)


@pytest.fixture
def tuned_task():
    kwargs = isogym.tasks.registry.gym.registry[CARTPOLE].kwargs
    entry_points = {"env": kwargs["env_entry_point"], "cfg": kwargs["env_cfg_entry_point"], "rsl_rl_cfg": cartpole_ppo}
    isogym.register_task(TUNED, **entry_points, recipes={"cpu": recipe(12), "gpu": recipe(20)})
    yield TUNED
    del isogym.tasks.registry.gym.registry[TUNED]


def train_many(folder, *arguments, status=0):
    assert main(["train", "--task", CARTPOLE, "--log_dir", str(folder), *SMALL, *arguments]) == status
    return json.loads(next(folder.glob("*/*_seeds/summary.json")).read_text()), next(folder.iterdir())


@pytest.mark.parametrize("runner", ["captured", "fused"])
def test_a_run_beside_others_ends_as_it_would_alone(tmp_path, device, runner):
    options = ["--device", device, "--runner", runner, "--max_iterations", "9", "agent.log_interval=2"]
    summary, folder = train_many(tmp_path / "all", *options, "--seeds", "3", "4", "5")
    alone = Checkpoint.load(train(tmp_path / "one", CARTPOLE, *SMALL, *options, "--seed", 4)).state
    states = [Checkpoint.load(folder / row["run"]).state["actor_state_dict"] for row in summary["runs"]]
    torch.testing.assert_close(states[1], alone["actor_state_dict"], rtol=0, atol=0)
    assert not torch.equal(states[0]["mlp.0.weight"], states[1]["mlp.0.weight"])
    assert read_curves(folder / summary["runs"][2]["run"])["Loss/value"][0].tolist() == [1, 3, 5, 7, 8]


def test_a_sweep_trains_each_setting_with_each_seed_and_outlives_one_that_breaks(tmp_path, capsys):
    settings = [
        "agent.actor.hidden_dims=[4, 4] env.rew_scale_alive=2",
        "env.rew_scale_alive=5",
        "env.rew_scale_alive=1e30",
    ]
    options = ["--device", "cpu", "--runner", "captured", "--recipe", "classic", "--max_iterations", "2"]
    options += ["--sweep", *settings]
    summary, folder = train_many(tmp_path, *options, "--seeds", "0", "1", "agent.num_steps_per_env=4", status=2)
    assert capsys.readouterr().err.count("is not finite in iteration 0") == 2
    assert [(row["setting"], row["seed"]) for row in summary["runs"]] == [(s, n) for s in settings[:2] for n in (0, 1)]
    first = Checkpoint.load(folder / summary["runs"][0]["run"]).infos
    assert (first["agent"]["actor"]["hidden_dims"], first["agent"]["num_steps_per_env"]) == ([4, 4], 4)
    results = [play(folder / row["run"] / "model.pt") for row in summary["runs"]]
    assert [each["reward_rates"]["alive"] for each in results] == pytest.approx([2, 2, 5, 5], rel=1e-4)
    mean = summary["settings"][settings[1]]["mean"]["mean_return"]
    assert mean == pytest.approx((results[2]["mean_return"] + results[3]["mean_return"]) / 2)


def test_another_process_draws_the_same_picture(tmp_path):
    run = Run.open(train(tmp_path, CARTPOLE, *SMALL, "--max_iterations", 3).parent)
    with Plotter(has_spare_core=True) as plotter:
        plotter.plot([run], tmp_path / "a b.png")
    assert (tmp_path / "a b.png").read_bytes() == (run.folder / "learning_curve.png").read_bytes()


def test_a_run_stops_at_the_first_evaluation_that_meets_its_goal(tmp_path, device, capsys):
    options = ["--device", device, "--num_envs", 256, "--seed", 0, "env.episode_length_s=1", "--recipe", "classic"]
    path = train(
        tmp_path / "a", CARTPOLE, *options, "--goal_interval", 2, "--stop_at_goal", "mean_return>0.4", "success_rate>=0"
    )
    done = Checkpoint.load(path).infos["iterations"]
    assert 2 < done < 150 and "has met its goal" in capsys.readouterr().out
    before = train(tmp_path / "b", CARTPOLE, *options, "--max_iterations", done - 2)
    assert play(before, "--device", device)["mean_return"] <= 0.4 < play(path, "--device", device)["mean_return"]
    resumed = train(tmp_path / "c", CARTPOLE, *options, "--max_iterations", done)
    torch.testing.assert_close(*(Checkpoint.load(each).state["actor_state_dict"] for each in (path, resumed)))


def test_the_recipe_follows_the_device_and_stays_with_its_run(tmp_path, tuned_task, capsys):
    path = train(tmp_path / "a", tuned_task, "--device", "cpu")
    checkpoint = Checkpoint.load(path)
    assert (checkpoint.launch.recipe, checkpoint.infos["steps_per_iteration"]) == ("cpu", 3 * 12)
    assert checkpoint.state["optimizer_state_dict"]["state"][0]["step"] == 4 * (4 * 2 + 3 * 1)
    resumed = Checkpoint.load(train(tmp_path / "a", None, "--resume", path, "--max_iterations", 9))
    assert resumed.state["optimizer_state_dict"]["state"][0]["step"] == 4 * (4 * 2 + 5 * 1)
    assert "cannot change" in refusal(capsys, "train", "--resume", path, "--recipe", "gpu")

    quick = ["--device", "cpu", "--num_envs", 8, "--max_iterations", 1]
    classic = train(tmp_path / "b", tuned_task, "--recipe", "classic", *quick)
    warm = train(tmp_path / "c", tuned_task, "--checkpoint", classic, *quick)
    for each in (classic, warm):
        assert Checkpoint.load(each).infos["agent"]["actor"]["hidden_dims"] == [32, 32]
    assert isogym.load_agent_cfg(tuned_task) == cartpole_ppo()


def test_the_critic_keeps_its_least_rate_with_every_runner(tmp_path, device):
    one_step = [f"agent.algorithm.{each}" for each in ("num_mini_batches=1", "num_learning_epochs=1", "schedule=fixed")]
    options = [*SMALL, *one_step, "--device", device, "--recipe", "classic", "--seed", 0, "--max_iterations", 1]
    for runner in ("stock", "captured", "fused"):
        slow, fast = (
            Checkpoint.load(train(tmp_path / f"{runner}{rate}", CARTPOLE, *options, "--runner", runner, rate)).state
            for rate in ("agent.least_critic_rate=1e-4", "agent.least_critic_rate=5e-3")
        )
        # Adam's first step moves each weight by its rate, which is otherwise 1e-3.
        moved = slow["critic_state_dict"]["mlp.2.weight"] - fast["critic_state_dict"]["mlp.2.weight"]
        assert moved.abs().median().item() == pytest.approx(4e-3, rel=0.01)
        torch.testing.assert_close(slow["actor_state_dict"], fast["actor_state_dict"])


def test_the_rate_changes_by_its_factor_and_the_deviation_keeps_its_floor_with_every_runner(tmp_path, device):
    # So small a target is passed at every step but an iteration's first, which has not moved yet.
    steps = [f"agent.algorithm.{each}" for each in ("num_mini_batches=1", "num_learning_epochs=4", "desired_kl=1e-6")]
    tuned = ["agent.rate_factor=1.1", "agent.least_std=2", "agent.stages=[(1,{'least_std':3})]"]
    options = [*SMALL, *steps, *tuned, "--device", device, "--recipe", "classic", "--seed", 0, "--max_iterations", 2]
    for runner in ("stock", "captured", "fused"):
        path = train(tmp_path / runner, CARTPOLE, *options, "--runner", runner, "agent.log_interval=5")
        curves = read_curves(path.parent)
        assert curves["Model/mean_policy_std"][1].tolist() == [2, 3]
        falls = math.log(1e-3 / curves["Optimizer/learning_rate"][1, -1], 1.1)
        assert round(falls) in (4, 5, 6) and falls == pytest.approx(round(falls), abs=1e-3)


def test_a_reward_scale_reaches_the_critic_and_not_the_log_with_every_runner(tmp_path, device):
    one_step = [f"agent.algorithm.{each}" for each in ("num_mini_batches=1", "num_learning_epochs=1")]
    options = [*SMALL, *one_step, "--device", device, "--recipe", "classic", "--seed", 0, "--max_iterations", 1]
    for runner in ("stock", "captured", "fused"):
        low, high = (
            read_curves(train(tmp_path / f"{runner}{scale}", CARTPOLE, *options, "--runner", runner, scale).parent)
            for scale in ("agent.reward_scale=100", "agent.reward_scale=300")
        )
        # Beside such returns a new critic's values are nearly zero, so its loss is their mean square.
        assert high["Loss/value"][1] / low["Loss/value"][1] == pytest.approx(9, rel=0.01)
        assert high["Episode/return"][1] == low["Episode/return"][1]


def test_a_setting_that_cannot_share_runs_alone(tmp_path, monkeypatch):
    batches, run = [], isogym.agents.training.run_side_by_side

    def noted(trainings):
        batches.append([each.can_share for each in trainings])
        run(trainings)

    monkeypatch.setattr(isogym.agents.training, "run_side_by_side", noted)
    settings = ["agent.init_std=1", "agent.init_std=2", "agent.runner=stock", "agent.init_std=3"]
    summary, _ = train_many(tmp_path, "--runner", "captured", "--max_iterations", "1", "--sweep", *settings)
    assert batches == [[True, True], [False], [True]]
    assert [row["setting"] for row in summary["runs"]] == settings


def test_policies_that_share_an_env_score_as_their_envs_do_under_each_alone(device):
    policies = [lambda seen, gain=gain: gain * seen["policy"][:, :1] for gain in (0.0, 1.0, -1.0)]
    with Launch(CARTPOLE, num_envs=12, device=device).make_env() as env:
        together = evaluate_together(env, policies, seed=0)
        alone = [evaluate_together(env, [policy] * 3, seed=0)[index] for index, policy in enumerate(policies)]
        whole = evaluate(env, policies[0], seed=0).mean_return
        shares = evaluate_together(env, policies[:1] * 3, seed=0)
    assert together == alone and [each.episodes for each in together] == [4] * 3
    assert len({each.mean_return for each in together}) == 3
    assert whole == pytest.approx(sum(each.mean_return for each in shares) / 3)


def test_a_mirror_that_a_recipe_cannot_have_is_left_out_with_a_warning(tmp_path, caplog):
    symmetry = [f"agent.algorithm.symmetry_cfg.{name}=true" for name in ("use_data_augmentation", "is_optional")]
    train(tmp_path, CARTPOLE, *SMALL, *symmetry, "agent.actor.rnn_type=gru", "--max_iterations", 1)
    assert "Training without mirrored samples" in caplog.text


def test_every_shipped_recipe_is_valid_and_keeps_its_tasks_goal():
    for task in filter(lambda task: "MARL" not in task and "-Soft-" not in task, isogym.list_tasks()):
        for name in recipes_of(task):
            cfg = isogym.load_agent_cfg(task, recipe=name)
            cfg.validate()
            assert cfg.goal == isogym.load_agent_cfg(task).goal


def test_bad_sweeps_goals_and_recipes_are_named_and_leave_no_run(tmp_path, capsys):
    cases = {
        ("--sweep", "agent.init_std=1", "agent.init_sd=2"): "init_std",
        ("--sweep", "gamma=1"): "Unknown argument",
        ("--sweep", "agent.init_std=1", "agent.init_std=1"): "distinct",
        ("--stop_at_goal", "return=3"): "a figure, < or >, and a number",
        ("--stop_at_goal", "mean_retrun>3"): "mean_return",
        ("--goal_interval", 3): "needs --stop_at_goal",
        ("--recipe", "clasic"): "classic",
        ("agent.stages=[(3,{'gama':0.9})]",): "gamma",
        ("agent.stages=[(3,{'least_std':-1})]",): "least_std must be",
        ("agent.rate_factor=1",): "more than 1",
        ("agent.reward_scale=0",): "reward_scale must be",
    }
    for arguments, message in cases.items():
        assert message in refusal(capsys, "train", "--task", CARTPOLE, "--log_dir", tmp_path / "b", *SMALL, *arguments)
    assert not (tmp_path / "b").exists()


def test_rsl_rls_sac_trains_resumes_and_plays_as_its_own_runner_does(tmp_path, device):
    small = [f"agent.algorithm.{each}" for each in ("batch_size=32", "num_updates=2", "num_warmup_transitions=100")]
    options = [*SMALL, *small, "--rl_library", "rsl_rl", "--algorithm", "sac", "agent.action_bound=2"]
    path = train(tmp_path, CARTPOLE, *options, "--device", device, "--max_iterations", 6)
    train(tmp_path, None, "--resume", path, "--max_iterations", 8)
    checkpoint = Checkpoint.load(path)
    assert checkpoint.state["num_critic_updates"] == 2 * 8
    from rsl_rl.runners import OffPolicyRunner

    from isogym.agents import RslRlVecEnvWrapper
    from isogym.agents.policy import load_policy

    with checkpoint.launch.again(64, "cpu", 0).make_env() as env:
        stock = OffPolicyRunner(wrapped := RslRlVecEnvWrapper(env), checkpoint.launch.agent_cfg().runner_dict())
        stock.load(str(path), map_location="cpu")
        seen = wrapped.get_observations()
        torch.testing.assert_close(load_policy(checkpoint, env)(dict(seen)), stock.get_inference_policy()(seen))


@pytest.mark.cuda
@pytest.mark.parametrize("runner", ["captured", "fused"])
def test_nccl_in_a_group_of_one_is_captured_and_changes_nothing(tmp_path, runner, monkeypatch):
    options = [*SMALL, "--runner", runner, "--seed", 1, "--max_iterations", 6, "agent.actor.obs_normalization=true"]
    options += ["--recipe", "classic"]
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    monkeypatch.setattr("isogym.agents.CapturedRunner.record", lambda _: None)  # ranks record as they learn
    alone, captured, reduce = train(tmp_path / "alone", CARTPOLE, *options), [], torch.distributed.all_reduce

    def noted(*arguments, **named):
        captured.append(torch.cuda.is_current_stream_capturing())
        return reduce(*arguments, **named)

    monkeypatch.setattr(torch.distributed, "all_reduce", noted)
    torch.distributed.init_process_group("nccl", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        joined = train(tmp_path / "joined", CARTPOLE, *options)
    finally:
        torch.distributed.destroy_process_group()
    states = (Checkpoint.load(each).state["actor_state_dict"] for each in (alone, joined))
    torch.testing.assert_close(*states, rtol=1e-2, atol=1e-3)
    assert captured.count(True) >= 20
