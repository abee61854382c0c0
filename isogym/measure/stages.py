"""What each stage of a step costs, and whether a graph holds it."""

import functools
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp
from tabulate import tabulate

from isogym.configs.checks import require_count
from isogym.envs import DirectRLEnv, Stage, episodes
from isogym.sim.dispatch.blocks import BlockCall
from isogym.sim.dispatch.programs import EngineCall

_MOST_CHECKING_STEPS, _LEAST_CHECKING_STEPS = 1000, 16
_WARM_UP_STEPS = 4
_WORST_FIRST = ("eager", "checking", "captured", "fused")


@dataclass(frozen=True)
class StageCost:
    """All the stages of one name in a step."""

    name: str
    calls: int
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    seconds: float
    """For one step, less the cost of a launch."""
    share: float
    kind: str
    """Either "warp", "engine" (which no graph can hold), or the state of its torch code."""
    why: str


def measure_stages(env: DirectRLEnv, steps: int = 32) -> list[StageCost]:
    """Step with random actions until the torch code has been checked, then time each stage by itself.

    The env must have been reset. Its episodes are cut short meanwhile, so that the resets' code runs too.
    """
    require_count(steps=steps)
    _finish_checks(env)
    env.episode_length_buf = torch.randint(env.max_episode_length, (env.num_envs,))
    stages, nothing = env.stepper.stages, env.sim.zeros(dtype=wp.bool)
    times: dict[str, list[float]] = defaultdict(lambda: [0.0] * (_WARM_UP_STEPS + steps))
    issue_nothing = functools.partial(env.sim.dispatcher.run, episodes.never, outputs=[nothing])
    launches = []

    def run(step: int, stage: Stage, replay: Callable[[], None]) -> None:
        times[stage.name][step] += _time(env.device, replay)

    for step in range(_WARM_UP_STEPS + steps):
        env.stepper.actions.uniform_(-1, 1)
        env.stepper.step_by_stage(functools.partial(run, step))
        launches.append(_time(env.device, lambda: env.sim.dispatcher.replay(issue_nothing)))
    calls, launch = Counter(stage.name for stage in stages), statistics.median(launches)
    seconds = {
        name: max(statistics.median(each[_WARM_UP_STEPS:]) - calls[name] * launch, 0.0) for name, each in times.items()
    }
    total, named = sum(seconds.values()) or 1.0, {stage.name: stage for stage in stages}
    return [
        StageCost(name, calls[name], each.reads, each.writes, seconds[name], seconds[name] / total, *_kind(env, each))
        for name, each in named.items()
    ]


def _finish_checks(env: DirectRLEnv) -> None:
    def is_checking() -> bool:
        return any(block.state == "checking" for block in env.sim.dispatcher.blocks(env.stepper._step, 0))

    for step in range(_MOST_CHECKING_STEPS):
        if step < _LEAST_CHECKING_STEPS:
            env.episode_length_buf[step % 2 :: 2 + step % 3] = env.max_episode_length
        elif not is_checking():
            return
        env.stepper.actions.uniform_(-1, 1)
        env.stepper.step()


def _kind(env: DirectRLEnv, stage: Stage) -> tuple[str, str]:
    issued = env.sim.dispatcher.record(stage.issue)
    if any(isinstance(each, EngineCall) and not each.capturable for each in issued):
        return "engine", f"no graph can hold a step of {env.sim.physics_manager.cfg.name}"
    blocks: list[Any] = [each.block for each in issued if isinstance(each, BlockCall)]
    if not blocks:
        return "warp", ""
    worst: Any = min(blocks, key=lambda block: _WORST_FIRST.index(block.state))
    is_own = worst.name == stage.name or not worst.reason
    return worst.state, worst.reason if is_own else f"{worst.name}: {worst.reason}"


def _time(device: str, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if device != "cpu":
        torch.cuda.synchronize(device)
    return time.perf_counter() - start


def stage_table(costs: Sequence[StageCost], obstacle: str | None) -> str:
    """`obstacle` is what `env.stepper.capture_obstacle()` gives."""
    rows = [
        {
            "stage": each.name + f" ({each.calls} times)" * (each.calls > 1),
            "reads": " ".join(each.reads),
            "writes": " ".join(each.writes),
            "time": f"{each.share:.1%}",
            "runs as": each.kind,
            "why": each.why,
        }
        for each in costs
    ]
    table = tabulate(rows, headers="keys", disable_numparse=True, colalign=("left", "left", "left", "right"))
    timing = f"Timed one by one, the stages take {1e6 * sum(each.seconds for each in costs):,.0f} µs a step."
    verdict = f"No graph holds the whole step, because {obstacle}." if obstacle else "One graph holds the whole step."
    return f"{table}\n\n{timing} Fused with their neighbours, they take less.\n{verdict}"
