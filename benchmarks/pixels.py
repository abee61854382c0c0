"""How often Lift-Cube from pixels succeeds after a given time of training, under known and under held-out textures.

    python benchmarks/pixels.py --seconds 25
    python benchmarks/pixels.py --teacher RUN --seconds 25 --variants "" presets=table "agent.encoder.patch=2"

A variant is one or more of `isogym train`'s overrides, and other arguments apply to them all. Each variant is timed
for a few iterations, and then trains for as many as fit into `--seconds`, so that its schedules run to their end. The
clock is that of the training loop. A policy is scored by its mean actions over fresh episodes of Lift-Cube's length.
"""

import argparse
import gc
import json
import shlex
import time
import traceback
from pathlib import Path
from typing import Any

import torch
from tabulate import tabulate

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import read_curves
from isogym.agents.evaluation import SCORED_ENVS, evaluate
from isogym.agents.learner import learner_type, tensor_cores
from isogym.agents.policy import load_policy
from isogym.agents.training import Outcome, Start, Training, run_side_by_side
from isogym.sim.device import resolve_device
from isogym.tasks.launch import Launch

TEACHERS_TASK, TASK = "Lift-Cube-Franka-v0", "Lift-Cube-Franka-Pixels-v0"
WARM_UP, TIMED = 6, 6
"""Iterations. The first ones check the torch terms and record the graphs."""


def train(start: Start, log_dir: Path) -> tuple[Outcome, Checkpoint]:
    with Training(start, log_dir) as training:
        run_side_by_side([training])
    if training.outcome.error:
        raise training.outcome.error
    return training.outcome, Checkpoint.load(training.outcome.run.folder)


def success_rate(checkpoint: Checkpoint, device: str, episodes: int, *tokens: str) -> float:
    whole = f"env.episode_length_s={Launch(TEACHERS_TASK).env_cfg().episode_length_s}"
    launch = checkpoint.launch_of(None).again(episodes, device, 0).with_tokens([whole, *tokens])
    with launch.make_env(play=True) as env:
        return evaluate(env, load_policy(checkpoint, env)).success_rate


def seconds_an_iteration(launch: Launch, teacher: Checkpoint) -> float:
    with launch.make_env() as env, tensor_cores(env.device):
        learner, ends = learner_type("rsl_rl")(env, launch.agent_cfg(), teacher), list[float]()
        learner.learn(WARM_UP + TIMED, lambda _: ends.append(time.perf_counter()))  # a report waits for the GPU
        if obstacle := env.stepper.capture_obstacle():
            print(f"The rollout is not one graph, because {obstacle}.")
    return (ends[-1] - ends[-1 - TIMED]) / TIMED


def try_variant(launch: Launch, teacher: Checkpoint, options: argparse.Namespace) -> dict[str, Any]:
    iterations = max(int(options.seconds / seconds_an_iteration(launch, teacher)), 1)
    outcome, student = train(
        Start(launch.with_tokens([f"agent.max_iterations={iterations}"]), teacher), options.log_dir
    )
    curves = read_curves(student.path.parent)
    return {
        "seconds": outcome.seconds,
        "iterations": iterations,
        "frames/s": iterations * student.infos["steps_per_iteration"] / outcome.seconds,
        **{tag: curve[1, -10:].mean() for tag, curve in curves.items() if tag.startswith("Loss/")},
        "succeed": success_rate(student, launch.device, options.episodes),
        "held-out": success_rate(student, launch.device, options.episodes, "presets=unseen"),
        "run": str(student.path.parent),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--teacher", type=Path, help=f"A run of {TEACHERS_TASK}. By default, one is trained first.")
    parser.add_argument("--seconds", type=float, default=25.0, help="Of training, for each variant.")
    parser.add_argument("--variants", nargs="+", default=[""])
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--episodes", type=int, default=SCORED_ENVS, help="For each score.")
    parser.add_argument("--device")
    parser.add_argument("--log_dir", type=Path, default=Path("logs"))
    options, tokens = parser.parse_known_args()
    device = resolve_device(options.device)
    common = Launch(TASK, device=device, seed=options.seed).with_tokens(tokens)
    launches = {each: common.with_tokens(shlex.split(each)).tuned_for(device) for each in options.variants}
    for launch in launches.values():  # a mistyped variant is refused before anything trains
        launch.env_cfg(), launch.agent_cfg()
    if options.teacher:
        teacher = Checkpoint.load(options.teacher)
    else:
        teachers_launch = Launch(TEACHERS_TASK, device=device, seed=options.seed).tuned_for(device)
        outcome, teacher = train(Start(teachers_launch), options.log_dir)
        print(f"The teacher trained for {outcome.seconds:.1f} s, into {teacher.path.parent}")
    print(f"The teacher succeeds in {success_rate(teacher, device, options.episodes):.1%} of episodes.", flush=True)
    rows = []
    for variant, launch in launches.items():
        try:
            rows.append({"variant": variant or "default", **try_variant(launch, teacher, options)})
            print(json.dumps(rows[-1]), flush=True)
        except Exception:  # such as too little memory, which should not cost the others their turn
            traceback.print_exc()
        gc.collect()
        torch.cuda.empty_cache()
    print(tabulate(rows, headers="keys", floatfmt=".4g"))
    return int(len(rows) < len(launches))


if __name__ == "__main__":
    raise SystemExit(main())
