"""The library of terms: observations, rewards, terminations, events, curricula, actions and commands.

Their names and parameters are Isaac Lab's. Most are Warp functions of one env. The manager fills in `env`, `robot`,
`sensor`, `command`, `rng` and the like, so a cfg's `params` give only the remaining numbers, and `asset_cfg`,
`sensor_cfg` or `command_name` to choose what is read.

A term whose second parameter is `joint`, `body`, `ray`, `action` or `component` is called for each one that is
selected. Rewards sum the results, terminations take any, and observations join them.
"""

from isogym.envs.mdp import (
    commands,
    control_actions,
    curricula,
    dynamics,
    events,
    images,
    inverse_kinematics,
    joint_actions,
    observations,
    operational_space,
    reaching,
    resets,
    rewards,
    rotors,
    suction,
    terminations,
)
from isogym.envs.mdp.commands import *
from isogym.envs.mdp.control_actions import *
from isogym.envs.mdp.curricula import *
from isogym.envs.mdp.dynamics import *
from isogym.envs.mdp.events import *
from isogym.envs.mdp.images import *
from isogym.envs.mdp.inverse_kinematics import *
from isogym.envs.mdp.joint_actions import *
from isogym.envs.mdp.observations import *
from isogym.envs.mdp.operational_space import *
from isogym.envs.mdp.reaching import *
from isogym.envs.mdp.resets import *
from isogym.envs.mdp.rewards import *
from isogym.envs.mdp.rotors import *
from isogym.envs.mdp.suction import *
from isogym.envs.mdp.terminations import *

__all__: list[str] = []
__all__ += commands.__all__
__all__ += control_actions.__all__
__all__ += curricula.__all__
__all__ += dynamics.__all__
__all__ += events.__all__
__all__ += images.__all__
__all__ += inverse_kinematics.__all__
__all__ += joint_actions.__all__
__all__ += observations.__all__
__all__ += operational_space.__all__
__all__ += reaching.__all__
__all__ += resets.__all__
__all__ += rewards.__all__
__all__ += rotors.__all__
__all__ += suction.__all__
__all__ += terminations.__all__
