"""Lift-Cube from pixels: what the student sees, how it learns, and its commands."""

import json

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from rsl_rl.runners import DistillationRunner

from isogym.agents import CapturedRunner, RslRlVecEnvWrapper
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import read_curves
from isogym.agents.policy import load_policy
from isogym.agents.training import Start, Training, run_side_by_side
from isogym.cli import main
from isogym.configs import to_dict
from isogym.tasks.launch import Launch
from isogym.tasks.rsl_rl_cfg import MlpCfg
from tests.cli.commands import play, refusal, train

TASK, TEACHERS_TASK = "Lift-Cube-Franka-Pixels-v0", "Lift-Cube-Franka-v0"
CAMERA = "env.scene.entities.camera"
FEW_TEXTURES = f"{CAMERA}.randomization.textures.bank.procedural=8"
SMALL = [FEW_TEXTURES, f"{CAMERA}.width=16", f"{CAMERA}.height=8", "agent.num_steps_per_env=4"]
SMALL += ["agent.encoder.channels=[8,8]", "agent.student.hidden_dims=[32]"]


def launch(*tokens, num_envs=8):
    return Launch(TASK, num_envs=num_envs, device="cpu", seed=0).with_tokens(tokens)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    start = Start(Launch(TEACHERS_TASK, num_envs=8, device="cpu", seed=0).with_tokens(["agent.max_iterations=1"]))
    with Training(start, tmp_path_factory.mktemp("teacher")) as training:
        run_side_by_side([training])
    return training.outcome.run.folder


def test_it_is_scored_on_the_teachers_task_and_under_textures_that_it_never_saw():
    own, unseen, state = (
        launch().env_cfg(play=True),
        launch("presets=unseen").env_cfg(),
        Launch(TEACHERS_TASK).env_cfg(),
    )
    for name in ("actions", "commands", "events", "success", "episode_length_s", "decimation"):
        assert to_dict(getattr(own, name)) == to_dict(getattr(state, name))
    assert list(to_dict(own.observations["teacher"].terms).items()) == list(
        to_dict(state.observations["policy"].terms).items()
    )
    known, held_out = (each.scene.entities["camera"].randomization.textures.bank for each in (own, unseen))
    assert known.seed != held_out.seed and not {*known.patterns} & {*held_out.patterns}


@pytest.mark.parametrize("presets", [[], pytest.param(["presets=table"], marks=pytest.mark.slow)])
def test_the_camera_and_nothing_else_shows_where_the_cube_starts(presets):
    """At each corner of its range, it changes the image and leaves the student's other inputs as they were."""

    def first_observations(x, y):
        cfg = launch(FEW_TEXTURES, *presets).env_cfg()
        cfg.events["cube"].params["pose_range"] = {"x": (x, x), "y": (y, y)}
        with gym.make(TASK, cfg=cfg) as env:
            return {name: each.clone() for name, each in env.reset()[0].items()}

    without = first_observations(0.0, 100.0)
    assert without["image"].mean((1, 2)).std(0).min() > 10  # each env has a table of its own
    for x, y in ((-0.1, -0.25), (-0.1, 0.25), (0.1, -0.25), (0.1, 0.25)):
        seen = first_observations(x, y)
        is_cube = (seen["image"] != without["image"]).any(-1)
        assert 8 <= is_cube.sum((1, 2)).min() <= is_cube.sum((1, 2)).max() < 80
        red, green, blue = seen["image"][is_cube].mean(0)
        assert red > green > blue
        assert torch.equal(seen["policy"], without["policy"])
        torch.testing.assert_close(seen["cube"][0, :3], 10 * torch.tensor([0.5 + x, y, 0.025]))


def make_runner(env, kind, *tokens):
    settings = launch(*SMALL, *tokens).agent_cfg().runner_dict(MlpCfg([16]), "teacher")
    if kind is DistillationRunner:
        settings["algorithm"]["class_name"] = "Distillation"
    torch.manual_seed(0)
    runner = kind(RslRlVecEnvWrapper(env), settings, None, "cpu")
    runner.alg.teacher_loaded = True
    return runner


