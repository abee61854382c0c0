"""What training reports: a progress bar, and TensorBoard scalars."""

import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from isogym.envs import DirectRLEnv


class Progress:
    def __init__(self, env: DirectRLEnv, folder: Path, iterations: int, steps_per_iteration: int) -> None:
        self._env, self._steps = env, steps_per_iteration
        self._writer = SummaryWriter(str(folder))
        self._bar = tqdm(total=iterations, desc="Training", unit="it", mininterval=0.1 if sys.stderr.isatty() else 10)
        self._last_time = time.perf_counter()

    def report(self, iteration: int, scalars: Mapping[str, float]) -> None:
        """Adds the statistics of the episodes that ended since the last report, and the task's own log."""
        own = self._env.extras.get("log", {})
        values = {key: float(torch.as_tensor(value, dtype=torch.float32).mean()) for key, value in own.items()}
        values |= {**self._env.episodes.log, **scalars}
        now = time.perf_counter()
        values["Performance/steps_per_second"], self._last_time = self._steps / (now - self._last_time), now
        for key, value in values.items():
            self._writer.add_scalar(key, value, iteration)
        if "Episode/return" in values:
            summary = f"return {values['Episode/return']:.2f}, length {values['Episode/length']:.0f}"
            self._bar.set_postfix_str(summary, refresh=False)
        self._bar.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        self._writer.close()
