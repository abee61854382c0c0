"""`isogym train`."""

import dataclasses
import functools
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from isogym.cli.play import Play
from isogym.cli.showing import Showing
from isogym.configs.checks import require_count
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch

if TYPE_CHECKING:
    from isogym.agents.training import Outcome, Start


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
    """ppo or distillation with rsl_rl; ppo, sac, mappo or ippo with skrl."""
    runner: Literal["fused", "captured", "stock"] | None = None
    """For rsl_rl's PPO: captured replays each iteration as CUDA graphs, and fused adds kernels in bfloat16."""
    num_envs: int | None = None
    """For each rank. By default, 4,096 on CUDA and 1,024 on the CPU."""
    device: str | None = None
    """cpu, cuda or cuda:N. By default, CUDA where there is one."""
    seed: int | None = None
    """By default, a random one, which run.json records."""
    seeds: tuple[int, ...] = ()
    """A run for each, and then their mean and spread."""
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

    def run(self, tokens: list[str]) -> int:
        self._check()
        if self.task and not (self.resume is not None or self.config or self.checkpoint):
            self._adjusted(Launch(self.task), tokens).agent_cfg()  # refuses a mistyped name before the slow imports
        from isogym.agents.progress import require_wandb
        from isogym.agents.ranks import joined

        start = self._start()
        start = dataclasses.replace(start, launch=self._adjusted(start.launch, tokens))
        device = start.launch.env_cfg().sim.device
        for seed in self.seeds:
            start.launch.changed(seed=seed).env_cfg()
        if self.logger == "wandb":
            require_wandb()
        if start.iterations >= start.launch.agent_cfg().max_iterations:
            print(f"That run has ended, after {start.iterations} iterations. To go on, raise --max_iterations.")
            return 0
        with joined(device):
            return self._train_each_seed(start, device)

    def _check(self) -> None:
        self.check_showing()
        require_count(video_interval=1 if self.video_interval is None else self.video_interval)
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
        return start

    def _adjusted(self, launch: Launch, tokens: list[str]) -> Launch:
        flags = [
            f"agent.{name}={value}" for name in ("max_iterations", "runner") if (value := vars(self)[name]) is not None
        ]
        names = ("rl_library", "algorithm", "num_envs", "device", "seed")
        return launch.changed(**{name: vars(self)[name] for name in names}).with_tokens([*flags, *tokens])

    def _train_each_seed(self, start: "Start", device: str | None) -> int:
        from isogym.agents.seeds import summarize
        from isogym.agents.training import train

        results = []
        for seed in self.seeds or [None]:
            own = dataclasses.replace(start, launch=start.launch.changed(seed=seed))
            project = self.log_project_name if self.logger == "wandb" else None
            on_save = functools.partial(self._film, last=own.launch.agent_cfg().max_iterations, device=device)
            outcome = train(own, self.log_dir, project, self.visualizer_cfgs(), on_save)
            if outcome.run:
                folder = shlex.quote(str(outcome.run.folder))
                print(f"Saved iteration {outcome.iterations}, after {outcome.seconds:.1f} s in the training loop.")
                if outcome.signal:
                    print(f"Interrupted. Go on with: isogym train --resume {folder}", file=sys.stderr)
                else:
                    print(f"Play it with: isogym play --checkpoint {folder}")
                    results.append((outcome, Play(outcome.run.folder, device=device).evaluate([])))
            if outcome.signal:
                return 128 + outcome.signal
        if self.seeds and results:
            print(summarize(results, self.log_dir))
        return 0

    def _film(self, outcome: "Outcome", last: int, device: str | None) -> None:
        """In an env of its own, so that the run goes on as it would have."""
        import torch

        is_between = self.video_interval and outcome.iterations % self.video_interval == 0
        if outcome.run and not outcome.signal and (is_between or (self.video and outcome.iterations == last)):
            path = outcome.run.folder / f"video_{outcome.iterations}.{self.video_format}"
            with torch.random.fork_rng():
                Play(outcome.run.folder, device=device, video=path, video_length=self.video_length).show([])
