"""What the parts of an env may ask of it, so that none of them imports the env."""

from typing import Protocol

import numpy as np

from isogym.envs.cfg import BaseEnvCfg
from isogym.scene import InteractiveScene
from isogym.sim import SimulationContext


class Env(Protocol):
    """An env, as its parts see it."""

    sim: SimulationContext
    scene: InteractiveScene
    device: str
    num_envs: int
    physics_dt: float
    step_dt: float
    max_episode_length: int
    action_shape: tuple[int, ...]

    @property
    def cfg(self) -> BaseEnvCfg: ...

    @property
    def np_random(self) -> np.random.Generator: ...
