"""Each of Gymnasium's arguments and vector wrappers works, or is refused. Both lists come from Gymnasium itself."""

import inspect
import sys
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.error import DependencyNotInstalled
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import vector

from isogym.envs import NumpyVectorEnv
from isogym.errors import ConfigError
from tests.agents.stamped import ends_early, stamped
from tests.envs.test_numpy_env import Counter

CARTPOLE, STILL = "Cartpole-Direct-v0", np.zeros((4, 1), np.float32)
SIZE = {"num_envs": 4, "device": "cpu"}


def test_the_tests_below_cover_every_argument():
    functions = (gym.make, gym.make_vec, VectorEnv.reset, VectorEnv.step)
    names = {name for each in functions for name in inspect.signature(each).parameters}
    covered = "max_episode_steps disable_env_checker num_envs vectorization_mode vector_kwargs wrappers seed options"
    assert names - {"self", "id", "kwargs", "actions"} == set(covered.split())


@pytest.mark.parametrize("steps", [1, 7, 49])
def test_make_vec_takes_max_episode_steps_and_its_spec_makes_the_same_env(steps):
    with gym.make_vec(CARTPOLE, max_episode_steps=steps, **SIZE) as first, gym.make_vec(first.spec) as env:
        env.reset(seed=0)
        assert [bool(env.step(STILL)[3].all()) for _ in range(steps)] == [False] * (steps - 1) + [True]


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize(
    ("options", "remedy"),
    [({"max_episode_steps": 5}, "episode_length_s"), ({"disable_env_checker": False}, "disable_env_checker")],
)
def test_the_single_env_wrappers_of_make_are_reported(options, remedy):
    with gym.make(CARTPOLE, **SIZE, **options) as env, pytest.warns(UserWarning, match=remedy):
        env.reset()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("factory", [gym.make, gym.make_vec])
def test_arguments_that_say_what_is_so_anyway_are_taken(factory):
    given = {"autoreset_mode": AutoresetMode.SAME_STEP, "disable_env_checker": True, "max_episode_steps": -1}
    with factory(CARTPOLE, **SIZE, **given, vectorization_mode="vector_entry_point") as env:
        env.reset()
        assert env.max_episode_length == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"autoreset_mode": AutoresetMode.NEXT_STEP}, "NumpyVectorEnv"),
        ({"autoreset_mode": AutoresetMode.DISABLED}, "resets in the step"),
        ({"disable_env_checker": False}, "for single envs"),
        ({"max_episode_steps": 0}, "max_episode_steps must be a positive integer"),
        ({"render_mode": "human"}, "Valid choices: None, rgb_array"),
        ({"render_mode": "rgb_array_list"}, "Valid choices: None, rgb_array"),
        ({"vectorization_mode": "sync"}, "SyncVectorEnv takes single envs"),
        ({"vectorization_mode": "async"}, "AsyncVectorEnv takes single envs"),
        ({"vectorization_mode": "sync", "wrappers": [gym.wrappers.ClipAction]}, "takes single envs"),
        ({"vector_kwargs": {"copy": False}}, "vector_kwargs"),
        ({"wrappers": [gym.wrappers.ClipAction]}, "wrappers"),
    ],
)
def test_other_arguments_are_refused(options, message):
    with pytest.raises((ConfigError, gym.error.Error), match=message):
        gym.make_vec(CARTPOLE, **SIZE, **options)


def test_a_vectorization_mode_that_make_passes_on_is_reported():
    with pytest.warns(UserWarning, match="vectorization_mode='async' has no effect"):
        gym.make(CARTPOLE, **SIZE, vectorization_mode="async").close()


@pytest.mark.parametrize("adapter", [lambda env: env, lambda env: NumpyVectorEnv(env, group=None)])
def test_reset_takes_gymnasiums_list_for_a_seed_and_refuses_what_it_cannot_do(adapter):
    with gym.make(CARTPOLE, **SIZE) as inner:
        env = adapter(inner)
        expected = env.reset(seed=3)[0]["policy"].tolist()
        assert env.reset(seed=[None] * 4)[0]["policy"].tolist() != expected
        assert env.reset(seed=[3, 4, 5, 6])[0]["policy"].tolist() == expected
        for seeds in ([3, 3, 3, 3], [3, 4], [], [None, 1, 2, 3]):
            with pytest.raises(ConfigError, match="list of unrelated seeds"):
                env.reset(seed=seeds)
        with pytest.raises(ConfigError, match="Unknown reset option 'low'"):
            env.reset(options={"low": -0.1})


def test_a_seed_with_a_mask_leaves_the_other_envs_streams_alone():
    with gym.make(CARTPOLE, **SIZE) as env, gym.make(CARTPOLE, **SIZE) as twin:
        seeded = twin.reset(seed=5)[0]["policy"].clone()
        env.reset(seed=0), twin.reset(seed=0)
        assert torch.equal(env.reset(seed=5, options={"reset_mask": np.arange(4) == 1})[0]["policy"][1], seeded[1])
        assert torch.equal(env.reset()[0]["policy"][2:], twin.reset()[0]["policy"][2:])


