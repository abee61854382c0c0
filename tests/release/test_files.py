"""The release's runs, states and exports open whole, and give what they gave then."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
import torch

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.policy import load_policy
from isogym.cli import main
from isogym.envs import EnvState
from tests.cli.commands import play
from tests.release import surface
from tests.release.cases import RUNS, STATES, STORED, fixed_observations, make, next_steps


@pytest.fixture(params=RUNS)
def run(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / request.param)


def actions_and_metadata(path):
    session = onnxruntime.InferenceSession(path)
    observations = fixed_observations(session.get_inputs()[0].shape[1])
    metadata = json.loads(session.get_modelmeta().custom_metadata_map["isogym"])
    return session.run(["actions"], {"obs": observations.numpy()})[0], metadata


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 5))


@pytest.mark.parametrize("name", STATES)
def test_a_state_goes_on_as_it_did(name):
    with make(STATES[name]) as env, np.load(STORED / f"{name}_steps.npz") as expected:
        env.reset(seed=7)
        env.set_state(EnvState.load(STORED / f"{name}_state.npz"))
        steps = next_steps(env)
        assert expected["truncated"].sum() == 1 and steps.keys() == expected.keys()
        for key, values in steps.items():
            np.testing.assert_allclose(
                values, expected[key], rtol=1e-3, atol=1e-3 if name == "go1" else 1e-5, err_msg=key
            )


def test_a_run_plays_as_it_did(run, caplog):
    expected, played = (
        json.loads((run / "played.json").read_text()),
        play(run / "model.pt", "--num_envs", "4", "--device", "cpu"),
    )
    for key, value in expected.items():
        assert played[key] == (value if isinstance(value, str) else pytest.approx(value, rel=1e-2, abs=1e-4)), key
    assert "Keeping the run's own values" not in caplog.text  # the task's own have not changed
    checkpoint = Checkpoint.load(run)
    with make(checkpoint.launch.task) as env, torch.no_grad():
        actions = load_policy(checkpoint, env)(
            {"policy": fixed_observations(*env.single_observation_space["policy"].shape)}
        )
    np.testing.assert_allclose(actions, actions_and_metadata(run / "policy.onnx")[0], atol=1e-5)


def test_a_run_exports_as_it_did(run):
    assert main(["export", "--checkpoint", str(run)]) == 0
    (then, described), (now, metadata) = (
        actions_and_metadata(each / "policy.onnx") for each in (run, run / "exported")
    )
    np.testing.assert_allclose(now, then, atol=1e-5)
    assert list(surface.losses(rounded(described), rounded(metadata))) == []


def test_a_run_resumes_with_its_weights_and_optimizer(run, tmp_path):
    assert main(["train", "--resume", str(run), "--max_iterations", "3", "--log_dir", str(tmp_path / "logs")]) == 0
    (last,) = tmp_path.glob("**/model_3.pt")
    before, after = (dict(leaves(Checkpoint.load(each).state)) for each in (STORED / run.name, last))
    assert before.keys() == after.keys()
    counts = [name for name in before if name.endswith("/step")]
    assert counts and all(after[name] == 1.5 * before[name] for name in counts)
    weights = [name for name in before if name.endswith("weight")]
    assert weights and all(0 < (after[name] - before[name]).abs().mean() < 0.1 for name in weights)


def leaves(tree, path=""):
    for key, each in tree.items():
        yield from leaves(each, f"{path}/{key}") if isinstance(each, dict) else [(f"{path}/{key}", each)]
