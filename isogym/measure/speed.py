"""Timing one case, in this process."""

import itertools
import math
import platform
import statistics
import time
from collections.abc import Callable

import psutil
import torch

from isogym.agents.learner import learner_type, tensor_cores
from isogym.envs import DirectRLEnv
from isogym.measure.results import Rate, Speed
from isogym.sim.device import resolve_device
from isogym.sim.dispatch.compiler import core_count
from isogym.tasks.launch import Launch

_RUNS = 5
_ACTION_BATCHES = 61
_WARM_UP_ITERATIONS = 2
_PHYSICS_BURST = 8
"""Env steps of physics alone between ordinary ones, which keep the robots in the states that a task meets."""


def measure_speed(launch: Launch, started: float, seconds: float, training: bool) -> Speed:
    """Time the env's step, its physics alone and, with `training`, whole iterations, in five runs of `seconds` each.

    `started` is the `time.time()` at which this process was started.
    """
    device = resolve_device(launch.env_cfg().sim.device)
    empty = _gpu_memory_mb(device)
    with launch.make_env() as env:
        env.reset()
        env.step(torch.zeros(env.action_shape))
        _synchronize(device)
        result = Speed(
            launch.task, env.sim.physics_manager.cfg.name, env.num_envs, device, first_step_s=time.time() - started
        )
        on_cpu = f"{platform.machine()} CPU, {env.cfg.sim.num_threads or core_count()} thread(s)"
        result.hardware = on_cpu if device == "cpu" else torch.cuda.get_device_name(device)
        result.self_collision = "self-collision" in env.sim.model.features()
        result.gpu_memory_mb = None if device == "cpu" else _gpu_memory_mb(device) - empty
        result.host_memory_mb = psutil.Process().memory_info().rss / 2**20
        result.env, result.physics_only = _stepping_rates(env, seconds)
        if training and launch.with_agent().algorithm != "distillation":  # which would need a teacher
            result.training = _training_rate(env, launch, seconds)
    return result


def _stepping_rates(env: DirectRLEnv, seconds: float) -> tuple[Rate, Rate]:
    actions = itertools.cycle(2 * torch.rand(_ACTION_BATCHES, *env.action_shape, device=env.device) - 1)

    def step(count: int) -> None:
        for _ in range(count):
            env.step(next(actions))

    def issue_physics() -> None:
        for _ in range(env.cfg.decimation):
            env.sim.physics_manager.step()

    def step_physics() -> None:
        for _ in range(_PHYSICS_BURST):
            env.sim.dispatcher.replay(issue_physics)

    def time_physics(count: int) -> float:
        total = 0.0
        for _ in range(count):
            step(_PHYSICS_BURST)
            total += _time(env.device, step_physics)
        return total

    # Spread over the episode, some envs time out in every run, however short.
    env.episode_length_buf = torch.randint(env.max_episode_length, (env.num_envs,))
    step(min(env.max_episode_length, 100))
    whole = _rate(lambda count: _time(env.device, lambda: step(count)), env.num_envs, seconds)
    return whole, _rate(time_physics, _PHYSICS_BURST * env.num_envs, seconds / 2)


def _training_rate(env: DirectRLEnv, launch: Launch, seconds: float) -> Rate:
    cfg = launch.agent_cfg()
    learner = learner_type(launch.with_agent().rl_library)(env, cfg)

    def learn(count: int) -> float:
        return _time(env.device, lambda: learner.learn(count, lambda _: None))

    with tensor_cores(env.device):
        learn(_WARM_UP_ITERATIONS)
        return _rate(learn, cfg.num_steps_per_env * env.num_envs, seconds)


def _rate(timed: Callable[[int], float], steps_a_unit: int, seconds: float) -> Rate:
    """`timed(count)` does `count` units of work, and returns the seconds that they took."""
    timed(1)
    count = 1
    while (elapsed := timed(count)) < seconds / 8:
        count *= 4
    count = math.ceil(count * seconds / elapsed)
    rates = [count * steps_a_unit / timed(count) for _ in range(_RUNS)]
    return Rate(statistics.median(rates), min(rates), max(rates))


def _time(device: str, work: Callable[[], object]) -> float:
    _synchronize(device)
    start = time.perf_counter()
    work()
    _synchronize(device)
    return time.perf_counter() - start


def _synchronize(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)


def _gpu_memory_mb(device: str) -> float:
    """In use on the whole GPU, as engines allocate outside torch."""
    free, total = (0, 0) if device == "cpu" else torch.cuda.mem_get_info(device)
    return (total - free) / 2**20
