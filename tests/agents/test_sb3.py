import numpy as np

from isogym.agents import Sb3VecEnvWrapper
from tests.agents.stamped import ends_early, stamped


def test_an_ended_episode_is_reported_as_stable_baselines_expects():
    with stamped(seconds=3 / 60, terminated=ends_early) as env:
        wrapped = Sb3VecEnvWrapper(env, action_bound=1)
        first = wrapped.reset()
        for _ in range(3):
            observations, _, done, infos = wrapped.step(np.full((4, 1), 5.0))
        assert env.actions[1].item() == 1 and wrapped.action_space.high == 1
    assert (
        not first.any() and observations[:, 0].tolist() == [0, 1, 0, 0] and done.tolist() == [True, False, True, True]
    )
    assert infos[1] == {} and [infos[env]["TimeLimit.truncated"] for env in (0, 2, 3)] == [False, False, True]
    assert infos[3]["terminal_observation"][0] == infos[3]["episode"]["r"] == infos[3]["episode"]["l"] == 3
