"""What the parts of an env may ask of it, so that none of them imports the env."""

from typing import Any, Protocol

import numpy as np

from isogym.scene import InteractiveScene
from isogym.sim import SimulationContext


class Env(Protocol):
    cfg: Any
    sim: SimulationContext
    scene: InteractiveScene
    device: str
    num_envs: int
    physics_dt: float
    step_dt: float
    max_episode_length: int
    action_shape: tuple[int, ...]
    binder: Any
    """Its `TermBinder`."""

    @property
    def np_random(self) -> np.random.Generator: ...
