"""skrl in a process group of any backend."""

import os
import sys

import torch.distributed as dist


def import_skrl() -> None:
    """Under `torchrun`, importing skrl starts a group of its own, and only with NCCL. Give it the one that exists."""
    if not dist.is_initialized() or "skrl" in sys.modules:
        return
    os.environ["WORLD_SIZE"] = "1"
    try:
        from skrl import config
    finally:
        os.environ["WORLD_SIZE"] = str(dist.get_world_size())
    config.torch._world_size, config.torch._is_distributed = dist.get_world_size(), True
