"""Draw the pictures of docs/seeing.md. The browser view's needs Playwright, and chromium on the PATH.

python scripts/view_pictures.py markers
python scripts/view_pictures.py workbench
"""

import itertools
import shutil
import threading
from pathlib import Path

import numpy as np
import tyro
from PIL import Image

from isogym.agents.filming import acting, idle_policy
from isogym.rendering import VisualizerCfg
from isogym.tasks.launch import Launch

FOLDER = Path(__file__).parents[1] / "docs/pictures"
_SHOWN = {
    "Velocity-Rough-Go1-v0": ["env.viewer.eye=(-1.3, -2.3, 1.1)", "env.viewer.lookat=(0, 0, -0.05)"],
    "Tracking-G1-v0": ["env.viewer.eye=(3.2, 1.9, 0.7)", "env.viewer.lookat=(-0.3, 0.3, -0.1)"],
}


def markers() -> None:
    """Every marker of two tasks, a moment into an episode."""
    pictures = []
    for task, camera in _SHOWN.items():
        launch = Launch(task, num_envs=16, device="cpu", seed=0).with_tokens(
            ["env.viewer.resolution=(440, 330)", *camera]
        )
        with launch.make_env(play=True, render_mode="rgb_array") as env:
            for part in (*env.command_manager.terms.values(), *env.scene.sensors.values()):
                part.cfg.debug_vis = True
            next(itertools.islice(acting(env, idle_policy(env, is_random=False)), 12, None))
            pictures.append(env.render()[0])
    Image.fromarray(np.hstack(pictures)).save(FOLDER / "markers.jpg", quality=88, subsampling=0)


def workbench() -> None:
    """A paused Go1, with its trunk being pulled."""
    from playwright.sync_api import sync_playwright

    launch = Launch("Velocity-Flat-Go1-v0", num_envs=4, device="cpu", seed=0)
    with launch.make_env(play=True, visualizers=[VisualizerCfg(real_time=True)]) as env, sync_playwright() as driver:
        (viewer,), is_over = env.sim.render_context.visualizers, threading.Event()
        steps = acting(env, idle_policy(env, is_random=False))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith((viewer.url, "blob:", "data:")), lambda route: route.abort())
        page.goto(f"{viewer.url}/?fixedDpr=1")
        page.add_style_tag(content="[role=alert] { display: none }")  # which warns of WebGL in software
        page.get_by_label("Pause").wait_for()
        next(itertools.islice(steps, 60, None))
        page.get_by_label("Pause").check(force=True)
        (stepping := threading.Thread(target=lambda: any(is_over.is_set() for _ in steps), daemon=True)).start()
        page.get_by_text("Reward weights").wait_for()
        box = page.locator("canvas").first.bounding_box()
        x, y = box["width"] / 2, 0.44 * box["height"]
        page.mouse.move(x, y), page.mouse.down(), page.mouse.move(x - 150, y - 100, steps=2)
        page.get_by_text("Pulling").wait_for()
        page.screenshot(path=FOLDER / "workbench.jpg", quality=80)
        is_over.set()
        page.mouse.up()
        page.get_by_label("Pause").uncheck(force=True)
        stepping.join()
        browser.close()


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"markers": markers, "workbench": workbench})
