"""The processes that `torchrun` starts."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist

from isogym.errors import ConfigError
from isogym.sim.device import resolve_device


@dataclass(frozen=True)
class Ranks:
    rank: int
    count: int
    device: str

    def seed(self, run_seed: int, first_iteration: int) -> int:
        """No two ranks, no two runs' ranks and no resumed run repeat each other's episodes."""
        if self.rank == 0 and first_iteration == 0:
            return run_seed
        return int(np.random.SeedSequence([run_seed, self.rank, first_iteration]).generate_state(1)[0])

    def largest(self, value: int) -> int:
        if self.count == 1:
            return value
        dist.all_reduce(values := torch.tensor(value, device=self.device), dist.ReduceOp.MAX)
        return int(values)


def rank_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextlib.contextmanager
def joined(device: str | None) -> Iterator[None]:
    """Within this, the ranks form a process group: NCCL with a GPU each, or gloo on the CPU."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or dist.is_initialized():
        yield
        return
    on_cpu = resolve_device(device) == "cpu"
    if not on_cpu:
        if device not in (None, "cuda"):
            raise ConfigError(f"Each rank takes its own GPU, so leave out the device {device!r}.")
        torch.cuda.set_device(resolve_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    dist.init_process_group("gloo" if on_cpu else "nccl")
    try:
        yield
    finally:
        dist.destroy_process_group()


def current_ranks(device: str | None) -> Ranks:
    return Ranks(dist.get_rank() if dist.is_initialized() else 0, rank_count(), resolve_device(device))


def average(tensor: torch.Tensor) -> torch.Tensor:
    """The mean over the ranks."""
    if not dist.is_initialized():
        return tensor
    dist.all_reduce(total := tensor.clone())
    return total / dist.get_world_size()
