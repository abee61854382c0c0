"""The NumPy adapter against Gymnasium's own vector env, over a single env that behaves the same."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector

from isogym.envs import NumpyVectorEnv
from isogym.errors import ConfigError
from tests.agents.stamped import ends_early, stamped


class Counter(gym.Env):
    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (4,)), gym.spaces.Box(-2, 2, (1,))

    def __init__(self, index):
        self.index = index

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        self.steps += 1
        terminated, truncated = self.steps > self.index, self.steps >= 3
        info = {"is_success": not terminated} if terminated or truncated else {}
        return np.full(4, self.steps, np.float32), 1.0, terminated, truncated, info


def wrapped(env, mode):
    env = vector.RecordEpisodeStatistics(vector.ClipAction(vector.RescaleAction(env, -1, 1)))
    if mode is AutoresetMode.NEXT_STEP:
        env = vector.NormalizeObservation(vector.FlattenObservation(vector.DtypeObservation(env, np.float32)))
    return vector.ClipReward(vector.NormalizeReward(env), -5, 5)


@pytest.mark.filterwarnings("ignore:.*precision")
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_it_matches_a_sync_vector_env_under_the_wrappers(mode, device):
    reference = SyncVectorEnv([lambda index=index: Counter(index) for index in range(4)], autoreset_mode=mode)
    adapted = NumpyVectorEnv(stamped(device, seconds=3 / 60, terminated=ends_early), mode, action_bound=2)
    assert (adapted.observation_space, adapted.action_space) == (reference.observation_space, reference.action_space)
    traces = []
    for env in (wrapped(adapted, mode), wrapped(reference, mode)):
        env.reset(seed=0)
        traces.append([env.step(np.zeros((4, 1), np.float32)) for _ in range(12)])
        env.close()
    for (*own, own_info), (*theirs, their_info) in zip(*traces, strict=True):
        for actual, expected in zip(own, theirs, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-5)
        for info in (own_info, their_info):
            info.get("episode", {}).pop("t", None)
            info["final_obs"] = list(info.get("final_obs", []))
        np.testing.assert_equal(own_info, their_info)


def test_all_groups_can_be_kept_and_bad_choices_are_named():
    with stamped(seconds=1 / 60) as env:
        adapted = NumpyVectorEnv(env, "same_step", group=None)
        adapted.reset()
        observations, *_, info = adapted.step(adapted.action_space.sample())
        assert observations in adapted.observation_space and info["final_obs"][2]["critic"].tolist() == [101, 101]
        for options, choices in (({"group": "actor"}, "policy, critic"), ({"autoreset_mode": "x"}, "same_step, next")):
            with pytest.raises(ConfigError, match=choices):
                NumpyVectorEnv(env, **options)
