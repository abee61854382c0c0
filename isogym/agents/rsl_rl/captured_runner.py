"""rsl_rl's on-policy runner, with each iteration replayed as two CUDA graphs."""

import collections
import logging
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import torch
from rsl_rl.algorithms import PPO, Distillation
from rsl_rl.utils import raise_if_nonfinite, resolve_callable
from torch import Tensor

from isogym.agents.graphs import Graph, own_stream
from isogym.agents.rsl_rl.capturable import STATISTICS, Stage, UncapturableError
from isogym.agents.rsl_rl.captured_distillation import CapturedDistillation
from isogym.agents.rsl_rl.captured_ppo import CapturedPPO
from isogym.agents.rsl_rl.fused import LEAST_CAPABILITY, missing_tools
from isogym.agents.rsl_rl.pixels.distillation import PixelDistillation
from isogym.agents.rsl_rl.runners import StockRunner
from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper
from isogym.errors import ConfigError, UnsupportedError

logger = logging.getLogger("isogym")
_LASTING = 3
"""Rollouts in a row."""
_OF_THE_UPDATE_ALONE = ("desired_kl", "entropy_coef", "clip_param", "num_learning_epochs")
"""A stage that changes only these keeps the rollout's graph, which is the slower to record."""


class CapturedRunner(StockRunner):
    """Takes the place of `OnPolicyRunner` or `DistillationRunner`, with the same settings, logs and checkpoints.

    One graph holds the rollout, policy and env together, and one the update. Where some of the env's step runs in
    Python, the policy and the rest of the step replay around it. On the CPU, the same code runs without graphs.
    """

    alg: Any
    """rsl_rl's algorithm, in a form that graphs can hold. It has the models and the optimiser."""
    env: RslRlVecEnvWrapper
    """The env that it trains in."""
    _algorithms: dict[type, Any] = {
        PPO: CapturedPPO,
        Distillation: CapturedDistillation,
        PixelDistillation: PixelDistillation,
    }

    def __init__(
        self, env: RslRlVecEnvWrapper, train_cfg: dict[str, Any], log_dir: str | None = None, device: str | None = None
    ) -> None:
        if not isinstance(env, RslRlVecEnvWrapper) or str(device or env.device) not in (env.device, env.device[:4]):
            raise UncapturableError("CapturedRunner takes an RslRlVecEnvWrapper, and learns on that env's device.")
        if (captured := self._algorithms.get(resolve_callable(train_cfg["algorithm"]["class_name"]))) is None:
            raise UncapturableError(
                "CapturedRunner trains with rsl_rl's own PPO or Distillation. Use OnPolicyRunner for any other."
            )
        algorithm = train_cfg["algorithm"] | {"class_name": f"{captured.__module__}:{captured.__name__}"}
        super().__init__(env, train_cfg | {"algorithm": algorithm}, log_dir, env.device)
        self._observations = env.get_observations().clone()
        self._stages: dict[str, tuple[object, Stage]] = {}
        self._obstacles = collections.Counter[str]()
        self._reported: set[str] = set()
        env.unwrapped.stepper.steps_in_a_graph = self.cfg["num_steps_per_env"]
        self._stream = None if self.device == "cpu" else own_stream(self.device)
        self.is_reported: Callable[[int], bool] = lambda iteration: True
        """An iteration that is not gets no callbacks, log or checkpoint, and so does not wait for the GPU."""

    def _graph(self, stage: Stage) -> Stage:
        return Graph(stage, self._stream) if self._stream else stage

    def _run(self, name: str, frozen: object, stage: Stage, *arguments: Tensor) -> dict[str, Tensor]:
        """Records `stage` again whenever `frozen`, the host's values that its graph holds, has changed."""
        if name not in self._stages or self._stages[name][0] != frozen:
            self._stages[name] = frozen, self._graph(stage)
        return self._stages[name][1](*arguments)

    def _settings(self, without: Collection[str] = _OF_THE_UPDATE_ALONE) -> list[object]:
        values = [value for name, value in vars(self.alg).items() if name not in without]
        return [value for value in values if isinstance(value, int | float | str | None)]

    def _collect(self) -> dict[str, Tensor]:
        return self.alg.collect(self.env, self._observations)

    def _roll_out(self) -> dict[str, Tensor]:
        revision = None if self.env.capture_obstacle() else self.env.unwrapped.stepper.sync()
        # Asked again, as a schedule that has just run may have changed a value that captured code reads.
        if not (obstacle := self.env.capture_obstacle()):
            self._obstacles.clear()
            return self._run("rollout", (revision, self.env.clip_actions, self._settings()), self._collect)
        self._report(obstacle)
        return self.alg.collect(self.env, self._observations, self._run_segment)

    def _run_segment(self, name: str, stage: Stage, *arguments: Tensor) -> dict[str, Tensor]:
        return self._run(name, self._settings(), stage, *arguments)

    def _report(self, obstacle: str) -> None:
        """Once, and only when it lasts: torch code runs in Python while it is being checked."""
        self._obstacles[obstacle] += 1
        if self._obstacles[obstacle] == _LASTING and self.device != "cpu" and obstacle not in self._reported:
            self._reported.add(obstacle)
            logger.info("The rollout replays in segments, and not as one graph, because %s.", obstacle)

    def record(self) -> None:
        """Load the GPU's libraries and record the graphs now, in two iterations that are then undone.

        `learn` would do so by itself, in its first two. This resets the env.
        """
        env, alg = self.env.unwrapped, self.alg
        if self.is_distributed or self.env.capture_obstacle():
            return
        curriculum, saved = env.curriculum_state(), {id(each): each.detach().clone() for each in alg.learned_tensors()}
        alg.train_mode()
        for _ in range(2):
            self._roll_out()
            self._update()
        for each in alg.learned_tensors():  # the optimiser makes its own at its first step, as zeros
            each.data.copy_(saved.get(id(each), torch.zeros(())))
        env.load_curriculum_state(curriculum)
        self.env.reset()
        env.episodes.collect()

    def _update(self) -> Tensor:
        settings = self._settings(without=())
        return self._run("update", settings, self.alg.optimize, *self.alg.update_arguments())["report"]

    def learn(self, num_learning_iterations: int, init_at_random_ep_len: bool = False) -> None:
        """Train for this many more iterations. `init_at_random_ep_len` spreads the envs over their episodes first."""
        for _ in self.turns(num_learning_iterations, init_at_random_ep_len):
            pass

    def turns(self, num_learning_iterations: int, init_at_random_ep_len: bool = False) -> Iterator[None]:
        """`learn`, which pauses when it has given the GPU an iteration, so that another run can be given work."""
        if not getattr(self.alg, "teacher_loaded", True):
            raise ConfigError("Distillation needs a teacher. Load one first.")
        if init_at_random_ep_len:
            self.env.episode_length_buf = torch.randint_like(self.env.episode_length_buf, self.env.max_episode_length)
        self._observations.copy_(self.env.get_observations())
        self.alg.train_mode()
        if self.is_distributed:
            self.alg.broadcast_parameters()
        self.logger.init_logging_writer()
        last: int | None = self.current_learning_iteration
        first = 0 if last is None else last + 1
        iterations = range(first, first + num_learning_iterations)
        try:
            for iteration in iterations:
                yield from self._iterate(iteration, iterations)
        except BaseException:
            self.logger.abort_logging_writer()
            raise
        finally:
            self.env.keep_observations(self._observations)
            if self.is_distributed:
                self._stages.clear()  # a process group cannot end while a graph holds its collectives
        self.logger.stop_logging_writer()

    def _iterate(self, iteration: int, iterations: range) -> Iterator[None]:
        began = time.perf_counter()
        nonfinite = self._roll_out()
        if iteration != iterations[-1] and not self.is_reported(iteration):
            self._update()
            self.current_learning_iteration = iteration
            yield
            return
        if self.logger.writer is not None:
            self._log_rollout()
            raise_if_nonfinite(nonfinite)  # it waits for the device, so that the two times are true
        collected = time.perf_counter()
        row = torch.cat([self._update(), torch.stack([*nonfinite.values()]).any()[None]])
        yield
        *report, is_broken = row.tolist()
        if is_broken:
            raise_if_nonfinite(nonfinite)
        times = collected - began, time.perf_counter() - collected

        losses = dict(zip(self.alg.losses, report, strict=False))
        statistics = dict(zip(STATISTICS, report[len(losses) :], strict=True))
        self.current_learning_iteration = iteration
        for callback in self.iteration_callbacks:
            callback(self, iteration, losses, statistics)
        self.logger.log(iteration, iterations.start, iterations.stop, *times, losses, statistics)
        if self.logger.writer is not None and (
            iteration % self.cfg["save_interval"] == 0 or iteration == iterations[-1]
        ):
            self.save(str(Path(self.logger.log_dir, f"model_{iteration}.pt")))

    def _log_rollout(self) -> None:
        extras = {"log": self.env.rollout_log()}
        for dones, rewards in zip(self.alg.storage.dones, self.alg.env_rewards, strict=True):
            self.logger.process_env_step(dones, extras, {"Training/mean_reward": rewards})
            extras = {}

    def load(self, *arguments: Any, **options: Any) -> Any:
        """Read a checkpoint, as rsl_rl's runners do. The graphs are then recorded again."""
        self._stages.clear()  # loading replaces the optimiser's tensors
        return super().load(*arguments, **options)


class FusedRunner(CapturedRunner):
    """The same algorithm, for plain MLPs on CUDA: its products are in float16, in a few Triton kernels."""

    def __init__(self, env: RslRlVecEnvWrapper, *arguments: Any, **options: Any) -> None:
        if missing := missing_tools():
            raise UnsupportedError(f"The fused runner needs {missing}.")
        if env.device != "cpu" and torch.cuda.get_device_capability(env.device) < LEAST_CAPABILITY:
            raise UnsupportedError("The fused runner needs Triton, for which this GPU is too old.")
        from isogym.agents.rsl_rl.fused.ppo import FusedPPO

        self._algorithms = {PPO: FusedPPO}
        super().__init__(env, *arguments, **options)
