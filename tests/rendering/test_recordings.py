"""Pictures, videos and recordings, read back with other tools."""

import subprocess
import sys

import av
import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image
from pxr import Usd, UsdGeom

import isogym
from isogym.cli import main
from isogym.errors import ConfigError
from isogym.rendering import Recorder, VisualizerCfg
from tests.cli.commands import CARTPOLE, QUICK, refusal, train

SMALL = "env.viewer.resolution=(161, 90)"


def orange(picture):
    return picture[..., 0].astype(int) - picture[..., 2] > 60


def test_the_picture_follows_its_env_and_changes_no_physics():
    cfg = isogym.load_task_cfg("Ant-Direct-v0")
    cfg.viewer.resolution, cfg.viewer.env_index = (160, 90), 2
    options = {"cfg": cfg, "num_envs": 4, "device": "cpu", "seed": 0}
    with (
        gym.make("Ant-Direct-v0", render_mode="rgb_array", **options) as env,
        gym.make("Ant-Direct-v0", **options) as plain,
    ):
        env.reset(), plain.reset()
        for _ in range(20):
            for each in (env, plain):
                each.scene["robot"].write_root_velocity_to_sim_index(root_velocity=[3.0, 0, 0, 0, 0, 0], env_ids=[2])
            assert torch.equal(env.step(torch.zeros(4, 8))[0]["policy"], plain.step(torch.zeros(4, 8))[0]["policy"])
            (picture,) = env.render()
            assert picture.shape == (90, 160, 3) and 0.02 < orange(picture).mean() < 0.3
            assert np.argwhere(orange(picture)).mean(0) == pytest.approx([45, 80], abs=12)
        with pytest.raises(ConfigError, match="render_mode"):
            plain.render()


@pytest.mark.parametrize("name", ["it's.mp4", "a b.GIF"])
def test_a_video_plays_in_real_time(name, tmp_path):
    arguments = ["--task", CARTPOLE, "--actions", "random", "--video_length", "30", SMALL]
    path = tmp_path / name
    assert main(["play", *arguments, "--video", str(path)]) == 0
    if name.endswith("mp4"):
        with av.open(path) as video:
            seconds, frames = video.duration / 1e6, [each.to_ndarray(format="rgb24") for each in video.decode()]
    else:
        with Image.open(path) as video:
            shown = [(video.seek(index), np.array(video.convert("RGB")), video.info["duration"]) for index in range(15)]
        seconds, frames = sum(each[2] for each in shown) / 1000, [each[1] for each in shown]
    assert seconds == pytest.approx(0.5, abs=0.02) and list(tmp_path.iterdir()) == [path]
    assert orange(frames[0]).sum() > 10 and (orange(frames[0]) != orange(frames[-1])).sum() > 10


def test_filming_leaves_a_training_run_as_it_was(tmp_path):
    filming = ["--video", "--video_interval", "1", "--video_length", "3", "agent.save_interval=1", SMALL]
    filmed, plain = train(tmp_path / "a", CARTPOLE, *QUICK, *filming), train(tmp_path / "b", CARTPOLE, *QUICK)
    assert sorted(each.name for each in filmed.parent.glob("video_*")) == ["video_1.mp4", "video_2.mp4"]
    torch.testing.assert_close(*(torch.load(each)["actor_state_dict"] for each in (filmed, plain)), rtol=0, atol=0)


def test_a_usd_recording_replays_each_links_pose(tmp_path):
    cfg, path, expected = isogym.load_task_cfg(CARTPOLE), tmp_path / "run.usda", []
    cfg.sim.visualizer_cfgs = [VisualizerCfg("usd", env_index=1, path=path, max_frames=5)]
    with gym.make(CARTPOLE, cfg=cfg, num_envs=4, device="cpu", seed=0) as env:
        env.reset()
        for _ in range(7):
            x, angle, *_ = env.step(torch.ones(4, 1))[0]["policy"][1].tolist()
            expected.append([0.12, x - 0.47 * np.sin(angle), 2 + 0.47 * np.cos(angle)])
    stage = Usd.Stage.Open(str(path))
    (pole,) = stage.GetPrimAtPath("/World/pole_2").GetChildren()
    centres = [UsdGeom.Imageable(pole).ComputeLocalToWorldTransform(frame).ExtractTranslation() for frame in range(5)]
    assert np.array(centres) == pytest.approx(np.array(expected[:5]), abs=1e-5)
    assert (stage.GetTimeCodesPerSecond(), stage.GetEndTimeCode()) == (60, 4)


def test_a_rerun_recording_holds_the_bodies_and_the_rewards(tmp_path):
    pytest.importorskip("rerun")
    path = tmp_path / "run.rrd"
    assert main(["play", "--task", CARTPOLE, "--viz", "rerun", "--viz_path", str(path), "--video_length", "12"]) == 0
    command = [sys.executable, "-m", "rerun", "rrd", "print", path]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    for entity, rows in (("/world/pole_2 ", 12), ("/world/pole_2/visual_2 ", 1), ("/rewards/alive ", 12)):
        assert sum(int(line.split(" with ")[1].split()[0]) for line in lines if entity in line) == rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a --checkpoint, or a --task"),
        (["--video", "out.avi"], "Valid choices: .mp4, .gif"),
        (["--video", "out.mp4", "--video_length", "0"], "video_length must be a positive"),
        (["--video", "out.mp4", "--num_envs", "2", "env.viewer.env_index=2"], "there are 2 envs"),
        (["--video", "out.mp4", "env.viewer.asset_name=cart"], "Valid choices: robot"),
        (["--video", "out.mp4", "env.viewer.resolution=(100000, 10)"], "sides may have"),
        (["--viz", "usd", "--viz_path", "out.txt"], "Valid choices: .usdc"),
        (["--viz", "usd", "rerun", "--viz_path", "out.usd"], "one recording"),
        (["--viz", "viser", "--viz_host", " "], "host must be an address"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(capsys, "play", *(["--task", CARTPOLE] if arguments else []), *arguments)
    assert not list(tmp_path.iterdir())


class Heights(Recorder):
    """Another package's visualizer."""

    suffixes = (".txt",)

    def record(self, poses, dt, subject):
        with self.path.open("a") as file:
            print(self.body_names[-1], f"{poses[-1, 2]:.1f}", file=file)

    def close(self):
        pass


def test_an_installed_package_brings_its_visualizer(tmp_path, monkeypatch, capsys):
    (package := tmp_path / "heights-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: heights\nVersion: 1\n")
    entries = f"heights = {__name__}:Heights\nabsent = no_such_package:View\nwrong = {__name__}:orange\n"
    (package / "entry_points.txt").write_text(f"[isogym.visualizers]\n{entries}")
    monkeypatch.syspath_prepend(tmp_path)
    arguments = ["play", "--task", CARTPOLE, "--video_length", "3", "--viz_path", str(tmp_path / "out.txt"), "--viz"]
    assert main([*arguments, "heights"]) == 0 and (tmp_path / "out.txt").read_text() == "pole 2.0\n" * 3
    for name, message in {
        "hieghts": "heights",
        "absent": "cannot import",
        "wrong": "subclass of BaseVisualizer",
    }.items():
        assert message in refusal(capsys, *arguments, name)
