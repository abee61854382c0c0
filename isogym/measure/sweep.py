"""Timing many cases. Each has a process to itself, so that it starts fresh and a crash ends only that case."""

import time
from collections.abc import Sequence

from tqdm import tqdm

from isogym.measure.processes import describe_failure, in_new_process
from isogym.measure.results import Speed
from isogym.tasks.launch import Launch


def sweep(launches: Sequence[Launch], seconds: float, training: bool) -> list[Speed]:
    """`measure_speed` of each launch. One that fails gets a `Speed` with its error."""
    for launch in launches:  # a mistyped name is refused before anything is timed
        launch.env_cfg()
        if training:
            launch.agent_cfg()
    results = []
    for launch in tqdm(launches, desc="Benchmark", unit="case", leave=False):
        try:
            results.append(in_new_process(_measure, launch, time.time(), seconds, training))
        except Exception as error:
            physics = launch.physics or launch.env_cfg().sim.physics.name
            results.append(Speed(launch.task, physics, launch.num_envs, launch.device, *describe_failure(error)))
    return results


def _measure(launch: Launch, started: float, seconds: float, training: bool) -> Speed:
    from isogym.measure.speed import measure_speed

    return measure_speed(launch, started, seconds, training)
