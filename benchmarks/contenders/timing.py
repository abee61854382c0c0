"""The one clock that times every contender. It imports nothing of isogym, which the peers' Pythons lack."""

import contextlib
import fcntl
import json
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ACTION_BATCHES = 61
SETTLING_STEPS = 100
"""Random actions bring the robots to the states that they meet from then on, in about this many steps."""
_STARTED = float(os.environ.get("BENCHMARK_STARTED", time.time()))
_SECONDS = float(os.environ.get("BENCHMARK_SECONDS", "0.5"))
_RUNS = 5


@contextlib.contextmanager
def _my_turn() -> Iterator[None]:
    """Under `headline.py`, say that this process is ready, and wait until it has the machine to itself."""
    if "BENCHMARK_TURNS" not in os.environ:
        yield
        return
    folder = Path(os.environ["BENCHMARK_TURNS"])
    (folder / f"ready.{os.environ['BENCHMARK_CASE']}").touch()
    with (folder / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def time_steps(
    step: Callable[[int], object], synchronize: Callable[[], object], num_envs: int, describe: Callable[[], dict] = dict
) -> None:
    """Print a line of JSON: env steps a second in five runs, and what `describe` returns after them.

    `step(i)` takes one env step, with the `i`th batch of random actions.
    """
    steps = 0

    def run(count: int) -> float:
        nonlocal steps
        synchronize()
        began = time.perf_counter()
        for index in range(steps, steps + count):
            step(index % ACTION_BATCHES)
        synchronize()
        steps += count
        return time.perf_counter() - began

    run(1)
    result: dict[str, Any] = {"first_step_s": time.time() - _STARTED}
    run(SETTLING_STEPS)
    with _my_turn():
        count = 1
        while (elapsed := run(count)) < _SECONDS / 8:
            count *= 4
        count = math.ceil(count * _SECONDS / elapsed)
        rates = [count * num_envs / run(count) for _ in range(_RUNS)]
        result |= {"median": statistics.median(rates), "lowest": min(rates), "highest": max(rates)} | describe()
        print("\nRESULT", json.dumps(result), flush=True)
        if "BENCHMARK_TURNS" in os.environ:
            os._exit(0)  # within its turn, as freeing a GPU's memory would slow the next one


def time_env(env: Any, device: str, then: Callable[[], dict] = dict) -> None:
    """The same for a vector env with Isaac Lab's `step` and `episode_length_buf`, as all three libraries' have.

    `then` measures more, within the same turn.
    """
    import torch

    inner, ended = env.unwrapped, []
    actions = 2 * torch.rand(ACTION_BATCHES, *env.action_space.shape, device=device) - 1

    def describe() -> dict[str, float]:
        for each in actions[:10]:
            _, _, terminated, truncated, _ = env.step(each)
            ended.append(float((terminated | truncated).float().mean()))
        with torch.inference_mode(False):
            return {"ending_share": statistics.mean(ended)} | then()

    with torch.inference_mode():
        env.reset()
        # Spread over the episode, some envs time out in every run, however short.
        inner.episode_length_buf = torch.randint_like(inner.episode_length_buf, int(inner.max_episode_length))
        synchronize = torch.cuda.synchronize if device != "cpu" else lambda: None
        time_steps(lambda index: env.step(actions[index]), synchronize, inner.num_envs, describe)
