"""Closing, running out of memory, and the kernel cache."""

import ctypes
import gc
import itertools
import os
import re
import subprocess
import sys
import threading
import weakref
from types import SimpleNamespace

import gymnasium as gym
import psutil
import pytest
import torch
import warp as wp
from hypothesis import given
from hypothesis import strategies as st

import isogym
from isogym.backends.fused.launch import _LOCAL_FLOATS, _suitable_lanes
from isogym.envs.sizing import count_that_fits
from isogym.errors import CapacityError, ConfigError, LifecycleError
from isogym.sim import SimulationContext
from isogym.sim.dispatch.cache import checked_cache
from isogym.tasks.cartpole.env import CartpoleEnv

CARTPOLE = "Cartpole-Direct-v0"


def stepped(task=CARTPOLE, **options):
    env = gym.make(task, **{"num_envs": 128, "device": "cpu"} | options)
    env.reset()
    env.step(torch.zeros(env.action_shape))
    return env


def held(device):
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # what the allocator keeps for later swings by tens of megabytes
    on_gpu = 0 if device == "cpu" else torch.cuda.memory_allocated()
    process = psutil.Process()
    return threading.active_count(), process.num_fds(), on_gpu, process.memory_info().rss


@pytest.mark.parametrize("physics", ["fused", pytest.param("newton_mjwarp", marks=pytest.mark.slow)])
def test_memory_threads_and_files_level_off_over_many_envs(physics, device):
    readings = []
    for cycle in range(50):
        with stepped("Ant-Direct-v0", physics=physics, device=device, num_envs=128 if physics == "fused" else 8) as env:
            buffer = weakref.ref(env.scene["robot"].data.joint_pos.torch)
        del env
        readings += [held(device)] if cycle in (9, 49) else []
    (*early, early_memory), (*late, late_memory) = readings
    assert all(map(int.__le__, late, early)) and late_memory - early_memory < 20 * 2**20 and buffer() is None


@pytest.mark.parametrize("order", list(itertools.permutations(["env.close", "env.sim.close", "env.sim.stop"])))
def test_closing_is_safe_in_any_order_and_twice(order):
    env = stepped()
    seen = env.scene["robot"].data.joint_pos.torch
    for call in order * 2:
        eval(call)()
    assert seen.isfinite().all()
    for use in (env.reset, env.get_state, lambda: env.step(torch.zeros(128, 1))):
        with pytest.raises(LifecycleError, match="closed"):
            use()


@pytest.mark.parametrize("hook", ["_setup_scene", "_make_spaces", "_make_warp_task"])
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failed_construction_leaves_nothing(hook, error):
    sims = []

    def fail(self):
        sims.append(weakref.ref(self.sim))
        raise error

    before = held("cpu")[:2]
    with pytest.raises(error):
        type("Failing", (CartpoleEnv,), {hook: fail})(isogym.load_task_cfg(CARTPOLE), device="cpu")
    assert all(map(int.__le__, held("cpu")[:2], before)) and sims[0]() is None
    with pytest.raises(LifecycleError, match="No simulation is being built"):
        SimulationContext.current()


def python(script, **variables):
    options = {"env": os.environ | variables, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, "-c", f"from {__name__} import *\n{script}"], **options)


def output_of(process):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output
    return output


@pytest.mark.slow
def test_a_process_goes_from_task_to_task_and_exits_with_an_env_open():
    output_of(
        python(
            "stepped().close(); stepped('Ant-Direct-v0').close(); env = stepped(physics='newton_mjwarp', num_envs=8)"
        )
    )


def takes_the_advice(device, num_envs):
    with pytest.raises(CapacityError, match="do not fit") as caught:
        stepped("Ant-Direct-v0", device=device, num_envs=num_envs)
    advised = int(re.search(r"num_envs=(\d+)", str(caught.value))[1])
    stepped("Ant-Direct-v0", device=device, num_envs=advised).close()
    return advised