def test_without_its_additions_it_learns_as_rsl_rls_own_distillation_does():
    plain, weights = ["agent.num_mini_batches=1", "agent.estimated_group=None", "agent.guided_share=0"], []
    for kind in (CapturedRunner, DistillationRunner):
        with launch(*SMALL).make_env() as env:
            runner = make_runner(env, kind, *plain)
            first = runner.alg.student.encoders[0].convolutions[0].weight.clone()
            runner.learn(2)
            assert env.stepper.capture_obstacle() is None
            weights.append(runner.alg.student.state_dict())
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)
    assert (weights[0]["encoders.0.convolutions.0.weight"] - first).abs().mean() > 1e-3


def test_the_teacher_drives_its_share_of_the_envs_and_every_env_teaches_the_estimate():
    with launch(*SMALL).make_env() as env:
        runner = make_runner(env, CapturedRunner, "agent.init_std=1e-6", "agent.num_mini_batches=3")
        runner.alg.hand_to_teacher(0.25)
        runner.learn(1)
        storage, student = runner.alg.storage, runner.alg.student
        is_teachers = (storage.actions - storage.privileged_actions).abs().amax((0, 2)) < 1e-4
        assert is_teachers.tolist() == [True] * 2 + [False] * 6
        assert storage.observations["image"].dtype == torch.uint8
        for _ in range(40):
            runner.alg.optimize()
        samples = storage.observations.flatten(0, 1)
        errors = (student.estimator(student.get_latent(samples)) - samples["cube"]).abs()
        assert errors.view(4, 8, -1).mean((0, 2)).max() < 0.4 * samples["cube"].std(0).mean()


def test_a_student_trains_resumes_plays_and_exports(teacher, tmp_path, monkeypatch):
    monkeypatch.setattr("isogym.agents.evaluation.SCORED_ENVS", 2)
    quick = ["--device", "cpu", "--num_envs", 8, "--max_iterations", 2]
    path = train(tmp_path, TASK, "--checkpoint", teacher, *quick, *SMALL, "agent.final_rate_factor=0")
    assert main(["train", "--resume", str(path.parent), "--max_iterations", "3"]) == 0
    rates = read_curves(path.parent)["Optimizer/learning_rate"][1]
    assert rates == pytest.approx([1e-3, 0.5e-3, 0.25e-3])
    assert play(path, "presets=unseen")["mean_episode_length"] == 250

    assert main(["export", "--checkpoint", str(path)]) == 0
    checkpoint = Checkpoint.load(path)
    with checkpoint.launch.again(3, "cpu", 0).make_env() as env:
        observations, _ = env.reset()
        policy, state, image = load_policy(checkpoint, env), observations["policy"], observations["image"]
        expected = policy({"policy": state, "image": image})
        assert not torch.allclose(policy({"policy": state, "image": image.flip(0)}), expected, atol=1e-4)
    session = onnxruntime.InferenceSession(path.parent / "exported/policy.onnx")
    (actions,) = session.run(None, {"obs": state.numpy(), "image": image.numpy().astype(np.uint8)})
    assert actions == pytest.approx(expected.numpy(), abs=1e-5)
    torch.testing.assert_close(torch.jit.load(path.parent / "exported/policy.pt")(state, image.byte()), expected)
    described = json.loads(session.get_modelmeta().custom_metadata_map["isogym"])["images"]["image"]
    assert described["shape"] == [8, 16, 3]
    assert np.ravel(described["cameras"][0]["intrinsic_matrix"]) == pytest.approx([8, 0, 8, 0, 8, 4, 0, 0, 1])


def test_bad_settings_are_named(teacher, tmp_path, capsys):
    start = ["train", "--task", TASK, "--log_dir", tmp_path, "--device", "cpu", "--num_envs", 8, *SMALL]
    assert "needs a teacher" in refusal(capsys, *start)
    cases = {
        "agent.runner=stock": "captured",
        "agent.student.rnn_type=gru": "has no memory",
        "agent.encoder.patch=3": "must divide",
        "agent.estimated_group=cub": "Did you mean 'cube'",
        "agent.num_mini_batches=9": "Add envs",
        "env.observations.image.terms.rgb.scale=0.01": "whole numbers from 0 to 255",
    }
    for token, words in cases.items():
        assert words in refusal(capsys, *start, "--checkpoint", teacher, token)
    assert not any(tmp_path.iterdir())
