"""Timing many cases. Each has a process to itself, so that it starts fresh and a crash ends only that case."""

import multiprocessing
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from tqdm import tqdm

from isogym.errors import UnavailableError
from isogym.measure.results import Speed
from isogym.tasks.launch import Launch


def sweep(launches: Sequence[Launch], seconds: float, training: bool) -> list[Speed]:
    for launch in launches:  # a mistyped name is refused before anything is timed
        launch.env_cfg()
        if training:
            launch.agent_cfg()
    results = []
    for launch in tqdm(launches, desc="Benchmark", unit="case", leave=False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                result = process.submit(_measure, launch, time.time(), seconds, training).result()
            except Exception as error:
                physics = launch.physics or launch.env_cfg().sim.physics.name
                result = Speed(
                    launch.task, physics, launch.num_envs, launch.device, "failed", str(error) or repr(error)
                )
                if isinstance(error, UnavailableError):
                    result.status = "unavailable"
        results.append(result)
    return results


def _measure(launch: Launch, started: float, seconds: float, training: bool) -> Speed:
    from isogym.measure.speed import measure_speed

    return measure_speed(launch, started, seconds, training)
