"""Envs in several threads and processes, and what is sent between them."""

import copy
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import pytest
import torch

import isogym
from isogym.configs import clone, to_dict
from isogym.configs.frozen import freeze
from isogym.errors import LifecycleError
from isogym.sim.dispatch.process import require_device
from isogym.tasks.registry import agents_of

CARTPOLE = "Cartpole-Direct-v0"


def make(num_envs=16, **options):
    cfg = isogym.load_task_cfg(CARTPOLE)
    cfg.sim.num_threads, cfg.episode_length_s = 2, 0.1
    return gym.make(CARTPOLE, cfg=cfg, num_envs=num_envs, device="cpu", **options)


def rollout(env):
    env.reset(seed=0)
    return torch.stack([env.step(torch.ones(env.num_envs, 1))[0]["policy"].clone() for _ in range(8)])


@pytest.mark.parametrize("task", isogym.list_tasks())
def test_a_tasks_cfgs_come_back_equal_from_a_pickle(task):
    cfgs = [isogym.load_task_cfg(task), *(isogym.load_agent_cfg(task, *agent) for agent in agents_of(task))]
    again = pickle.loads(pickle.dumps(cfgs))
    assert to_dict(again) == to_dict(cfgs) and list(map(type, again)) == list(map(type, cfgs))


def test_a_new_process_reads_a_pickled_cfg_with_its_presets_and_warp_functions():
    cfgs = [isogym.load_task_cfg(task) for task in ("Velocity-Flat-Go1-v0", "Gymnasium-Hopper-v5")]
    code = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)))"
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(cfgs), capture_output=True, check=True)
    again = pickle.loads(done.stdout)
    assert again[0].rewards == cfgs[0].rewards and again[1].sim == cfgs[1].sim


def test_a_frozen_cfg_comes_back_writable():
    cfg = freeze(isogym.load_task_cfg(CARTPOLE))
    for again in (pickle.loads(pickle.dumps(cfg)), clone(cfg)):
        assert again == cfg
        again.scene.entities.clear()
        again.sim.visualizer_cfgs.append(None)


@pytest.mark.parametrize("duplicate", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
@pytest.mark.parametrize("own_log", [{}, {"mine": torch.ones(())}])
def test_a_steps_results_can_be_sent_with_their_log(duplicate, own_log):
    with make() as env:
        env.reset()
        env.extras["log"] |= own_log
        *results, info = [env.step(torch.zeros(16, 1)) for _ in range(6)][-1]
        *again, sent = duplicate((*results, info))
        torch.testing.assert_close(again, results)
        assert sent["log"]["Episode/length"] == 6 and dict(sent["log"]) == dict(info["log"])
        torch.testing.assert_close(sent["final_obs"], info["final_obs"])


def test_threads_make_and_step_their_own_envs_at_once():
    def rollouts(_):
        for _ in range(10):
            with make() as env:
                assert torch.equal(rollout(env), expected)

    with make() as lone:
        expected, interval = rollout(lone), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(rollouts, range(3)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_steps_the_parents_env_and_is_refused_cuda():
    def in_child():
        assert torch.equal(rollout(env), expected)
        env.close()
        with make() as own:
            assert torch.equal(rollout(own), expected[:, :16])
        with pytest.raises(LifecycleError, match="spawn"):
            require_device("cuda:0")

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with make(16384) as env:  # enough for the env's threads, and for torch's
            expected, child = rollout(env), multiprocessing.get_context("fork").Process(target=in_child)
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0 and torch.equal(rollout(env), expected)
    finally:
        torch.set_num_threads(threads)
