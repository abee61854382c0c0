"""The live view, in headless Chromium."""

import contextlib
import io
import shutil
import socket
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image

import isogym
from isogym.rendering import VisualizerCfg

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")

TASK = "Velocity-Flat-Go1-v0"
FLAGS = "--disable-background-networking --disable-component-update --disable-quic --enable-unsafe-swiftshader"


def wait_until(condition):
    """The deadline only ends a test that would hang."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def stepping(env):
    is_over = threading.Event()

    def run():
        while not is_over.is_set():
            env.step(torch.zeros(env.action_shape))

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join(120)


@contextlib.contextmanager
def browsing(url):
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        page = browser.new_page(viewport={"width": 1100, "height": 640})
        page.set_default_timeout(120_000)
        page.route(lambda address: not address.startswith((url, "blob:", "data:")), lambda route: route.abort())
        page.goto(f"{url}/?fixedDpr=0.3")  # its WebGL runs in software
        yield page
        browser.close()


def trunk_pixels(page):
    picture = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)[150:, :600]
    return picture[..., 2] - picture[..., 0] > 60


def test_the_robot_appears_and_moves_and_the_controls_act():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    cfg = isogym.load_task_cfg(TASK)
    cfg.sim.visualizer_cfgs, cfg.episode_length_s = [VisualizerCfg("viser", port=port, real_time=True)], 1000.0
    with gym.make(TASK, cfg=cfg, num_envs=4, device="cpu", seed=0) as env:
        env.reset()
        env.step(torch.zeros(env.action_shape))
        (viewer,) = env.sim.render_context.visualizers
        assert viewer.server.get_host() == "127.0.0.1"
        with stepping(env), browsing(viewer.url) as page:
            page.get_by_label("Pause").check()
            page.get_by_text("track_lin_vel_xy").wait_for()
            page.get_by_label("Env", exact=True).fill("2")
            page.get_by_text("Env 2,").wait_for()
            wait_until(lambda: trunk_pixels(page).sum() > 300)
            paused_at = env.common_step_counter
            page.get_by_role("button", name="Step").click()
            wait_until(lambda: env.common_step_counter > paused_at)
            before = trunk_pixels(page)
            assert env.common_step_counter == paused_at + 1

            page.get_by_role("button", name="Reset").click()
            wait_until(lambda: env.episode_length_buf[2] == 0)
            assert env.episode_length_buf[3] > 0
            wait_until(lambda: (trunk_pixels(page) != before).sum() > 300)

            page.get_by_label("Steer").check()
            page.get_by_role("slider").first.press("End")
            page.get_by_label("Pause").uncheck()
            wait_until(lambda: env.common_step_counter > paused_at + 20)
            wait_until(lambda: env.command_manager.get_command("base_velocity")[2, 0] == 2.0)
            page.get_by_label("Steer").uncheck()
            wait_until(lambda: env.command_manager.get_command("base_velocity")[2, 0] <= 1.0)
