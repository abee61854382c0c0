"""Cartpole with torch hooks, as it would be written for Isaac Lab.

From the repository's root:

    python -m isogym train --task examples.cartpole_torch:Cartpole-Torch-v0
"""

import math
from collections.abc import Sequence

import torch

import isogym
from isogym.assets import ArticulationCfg
from isogym.configs import configclass
from isogym.envs import DirectRLEnv, DirectRLEnvCfg
from isogym.math import sample_uniform, wrap_to_pi
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG


@configclass
class CartpoleSceneCfg(InteractiveSceneCfg):
    cartpole: ArticulationCfg = CARTPOLE_CFG.replace(prim_path="{ENV_REGEX_NS}/Robot")


@configclass
class CartpoleEnvCfg(DirectRLEnvCfg):
    sim: SimulationCfg = SimulationCfg(dt=1 / 120)
    scene: CartpoleSceneCfg = CartpoleSceneCfg(env_spacing=4.0)
    decimation = 2
    episode_length_s = 5.0
    action_space = 1
    observation_space = 4

    action_scale = 100.0
    max_cart_pos = 3.0


class CartpoleEnv(DirectRLEnv):
    cfg: CartpoleEnvCfg

    def __init__(self, cfg: CartpoleEnvCfg, render_mode: str | None = None, **kwargs: object) -> None:
        super().__init__(cfg, render_mode, **kwargs)
        self.cartpole = self.scene["cartpole"]
        (self.cart,), _ = self.cartpole.find_joints("slider_to_cart")
        (self.pole,), _ = self.cartpole.find_joints("cart_to_pole")
        self.joint_pos = self.cartpole.data.joint_pos.torch
        self.joint_vel = self.cartpole.data.joint_vel.torch

    def _pre_physics_step(self, actions: torch.Tensor) -> None:
        self.force = self.cfg.action_scale * actions

    def _apply_action(self) -> None:
        self.cartpole.set_joint_effort_target_index(target=self.force, joint_ids=[self.cart])

    def _get_dones(self) -> tuple[torch.Tensor, torch.Tensor]:
        out_of_bounds = self.joint_pos[:, self.cart].abs() > self.cfg.max_cart_pos
        return out_of_bounds, self.episode_length_buf >= self.max_episode_length

    def _get_rewards(self) -> torch.Tensor:
        survival = torch.where(self.reset_terminated, -2.0, 1.0)
        tilt = wrap_to_pi(self.joint_pos[:, self.pole]).square()
        motion = 0.01 * self.joint_vel[:, self.cart].abs() + 0.005 * self.joint_vel[:, self.pole].abs()
        return (survival - tilt - motion) * self.step_dt

    def _reset_idx(self, env_ids: Sequence[int]) -> None:
        super()._reset_idx(env_ids)
        position = self.cartpole.data.default_joint_pos.torch[env_ids]
        velocity = self.cartpole.data.default_joint_vel.torch[env_ids]
        count = (len(env_ids),)
        position[:, self.cart] += sample_uniform(-1.0, 1.0, count, self.device)
        velocity[:, self.cart] += sample_uniform(-0.5, 0.5, count, self.device)
        position[:, self.pole] += sample_uniform(-math.pi / 4, math.pi / 4, count, self.device)
        velocity[:, self.pole] += sample_uniform(-math.pi / 4, math.pi / 4, count, self.device)
        self.cartpole.write_joint_state_to_sim_index(position=position, velocity=velocity, env_ids=env_ids)

    def _get_observations(self) -> dict[str, torch.Tensor]:
        joints = [self.cart, self.pole]
        return {"policy": torch.cat([self.joint_pos[:, joints], self.joint_vel[:, joints]], dim=1)}


isogym.register_task(
    "Cartpole-Torch-v0",
    env=f"{__name__}:CartpoleEnv",
    cfg=CartpoleEnvCfg,
    rsl_rl_cfg="isogym.tasks.cartpole.agents:cartpole_ppo",
)
