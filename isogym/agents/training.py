"""One training run, with any library: its env, its folder, its checkpoints and its end."""

import contextlib
import functools
import logging
import math
import secrets
import shlex
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import torch

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.curves import plot_curves
from isogym.agents.goals import Judge
from isogym.agents.interrupts import Interrupts
from isogym.agents.lanes import Lane
from isogym.agents.learner import is_finite, learner_type, tensor_cores
from isogym.agents.progress import Progress
from isogym.agents.ranks import current_ranks
from isogym.agents.resuming import with_new_rates, without_overruled
from isogym.agents.runs import Run, describe, new_folder
from isogym.errors import ConfigError, IsogymError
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
    repeats: dict[str, Any] | None = None
    """The description of the run that this one is meant to repeat."""

    @property
    def iterations(self) -> int:
        """How many are done already."""
        return self.source.infos["iterations"] if self.source and self.resume else 0

    @property
    def origin(self) -> str | None:
        """The checkpoint that the run's first iteration began from."""
        if self.source and self.resume:
            return self.source.infos["started_from"]
        return str(self.source.path.resolve()) if self.source else None

    def history(self) -> dict[str, Any]:
        """For the run's description: which weights it started from, and at which iterations it was resumed."""
        source, origin, resumed_at = self.source, None, []
        if source and self.resume:
            origin, resumed_at = source.infos.get("origin"), [*source.infos.get("resumed_at", ()), self.iterations]
        elif source:
            origin = {"iterations": source.infos["iterations"], "sha256": source.sha256}
        return {"started_from": self.origin, "origin": origin, "resumed_at": resumed_at}

    def require_same_library(self) -> None:
        """Raises a `ConfigError` if another library trained the `source`."""
        if self.source and (was := self.source.launch.rl_library) != (now := self.launch.with_agent().rl_library):
            raise ConfigError(f"{self.source.path} was trained with {was}, not {now}.")


@dataclass
class Outcome:
    """How far a run has come, and why it ended."""

    run: Run | None
    """None on every rank but the first."""
    iterations: int
    seconds: float = 0.0
    """In the training loop."""
    signal: int = 0
    """The one that ended the run early."""
    has_met_goal: bool = False
    error: IsogymError | None = None
    """What ended the run, if its learning went non-finite."""


OnSave = Callable[[Outcome], None]


class _Stopped(Exception):
    pass


def train(
    start: Start,
    log_dir: Path,
    wandb_project: str | None = None,
    visualizers: Sequence[Any] = (),
    on_save: OnSave = lambda outcome: None,
) -> Outcome:
    """The first rank alone shows the `visualizers`, and calls `on_save` after each checkpoint."""
    with Training(start, log_dir, wandb_project, visualizers, on_save) as training:
        run_side_by_side([training])
    if training.outcome.error:
        raise training.outcome.error
    if run := training.outcome.run:
        plot_curves([run], run.folder / "learning_curve.png")
    return training.outcome


