"""`isaaclab.utils.seed`."""

import os
import random

import numpy as np
import torch

__all__ = ["configure_seed"]


def configure_seed(seed: int | None, torch_deterministic: bool = False) -> int:
    """Seed Python, NumPy and torch, and return the seed. None or -1 picks one: 42 if deterministic, else at random."""
    if seed is None or seed == -1:
        seed = 42 if torch_deterministic else random.randint(0, 10_000)
    for seed_generator in (random.seed, np.random.seed, torch.manual_seed):
        seed_generator(seed)
    if torch_deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    return seed
