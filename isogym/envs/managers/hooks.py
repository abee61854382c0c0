"""An env's hooks, made of its managers."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
import warp as wp

from isogym.assets import restore_default_state
from isogym.envs import episodes
from isogym.envs.hooks import WarpHooks
from isogym.envs.managers.actions import ActionManager
from isogym.envs.managers.code import TermCode
from isogym.envs.managers.commands import CommandManager
from isogym.envs.managers.events import CurriculumManager, EventManager
from isogym.envs.managers.live import LiveValues
from isogym.envs.managers.observations import ObservationManager
from isogym.envs.managers.outcomes import RewardManager, TerminationManager
from isogym.envs.managers.terms import TorchTerm, bind_term
from isogym.envs.snapshots.attributes import is_users_object
from isogym.envs.warp_task import WarpTask
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved

if TYPE_CHECKING:
    from isogym.envs.manager_based import ManagerBasedRLEnv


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


class TermHooks(WarpHooks):
    env: "ManagerBasedRLEnv"

    def __init__(self, env: "ManagerBasedRLEnv") -> None:
        self.env, self.live = env, LiveValues(env.device)
        self.python_terms: list[TorchTerm] = []
        self.action_manager = ActionManager(self)
        super().__init__(env, WarpTask(), self.action_manager.total_action_dim)
        self.previous_actions = env.sim.zeros(self.action_manager.total_action_dim)
        self.age = env.sim.zeros(dtype=wp.int32)
        """Steps since the reset. Trainers stagger the episode's own count, so histories cannot use it."""
        self._metric_names: list[str] = []

    def bind_terms(self) -> None:
        """Apart from `__init__`, because a torch term may ask the env for any of this."""
        self.commands = CommandManager(self)
        self.terminations, self.rewards = TerminationManager(self), RewardManager(self)
        self.events, self.curriculum = EventManager(self), CurriculumManager(self)
        self._success = self.env.cfg.success and bind_term(self, "success", self.env.cfg.success)
        self.episodes.name_columns(self.rewards.active_terms, self._metric_names)
        self.observations = ObservationManager(self)
        self.sync()

    def add_metric(self, name: str) -> int:
        self._metric_names.append(name)
        return len(self._metric_names) - 1

    def code(self) -> TermCode:
        return TermCode(self.env.sim, self.live.array)

    def saved_arrays(self) -> Saved:
        arrays = super().saved_arrays() | {"previous_actions": self.previous_actions, "episode/age": self.age}
        return arrays | self.commands.saved_arrays() | self.events.saved_arrays() | self.observations.saved_arrays()

    def users_objects(self) -> dict[str, object]:
        terms: list[Any] = [*self.action_manager.terms.values(), *self.commands.terms.values()]
        objects = {term.path: term for term in terms} | {term.path: term.function for term in self.python_terms}
        return {path: each for path, each in objects.items() if is_users_object(each)}

    def scheduled_cfgs(self) -> dict[str, object]:
        fields = ("actions", "commands", "events", "observations", "rewards", "terminations")
        return {field: getattr(self.env.cfg, field) for field in fields if self.curriculum.schedules}

    def lookup(self, name: str) -> Any:
        if name == "terrain":
            return next(iter(self.env.scene.terrains.values()), None)
        return self.previous_actions if name == "previous_actions" else super().lookup(name)

    def provides(self, hook: str) -> bool:
        terms = self.action_manager.terms.values()
        return hook != "apply_action" or any(term.applies_at_each_physics_step for term in terms)

    def python_names(self) -> list[str]:
        return [term.path for term in self.python_terms]

    def sync(self, is_replay: bool = False) -> None:
        if self.env.device != "cpu" and torch.cuda.is_current_stream_capturing():
            return
        if is_replay and self.curriculum.schedules:
            self.steps = self.env.common_step_counter
        for schedule in self.curriculum.schedules:
            schedule(self.steps)
        super().sync()
        self.live.sync()

    def start_up(self, envs: ProxyArray) -> None:
        self.sync()
        self.env.sim.dispatcher.replay(self.events.issue, "startup", envs)

    def issue_pre_physics_step(self) -> None:
        for term in self.action_manager.terms.values():
            term.issue_process(self.actions)

    def issue_apply_action(self) -> None:
        for term in self.action_manager.terms.values():
            term.issue_apply(self.actions)

    def issue_dones(self) -> None:
        super().issue_dones()
        self._run(_grow, self.age)
        self.commands.issue_measure()
        self.terminations.issue()

    def issue_rewards(self) -> None:
        self.rewards.issue()
        self._run(episodes.sum_terms, self.episodes.state, outputs=[self.episodes.reward])

    def issue_success(self) -> None:
        if not self._success:
            return super().issue_success()
        code = self.code()
        self._success.issue_python()
        call, indent = self._success.evaluate(code)
        code.add(f"{code.name(self.episodes.success)}[env] = bool({call})", indent=indent)
        return code.issue()

    def issue_between_steps(self) -> None:
        self.curriculum.issue(self.episodes.done)
        self._run(_remember, self.actions, self.previous_actions)
        self.commands.issue_step()
        self.events.issue_intervals()

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        self._run(_forget, self.previous_actions, self.age, where=envs)
        for robot in self.env.sim.articulations:
            self._run(restore_default_state, robot.state, where=envs)
        for soft in self.env.sim.deformables:
            soft.issue_reset(envs)
        self.events.issue("reset", envs)
        self.env.scene.refresh(envs)
        parts: list[Any] = [*self.action_manager.terms.values(), self.commands, self.observations, *self.python_terms]
        for part in parts:
            part.issue_reset(envs)

    def issue_observations(self, *targets: Mapping[str, ProxyArray], where: ProxyArray | None = None) -> None:
        self.observations.issue(targets, where)

    @cached_property
    def own_observations(self) -> dict[str, ProxyArray]:
        sizes = self.observations.group_obs_dim
        return {group: self.env.sim.zeros(*size, contiguous=True) for group, size in sizes.items()}
