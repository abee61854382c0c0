"""A faulty Warp term or hook gives an error with its name."""

import pytest
import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.envs import DirectRLEnv, DirectRLEnvCfg, ManagerBasedRLEnv, WarpTask, managers, mdp
from isogym.errors import ConfigError
from tests.release.tasks import common, terms_cfg


@wp.func
def chosen(env: int, robot: ArticulationState, column: int = 0) -> float:
    return robot.joint_pos[env, column]


@wp.func
def flat(env: int, joint_vel: wp.array[float]) -> float:
    return joint_vel[env]


@wp.func
def whole(env: int, joint_vel: wp.array2d[int]) -> float:
    return float(joint_vel[env, 0])


@wp.func
def listed(env: int, weights: wp.array[float]) -> float:
    return weights[env]


def with_reward(function, **params):
    cfg = terms_cfg()
    cfg.commands, cfg.terminations, cfg.events = {}, {}, {}
    cfg.observations["policy"].terms = {"joints": managers.ObservationTermCfg(mdp.joint_pos)}
    cfg.rewards = {"mine": managers.RewardTermCfg(function, 1.0, params=params)}
    return ManagerBasedRLEnv(cfg, num_envs=2, device="cpu")


def test_a_terms_index_that_a_cfg_change_spoils_is_named():
    with with_reward(chosen, column=1) as env:
        env.reset(), env.step(torch.zeros(2, 1))
        env.cfg.rewards["mine"].params["column"] = 4_000_000
        with pytest.raises(ConfigError, match=r"rewards.mine: .*chosen used the index 4000000 on axis 1"):
            env.step(torch.zeros(2, 1))


@pytest.mark.parametrize(
    ("function", "params"),
    [(flat, {}), (whole, {}), (listed, {"weights": torch.ones(2, 2)}), (listed, {"weights": torch.ones(2).long()})],
    ids=["rank", "dtype", "tensor's rank", "tensor's dtype"],
)
def test_a_term_that_declares_another_array_is_refused(function, params):
    with (
        pytest.raises(ConfigError, match=f"rewards.mine: {function.key} declares"),
        with_reward(function, **params) as env,
    ):
        env.reset()


@wp.func
def observe(env: int, actions: wp.array2d[float]) -> wp.vec2:
    return wp.vec2(actions[env, int(actions[env, 0])])


@wp.func
def reward(env: int, actions: wp.array[float]) -> float:
    return actions[env]


@wp.func
def constant(env: int) -> float:
    return 1.0


@pytest.mark.parametrize(("rewards", "error"), [(constant, "observe used the index 9"), (reward, "reward declares")])
def test_a_direct_tasks_hook_is_named(rewards, error):
    class Mine(DirectRLEnv):
        warp_task = WarpTask(rewards=rewards, observations=observe)

    cfg = DirectRLEnvCfg(**common(), action_space=1, observation_space=2)
    with pytest.raises(ConfigError, match=error), Mine(cfg, num_envs=2, device="cpu") as env:
        env.reset(), env.step(torch.full((2, 1), 9.0))
