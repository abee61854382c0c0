"""What a benchmark case reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Rate:
    """Env steps a second, summed over the envs, in five runs."""

    median: float
    lowest: float
    highest: float


@dataclass
class Speed:
    """One task, on one backend and device, at one number of envs. What was not measured is None."""

    task: str
    physics: str
    num_envs: int | None
    device: str | None
    status: Literal["ok", "failed", "unavailable"] = "ok"
    error: str | None = None
    hardware: str | None = None
    first_step_s: float | None = None
    """Seconds from the start of the process, imports and compiling included."""
    env: Rate | None = None
    """`env.step`, with changing random actions."""
    physics_only: Rate | None = None
    """An env step's worth of `sim.step`, under the last actions."""
    training: Rate | None = None
    """Whole iterations of the task's default trainer."""
    host_memory_mb: float | None = None
    """What the process holds after its first step, MiB."""
    gpu_memory_mb: float | None = None
    """What the env takes beyond an empty CUDA context, MiB."""
    self_collision: bool | None = None
    """Whether any robot's links can touch each other. A rate with it is no match for one without."""
