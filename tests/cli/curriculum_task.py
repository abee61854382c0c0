"""A task of a user's own, with a curriculum."""

import torch

import isogym
from isogym.tasks.cartpole.env import CartpoleEnv

TASK = f"{__name__}:Curriculum-v0"


class CurriculumEnv(CartpoleEnv):
    curriculum_attributes = ("levels", "difficulty")

    def _setup_scene(self):
        self.levels, self.difficulty = torch.arange(self.num_envs), 0.0

    def _pre_physics_step(self, actions):
        self.levels += 1
        self.difficulty += 0.5
        super()._pre_physics_step(actions)


isogym.register_task(
    "Curriculum-v0",
    env=CurriculumEnv,
    cfg="isogym.tasks.cartpole.cfg:CartpoleEnvCfg",
    rsl_rl_cfg="isogym.tasks.cartpole.agents:cartpole_ppo",
)
