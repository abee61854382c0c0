"""Runners on a small Cartpole whose critic has observations of its own."""

import pytest
import torch
import warp as wp

import isogym
from isogym.agents import RslRlVecEnvWrapper
from isogym.assets import ArticulationState
from isogym.configs import apply_overrides
from isogym.envs import DirectRLEnv, WarpTask
from isogym.tasks.cartpole import env as cartpole
from isogym.tasks.cartpole.cfg import CartpoleEnvCfg

NORMALISED = ["actor.obs_normalization=true", "critic.obs_normalization=true"]
MIRRORED = [
    "algorithm.symmetry_cfg.use_data_augmentation=true",
    "algorithm.symmetry_cfg.data_augmentation_func=tests.agents.runners:mirror",
]


def mirror(env, obs, actions):
    if obs is not None:
        obs = torch.cat([obs, obs.clone().set("policy", -obs["policy"])])
    return obs, None if actions is None else torch.cat([actions, -actions])


@wp.func
def speeds(env: int, robot: ArticulationState) -> wp.vec2:
    return wp.vec2(robot.joint_vel[env, 0], robot.joint_vel[env, 1])


class Asymmetric(DirectRLEnv):
    warp_task = WarpTask(
        cartpole.push_cart,
        terminated=cartpole.out_of_bounds,
        rewards=cartpole.rewards,
        reset=cartpole.reset,
        observations={"policy": cartpole.observe, "critic": speeds},
    )


def runner_maker():
    envs = []

    def make(kind, *overrides, device="cpu", log_dir=None, env=None):
        cfg = CartpoleEnvCfg(state_space=2, episode_length_s=0.4, max_cart_pos=1.2)
        envs.append(env or Asymmetric(cfg, num_envs=50, device=device, seed=0))
        agent = isogym.load_agent_cfg("Cartpole-Direct-v0")
        apply_overrides(agent, overrides)
        torch.manual_seed(0)
        runner = kind(RslRlVecEnvWrapper(envs[-1]), agent.runner_dict(True), log_dir, envs[-1].device)
        # The stock update draws actions that it never uses.
        runner.iteration_callbacks.append(lambda _, iteration, *__: torch.manual_seed(iteration))
        return runner

    yield make
    for env in envs:
        env.close()


def assert_same_state(actual, expected, tolerance=1e-4):
    actual, expected = actual.alg.save(), expected.alg.save()
    (own,), (theirs,) = (each["optimizer_state_dict"].pop("param_groups") for each in (actual, expected))
    assert own == theirs | {"lr": pytest.approx(theirs["lr"], rel=1e-5)}
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, check_device=False)
