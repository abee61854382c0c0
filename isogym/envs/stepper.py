"""Running an env's stages."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
import warp as wp

from isogym.envs.buffers import ObservationBuffers
from isogym.envs.edits import EditWatch
from isogym.envs.hooks import HookStages
from isogym.envs.managers.warp_hooks import WarpHooks
from isogym.envs.order import reset_stages, step_stages
from isogym.envs.preserve import other_rows_preserved
from isogym.envs.protocol import Env
from isogym.envs.stages import Stage, issue_each
from isogym.errors import ConfigError


class Stepper:
    """A step is one recorded sequence. The dispatcher makes graphs of it, around the torch code that none can hold."""

    def __init__(
        self,
        env: Env,
        hooks: WarpHooks,
        spaces: Mapping[str, Any],
        hook_stages: type[HookStages] = HookStages,
        edit: Callable[[list[Stage]], list[Stage]] = list,
    ) -> None:
        """`edit` takes the usual list of stages, and gives the one to run."""
        self._env, self._hooks, self._hook_stages, self._edit = env, hooks, hook_stages, edit
        self._dispatcher, self._clock = env.sim.dispatcher, hooks.context.clock
        self.actions = hooks.actions.torch.view(env.action_shape)
        self.torch_hooks: list[str] = []
        self.steps_in_a_graph: int | None = None
        """Set by a trainer that records steps, and asks `capture_obstacle` before each replay."""
        self.edits = EditWatch(lambda: env.cfg, lambda: hooks.context.cfg_readers(self.has_python_hooks()))
        self._resetting = env.sim.zeros(dtype=wp.bool)
        self._is_compiled = env.device == "cpu"  # where few cores would gain little by it
        self.allocate(spaces)

    def allocate(self, spaces: Mapping[str, Any]) -> None:
        """Make room for these observation groups."""
        self.buffers = ObservationBuffers(self._env.sim, spaces)
        self.final_observations = self.buffers.final.views()
        self._planned_for: tuple[list[str], bool, bool] | None = None
        self._has_callbacks, self._has_final = False, self._env.cfg.compute_final_obs

    @property
    def stages(self) -> list[Stage]:
        """Those of a step, in order. A stage that runs at each physics step is listed each time."""
        self._plan()
        return list(self._stages)

    def _plan(self) -> None:
        """List the stages, unless the hooks, the callbacks and `compute_final_obs` are as they were."""
        env, self._has_callbacks = self._env, bool(self._env.sim.physics_manager.step_callbacks())
        self._has_final = env.cfg.compute_final_obs
        if self._planned_for == (self.torch_hooks, self._has_callbacks, self._has_final):
            return
        if self._planned_for is None or self._planned_for[0] != self.torch_hooks:
            self.task = self._hook_stages(env, self._hooks, self.buffers, self.torch_hooks)
            self._reset = tuple(reset_stages(env, self.task, self._resetting))
            self._on_demand: dict[bool, tuple[Any, tuple[Stage, ...]]] = {}
        stages = self._edit(step_stages(env, self._hooks, self.task, self.buffers))
        if not (isinstance(stages, list | tuple) and all(isinstance(each, Stage) for each in stages)):
            raise ConfigError(f"_make_stages must return a list of Stage, got {stages!r}.")
        if hasattr(self, "_stages"):
            self._dispatcher.invalidate()
        self._stages, self._planned_for = stages, (list(self.torch_hooks), self._has_callbacks, self._has_final)

    def observations(self) -> dict[str, Any]:
        """The last ones, as views."""
        return self.buffers.slots[self.buffers.slot].views()

    def has_python_hooks(self) -> bool:
        return bool(self.torch_hooks or self._hooks.python_names())

    def capture_obstacle(self) -> str | None:
        """Why a step cannot be recorded into a graph around it now. Torch code takes some steps to be checked."""
        env = self._env
        self._plan()
        if callbacks := env.sim.physics_manager.step_callbacks():
            return f"these run in Python: {', '.join(each.name for each in callbacks)}"
        if obstacle := self._dispatcher.capture_obstacle(self._step, self.buffers.slot):
            return obstacle
        counts = None if self.steps_in_a_graph is None else functools.partial(self._next_counts, self.steps_in_a_graph)
        for block in self._dispatcher.blocks(self._step, self.buffers.slot):
            if not block.is_usual_at(counts):
                return f"{block.name} runs in Python at some step counts"
        if any(getattr(each, "wants_every_step", False) for each in env.sim.backends("visualizer")):
            return "a visualizer is recording each step"
        if self._hooks.first_cfg.divergence_dir is not None:
            return "divergence_dir takes a snapshot at each step"
        if not self._dispatcher.is_capturable:
            return f"no graph can hold a step of {env.sim.physics_manager.cfg.name}"
        return None if env.sim.cfg.capture else "sim.capture is off"

    def _next_counts(self, steps: int) -> range:
        return range(now := self._clock.read(), now + steps + 1)

    def sync(self) -> int:
        """What `step` does on the host. Call it before each replay of such a graph, which is stale if this changes."""
        self._clock.is_exact = False
        self._hooks.sync(is_replay=True)
        self.edits.check_at_times()
        self._env.sim.physics_manager.raise_faults()
        self._dispatcher.checks.raise_faults()
        self._hooks.divergence_causes.warn_once()
        self._env.sim.render(self._env.step_dt)
        return self._dispatcher.revision

    def step(self) -> None:
        """Take one step with the values in `actions`."""
        buffers, manager = self.buffers, self._env.sim.physics_manager
        buffers.slot ^= 1
        self._hooks.sync()
        self.edits.check_at_times()
        if self._has_callbacks or manager.step_callbacks() or self._has_final != self._env.cfg.compute_final_obs:
            self._plan()
        self._clock.steps += 1
        try:
            self._dispatcher.replay(self._step, buffers.slot)
        except BaseException:
            self._clock.is_exact = False
            raise
        manager.raise_faults()
        self._hooks.divergence_causes.warn_once()

    def _step(self, slot: int) -> None:
        with self.buffers.at(slot):
            issue_each(self._stages)

    def step_by_stage(self, run: Callable[[Stage, Callable[[], None]], object]) -> None:
        """A step with each stage as a sequence of its own, for timing: `run(stage, replay)` must call `replay()`."""
        self._plan()
        self.buffers.slot ^= 1
        self._hooks.sync()
        self._clock.steps += 1
        for stage in self._stages:
            run(stage, functools.partial(self._dispatcher.replay, self._issue_one, stage, self.buffers.slot))

    def _issue_one(self, stage: Stage, slot: int) -> None:
        with self.buffers.at(slot):
            stage.issue()

    def run(self, part: str) -> None:
        """Run one part of a step by itself, without the task's hooks. `WarpHooks.stages_of` names the parts."""
        self._dispatcher.replay(self._hooks.issue_part, part)

    def reset(self, mask: torch.Tensor) -> None:
        """Begin new episodes in these envs. The others keep their observations, and the state behind them."""
        self._plan()
        self._resetting.torch.copy_(mask)
        self.buffers.turn()
        self._hooks.sync()
        self.edits.check()
        if not self._is_compiled:
            self._compile()
        with self._dispatcher.torch_eagerly(), self._hooks.episodes.tallies.paused():
            self._dispatcher.replay(issue_each, self._reset)
            with self._others_preserved(mask):
                self._dispatcher.replay(self._issue_first_observations, self.task, self.buffers.slot)

    def _compile(self) -> None:
        self._is_compiled, slot = True, self.buffers.slot
        self._dispatcher.compile_together(
            functools.partial(self._step, slot),
            functools.partial(issue_each, self._reset),
            functools.partial(self._issue_first_observations, self.task, slot),
        )

    def _others_preserved(self, mask: torch.Tensor) -> contextlib.AbstractContextManager[None]:
        if not self.task.observes_in_torch or mask.all():
            return contextlib.nullcontext()
        return other_rows_preserved(mask, self._hooks.places)

    def _issue_first_observations(self, task: HookStages, slot: int) -> None:
        issue_each(task.observations(lambda: [self.buffers.slots[slot]], self._resetting))

    def observe(self, advance: bool) -> dict[str, Any]:
        """Observe all envs now, into buffers of this call's own."""
        self._plan()
        if advance not in self._on_demand:
            target = self.buffers.new()
            self._on_demand[advance] = target, tuple(self.task.observations(lambda: [target], is_dry=not advance))
        target, stages = self._on_demand[advance]
        with self._dispatcher.torch_eagerly():
            self._dispatcher.replay(issue_each, stages)
        return target.views()
