"""Exported policies, run by onnxruntime and TorchScript, against the trainers' own models."""

import json

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from tensordict import TensorDict

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.learner import learner_type
from isogym.agents.policy import load_policy
from isogym.cli import main
from tests.cli.commands import CARTPOLE, PENDULUM, QUICK, SMALL_SAC, train

NORMALISED = "agent.actor.obs_normalization=true"


def export(checkpoint):
    assert main(["export", "--checkpoint", str(checkpoint)]) == 0
    return checkpoint.with_name("exported")


def metadata_of(session):
    return json.loads(session.get_modelmeta().custom_metadata_map["isogym"])


def own_policy(checkpoint, env):
    """The mean actions of the library's own agent, by group."""
    learner = learner_type(checkpoint.launch.rl_library)(env, checkpoint.launch.agent_cfg(), checkpoint)
    if checkpoint.launch.rl_library == "rsl_rl":
        model = learner.runner.get_inference_policy()
        return lambda groups: {"policy": model(TensorDict(groups))}
    learner.agent.enable_training_mode(False)

    def act(groups):
        if "policy" in groups:
            return {"policy": learner.agent.act(groups["policy"], None, timestep=0, timesteps=0)[1]["mean_actions"]}
        _, outputs = learner.agent.act(groups, dict.fromkeys(groups), timestep=0, timesteps=0)
        return {agent: each["mean_actions"] for agent, each in outputs.items()}

    return act


@pytest.mark.filterwarnings("ignore:.*torch.jit.load")
@pytest.mark.parametrize(
    ("task", "arguments"),
    [
        (CARTPOLE, [NORMALISED]),
        (CARTPOLE, [NORMALISED, "agent.actor.rnn_type=lstm", "agent.actor.rnn_num_layers=2"]),
        (CARTPOLE, ["agent.actor.rnn_type=gru"]),
        (CARTPOLE, ["--rl_library", "skrl", "agent.obs_normalization=true"]),
        (CARTPOLE, SMALL_SAC),
        (PENDULUM, []),
    ],
)
@torch.no_grad()
def test_onnx_torchscript_and_play_give_the_trainers_actions(task, arguments, tmp_path):
    with torch.enable_grad():
        path = train(tmp_path, task, *QUICK, *arguments, "env.episode_length_s=0.2")
        folder, checkpoint = export(path), Checkpoint.load(path)
        env = checkpoint.launch.again(5, "cpu", 0).make_env()
        expected_policy = own_policy(checkpoint, env)
    observations, _ = env.reset()
    stems = {group: "policy" if group == "policy" else f"policy_{group}" for group in observations}
    assert {each.name for each in folder.iterdir()} == {
        f"{stem}.{end}" for stem in stems.values() for end in ("onnx", "pt")
    }
    sessions = {group: onnxruntime.InferenceSession(folder / f"{stem}.onnx") for group, stem in stems.items()}
    scripts = {group: torch.jit.load(folder / f"{stem}.pt") for group, stem in stems.items()}
    memories = {
        group: [np.zeros((layers, 5, size), np.float32) for layers, _, size in metadata_of(session)["memory"].values()]
        for group, session in sessions.items()
    }
    played = load_policy(checkpoint, env)
    for _ in range(6):
        expected = expected_policy(observations)
        for group, session in sessions.items():
            inputs = [observations[group].numpy(), *memories[group]]
            results = session.run(
                None, {each.name: value for each, value in zip(session.get_inputs(), inputs, strict=True)}
            )
            scripted = scripts[group](*map(torch.from_numpy, inputs))
            actions, *memories[group] = results
            np.testing.assert_allclose(actions, expected[group], atol=1e-5)
            np.testing.assert_allclose(scripted[0] if memories[group] else scripted, expected[group], atol=1e-5)
        actions = played(observations)
        torch.testing.assert_close(actions, torch.cat(list(expected.values()), dim=1))
        observations, *_ = env.step(actions)
    env.close()


@pytest.mark.filterwarnings("ignore:.*torch.jit.load")
def test_the_metadata_is_enough_to_rebuild_the_ants_observations_and_efforts(tmp_path):
    folder = export(train(tmp_path, "Ant-Direct-v0", *QUICK, "env.episode_length_s=0.1", "env.action_scale=0.25"))
    metadata, inside = metadata_of(onnxruntime.InferenceSession(folder / "policy.onnx")), {"isogym": ""}
    torch.jit.load(folder / "policy.pt", _extra_files=inside)
    assert (
        json.loads(inside["isogym"]) == metadata and str(tmp_path).encode() not in (folder / "policy.onnx").read_bytes()
    )
    robot = metadata["robots"]["robot"]
    assert metadata["control_period"] == pytest.approx(1 / 60) and np.abs(
        robot["default_joint_pos"]
    ).max() == pytest.approx(np.pi / 4)
    assert (robot["joint_damping"], robot["joint_effort_limit"], robot["joint_velocity_limit"]) == (
        [0.1] * 8,
        [15] * 8,
        [None] * 8,
    )

    with gym.make("Ant-Direct-v0", num_envs=1, device="cpu", seed=0) as env:
        env.cfg.action_scale = 0.25
        env.reset()
        action = torch.linspace(-2, 2, 8)[None]
        for _ in range(30):
            observed = env.step(action)[0]["policy"][0].numpy()
        data, feet = env.scene["robot"].data, env.scene["feet"].data
        raw = {
            "base_height": data.root_pos_w.torch[:, 2:],
            "base_lin_vel": data.root_lin_vel_b.torch,
            "base_ang_vel": data.root_ang_vel_b.torch,
            "yaw": data.heading_w.torch,
            "joint_pos": data.joint_pos.torch,
            "joint_vel": data.joint_vel.torch,
            "joint_wrench": torch.cat([feet.force.torch, feet.torque.torch], dim=-1),
            "last_action": action,
        }
        parts = {part["name"]: part for part in metadata["observations"]}
        for name, values in raw.items():
            part = parts[name]
            rebuilt = (values.flatten().numpy() - part["offset"]) * part["scale"]
            np.testing.assert_allclose(observed[part["start"] : part["start"] + part["size"]], rebuilt, atol=1e-5)
        (effort,) = metadata["actions"]
        assert effort["names"] == robot["joint_names"] == env.scene["robot"].joint_names
        np.testing.assert_allclose(
            data.joint_effort_target.numpy(), action.numpy().clip(*effort["clip"]) * effort["scale"], 1e-6
        )