class Training(contextlib.ExitStack):
    """A run that is ready to begin. Its policy is judged every `goal_interval` iterations, off the loop's clock."""

    def __init__(
        self,
        start: Start,
        log_dir: Path,
        wandb_project: str | None = None,
        visualizers: Sequence[Any] = (),
        on_save: OnSave = lambda outcome: None,
        goal_interval: int | None = None,
        judge: Callable[[Run, dict[str, Any]], bool] | None = None,
    ) -> None:
        """`judge` takes the learner's state, and says whether to stop. By default, when the cfg's `goal` is met."""
        super().__init__()
        launch, source = start.launch.with_agent(), start.source
        start.require_same_library()
        launch = without_overruled(launch, source) if source else launch
        self._cfg, env_cfg, self._on_save = launch.agent_cfg(), launch.env_cfg(), on_save
        self.ranks = ranks = current_ranks(env_cfg.sim.device)
        seed = ranks.largest(secrets.randbits(31)) if env_cfg.seed is None else env_cfg.seed
        own = launch.again(env_cfg.scene.num_envs, ranks.device, ranks.seed(seed, start.iterations))
        self.lane, self.outcome = Lane(ranks.device), Outcome(None, start.iterations)
        self._goal_interval, self._last_judged = goal_interval, start.iterations
        with contextlib.ExitStack() as opened, self.lane.drawing():
            self.env = env = opened.enter_context(own.make_env(visualizers=() if ranks.rank else visualizers))
            if goal_interval and ranks.rank == 0:
                self._judge = judge or opened.enter_context(Judge(own, self._cfg.goal)).is_met_by
            torch.manual_seed(env.np_random_seed)
            if source and start.resume:
                env.load_curriculum_state(source.infos["curriculum"])
                source = with_new_rates(source, self._cfg)
            self.learner = learner_type(launch.rl_library)(env, self._cfg, source, resume=start.resume)
            # Out of step with each other, the envs show the whole of an episode in every rollout.
            env.episode_length_buf = torch.randint_like(env.episode_length_buf, env.max_episode_length)
            if ranks.rank == 0:
                launch = launch.again(env.num_envs, env_cfg.sim.device, seed).naming_physics()
                self.outcome.run = self._new_run(launch, start, log_dir)
                self._progress = opened.enter_context(Progress(env, self.outcome.run, start.iterations, wandb_project))
            self.push(opened.pop_all())

    @property
    def can_share(self) -> bool:
        """Whether other runs may go beside it. Other engines than ours have streams and state of their own."""
        return self.learner.takes_turns and self.ranks.count == 1 and self.env.cfg.sim.physics.name == "fused"

    def _new_run(self, launch: Launch, start: Start, log_dir: Path) -> Run:
        env, ranks = self.env, self.ranks
        description = describe(
            launch,
            seed=launch.seed,
            device=ranks.device,
            ranks=ranks.count,
            steps_per_iteration=self._cfg.num_steps_per_env * env.num_envs * ranks.count,
            trainer=self.learner.description,
            goal_interval=self._goal_interval,
            **start.history(),
        )
        if start.repeats and (reasons := list(_reasons_to_differ(start.repeats, description))):
            logging.getLogger("isogym").warning("This will not repeat that run exactly: %s.", "; ".join(reasons))
        run = Run(start.folder or new_folder(log_dir, launch.task), description)
        run.write_description()
        batch = f"{ranks.count} ranks of " * (ranks.count > 1) + f"{env.num_envs} envs on {env.cfg.sim.physics.name}"
        recipe = f", with the {launch.recipe} recipe" if launch.recipe else ""
        print(f"{launch.task}, {batch} and {env.device}: {self.learner.description}{recipe}", file=sys.stderr)
        return run

    def turns(self, interrupts: Interrupts, clock: "_Clock") -> Generator[None, None, None]:
        report = functools.partial(self._after_iteration, interrupts, clock)
        self._began = clock.read()
        with contextlib.suppress(_Stopped):
            yield from self.learner.turns(self._cfg.max_iterations - self.outcome.iterations, report)
        self.outcome.seconds = clock.read() - self._began

    def _after_iteration(self, interrupts: Interrupts, clock: "_Clock", scalars: dict[str, float]) -> None:
        outcome, cfg = self.outcome, self._cfg
        # The envs take a NaN action in their stride, so nothing else would end such a run.
        if broken := [name for name, value in scalars.items() if name.startswith("Loss") and not math.isfinite(value)]:
            self._fail(broken[0])
        outcome.iterations += 1
        if not scalars:
            return
        outcome.signal = self.ranks.largest(interrupts.received)
        if outcome.run:
            with _resumable(outcome.run):
                self._progress.report(outcome.iterations - 1, scalars)
        is_last = outcome.iterations == cfg.max_iterations
        if self._goal_interval and (is_last or outcome.iterations >= self._last_judged + self._goal_interval):
            outcome.seconds = clock.read() - self._began
            with clock.stopped():
                self._last_judged = outcome.iterations
                is_met = outcome.run and self._judge(outcome.run, self.learner.state())
                outcome.has_met_goal = bool(self.ranks.largest(int(bool(is_met))))
        is_stopped = outcome.signal or outcome.has_met_goal
        if is_stopped or is_last or outcome.iterations % cfg.save_interval == 0:
            self._save(clock)
        if is_stopped:
            raise _Stopped

    def _save(self, clock: "_Clock") -> None:
        outcome, state = self.outcome, self.learner.state()
        if not is_finite(state):  # the last gradient step comes after the last loss
            self._fail("A weight")
        if outcome.run:
            with _resumable(outcome.run):
                self._progress.flush()
                outcome.run.save(state, outcome.iterations, self.env.curriculum_state())
            with clock.stopped():
                self._on_save(outcome)

    def _fail(self, what: str) -> NoReturn:
        outcome = self.outcome
        where = f" of {outcome.run.folder}" if outcome.run else ""
        outcome.error = IsogymError(
            f"{what} is not finite in iteration {outcome.iterations}{where}. The checkpoints are whole."
        )
        raise _Stopped


@contextlib.contextmanager
def _resumable(run: Run) -> Iterator[None]:
    """Around writing to the run's folder, which fails when the disk is full."""
    try:
        yield
    except ConfigError as error:
        error.add_note(f"The checkpoints are whole. Go on with: isogym train --resume {shlex.quote(str(run.folder))}")
        raise


def _reasons_to_differ(first: dict[str, Any], again: dict[str, Any]) -> Iterator[str]:
    """What no setting can make the same in two runs, from their descriptions."""
    if resumed_at := first.get("resumed_at"):
        yield f"it was resumed after iteration {', '.join(map(str, resumed_at))}, and this one takes its last settings"
    for name in ("device", "ranks", "trainer"):
        if first.get(name, again[name]) != again[name]:
            yield f"its {name} was {first[name]}, and is now {again[name]}"
    for name, version in first.get("versions", {}).items():
        if again["versions"].get(name, version) != version:
            yield f"it ran on {name} {version}, and this is {again['versions'][name]}"


class _Clock:
    def __init__(self) -> None:
        self._began = time.perf_counter()

    def read(self) -> float:
        return time.perf_counter() - self._began

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        before = self.read()
        yield
        self._began += self.read() - before


def run_side_by_side(trainings: Sequence[Training]) -> None:
    """While Python tends one run, the GPU works on the others. Each ends as it would have alone."""
    device = trainings[0].env.device

    def let_the_iteration_end() -> None:
        for training in trainings:
            for visualizer in training.env.sim.backends("visualizer"):
                visualizer.may_hold_back = False

    _wait_for(device)
    with Interrupts(let_the_iteration_end) as interrupts, tensor_cores(device), contextlib.ExitStack() as opened:
        clock = _Clock()
        going = {
            each.lane: opened.enter_context(contextlib.closing(each.turns(interrupts, clock))) for each in trainings
        }
        while going:
            for lane, turns in list(going.items()):
                with lane.running() if len(trainings) > 1 else lane.drawing():
                    if next(turns, _Stopped) is _Stopped:
                        del going[lane]
    _wait_for(device)


def _wait_for(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)
