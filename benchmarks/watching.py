"""What the browser view costs a training run: with no viewer, with a viewer and no page, and with a page open.

    python benchmarks/watching.py Velocity-Flat-Go1-v0

The page is a bare websocket that reads all that the view sends, so the machine needs no browser.
"""

import contextlib
import multiprocessing
import statistics
import time
from collections.abc import Iterator

import msgspec
import torch
import tyro
import viser
from tyro.conf import Positional
from websockets.sync.client import connect

from isogym.agents.learner import learner_type
from isogym.rendering import VisualizerCfg
from isogym.rendering.visualizers.browser import ViserVisualizer
from isogym.sim.device import resolve_device
from isogym.tasks.launch import Launch

_CAMERA = {"wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "look_at": (0, 0, 0), "up_direction": (0, 0, 1)}
_LENS = {"fov": 0.7, "near": 0.01, "far": 100.0, "image_height": 600, "image_width": 800}


def read_as_a_page(url: str) -> None:
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "max_size": None, "proxy": None}
    with connect(url.replace("http", "ws"), **options) as link:
        link.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **_CAMERA, **_LENS}))
        for _ in link:
            pass


@contextlib.contextmanager
def page_on(viewer: ViserVisualizer) -> Iterator[None]:
    (page := multiprocessing.get_context("spawn").Process(target=read_as_a_page, args=[viewer.url])).start()
    try:
        while page.is_alive() and not viewer.server.get_clients():
            time.sleep(0.1)
        yield
        assert page.is_alive()
    finally:
        page.terminate()


def rate(launch: Launch, has_viewer: bool, has_page: bool, seconds: float) -> float:
    """Iterations a second, after a fifth of that time to warm up."""
    with launch.make_env(visualizers=[VisualizerCfg("viser")] * has_viewer) as env:
        turns = learner_type("rsl_rl")(env, launch.agent_cfg()).turns(10**9, lambda scalars: None)
        with page_on(env.sim.render_context.visualizers[0]) if has_page else contextlib.nullcontext():
            for span in (seconds / 5, seconds):
                began, iterations = time.perf_counter(), 0
                while time.perf_counter() < began + span:
                    next(turns)
                    iterations += 1
                if env.device != "cpu":
                    torch.cuda.synchronize()
            return iterations / (time.perf_counter() - began)


def main(task: Positional[str], num_envs: int | None = None, seconds: float = 15.0, repeats: int = 3) -> None:
    launch = Launch(task, num_envs=num_envs, seed=0).tuned_for(resolve_device(None)).with_agent()
    if not torch.cuda.is_available():
        launch = launch.with_tokens(["agent.runner=captured"])  # the stock one does not pause between iterations
    cases = {"no viewer": (False, False), "no page": (True, False), "a page": (True, True)}
    rounds = [{name: rate(launch, *case, seconds) for name, case in cases.items()} for _ in range(repeats)]
    for name in cases:
        rates = [each[name] for each in rounds]
        print(f"{name}: {statistics.median(rates):.2f} iterations a second ({min(rates):.2f} to {max(rates):.2f})")


if __name__ == "__main__":
    tyro.cli(main)
