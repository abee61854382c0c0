import gymnasium as gym
import pytest
import torch
from rsl_rl.runners import OnPolicyRunner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import isogym
from isogym.agents import RslRlVecEnvWrapper, evaluate
from isogym.errors import ConfigError
from tests.agents.stamped import ends_early, stamped


def stock_runner(env, log_dir=None):
    settings = isogym.load_agent_cfg("Cartpole-Direct-v0").runner_dict(has_critic_group=True)
    return OnPolicyRunner(RslRlVecEnvWrapper(env), settings, log_dir, env.device)


def test_both_buffers_reach_the_storage_in_order(device):
    with stamped(device) as env:
        runner = stock_runner(env)
        for first in (0, 16):
            runner.learn(1)
            stored = runner.alg.storage.observations
            assert stored["policy"][:, 0, 0].tolist() == list(range(first, first + 16))
            assert stored["critic"][:, 0, 0].tolist() == list(range(100 + first, 116 + first))


def test_a_stock_runner_logs_the_episode_statistics(tmp_path):
    with stamped(terminated=ends_early) as env:
        runner = stock_runner(env, str(tmp_path))
        runner.learn(2)
        runner.logger.writer.close()
    scalars = EventAccumulator(str(tmp_path)).Reload().Scalars("Episode/length")
    assert scalars[0].value == pytest.approx((16 + 16 + 15 + 16) / (16 + 8 + 5 + 4))
    assert [each.step for each in scalars] == [0, 1]


def test_random_episode_lengths_reach_the_kernels():
    with stamped() as env:
        wrapped = RslRlVecEnvWrapper(env)
        wrapped.episode_length_buf = torch.tensor([0, 10, 20, 299])
        observations, _, done, _ = wrapped.step(torch.zeros(4, 1))
        assert observations["policy"][:, 0].tolist() == [1, 11, 21, 0] and done.tolist() == [False] * 3 + [True]


def test_a_time_out_is_one_that_did_not_also_terminate():
    with stamped(seconds=2 / 60, terminated=ends_early) as env:
        wrapped = RslRlVecEnvWrapper(env)
        wrapped.step(torch.zeros(4, 1))
        _, _, done, extras = wrapped.step(torch.zeros(4, 1))
        assert done.all() and extras["time_outs"].tolist() == [False, False, True, True]


def test_evaluation_counts_each_envs_first_episode_only():
    with stamped(seconds=3 / 60, terminated=ends_early) as env:
        result = evaluate(env, lambda observations: torch.zeros(4, 1))
    assert (result.episodes, result.mean_return, result.success_rate) == (4, (1 + 2 + 3 + 3) / 4, 0.25)


def test_a_single_env_wrapper_is_refused():
    env = gym.make("Cartpole-Direct-v0", num_envs=2, device="cpu", max_episode_steps=5)
    with pytest.raises(ConfigError, match="episode_length_s"):
        RslRlVecEnvWrapper(env)
    env.close()
