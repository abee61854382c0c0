"""An env's default hooks, made of its managers."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import torch
import warp as wp

from isogym.assets import restore_default_state
from isogym.envs.managers.actions import ActionManager
from isogym.envs.managers.binder import BoundEnv
from isogym.envs.managers.commands import CommandManager
from isogym.envs.managers.events import CurriculumManager
from isogym.envs.managers.observations import ObservationManager
from isogym.envs.managers.outcomes import RewardManager, TerminationManager
from isogym.envs.managers.terms import TorchTerm, WarpTerm, bind_term
from isogym.envs.managers.warp_hooks import Targets, WarpHooks
from isogym.envs.snapshots.attributes import is_users_object
from isogym.envs.stages import Stage
from isogym.envs.warp_task import WarpTask
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved

M = TypeVar("M")


@wp.func(inline=True)
def _grow(env: int, age: wp.array[int]) -> None:
    age[env] = age[env] + 1


@wp.func(inline=True)
def _remember(env: int, actions: wp.array2d[float], previous: wp.array2d[float]) -> None:
    for index in range(actions.shape[1]):
        previous[env, index] = actions[env, index]


@wp.func(inline=True)
def _forget(env: int, previous: wp.array2d[float], age: wp.array[int]) -> None:
    age[env] = 0
    for index in range(previous.shape[1]):
        previous[env, index] = 0.0


def _manager(field: str, kind: Callable[..., M]) -> "cached_property[M]":
    return cached_property(lambda hooks: hooks.context.build(field, kind))


class TermHooks(WarpHooks):
    """Each manager is built when it is first read."""

    action_manager = _manager("actions", ActionManager)
    commands = _manager("commands", CommandManager)
    terminations = _manager("terminations", TerminationManager)
    rewards = _manager("rewards", RewardManager)
    curriculum = _manager("curriculum", CurriculumManager)
    observations = _manager("observations", ObservationManager)

    def __init__(self, env: BoundEnv, reset_to_default: bool = False) -> None:
        super().__init__(env, WarpTask(), lambda: self.action_manager.total_action_dim)
        self._resets_to_default = reset_to_default

    @cached_property
    def _success(self) -> WarpTerm | TorchTerm | None:
        cfg = self.context.binder.cfgs("success")
        return None if cfg is None else bind_term(self.context, "success", cfg)

    @cached_property
    def _torch_success(self) -> list[Stage]:
        if not isinstance(term := self._success, TorchTerm):
            return []
        return [Stage.of(self.context.block("success.func", term.compute), ("state",), ("success",))]

    def bind_terms(self) -> None:
        _ = self.action_manager, self.commands, self.terminations, self.rewards, self.events, self.curriculum
        _ = self._success, self.observations, self._noises()
        self.sync()

    def saved_arrays(self) -> Saved:
        context = self.context
        arrays = super().saved_arrays() | {"previous_actions": context.previous_actions, "episode/age": context.age}
        return arrays | self.commands.saved_arrays() | self.observations.saved_arrays()

    def users_objects(self) -> dict[str, object]:
        terms = {f"actions.{name}": term for name, term in self.action_manager.terms.items()}
        terms |= {f"commands.{name}": term for name, term in self.commands.terms.items()}
        return {path: each for path, each in terms.items() if is_users_object(each)} | super().users_objects()

    def scheduled_cfgs(self) -> dict[str, object]:
        fields = ("actions", "commands", "events", "observations", "rewards", "terminations")
        return {field: self.context.binder.cfgs(field) for field in fields if self.curriculum.can_edit_cfgs}

    def provides(self, hook: str) -> bool:
        return hook != "apply_action" or self.action_manager.applies_at_each_physics_step

    def observes_in_torch(self) -> bool:
        return self.observations.has_torch

    def sync(self, is_replay: bool = False) -> None:
        if self.curriculum.schedules:
            if self.env.device != "cpu" and torch.cuda.is_current_stream_capturing():
                return
            clock = self.context.clock
            if is_replay or not clock.is_exact:
                clock.steps, clock.is_exact = clock.read(), clock.is_exact or not is_replay
            self.curriculum.run_schedules(clock.steps)
        if self.context.torch_parts:
            self.rewards.sync()
        self.context.sync()

    def _parts(self) -> dict[str, Callable[[], list[Stage]]]:
        context, own = self.context, super()._parts()
        limit = Stage("time limit", self.issue_dones, ("length",), ("terminated", "truncated"))
        remember = Stage(
            "remember actions",
            lambda: self._run(_remember, self.actions, context.previous_actions),
            ("actions",),
            ("history",),
        )
        return own | {
            "actions": self.action_manager.stages,
            "apply": self.action_manager.apply_stages,
            "apply again": lambda: self.action_manager.apply_stages(is_repeat=True),
            "dones": lambda: [
                limit,
                *self.commands.share_stages(),
                *self.commands.measure_stages(),
                *self.terminations.stages(),
            ],
            "rewards": self.rewards.stages,
            "success": lambda: [*self._torch_success, *own["success"]()],
            "advance": self.observations.advance_stages,
            "remember": lambda: [remember],
            "commands": self.commands.stages,
            "torch commands": self.commands.torch_stages,
        }

    def curriculum_stages(self, envs: ProxyArray) -> list[Stage]:
        return self.curriculum.stages(envs)

    def _renewal_stages(self, envs: ProxyArray) -> list[Stage]:
        stages = []
        if self._resets_to_default:
            stages.append(Stage("default state", lambda: self._issue_default_state(envs), ("done",), ("state",)))
        stages += [*self.events.stages("reset", envs), self._refresh_stage(envs)]
        outcomes = [self.rewards, self.curriculum]
        parts: list[Any] = (
            [self.observations, self.action_manager, *outcomes, self.commands, self.events, self.terminations]
            if self._resets_first
            else [self.action_manager, self.commands, self.observations, self.terminations, *outcomes, self.events]
        )
        parts += [*filter(None, [self._success]), *self._noises()]
        return stages + [stage for part in parts for stage in part.reset_stages(envs)]

    def observation_stages(self, targets: Targets, where: ProxyArray | None, is_dry: bool) -> list[Stage]:
        before = self.commands.share_stages() + self.observations.torch_stages(where, is_dry)
        return before + super().observation_stages(targets, where, is_dry)

    def observation_spaces(self) -> dict[str, Any]:
        return self.observations.spaces

    def issue_dones(self) -> None:
        """What holds before any term is asked."""
        super().issue_dones()
        self._run(_grow, self.context.age)

    def issue_success(self) -> None:
        if not self._success:
            return super().issue_success()
        code = self.context.code()
        call, indent = self._success.evaluate(code)
        code.add(f"{code.name(self.episodes.success)}[env] = bool({call})", indent=indent)
        return code.issue()

    def _issue_begin(self, envs: ProxyArray) -> None:
        super()._issue_begin(envs)
        self._run(_forget, self.context.previous_actions, self.context.age, where=envs)

    def _issue_default_state(self, envs: ProxyArray) -> None:
        for robot in self.env.sim.articulations:
            self._run(restore_default_state, robot.state, where=envs)
        for soft in self.env.sim.deformables:
            soft.issue_reset(envs)

    def issue_observations(self, *targets: Mapping[str, ProxyArray], where: ProxyArray | None = None) -> None:
        self.observations.issue(targets, where)