def test_running_out_of_memory_names_a_count_that_fits():
    script = """
stepped("Ant-Direct-v0").close()
process = psutil.Process()
process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 2**29, -1))
assert takes_the_advice("cpu", 2**20) > 50_000
"""
    output_of(python(script, CUDA_VISIBLE_DEVICES=""))
    with pytest.raises(ConfigError, match="the limit is 16,777,216"):
        gym.make(CARTPOLE, num_envs=10**12)


@given(st.integers(2**27, 2**37), st.floats(2**10, 2**20), st.integers(16, 160), st.sampled_from([1024, 1536, 2048]))
def test_a_count_that_fills_a_gpu_leaves_room_for_its_threads_stacks(free, each, processors, threads):
    count = count_that_fits(free, each, processors, threads)
    gpu = SimpleNamespace(
        sm_count=processors, max_shared_memory_per_block=64 * 1024
    )  # the least of any that CUDA 13 has
    has_stacks = _suitable_lanes(SimpleNamespace(num_frames=9, pairs=(), ground="plane"), gpu, count) == 1
    assert 0 < count * each + has_stacks * processors * threads * 4 * _LOCAL_FLOATS < free


@pytest.mark.cuda
@pytest.mark.slow
@pytest.mark.parametrize(("gibibytes", "least"), [(1, 500), (8, 100_000)])
def test_running_out_of_gpu_memory_names_a_count_that_fits(gibibytes, least):
    """It fills the GPU, so other processes on it fail meanwhile."""
    script = f"""
stepped("Ant-Direct-v0", device="cuda").close()
ballast = torch.empty(max(torch.cuda.mem_get_info()[0] - {gibibytes} * 2**30, 0), dtype=torch.uint8, device="cuda")
assert takes_the_advice("cuda", 2**21) > {least}
"""
    output_of(python(script))


@pytest.mark.slow
def test_the_cache_serves_several_processes_at_once_and_survives_damage_and_a_lock(tmp_path):
    script = "print('result', stepped(seed=0).scene['robot'].data.joint_pos.torch.sum().item())"

    def results(*caches):
        outputs = [output_of(each) for each in [python(script, WARP_CACHE_PATH=str(cache)) for cache in caches]]
        return {re.search("result .*", each)[0] for each in outputs}, "".join(outputs)

    expected, output = results(*[tmp_path] * 3)
    assert len(expected) == 1 and "damaged" not in output

    cut, flipped, emptied, *_ = sorted(tmp_path.glob("*/wp_*/*.o"))
    cut.write_bytes(cut.read_bytes()[:1000])
    cut.with_name(f"{cut.name}.crc").unlink()
    flipped.write_bytes(flipped.read_bytes()[:200] + bytes(200) + flipped.read_bytes()[400:])
    next(emptied.parent.glob("*.meta")).write_bytes(b"")
    (tmp_path / "file").touch()  # even root can make no folder under a file
    found, output = results(tmp_path, tmp_path / "file" / "cache")
    assert found == expected and output.count("is damaged") == 3 and "cannot be written" in output


def test_what_another_process_is_still_compiling_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(wp.config, "kernel_cache_dir", str(tmp_path))
    for folder in ("wp_step_1234567", "wp_step_1234567_p42_t7"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "step.o").touch()
    with checked_cache("wp_*"):
        pass
    assert [each.name for each in tmp_path.rglob("*")] == ["wp_step_1234567_p42_t7", "step.o"]


def test_a_folder_that_another_process_removes_during_the_check_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(wp.config, "kernel_cache_dir", str(tmp_path))
    leaving, damaged, scandir = tmp_path / "wp_step_1234567_p42_t7", tmp_path / "wp_reset_1234567", os.scandir
    leaving.mkdir()
    damaged.mkdir()
    (damaged / "reset.o").touch()

    def remove_then_scan(folder):
        if str(folder) == str(leaving):
            leaving.rmdir()
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", remove_then_scan)
    with checked_cache("wp_*"):
        assert not leaving.exists() and not damaged.exists()
