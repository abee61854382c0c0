"""`isogym train`."""

import contextlib
import dataclasses
import functools
import itertools
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from isogym.agents.plotter import Plotter
from isogym.cli.play import Play
from isogym.cli.process import allow_many_streams, keep_imports
from isogym.cli.showing import Showing
from isogym.configs.checks import require_count
from isogym.errors import ConfigError, IsogymError
from isogym.tasks.launch import Launch
from isogym.tasks.registry import CLASSIC

if TYPE_CHECKING:
    from isogym.agents.training import Outcome, Start

_BETWEEN = re.compile(r"\s+(?=(?:env|agent)\.|(?:physics|renderer|presets)=)")
"""What parts a setting's overrides. A value may hold other spaces."""


@dataclass
class Train(Showing):
    """Train a policy, then evaluate it. Under torchrun, each rank steps its own envs.

    Also takes physics=NAME, renderer=NAME, presets=NAME, env.PATH=VALUE and agent.PATH=VALUE.
    """

    task: str | None = None
    """An id from `isogym list`, or package:id for a task that a package registers."""
    rl_library: Literal["rsl_rl", "skrl"] | None = None
    """By default, the first that the task has settings for."""
    algorithm: str | None = None
    """ppo, sac or distillation with rsl_rl; ppo, sac, mappo or ippo with skrl."""
    runner: Literal["fused", "captured", "stock"] | None = None
    """For rsl_rl: captured replays each iteration as CUDA graphs, and fused adds kernels in float16 for PPO."""
    num_envs: int | None = None
    """For each rank. By default, the recipe's, or else 4,096 on CUDA and 1,024 on the CPU."""
    device: str | None = None
    """cpu, cuda or cuda:N. By default, CUDA where there is one."""
    seed: int | None = None
    """By default, a random one, which run.json records."""
    seeds: tuple[int, ...] = ()
    """A run for each, side by side, and then their mean and spread."""
    max_iterations: int | None = None
    """In all, with those before a resume."""
    resume: tuple[Path, ...] | None = None
    """Go on from a run or a checkpoint. With none named: from --checkpoint, or else the task's newest run."""
    config: Path | None = None
    """Repeat this run."""
    checkpoint: Path | None = None
    """Start from these weights. For distillation, the teacher."""
    log_dir: Path = Path("logs")
    logger: Literal["tensorboard", "wandb"] = "tensorboard"
    """TensorBoard's logs are written either way."""
    log_project_name: str = "isogym"
    """The project in wandb."""
    video: bool = False
    """Film the trained policy, into the run's folder."""
    video_interval: int | None = None
    """Also film each checkpoint whose iteration is a multiple of this."""
    video_format: Literal["mp4", "gif"] = "mp4"
    recipe: str | None = None
    """gpu, cpu or classic: which of the task's settings for rsl_rl's PPO. By default, the device's."""
    sweep: tuple[str, ...] = ()
    """A run for each of these, for each seed. Each is one or more overrides: --sweep agent.init_std={0.5,1.0}."""
    stop_at_goal: tuple[str, ...] | None = None
    """Stop once an evaluation meets these, such as 'success_rate>0.9'. With none named, the task's own goal."""
    goal_interval: int | None = None
    """Iterations between those evaluations. By default, those between checkpoints."""

    def run(self, tokens: list[str]) -> int:
        self._check()
        if self.task and not (self.resume is not None or self.config or self.checkpoint):
            self._adjusted(Launch(self.task), tokens).agent_cfg()  # refuses a mistyped name before the slow imports
        if self.seeds or self.sweep:
            allow_many_streams()
        with Plotter(has_spare_core=(os.cpu_count() or 1) > 2) as self._plotter:
            return self._run(tokens)

    def _run(self, tokens: list[str]) -> int:
        from isogym.agents.learner import learner_type
        from isogym.agents.progress import require_wandb
        from isogym.agents.ranks import joined
        from isogym.sim.device import resolve_device

        start = self._start()
        start = dataclasses.replace(start, launch=self._adjusted(start.launch, tokens))
        if start.repeats and self.stop_at_goal is None and (interval := start.repeats.get("goal_interval")):
            self.stop_at_goal, self.goal_interval = (), interval
        start.require_same_library()  # the source's recipe would be unknown to another
        device = start.launch.env_cfg().sim.device
        if self.resume is None and not self.config and (self.task or not self.checkpoint):
            start = dataclasses.replace(start, launch=start.launch.tuned_for(resolve_device(device)))
        elif self.num_envs is None and any(each.startswith("agent.num_envs=") for each in tokens):
            start = dataclasses.replace(start, launch=start.launch.changed(num_envs=start.launch.agent_cfg().num_envs))
        runs = self._runs(start)
        if self.logger == "wandb":
            require_wandb()
        if start.iterations >= start.launch.agent_cfg().max_iterations:
            print(f"That run has ended, after {start.iterations} iterations. To go on, raise --max_iterations.")
            return 0
        learner_type(start.launch.with_agent().rl_library)
        keep_imports()
        with joined(device):
            return self._train_all(runs, device)

    def _check(self) -> None:
        self.check_showing()
        intervals = {"video_interval": self.video_interval, "goal_interval": self.goal_interval}
        require_count(**{name: value for name, value in intervals.items() if value is not None})
        if self.goal_interval and self.stop_at_goal is None:
            raise ConfigError("--goal_interval needs --stop_at_goal.")
        if self.sweep and (self.resume is not None or len(set(self.sweep)) < len(self.sweep)):
            raise ConfigError("--sweep takes distinct settings, and no --resume.")
        if self.resume is not None and (self.config or self.seeds or len(self.resume) + bool(self.checkpoint) > 1):
            raise ConfigError("--resume takes one run or checkpoint, and neither --config nor --seeds.")
        if (self.seeds and self.seed is not None) or len(set(self.seeds)) < len(self.seeds):
            raise ConfigError("Give one --seed, or distinct --seeds.")
        if not (self.task or self.resume or self.config or self.checkpoint):
            raise ConfigError("Give a --task, or a run to take it from: --resume, --config or --checkpoint.")

    def _start(self) -> "Start":
        from isogym.agents.runs import newest_run
        from isogym.agents.starts import repeating, resuming, warm_starting
        from isogym.agents.training import Start

        if self.resume is not None:
            start = resuming(next(iter(self.resume), self.checkpoint) or newest_run(self.log_dir, str(self.task)))
        elif self.config:
            start = repeating(self.config, self.checkpoint)
        elif self.checkpoint:
            return warm_starting(self.checkpoint, self.task, self.algorithm)
        else:
            return Start(Launch(str(self.task)))
        was = start.launch
        if self.task and not was.is_of(self.task):
            raise ConfigError(f"That run was trained on {was.task}, not {self.task}.")
        if (
            self.rl_library not in (None, was.rl_library)
            or (self.algorithm or str(was.algorithm)).lower() != was.algorithm
        ):
            raise ConfigError(f"That run was trained with {was.rl_library}'s {was.algorithm}, which cannot change.")
        if self.recipe not in (None, was.recipe or CLASSIC):
            raise ConfigError(f"That run was trained with the {was.recipe or CLASSIC} recipe, which cannot change.")
        return start

    def _adjusted(self, launch: Launch, tokens: list[str]) -> Launch:
        flags = [
            f"agent.{name}={value}" for name in ("max_iterations", "runner") if (value := vars(self)[name]) is not None
        ]
        flags += [f"agent.goal={list(self.stop_at_goal)!r}"] if self.stop_at_goal else []
        names = ("rl_library", "algorithm", "num_envs", "device", "seed", "recipe")
        return launch.changed(**{name: vars(self)[name] for name in names}).with_tokens([*flags, *tokens])

    def _runs(self, start: "Start") -> list[tuple[str, "Start"]]:
        """Each with its setting. All are checked before the first begins."""
        runs = []
        for setting, seed in itertools.product(self.sweep or [""], self.seeds or [None]):
            launch = start.launch.changed(seed=seed).with_tokens(filter(None, _BETWEEN.split(setting)))
            launch.env_cfg(), launch.agent_cfg()
            runs.append((setting, dataclasses.replace(start, launch=launch)))
        return runs

    def _train_all(self, runs: list[tuple[str, "Start"]], device: str | None) -> int:
        from isogym.agents.seeds import summarize

        results, settings, errors = [], [], []
        while runs:
            outcomes = self._train_some([start for _, start in runs], device)
            ended, runs = zip(runs, outcomes, strict=False), runs[len(outcomes) :]
            for (setting, _), outcome in ended:
                errors += [outcome.error] if outcome.error else []
                if outcome.run and not outcome.error:
                    self._report(outcome, outcome.run.folder)
                    self._plotter.plot([outcome.run], outcome.run.folder / "learning_curve.png")
                    if not outcome.signal:
                        results.append((outcome, Play(outcome.run.folder, device=device).evaluate([])))
                        settings.append(setting)
            if signal := max(each.signal for each in outcomes):
                return 128 + signal
        if (self.seeds or self.sweep) and results:
            print(summarize(results, self.log_dir, settings if self.sweep else (), self._plotter.plot))
        if errors:
            raise IsogymError("\n".join(map(str, errors)))
        return 0

    def _train_some(self, starts: list["Start"], device: str | None) -> list["Outcome"]:
        """As many of the first as can go side by side, and then alone the one that could not."""
        from isogym.agents.lanes import MOST_LANES
        from isogym.agents.training import Outcome, Training, run_side_by_side

        project, trainings = self.log_project_name if self.logger == "wandb" else None, list[Training]()
        with contextlib.ExitStack() as opened:
            for start in starts[:MOST_LANES]:
                cfg = start.launch.agent_cfg()
                on_save = functools.partial(self._film, last=cfg.max_iterations, device=device)
                interval = None if self.stop_at_goal is None else self.goal_interval or cfg.save_interval
                training = Training(start, self.log_dir, project, self.visualizer_cfgs(), on_save, interval)
                trainings.append(opened.enter_context(training))
                if self.viz or not training.can_share:
                    break
            shared = len(trainings) - (not training.can_share)
            outcomes = list[Outcome]()
            for batch in filter(None, (trainings[:shared], trainings[shared:])):
                if not any(each.signal for each in outcomes):
                    run_side_by_side(batch)
                    outcomes += [each.outcome for each in batch]
        return outcomes

    def _report(self, outcome: "Outcome", path: Path) -> None:
        folder = shlex.quote(str(path))
        print(f"Saved iteration {outcome.iterations}, after {outcome.seconds:.1f} s in the training loop.")
        if outcome.signal:
            print(f"Interrupted. Go on with: isogym train --resume {folder}", file=sys.stderr)
            return
        if self.stop_at_goal is not None:
            print("It has met its goal." if outcome.has_met_goal else "It has not met its goal.")
        print(f"Play it with: isogym play --checkpoint {folder}")

    def _film(self, outcome: "Outcome", last: int, device: str | None) -> None:
        """In an env of its own, so that the run goes on as it would have."""
        import torch

        is_between = self.video_interval and outcome.iterations % self.video_interval == 0
        if (
            outcome.run
            and not outcome.signal
            and (is_between or (self.video and (outcome.has_met_goal or outcome.iterations == last)))
        ):
            path = outcome.run.folder / f"video_{outcome.iterations}.{self.video_format}"
            with torch.random.fork_rng():
                Play(outcome.run.folder, device=device, video=path, video_length=self.video_length).show([])
