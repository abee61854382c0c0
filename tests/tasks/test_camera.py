"""The Cartpole that is seen through a camera."""

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch

import isogym
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.policy import load_policy
from isogym.cli import main
from tests.cli.commands import play, refusal, train

TASK = "Cartpole-Camera-Direct-v0"
SMALL = ["env.scene.camera.width=32", "env.scene.camera.height=24", "env.episode_length_s=0.2"]


def frame(env):
    pixels = env.scene["camera"].data.output["rgb"].torch.permute(0, 3, 1, 2) / 255
    return pixels - pixels.mean((2, 3), keepdim=True)


def cart_position(observations):
    """From the newest frame's blue pixels. The cart's near face is 4.9 m away."""
    is_cart = observations[:, 5] - observations[:, 3] > 0.2
    columns = (is_cart * (torch.arange(96, device=is_cart.device) + 0.5)).sum((1, 2)) / is_cart.sum((1, 2))
    return (48 - columns) / (96 * 24 / 20.955) * 4.9


def test_it_stacks_two_frames_and_shows_the_new_state_after_a_reset(device):
    cfg = isogym.load_task_cfg(TASK)
    cfg.episode_length_s = 0.1
    with gym.make(TASK, cfg=cfg, num_envs=4, device=device, seed=0) as env:
        observations, _ = env.reset()
        env.episode_length_buf = torch.arange(4)
        older = frame(env)
        torch.testing.assert_close(observations["policy"], torch.cat([older, older], 1))
        for _ in range(14):
            observations, *_, info = env.step(torch.full((4, 1), 2.0))
            newer, done = frame(env), info["_final_obs"][:, None, None, None]
            torch.testing.assert_close(observations["policy"], torch.cat([torch.where(done, newer, older), newer], 1))
            torch.testing.assert_close(info["final_obs"]["policy"][:, :3], older)
            for groups in (observations, info["final_obs"]):
                torch.testing.assert_close(cart_position(groups["policy"]), groups["critic"][:, 0], atol=0.04, rtol=0)
            older = newer
        assert env.stepper.capture_obstacle() is None and env.episodes.collect().episodes >= 8


def test_each_episode_of_a_captured_step_has_its_own_look_which_a_snapshot_keeps(device):
    cfg = isogym.load_task_cfg(TASK)
    cfg.episode_length_s, camera = 0.05, cfg.scene.camera
    camera.width, camera.height, camera.randomization.focal_length = 31, 23, (0.8, 1.2)
    camera.randomization.textures.prim_paths, camera.randomization.lights.intensity = [".*/robot"], (0.2, 2.0)
    with gym.make(TASK, cfg=cfg, num_envs=4, device=device, seed=0) as env:
        env.reset()
        env.episode_length_buf, context = torch.arange(4) % 3, env.sim.render_context

        def looks():
            parts = (context.textures.placement, context.lights.strength, env.scene["camera"].data.intrinsic_matrices)
            return [each.torch.flatten(1).clone() for each in parts]

        def run():
            for _ in range(4):
                before = looks()
                observations, *_, info = env.step(torch.ones(4, 1))
                for old, new in zip(before, looks(), strict=True):
                    assert torch.equal((old != new).any(1), info["_final_obs"])
                torch.testing.assert_close(observations["policy"][:, 3:], frame(env))
                yield observations["policy"].clone()

        state, first = env.get_state(), torch.stack([*run()])
        env.set_state(state)
        assert torch.equal(torch.stack([*run()]), first) and env.stepper.capture_obstacle() is None


def test_a_renderer_is_chosen_by_name():
    pytest.importorskip("newton")
    with gym.make(TASK, renderer="newton_warp", num_envs=4, device="cpu", seed=0) as env:
        env.reset()
        observations, *_ = env.step(torch.ones(4, 1))
        assert env.scene["camera"].renderer.cfg.name == "newton_warp"
        torch.testing.assert_close(
            cart_position(observations["policy"]), observations["critic"][:, 0], atol=0.04, rtol=0
        )


@pytest.mark.parametrize("trainer", [["--runner", "stock"], ["--runner", "captured"], ["--rl_library", "skrl"]])
def test_a_cnn_trains_plays_and_exports(trainer, tmp_path):
    quick = ["--device", "cpu", "--num_envs", "8", "--max_iterations", "1", "agent.num_steps_per_env=8"]
    path = train(tmp_path, TASK, *trainer, *quick, *SMALL)
    assert np.isfinite(play(path, "--num_envs", "4")["mean_return"])
    assert main(["export", "--checkpoint", str(path)]) == 0
    checkpoint = Checkpoint.load(path)
    with checkpoint.launch.again(3, "cpu", 0).make_env() as env:
        observations, _ = env.reset()
        expected = load_policy(checkpoint, env)(observations).numpy()
    session = onnxruntime.InferenceSession(path.parent / "exported/policy.onnx")
    assert session.run(None, {"obs": observations["policy"].numpy()})[0] == pytest.approx(expected, abs=1e-5)
    assert np.ptp(expected) > 0


def test_bad_choices_are_named(tmp_path, capsys):
    start = ["train", "--task", TASK, "--log_dir", tmp_path, "--num_envs", 8]
    assert "not built yet" in refusal(capsys, *start, "renderer=isaac_rtx")
    assert "Did you mean 'warp'" in refusal(capsys, *start, "renderer=wrap")
    assert "one entry for each layer" in refusal(capsys, *start, "agent.actor.cnn_channels=[8]")
    assert "Give agent.actor.cnn_channels" in refusal(
        capsys, *start, "agent.actor.cnn_channels=[]", "agent.actor.cnn_kernel_sizes=[]"
    )
