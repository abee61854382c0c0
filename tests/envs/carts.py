"""Small Cartpoles for the tests of terms and stages."""

import torch

from isogym.envs import DirectRLEnv, DirectRLEnvCfg, ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import ObservationGroupCfg, ObservationTermCfg, RewardTermCfg
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import CARTPOLE_CFG

CART, POLE, STILL = "slider_to_cart", "cart_to_pole", torch.zeros(4, 1)


def common(device="cpu", num_envs=4, **fields):
    scene = InteractiveSceneCfg(num_envs=num_envs, entities={"robot": CARTPOLE_CFG.replace()})
    sim = SimulationCfg(dt=1 / 120, device=device)
    return {"sim": sim, "scene": scene, "decimation": 2, "episode_length_s": 1.0, "seed": 0} | fields


def cart_cfg(observed=mdp.joint_pos, params=None, **fields):
    terms = {"mine": ObservationTermCfg(observed, params=params or {})}
    fields.setdefault("actions", {"push": mdp.JointEffortActionCfg(joint_names=CART, scale=100.0)})
    fields.setdefault("rewards", {"alive": RewardTermCfg(mdp.is_alive, 1.0)})
    fields.setdefault("observations", {"policy": ObservationGroupCfg(terms=terms)})
    return ManagerBasedRLEnvCfg(**common(**fields))


def cart(*arguments, **fields):
    return ManagerBasedRLEnv(cart_cfg(*arguments, **fields))


class Counting(DirectRLEnv):
    """It observes its episode's length, and is rewarded with its action."""

    def __init__(self, **fields):
        super().__init__(DirectRLEnvCfg(**common(**fields), action_space=1, observation_space=1))

    def _get_observations(self):
        return {"policy": self.episode_length_buf[:, None].float()}

    def _get_rewards(self):
        return self.actions[:, 0]


def joint_pos(env):
    return env.scene["robot"].data.joint_pos.torch


def end_in(env, steps, envs=0):
    env.episode_length_buf[envs] = env.max_episode_length - steps
