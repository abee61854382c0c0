"""The training loop's seconds until a task's policy first meets its goal, and how each whole run ends.

    python benchmarks/time_to_goal.py Velocity-Flat-G1-v0 --seeds 100 101 102 103 104 --interval 20

Each seed trains alone, with the clock of `isogym train --stop_at_goal`. Its policies are then scored in order, several
in one env, each by its mean actions over 1,024 fresh episodes. Other arguments are `isogym train`'s
overrides, such as `agent.max_iterations=400`.
"""

import argparse
import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from isogym.agents.axes import describe_axes, follow_axes
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.evaluation import SCORED_ENVS, evaluate_together
from isogym.agents.policy import load_policy
from isogym.agents.runs import Run
from isogym.agents.training import Start, Training, run_side_by_side
from isogym.envs import DirectRLEnv
from isogym.sim.device import resolve_device
from isogym.tasks.goal import Condition
from isogym.tasks.launch import Launch

SHOWN = ("mean_return", "success_rate", "error_vel_xy", "time_out", "progress")
TOGETHER = 5


def train(launch: Launch, log_dir: Path, interval: int) -> list[tuple[float, Checkpoint]]:
    """The policy every `interval` iterations and at the end, each with the loop's seconds until it."""
    kept = []

    def keep(run: Run, state: dict[str, Any]) -> bool:
        infos = run.description | {"iterations": training.outcome.iterations}
        kept.append((training.outcome.seconds, Checkpoint(run.folder, launch.with_agent(), infos, deepcopy(state))))
        return False

    with Training(Start(launch), log_dir, goal_interval=interval, judge=keep) as training:
        run_side_by_side([training])
    if training.outcome.error:
        raise training.outcome.error
    return kept


def scores(env: DirectRLEnv, checkpoints: list[Checkpoint]) -> Iterator[dict[str, float]]:
    width = env.num_envs // SCORED_ENVS
    for start in range(0, len(checkpoints), width):
        policies = [load_policy(each, env) for each in checkpoints[start : start + width]]
        padded = policies + policies[-1:] * (width - len(policies))
        yield from (each.figures() for each in evaluate_together(env, padded, seed=0)[: len(policies)])


def measure(launch: Launch, seeds: list[int], log_dir: Path, interval: int, skipped: float) -> Iterator[float]:
    """Prints each seed's figures, and yields its time."""
    runs = [train(launch.changed(seed=seed), log_dir, interval) for seed in seeds]
    goal = [Condition.parse(each) for each in launch.agent_cfg().goal]
    width = 1 if launch.device == "cpu" else TOGETHER
    with launch.again(width * SCORED_ENVS, launch.device, 0).make_env(play=True) as env:
        for seed, run, end in zip(seeds, runs, list(scores(env, [run[-1][1] for run in runs])), strict=True):
            (whole, last), tried = run[-1], [each for each in run if each[0] >= skipped]
            row = {"seed": seed, "to_goal": math.inf, "whole_run": whole, "run": str(last.path)}
            for (seconds, checkpoint), figures in zip(tried, scores(env, [each for _, each in tried]), strict=True):
                if all(each.holds(figures[each.name]) for each in goal):
                    row |= {"to_goal": seconds, "iterations": checkpoint.infos["iterations"]}
                    break
            print(json.dumps(row | {name: end[name] for name in SHOWN if name in end}), flush=True)
            if axes := follow_axes(env, load_policy(last, env)):
                print(describe_axes(axes), flush=True)
            yield row["to_goal"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    parser.add_argument("--interval", type=int, default=20, help="Iterations between the policies that are scored.")
    parser.add_argument("--skip", type=float, default=0.0, help="Score no policy from before these seconds.")
    parser.add_argument("--recipe")
    parser.add_argument("--device")
    parser.add_argument("--log_dir", type=Path, help="Keep the runs here.")
    options, tokens = parser.parse_known_args()
    device = resolve_device(options.device)
    launch = Launch(options.task, device=device, recipe=options.recipe).tuned_for(device)
    launch = launch.with_tokens(tokens)
    with tempfile.TemporaryDirectory() as scratch:
        log_dir = options.log_dir or Path(scratch)
        times = list(measure(launch, list(options.seeds), log_dir, options.interval, options.skip))
    print(f"{options.task}: median {statistics.median(times):.2f} s to its goal, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
