"""The commands that have a policy: `train`, `play` and `score`."""

import argparse
import dataclasses
import importlib.util
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from isogym.agents.learner import tensor_cores
from isogym.agents.ranks import joined
from isogym.configs.base import strict_json
from isogym.configs.files import write_whole
from isogym.errors import UnavailableError
from isogym.isaaclab.app.devices import usable_device
from isogym.isaaclab.rl.verbs.runs import describe_run, new_run
from isogym.isaaclab.rl.verbs.scoring import score_episodes
from isogym.isaaclab.rl.verbs.session import Session, count, task_parser
from isogym.isaaclab.rl.verbs.tasks import LIBRARIES

_SCORED_ENVS = 1024


def _parser(verb: Callable[..., Any]) -> argparse.ArgumentParser:
    parser = task_parser(verb)
    parser.add_argument("--rl_library", choices=LIBRARIES, help="By default, the task's own choice, or rsl_rl.")
    parser.add_argument("--agent", help="The key of the task's agent cfg, such as rsl_rl_cfg_entry_point.")
    parser.add_argument("--checkpoint", help="A file, a run's folder, latest, or best.")
    parser.add_argument("--experiment_name", help="The folder under logs/<library>.")
    parser.add_argument("--algorithm", help="For skrl, such as MAPPO.")
    parser.add_argument("--ml_framework", choices=("torch",), help="For skrl.")
    if verb is not train:
        parser.add_argument("--train_env_cfg", action="store_true", help="Leave out the cfg's play_mode().")
    return parser


def _trainer(session: Session, play: bool) -> Any:
    flags, registered = session.flags, session.spec.kwargs
    known = [name for name in LIBRARIES if any(key.startswith(name) for key in registered)]
    preferred = [name for name in LIBRARIES if (flags.agent or registered.get("default_agent") or "").startswith(name)]
    library = flags.rl_library or [*preferred, *known, "rsl_rl"][0]
    if library == "sb3" and importlib.util.find_spec("stable_baselines3") is None:
        raise UnavailableError('Stable-Baselines3 needs an extra. Install it with: pip install "isogym[sb3]"')
    trainer = importlib.import_module(f"{__package__}.with_{library}").Trainer(session, play)
    session.env_cfg.seed = trainer.seed
    return trainer


def train(argv: list[str]) -> None:
    """Train a policy with the task's own settings."""
    parser = _parser(train)
    parser.add_argument("--max_iterations", type=count, help="After those of --checkpoint.")
    parser.add_argument("--run_name", help="Ends the name of the run's folder.")
    parser.add_argument("--run_timestamp", help="Begins it.")
    parser.add_argument("--logger", choices=("tensorboard", "wandb", "neptune"), help="For rsl_rl.")
    parser.add_argument("--log_project_name", help="In wandb or neptune.")
    parser.add_argument("--resume_optimizer_state", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--distributed", action="store_true", help="Under torchrun, each rank steps its own envs.")
    session = Session(parser, argv)
    flags, trainer = session.flags, _trainer(session, play=False)
    rank = int(os.environ.get("RANK", 0)) * flags.distributed
    session.env_cfg.seed += rank
    source = flags.checkpoint and trainer.checkpoint()
    folder = new_run(trainer.root, flags.run_name or trainer.run_name, flags.run_timestamp)
    session.env_cfg.log_dir, device = str(folder), usable_device(session.env_cfg.sim.device)
    with (
        joined("cpu" if device == "cpu" else None),
        session.env(folder / "videos" / "train", trainer.takes_one_agent) as env,
        tensor_cores(device),
    ):
        if rank == 0:
            describe_run(folder, trainer.library, session.spec.id, trainer.agent, session.env_cfg, session.agent_cfg)
        began = time.perf_counter()
        trainer.train(env, folder, source)
        print(f"Trained in {time.perf_counter() - began:.1f} s.")


def play(argv: list[str]) -> None:
    """Run a checkpoint's mean actions. With rsl_rl, also export its policy."""
    parser = _parser(play)
    parser.add_argument("--max_steps", type=count)
    parser.add_argument("--real-time", action="store_true", help="Run no faster than real time.")
    session = Session(parser, argv)
    trainer = _trainer(session, play=not session.flags.train_env_cfg)
    path = trainer.checkpoint()
    print(f"Playing {path}")
    with session.env(path.parent / "videos" / "play", trainer.takes_one_agent) as env:
        step = trainer.player(env, path, exports=path.parent / "exported")
        for _ in session.steps():
            due = time.perf_counter() + env.unwrapped.step_dt
            with torch.no_grad():
                step()
            if session.flags.real_time:
                time.sleep(max(due - time.perf_counter(), 0.0))


def score(argv: list[str]) -> None:
    """Measure a checkpoint's mean actions over one fresh, complete episode in each env."""
    parser = _parser(score)
    parser.add_argument("--json", type=Path, help="Also write the results to this file.")
    parser.set_defaults(num_envs=_SCORED_ENVS)
    session = Session(parser, argv)
    trainer = _trainer(session, play=not session.flags.train_env_cfg)
    path = trainer.checkpoint()
    with session.env(path.parent / "videos" / "score", trainer.takes_one_agent) as env:
        physics = env.unwrapped.core_env.cfg.sim.physics.name
        results = dataclasses.asdict(score_episodes(env.unwrapped, trainer.player(env, path)))
    results = {"task": session.spec.id, "checkpoint": str(path), "physics": physics} | results
    for name, value in results.items():
        if value is not None:
            print(f"{name:<21}{value:{'.4g' if isinstance(value, float) else ''}}")
    if session.flags.json:
        session.flags.json.parent.mkdir(parents=True, exist_ok=True)
        write_whole(session.flags.json, (json.dumps(strict_json(results), indent=2) + "\n").encode())
