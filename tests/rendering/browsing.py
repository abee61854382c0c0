"""Headless Chromium on the live view, with a thread that keeps the simulation going."""

import contextlib
import io
import re
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from isogym.rendering import VisualizerCfg

FLAGS = "--disable-background-networking --disable-component-update --disable-quic --enable-unsafe-swiftshader"
PATIENCE = 120
"""Seconds. It only ends a test that would hang."""


def viewer_cfg(**settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return VisualizerCfg("viser", port=probe.getsockname()[1], **settings)


@contextlib.contextmanager
def chromium():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        yield browser
        browser.close()


class View:
    """A page on an env's viewer. A thread calls `work` again and again meanwhile."""

    def __init__(self, env, page, worker):
        self.env, self.page, self._worker = env, page, worker
        (self.viewer,) = env.sim.render_context.visualizers

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline and not (self._worker.done() and self._worker.result())
            self.page.wait_for_timeout(50)

    def row(self, label):
        named = self.page.locator("label").filter(has_text=re.compile(f"^{re.escape(label)}(,|$)"))
        return named.locator("xpath=ancestor::div[.//input][1]")

    def field(self, label):
        return self.row(label).locator("input").first

    def slider(self, label):
        return self.row(label).locator("[role=slider]")

    @property
    def steps(self):
        return int(self.env.episodes.total_steps.torch[0])

    def showing(self, env):
        """Wait until the page shows the present step of this env, as it does once the run has paused."""
        status = self.page.get_by_text("Env ").filter(has_text=" s.")
        self.until(lambda: status.inner_text().startswith(f"Env {env}, {self.steps * self.env.step_dt:.2f} s."))

    def pause(self, env):
        self.field("Pause").check()
        self.field("Env").fill(str(env))
        self.until(lambda: self.viewer.server.get_clients() and self.viewer._panel.paused.value)
        self.until(lambda: self.viewer._scene._shown.dt == 0)  # or the step that was under way may still come
        self.showing(env)

    def step(self, count=1):
        for _ in range(count):
            before = self.steps
            self.page.get_by_role("button", name="Step").click()
            self.until(lambda before=before: self.steps > before)
        self.showing(self.field("Env").input_value())

    def place(self, node):
        """Where the page has a node, from the point that its camera first looks at, with Z up."""
        x, y, z = self.page.evaluate(
            """name => { const node = __viserMutable.nodeRefFromName[name], root = __viserMutable.nodeRefFromName[""];
                if (!node) return [1e9, 0, 0];
                return root.worldToLocal(node.getWorldPosition(node.position.clone())).toArray(); }""",
            node,
        )
        return np.array([x, y, z])

    def camera(self):
        return np.array(self.page.evaluate("__viserMutable.camera.position.toArray()"))

    def node(self, name):
        """What the server has said of it."""
        return self.page.evaluate(
            """name => { const node = __viserSceneTree.getState()[name], places = node?.message.props.batched_positions;
                return node && {visible: node.visibility, places: Array.from(places ?? [])}; }""",
            name,
        )

    def plot(self):
        """Each line's values, by its label."""
        return self.page.evaluate(
            """() => Object.fromEntries(Object.values(__viserTestpoints.uplots ?? {}).flatMap(
                ({chart}) => chart.series.map((line, index) => [line.label, Array.from(chart.data[index])])))"""
        )

    def canvas(self):
        return self.page.evaluate("__viserMutable.canvas.getBoundingClientRect().toJSON()")

    def picture(self):
        box = self.canvas()
        shot = self.page.screenshot(clip={name: box[name] for name in ("x", "y", "width", "height")})
        return np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int)


@contextlib.contextmanager
def viewing(browser, env, work):
    """Its WebGL runs in software, so the picture is small, coarse and without shadows."""
    (viewer,), is_over = env.sim.render_context.visualizers, threading.Event()

    viewer.server.scene.configure_default_lights(cast_shadow=False)

    def run():
        while not is_over.is_set():
            work()
        return True

    page = browser.new_page(viewport={"width": 860, "height": 560})
    page.set_default_timeout(1000 * PATIENCE)
    page.route(lambda address: not address.startswith((viewer.url, "blob:", "data:")), lambda route: route.abort())
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(run)
        try:
            page.goto(f"{viewer.url}/?fixedDpr=0.25")
            page.get_by_text("Rewards a second").wait_for()
            yield View(env, page, worker)
        finally:
            is_over.set()
            page.close()
            while not worker.done():  # it may be paused
                viewer._panel.let_go()
                time.sleep(0.05)
        worker.result()
