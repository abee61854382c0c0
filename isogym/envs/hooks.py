"""What an env's hooks do unless a task overrides them: issue its `WarpTask`, and the episode bookkeeping."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from isogym.envs import episodes
from isogym.envs.images import ImageStack, StackedImages
from isogym.envs.settings import DeviceSettings
from isogym.envs.warp_task import WarpTask, bind_arguments, result_type, rows_as
from isogym.errors import ConfigError, unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import Saved, saved_fields, under

if TYPE_CHECKING:
    from isogym.envs.direct import DirectRLEnv


class WarpHooks:
    """Each `issue_` method only sends calls to the dispatcher, so it can be recorded."""

    def __init__(self, env: "DirectRLEnv", task: WarpTask, action_size: int) -> None:
        self.env, self.task, self._run = env, task, env.sim.dispatcher.run
        self.episodes = episodes.Episodes(env.sim, task.reward_terms())
        self.actions = env.sim.zeros(action_size, contiguous=True)
        self.settings: DeviceSettings | None = None
        observed = task.observation_functions().items()
        self._stacks = {
            group: ImageStack(each, env.scene) for group, each in observed if isinstance(each, StackedImages)
        }
        self.steps = 0
        """The host's copy of the step counter."""

    def provides(self, hook: str) -> bool:
        return bool(getattr(self.task, hook))

    def python_names(self) -> list[str]:
        """Of what it calls in Python, between graphs."""
        return []

    def sync(self, is_replay: bool = False) -> None:
        """Bring the device up to date with the cfg. With `is_replay`, steps may have run that Python did not count."""
        if self.settings:
            self.settings.sync()

    def start_up(self, envs: ProxyArray) -> None:
        """These envs have just been seeded."""

    def saved_arrays(self) -> Saved:
        record = self.episodes.state
        arrays = under("episode", saved_fields(record, "length", "terminated", "truncated", "running_return"))
        arrays |= under("statistics", saved_fields(record, "running_terms", "last_return", "last_length"))
        for group, stack in self._stacks.items():
            arrays |= under(f"images/{group}", stack.saved_arrays())
        return arrays | {"actions": self.actions}

    def users_objects(self) -> dict[str, object]:
        """Those besides the env whose attributes a snapshot keeps."""
        return {}

    def scheduled_cfgs(self) -> dict[str, object]:
        """Those whose numbers a curriculum may change."""
        return {}

    def lookup(self, name: str) -> Any:
        env = self.env
        if name == "cfg":
            self.settings = self.settings or DeviceSettings(env.cfg, env.device)
            return self.settings.shared
        provided = {
            "actions": self.actions,
            "rng": env.sim.rng,
            "terminated": self.episodes.terminated,
            "truncated": self.episodes.truncated,
            "episode_length": self.episodes.length,
        }
        if name in provided:
            return provided[name]
        if name == "ground" and not hasattr(env, name):
            return env.sim.ground
        if hasattr(env, name):
            return getattr(env, name)
        if name in env.scene:
            return env.scene[name]
        attributes = [each for each in vars(env) if not each.startswith("_")]
        raise unknown_name("parameter of a Warp function", name, [*provided, *env.scene.keys(), *attributes])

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
        self._run(episodes.timed_out, record.state, self.env.max_episode_length, outputs=[record.truncated])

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

    def issue_reset(self, envs: ProxyArray) -> None:
        self.env.scene.reset(env_mask=envs)
        self._run(episodes.begin_episode, self.episodes.state, self.actions, where=envs)
        for stack in self._stacks.values():
            stack.issue_reset(envs)
        if self.task.reset:
            self._issue(self.task.reset, where=envs)
            self.env.scene.refresh(envs)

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

    @cached_property
    def own_observations(self) -> dict[str, ProxyArray]:
        """Where the Warp observations go when a torch hook builds on them."""
        return {group: self.env.sim.zeros(*shape, contiguous=True) for group, shape in self._observed_shapes().items()}

    def issue_own_observations(self) -> None:
        self.issue_observations(self.own_observations)
