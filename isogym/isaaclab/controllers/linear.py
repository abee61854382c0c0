"""Batched linear algebra that never waits for the device."""

import torch
from torch import Tensor


def times(matrix: Tensor, vector: Tensor) -> Tensor:
    """`[N, R, C]` by `[N, C]`."""
    return (matrix * vector.unsqueeze(-2)).sum(-1)


def solve_positive(matrix: Tensor, right: Tensor) -> Tensor:
    """x of `matrix @ x = right`, for small positive definite matrices `[N, n, n]` and `[N, n, k]`.

    By Gauss-Jordan elimination, for which they need no pivoting. torch's solvers check their result on the host.
    """
    size = matrix.shape[-1]
    rows = torch.cat([matrix, right], dim=-1)
    for at in range(size):
        pivot = rows[:, at : at + 1] / rows[:, at : at + 1, at : at + 1]
        rest = rows - rows[:, :, at : at + 1] * pivot
        rows = torch.cat([rest[:, :at], pivot, rest[:, at + 1 :]], dim=1)
    return rows[:, :, size:]


def unit_or(quat: Tensor, fallback: Tensor) -> Tensor:
    """The quaternions at length 1, with `fallback` for each that is zero or not finite."""
    unit = quat / torch.linalg.vector_norm(quat, dim=-1, keepdim=True)
    return torch.where(unit.isfinite().all(-1, keepdim=True), unit, fallback)