ARGUMENTS = {
    "VectorizeTransformObservation": {"wrapper": gym.wrappers.DtypeObservation, "dtype": np.float64},
    "VectorizeTransformAction": {"wrapper": gym.wrappers.ClipAction},
    "VectorizeTransformReward": {"wrapper": gym.wrappers.TransformReward, "func": lambda reward: 3 * reward},
    "TransformObservation": {"func": lambda seen: 2 * seen},
    "FilterObservation": {"filter_keys": ["policy"]},
    "ResizeObservation": {"shape": (2, 2)},
    "ReshapeObservation": {"shape": (2, 2)},
    "RescaleObservation": {"min_obs": -np.inf, "max_obs": np.inf},
    "DtypeObservation": {"dtype": np.float64},
    "TransformAction": {"func": lambda actions: actions / 2},
    "RescaleAction": {"min_action": -1.0, "max_action": 1.0},
    "TransformReward": {"func": lambda reward: 3 * reward},
    "ClipReward": {"max_reward": 0.5},
    "RecordVideo": {"video_folder": "videos"},
    "ArrayConversion": {"env_xp": np, "target_xp": torch},
}
ON_TENSORS = {"TransformAction", "TransformReward", "VectorizeTransformAction", "VectorizeTransformReward"}
ON_TENSORS |= {"ClipAction", "ClipReward"}
GYMNASIUMS_REFUSALS = (ValueError, TypeError, AssertionError, BufferError, DependencyNotInstalled)


def wrapper_named(name):
    try:
        kind = getattr(vector, name)
    except (DependencyNotInstalled, ModuleNotFoundError) as error:  # JAX
        pytest.skip(str(error))
    return lambda env: kind(env, **ARGUMENTS.get(name, {}))


def plain(value):
    """Without the wall-clock times."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items() if key != "t"}
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        return [plain(each) for each in value]
    return value if value is None else np.asarray(value).astype(float).round(4).tolist()


def trace(env):
    """All is kept before any is read, so a buffer that is used twice would show."""
    is_torch = isinstance(env.reset(seed=0)[0], torch.Tensor)
    return plain([env.step(torch.zeros(4, 1) if is_torch else STILL.copy()) for _ in range(9)])


def counters(mode):
    return SyncVectorEnv([lambda index=index: Counter(index) for index in range(4)], autoreset_mode=mode)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("name", vector.__all__)
def test_a_wrapper_treats_the_numpy_adapter_as_it_does_gymnasiums_own_env(name, mode):
    wrap = wrapper_named(name)
    with stamped(seconds=3 / 60, terminated=ends_early) as env:
        adapted = NumpyVectorEnv(env, mode, action_bound=2)
        try:
            expected = trace(wrap(counters(mode)))
        except GYMNASIUMS_REFUSALS as error:
            with pytest.raises(type(error)):
                trace(wrap(adapted))
        else:
            assert trace(wrap(adapted)) == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", vector.__all__)
def test_a_wrapper_on_the_env_itself_is_right_or_refused_before_the_first_step(name):
    wrap = wrapper_named(name)
    with stamped(seconds=3 / 60, terminated=ends_early) as env:
        if name not in ON_TENSORS:
            with pytest.raises(GYMNASIUMS_REFUSALS):
                wrap(env).reset()
            return
        wrapped, reference = wrap(env), wrap(counters(AutoresetMode.SAME_STEP))
        wrapped.reset(), reference.reset()
        for _ in range(9):
            seen, *outcome, _ = wrapped.step(STILL.copy())
            assert plain([seen["policy"], *outcome]) == plain(reference.step(STILL.copy())[:4])


def test_the_refusal_names_the_adapter_under_other_wrappers_too():
    with stamped() as env, pytest.raises(ConfigError, match=r"NormalizeReward.*NumpyVectorEnv"):
        vector.NormalizeReward(vector.ClipAction(env)).reset()


def test_a_subclass_whose_step_takes_tensors_is_left_alone():
    class InTorch(vector.NormalizeReward):
        def step(self, actions):
            seen, reward, *rest = self.env.step(actions)
            return seen, reward.sign(), *rest

    with stamped() as env:
        (wrapped := InTorch(env)).reset()
        assert torch.equal(wrapped.step(STILL)[1], env.reward_buf.sign())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_filming_several_envs_is_refused(tmp_path, monkeypatch):
    for name in ("moviepy", "moviepy.video.io.ImageSequenceClip"):  # it would only write the file
        monkeypatch.setitem(sys.modules, name, mock.Mock())
    with gym.make(CARTPOLE, **SIZE, render_mode="rgb_array") as env, pytest.raises(ConfigError, match="num_envs=1"):
        vector.RecordVideo(NumpyVectorEnv(env), str(tmp_path)).reset()


def test_filtered_groups_reach_the_policy():
    with stamped() as env:
        filtered = vector.FlattenObservation(vector.FilterObservation(NumpyVectorEnv(env, group=None), ["critic"]))
        filtered.reset()
        assert filtered.step(STILL)[0].tolist() == [[101, 101]] * 4
