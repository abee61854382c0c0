"""Isaac Lab's grid of envs."""

import math

import numpy as np

from isogym.sim import ClonePlan, SimulationContext


def grid_origins(num_envs: int, spacing: float) -> np.ndarray:
    """`[N, 3]`, about the world's origin. Rows run toward -X, and each row along Y."""
    rows = math.ceil(num_envs / math.sqrt(num_envs))
    columns = math.ceil(num_envs / rows)
    row, column = np.divmod(np.arange(num_envs), columns)
    cells = np.stack([(rows - 1) / 2 - row, column - (columns - 1) / 2, np.zeros(num_envs)], axis=1)
    return (spacing * cells).astype(np.float32)


def lay_out(sim: SimulationContext, num_envs: int, spacing: float) -> None:
    sim.set_clone_plan(ClonePlan(grid_origins(num_envs, spacing)))
