"""The training loop's seconds until a task's policy first meets its goal, and how each whole run ends.

    python benchmarks/time_to_goal.py Velocity-Flat-G1-v0 --seeds 100 101 102 103 104 --interval 20

The clock is that of `isogym train --stop_at_goal`. Each run's policies are then scored in order, several in one env,
each by its mean actions over 1,024 fresh episodes. Other arguments are `isogym train`'s overrides, such as
`agent.max_iterations=400`.
"""

import argparse
import contextlib
import itertools
import json
import math
import statistics
import tempfile
from copy import deepcopy
from dataclasses import dataclass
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


@dataclass
class Snapshot:
    iterations: int
    seconds: float
    checkpoint: Checkpoint
    figures: dict[str, float] | None = None


class Trial(Training):
    """A run that keeps its policy every `interval` iterations, and at its end."""

    def __init__(self, launch: Launch, log_dir: Path, interval: int) -> None:
        super().__init__(Start(launch), log_dir, goal_interval=interval, judge=self._keep)
        self.launch, self.snapshots = launch.with_agent(), list[Snapshot]()
        self._goal = [Condition.parse(each) for each in launch.agent_cfg().goal]

    def _keep(self, run: Run, state: dict[str, Any]) -> bool:
        checkpoint = Checkpoint(run.folder, self.launch, run.description, deepcopy(state))
        self.snapshots.append(Snapshot(self.outcome.iterations, self.outcome.seconds, checkpoint))
        return False

    def first_at_goal(self) -> Snapshot | None:
        """Of those that have been scored."""
        scored = [(each, each.figures) for each in self.snapshots if each.figures]
        return next((each for each, at in scored if all(part.holds(at[part.name]) for part in self._goal)), None)

    def unscored(self, skipped: int) -> list[Snapshot]:
        """The last, and then those that may yet be the first at the goal."""
        end = (self.first_at_goal() or self.snapshots[-1]).iterations
        earlier = [each for each in self.snapshots if skipped <= each.iterations < end]
        return [each for each in (self.snapshots[-1], *earlier) if each.figures is None]


def train(trials: list[Trial], alone: int) -> None:
    """A run learns the same beside others, so those take the first run's times for the same iterations."""
    alone = alone if trials[0].can_share else len(trials)
    for batch in filter(None, [*([each] for each in trials[:alone]), trials[alone:]]):
        run_side_by_side(batch)
    for trial in trials:
        if trial.outcome.error:
            raise trial.outcome.error
    for trial in trials[alone:]:
        for own, timed in zip(trial.snapshots, trials[0].snapshots, strict=True):
            own.seconds = timed.seconds


def score(env: DirectRLEnv, trials: list[Trial], skipped: int) -> None:
    width = env.num_envs // SCORED_ENVS
    while turns := list(itertools.zip_longest(*(each.unscored(skipped) for each in trials))):
        batch = list(filter(None, itertools.chain(*turns)))[:width]
        policies = [load_policy(each.checkpoint, env) for each in batch]
        padded = policies + policies[-1:] * (width - len(policies))
        for snapshot, result in zip(batch, evaluate_together(env, padded, seed=0), strict=False):
            snapshot.figures = result.figures()


def report(env: DirectRLEnv, trials: list[Trial]) -> None:
    times = []
    for trial in trials:
        first, last = trial.first_at_goal(), trial.snapshots[-1]
        times.append(first.seconds if first else math.inf)
        row = {"to_goal": times[-1], "iterations": first.iterations if first else math.inf, "whole_run": last.seconds}
        row |= {name: value for name, value in (last.figures or {}).items() if name in SHOWN}
        print(f"Seed {trial.launch.seed}:", json.dumps({name: round(value, 4) for name, value in row.items()}))
        if axes := follow_axes(env, load_policy(last.checkpoint, env)):
            print(describe_axes(axes))
    print(f"{trials[0].launch.task}: median {statistics.median(times):.2f} s to its goal, worst {max(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    parser.add_argument("--interval", type=int, default=20, help="Iterations between the policies that are scored.")
    parser.add_argument("--skip", type=int, default=0, help="Score no policy from before this iteration.")
    parser.add_argument("--alone", type=int, help="Only this many seeds train alone, and the rest side by side.")
    parser.add_argument("--width", type=int, default=1, help="Policies that are scored at once. A GPU has room for 15.")
    parser.add_argument("--recipe")
    parser.add_argument("--device")
    parser.add_argument("--log_dir", type=Path, help="Keep the runs here.")
    options, tokens = parser.parse_known_args()
    device = resolve_device(options.device)
    launch = Launch(options.task, device=device, recipe=options.recipe).with_tokens(tokens).tuned_for(device)
    with contextlib.ExitStack() as opened:
        log_dir = options.log_dir or Path(opened.enter_context(tempfile.TemporaryDirectory()))
        launches = [launch.changed(seed=seed) for seed in options.seeds]
        trials = [opened.enter_context(Trial(each, log_dir, options.interval)) for each in launches]
        env = opened.enter_context(launch.again(options.width * SCORED_ENVS, device, 0).make_env(play=True))
        train(trials, options.alone or len(trials))
        score(env, trials, options.skip)
        report(env, trials)


if __name__ == "__main__":
    main()
