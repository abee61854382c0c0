"""rsl_rl's own runners, in a process group of any backend."""

import os
from typing import Any

import torch.distributed as dist
from rsl_rl.runners import DistillationRunner, OnPolicyRunner


class StockRunner(OnPolicyRunner):
    """By itself, rsl_rl makes a group of its own, and only with NCCL."""

    def _configure_multi_gpu(self: Any) -> None:
        if not dist.is_initialized():
            super()._configure_multi_gpu()
            return
        self.is_distributed, self.gpu_world_size = True, dist.get_world_size()
        self.gpu_global_rank, self.gpu_local_rank = dist.get_rank(), int(os.environ.get("LOCAL_RANK", 0))
        self.cfg["multi_gpu"] = {
            "global_rank": self.gpu_global_rank,
            "local_rank": self.gpu_local_rank,
            "world_size": self.gpu_world_size,
        }


class StockDistillationRunner(DistillationRunner, StockRunner):
    pass
