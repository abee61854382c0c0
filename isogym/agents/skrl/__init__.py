"""PPO, SAC, IPPO and MAPPO with skrl."""

from isogym.agents.skrl.group import import_skrl

import_skrl()
