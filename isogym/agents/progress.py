"""What training reports: a progress bar, and scalars for TensorBoard or Weights & Biases."""

import importlib.util
import sys
import time
from collections.abc import Mapping
from typing import Any, Self

import torch
from tqdm import tqdm

from isogym.agents.curves import LENGTH, RETURN
from isogym.agents.event_log import EventLog
from isogym.agents.runs import Run
from isogym.envs import DirectRLEnv
from isogym.envs.episodes import DIVERGED
from isogym.errors import UnavailableError


def require_wandb() -> None:
    if importlib.util.find_spec("wandb") is None:
        raise UnavailableError(f"--logger wandb needs wandb. Install it with: {sys.executable} -m pip install wandb")


class Progress:
    """The progress bar and the logs of one run."""

    def __init__(self, env: DirectRLEnv, run: Run, first_iteration: int, wandb_project: str | None) -> None:
        self._env, self._steps = env, run.description["steps_per_iteration"]
        self._wandb = _start_wandb(run, wandb_project) if wandb_project else None
        self._writer = EventLog(run.folder, first_iteration)
        self._bar = tqdm(
            initial=first_iteration,
            total=run.description["agent"]["max_iterations"],
            desc="Training",
            mininterval=0.1 if sys.stderr.isatty() else 10,
            position=None if sys.stderr.isatty() else 0,
        )
        self._last_time, self._has_warned = time.perf_counter(), False

    def report(self, iteration: int, scalars: Mapping[str, float]) -> None:
        """Adds the statistics of the episodes that ended since the last report, and the task's own log."""
        own = self._env.extras.get("log", {})
        values = {key: float(torch.as_tensor(value, dtype=torch.float32).mean()) for key, value in own.items()}
        values |= {**self._env.episodes.log, **scalars}
        if values.get(DIVERGED) and not self._has_warned:
            self._has_warned = True
            self._bar.write(f"Some envs went non-finite and were reset. {DIVERGED} counts them.", file=sys.stderr)
        now = time.perf_counter()
        count = iteration + 1 - self._bar.n
        values["Performance/steps_per_second"], self._last_time = count * self._steps / (now - self._last_time), now
        self._writer.add(iteration, values)
        if self._wandb:
            self._wandb.log(values, step=iteration)
        if RETURN in values:
            self._bar.set_postfix_str(f"return {values[RETURN]:.2f}, length {values[LENGTH]:.0f}", refresh=False)
        self._bar.update(count)

    def flush(self) -> None:
        self._writer.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._bar.close()
        self._writer.close()
        if self._wandb:
            self._wandb.finish(exit_code=int(error is not None))


def _start_wandb(run: Run, project: str) -> Any:
    import wandb

    task = run.description["launch"]["task"]
    try:
        names = {"project": project, "group": task, "name": run.folder.name}
        return wandb.init(**names, dir=run.folder, config=run.description, reinit="create_new")
    except wandb.Error as error:
        raise UnavailableError(f"wandb could not start: {error} To log without it, set WANDB_MODE=offline.") from None
