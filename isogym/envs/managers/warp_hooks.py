"""What an env does unless a task overrides a hook: its `WarpTask`, events and noise, and the episode bookkeeping."""

import copy
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import warp as wp

from isogym.envs import episodes
from isogym.envs.accelerations import StepAccelerations
from isogym.envs.buffers import Groups, unbounded
from isogym.envs.clock import StepClock
from isogym.envs.divergence_causes import DivergenceCauses
from isogym.envs.images import ImageStack, StackedImages
from isogym.envs.managers.binder import BoundEnv
from isogym.envs.managers.context import TermContext
from isogym.envs.managers.corruption import Corruption
from isogym.envs.managers.events import EventManager
from isogym.envs.snapshots.attributes import Place, is_users_object, task_places
from isogym.envs.stages import Stage, issue_each
from isogym.envs.warp_task import WarpTask, bind_arguments, result_type, rows_as
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, saved_fields, under

Targets = Callable[[], Sequence[Mapping[str, ProxyArray]]]
"""Gives the sets of arrays that observations go to. It is asked when a stage is recorded."""


@wp.func(inline=True)
def _flag(env: int, flags: wp.array[wp.bool]) -> bool:
    return flags[env]


class WarpHooks:
    """Each `issue_` method only sends calls to the dispatcher, so it can be recorded."""

    def __init__(self, env: BoundEnv, task: WarpTask, action_size: int | Callable[[], int]) -> None:
        self.env, self.task, self._run = env, task, env.sim.dispatcher.run
        self.context = TermContext(env, task.reward_terms(), action_size)
        self.episodes, self._resets_first = self.context.episodes, env.cfg.step_order == "reset_first"
        self.first_cfg = copy.copy(env.cfg)
        """For the fields that shape the step. It is recorded again at times, and must not take up a late edit then."""
        observed = task.observation_functions().items()
        given = [*vars(task).values(), *task.observation_functions().values()]
        self.context.warp_functions += [each for each in given if isinstance(each, wp.Function)]
        self._stacks = {
            group: ImageStack(each, env.scene) for group, each in observed if isinstance(each, StackedImages)
        }
        self._held = env.sim.zeros(dtype=wp.bool)
        self._has_started = False

    @property
    def actions(self) -> ProxyArray:
        return self.context.actions

    @property
    def clock(self) -> StepClock:
        return self.context.clock

    @property
    def holder(self) -> object:
        """The object that torch code gets as `env`."""
        return self.context.binder.env

    @cached_property
    def events(self) -> EventManager:
        return self.context.build("events", EventManager)

    @cached_property
    def divergence_causes(self) -> DivergenceCauses:
        return DivergenceCauses(self.env.sim)

    @cached_property
    def _accelerations(self) -> StepAccelerations:
        return StepAccelerations(self.env.sim, self.env.step_dt)

    @cached_property
    def action_noise(self) -> dict[str, Corruption]:
        """By agent. A lone agent is called "policy"."""
        return self._noise_models("action_noise_model")

    @cached_property
    def observation_noise(self) -> dict[str, Corruption]:
        """By group."""
        return self._noise_models("observation_noise_model")

    def _noise_models(self, field: str) -> dict[str, Corruption]:
        cfgs = self.context.binder.cfgs(field)
        if not isinstance(cfgs, Mapping):
            return {} if cfgs is None else {"policy": Corruption(self.context, field, cfgs)}
        return {name: Corruption(self.context, f"{field}.{name}", cfg) for name, cfg in cfgs.items() if cfg is not None}

    def _noises(self) -> list[Corruption]:
        return [*self.action_noise.values(), *self.observation_noise.values()]

    def provides(self, hook: str) -> bool:
        return bool(getattr(self.task, hook))

    def observes_in_torch(self) -> bool:
        return False

    def python_names(self) -> list[str]:
        """Of its parts that are written in torch."""
        return [*self.context.torch_parts]

    def sync(self, is_replay: bool = False) -> None:
        """Bring the device up to date with the cfg. With `is_replay`, steps may have run that Python did not count."""
        self.context.sync()

    def bind_terms(self) -> None:
        """Apart from `__init__`, because a torch term may ask the env for any of this."""
        _ = self.events, self._noises()

    def start_up(self, envs: ProxyArray) -> None:
        """These envs have just been seeded."""
        self.sync()
        self._held.torch.copy_(envs.torch)
        self.events.seed(self._held)
        binder = self.context.binder
        if binder.applies_startup and (binder.repeats_startup or not self._has_started):
            with self.env.sim.dispatcher.torch_eagerly():
                self.env.sim.dispatcher.replay(self.events.issue, "startup", self._held)
        self._has_started = True

    def saved_arrays(self) -> Saved:
        record = self.episodes.state
        arrays = under("episode", saved_fields(record, "length", "terminated", "truncated", "running_return"))
        arrays |= under("statistics", saved_fields(record, "running_terms", "last_return", "last_length"))
        for group, stack in self._stacks.items():
            arrays |= under(f"images/{group}", stack.saved_arrays())
        return arrays | {"actions": self.actions} | self.events.saved_arrays()

    def users_objects(self) -> dict[str, object]:
        """Those besides the env whose attributes a snapshot keeps."""
        return {path: each for path, each in self.context.torch_parts.items() if is_users_object(each)}

    def places(self) -> dict[str, Place]:
        """The arrays and numbers that the task keeps on the env and on those objects."""
        return task_places(self.context.envs, self.users_objects(), self.context.binder.skipped())

    def scheduled_cfgs(self) -> dict[str, object]:
        """Those whose numbers a curriculum may change."""
        return {}

    def lookup(self, name: str) -> Any:
        return self.context.lookup(name)

    # The stages.

    def _parts(self) -> dict[str, Callable[[], list[Stage]]]:
        def one(name: str, issue: Callable[[], None], reads: str, writes: str, is_needed: object = True) -> Any:
            return lambda: [Stage(name, issue, tuple(reads.split()), tuple(writes.split()))] if is_needed else []

        def keeping(function: Any) -> Callable[[], None]:
            return functools.partial(self.issue_bookkeeping, function)

        once = self.first_cfg.updates_once_a_step
        apply = one("apply actions", self.issue_apply_action, "state", "targets", self.task.apply_action)
        return {
            "actions": one("actions", self.issue_pre_physics_step, "actions", "targets", self.task.pre_physics_step),
            "apply": apply,
            "apply again": apply,
            "begin physics": one("keep velocities", lambda: self._accelerations.issue_begin(), "state", "", once),
            "end physics": one("accelerations", lambda: self._accelerations.issue_end(), "state", "state", once),
            "count": one("count", keeping(episodes.count_step), "length", "length"),
            "dones": one("terminations", self.issue_dones, "state length", "terminated truncated"),
            "mark": one("mark done", keeping(episodes.mark_done), "terminated truncated diverged", "done"),
            "rewards": one("rewards", self.issue_rewards, "state actions terminated", "reward"),
            "success": one("success", self.issue_success, "state terminated", "success"),
            "advance": one("advance frames", self.issue_between_steps, "", "history", self._stacks),
            "remember": list,
            "commands": list,
            "torch commands": list,
            "intervals": lambda: self.events.interval_stages(),
            "close": one("statistics", keeping(episodes.close_step), "reward done success", "log"),
        }

    def stages_of(self, part: str) -> list[Stage]:
        """Of "actions", "apply", "apply again" (before a later physics step), "begin physics", "end physics", "count",
        "dones", "mark", "rewards", "success", "advance", "remember", "commands", "torch commands", "intervals"
        or "close"."""
        if part not in (parts := self._parts()):
            raise unknown_name("part of a step", part, parts)
        return parts[part]()

    def curriculum_stages(self, envs: ProxyArray) -> list[Stage]:
        return []

    def reset_stages(self, envs: ProxyArray) -> list[Stage]:
        scene = self.env.scene
        clear = Stage("reset sensors", lambda: scene.reset(env_mask=envs), ("done",), ("sensors",))
        begin = Stage("begin episode", lambda: self._issue_begin(envs), ("done",), ("length", "actions"))
        if self._resets_first:  # so a reset's terms still see the episode that has ended
            return [*self.curriculum_stages(envs), clear, *self._renewal_stages(envs), begin]
        return [clear, begin, *self._renewal_stages(envs)]

    def _renewal_stages(self, envs: ProxyArray) -> list[Stage]:
        stages = self.events.stages("reset", envs)
        if self.task.reset:
            stages.append(Stage("reset", lambda: self._issue(self.task.reset, where=envs), ("done",), ("state",)))
        stages += [self._refresh_stage(envs)] if stages else []
        parts: list[Any] = [self.events, *self._noises()]
        return stages + [stage for part in parts for stage in part.reset_stages(envs)]

    def _refresh_stage(self, envs: ProxyArray) -> Stage:
        return Stage("refresh", lambda: self.env.scene.refresh(envs), ("state",), ("state",))

    def observation_stages(self, targets: Targets, where: ProxyArray | None, is_dry: bool) -> list[Stage]:
        name = "final_obs" if is_dry else "observations"
        label = name if is_dry or where is None else "observations after reset"
        return [Stage(label, lambda: self.issue_observations(*targets(), where=where), ("state",), (name,))]

    # What they issue.

    def issue_part(self, part: str) -> None:
        issue_each(self.stages_of(part))

    def _issue(self, function: Any, *outputs: Any, where: ProxyArray | None = None) -> None:
        if function is not None:
            self._run(function, *bind_arguments(function, self.lookup), outputs=outputs, where=where)

    def issue_pre_physics_step(self) -> None:
        self._issue(self.task.pre_physics_step)

    def issue_apply_action(self) -> None:
        self._issue(self.task.apply_action)

    def issue_dones(self) -> None:
        record = self.episodes
        self._issue(self.task.terminated or episodes.never, record.terminated)
        if self.first_cfg.has_time_limit:
            self._run(episodes.timed_out, record.state, self.env.max_episode_length, outputs=[record.truncated])
        else:
            self._run(episodes.never, outputs=[record.truncated])

    def issue_rewards(self) -> None:
        record = self.episodes
        if record.term_names:
            self._issue(self.task.rewards, rows_as(record.terms, result_type(self.task.rewards)))
            self._run(episodes.sum_terms, record.state, outputs=[record.reward])
        else:
            self._issue(self.task.rewards, record.reward)

    def issue_success(self) -> None:
        if self.task.success:
            self._issue(self.task.success, self.episodes.success)
        else:
            self._run(episodes.survived, self.episodes.state, outputs=[self.episodes.success])

    def issue_between_steps(self) -> None:
        """After the rewards, and before the observations."""
        for stack in self._stacks.values():
            stack.issue_step()

    def issue_bookkeeping(self, function: Any) -> None:
        self._run(function, self.episodes.state)

    def _issue_begin(self, envs: ProxyArray) -> None:
        self._run(episodes.begin_episode, self.episodes.state, self.actions, where=envs)
        for stack in self._stacks.values():
            stack.issue_reset(envs)

    def issue_reset(self, envs: ProxyArray) -> None:
        if envs is not self.episodes.done:  # torch terms may select other envs into the mask that was given
            self._run(_flag, envs, outputs=[self._held])
            envs = self._held
        issue_each(self.reset_stages(envs))

    def issue_observations(self, *targets: Mapping[str, ProxyArray], where: ProxyArray | None = None) -> None:
        """Write each group to its array in every one of `targets`."""
        sizes = {group: math.prod(shape) for group, shape in self._observed_shapes().items()}
        expected = {group: math.prod(array.shape[1:]) for group, array in targets[0].items()}
        if sizes != expected:
            raise ConfigError(f"The task observes {sizes}, but observation_space and state_space say {expected}.")
        for group, function in self.task.observation_functions().items():
            arrays = [target[group] for target in targets]
            if group in self._stacks:
                self._stacks[group].issue(arrays, where)
            else:
                self._issue(function, *(rows_as(each, result_type(function)) for each in arrays), where=where)

    def _observed_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            group: self._stacks[group].shape if group in self._stacks else (result_type(function)._length_,)
            for group, function in self.task.observation_functions().items()
        }

    def observation_spaces(self) -> dict[str, Any]:
        """Of its own observations."""
        return {group: unbounded(shape) for group, shape in self._observed_shapes().items()}

    @cached_property
    def own_observations(self) -> Groups:
        """Where its observations go when a torch hook builds on them."""
        return Groups(self.env.sim, self.observation_spaces())

    def issue_own_observations(self) -> None:
        issue_each(self.observation_stages(lambda: [self.own_observations.arrays], None, is_dry=False))
