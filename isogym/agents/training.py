"""One training run, with any library: its env, its folder, its checkpoints and its end."""

import contextlib
import math
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import plot_curves
from isogym.agents.interrupts import Interrupts
from isogym.agents.learner import Learner, learner_type, tensor_cores
from isogym.agents.progress import Progress
from isogym.agents.ranks import Ranks, current_ranks
from isogym.agents.runs import Run, describe, new_folder
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError, IsogymError
from isogym.tasks.agent_cfg import AgentCfg
from isogym.tasks.launch import Launch


@dataclass(frozen=True)
class Start:
    """What a run begins from."""

    launch: Launch
    source: Checkpoint | None = None
    """Gives the first weights, or a student's teacher."""
    resume: bool = False
    """`source` gives the optimisers, the counters and the curriculum too."""
    folder: Path | None = None
    """By default, a new one."""

    @property
    def iterations(self) -> int:
        return self.source.infos["iterations"] if self.source and self.resume else 0

    @property
    def origin(self) -> str | None:
        """The checkpoint that the run's first iteration began from."""
        if self.source and self.resume:
            return self.source.infos["started_from"]
        return str(self.source.path.resolve()) if self.source else None


@dataclass
class Outcome:
    run: Run | None
    """None on every rank but the first."""
    iterations: int
    seconds: float = 0.0
    """In the training loop."""
    signal: int = 0
    """The one that ended the run early."""


OnSave = Callable[[Outcome], None]


class _Interrupted(Exception):
    pass


def train(
    start: Start,
    log_dir: Path,
    wandb_project: str | None = None,
    visualizers: Sequence[Any] = (),
    on_save: OnSave = lambda outcome: None,
) -> Outcome:
    """The first rank alone shows the `visualizers`, and calls `on_save` after each checkpoint."""
    launch, source = start.launch.with_agent(), start.source
    cfg, env_cfg = launch.agent_cfg(), launch.env_cfg()
    if source and source.launch.rl_library != launch.rl_library:
        raise ConfigError(f"{source.path} was trained with {source.launch.rl_library}, not {launch.rl_library}.")
    ranks = current_ranks(env_cfg.sim.device)
    seed = ranks.largest(secrets.randbits(31)) if env_cfg.seed is None else env_cfg.seed
    own = launch.again(env_cfg.scene.num_envs, ranks.device, ranks.seed(seed, start.iterations))
    with own.make_env(visualizers=() if ranks.rank else visualizers) as env:
        torch.manual_seed(env.np_random_seed)
        if source and start.resume:
            env.load_curriculum_state(source.infos["curriculum"])
        learner = learner_type(launch.rl_library)(env, cfg, source, resume=start.resume)
        # Out of step with each other, the envs show the whole of an episode in every rollout.
        env.episode_length_buf = torch.randint_like(env.episode_length_buf, env.max_episode_length)
        run = None
        if ranks.rank == 0:
            launch = launch.again(env.num_envs, env_cfg.sim.device, seed).naming_physics()
            description = describe(
                launch,
                seed=seed,
                device=ranks.device,
                ranks=ranks.count,
                steps_per_iteration=cfg.num_steps_per_env * env.num_envs * ranks.count,
                trainer=learner.description,
                started_from=start.origin,
            )
            run = Run(start.folder or new_folder(log_dir, launch.task), description)
            run.write_description()
            batch = (
                f"{ranks.count} ranks of " * (ranks.count > 1) + f"{env.num_envs} envs on {env.cfg.sim.physics.name}"
            )
            print(f"{launch.task}, {batch} and {env.device}: {learner.description}", file=sys.stderr)
        with Progress(env, run, start.iterations, wandb_project) if run else contextlib.nullcontext() as progress:
            outcome = _loop(env, learner, cfg, ranks, Outcome(run, start.iterations), progress, on_save)
    if run:
        plot_curves([run], run.folder / "learning_curve.png")
    return outcome


def _loop(
    env: DirectRLEnv,
    learner: Learner,
    cfg: AgentCfg,
    ranks: Ranks,
    outcome: Outcome,
    progress: Progress | None,
    on_save: OnSave,
) -> Outcome:
    def after_iteration(scalars: dict[str, float]) -> None:
        # The envs take a NaN action in their stride, so nothing else would end such a run.
        if broken := [name for name, value in scalars.items() if name.startswith("Loss") and not math.isfinite(value)]:
            raise IsogymError(
                f"{broken[0]} is not finite in iteration {outcome.iterations}. The checkpoints are whole."
            )
        outcome.iterations += 1
        if not scalars:
            return
        outcome.signal = ranks.largest(interrupts.received)
        if outcome.run and progress:
            progress.report(outcome.iterations - 1, scalars)
            if (
                outcome.signal
                or outcome.iterations == cfg.max_iterations
                or outcome.iterations % cfg.save_interval == 0
            ):
                progress.flush()
                outcome.run.save(learner.state(), outcome.iterations, env.curriculum_state())
                on_save(outcome)
        if outcome.signal:
            raise _Interrupted

    began = time.perf_counter()
    with Interrupts() as interrupts, tensor_cores(env.device), contextlib.suppress(_Interrupted):
        learner.learn(cfg.max_iterations - outcome.iterations, after_iteration)
    outcome.seconds = time.perf_counter() - began
    return outcome
