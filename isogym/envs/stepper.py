"""The order of an env step, and how much of it replays as a graph."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import torch

from isogym.envs import episodes
from isogym.envs.divergence import DivergenceGuard
from isogym.envs.hooks import WarpHooks
from isogym.envs.preserve import preserved
from isogym.errors import ConfigError
from isogym.sim import ProxyArray
from isogym.sim.arrays import store

if TYPE_CHECKING:
    from isogym.envs.direct import DirectRLEnv

logger = logging.getLogger("isogym")


class Stepper:
    """One sequence of calls serves three ways of running.

    With Warp hooks alone, it is recorded whole. With torch hooks or step callbacks it runs in Python, and the pieces
    between them replay. With `capture_hooks`, torch records that Python run.
    """

    def __init__(self, env: "DirectRLEnv", hooks: WarpHooks, spaces: Mapping[str, gym.spaces.Box]) -> None:
        self._env, self._hooks, self._replay = env, hooks, env.sim.dispatcher.replay
        self.actions = hooks.actions.torch.view(env.action_shape)

        def new_observations() -> dict[str, ProxyArray]:
            return {group: env.sim.zeros(*space.shape, contiguous=True) for group, space in spaces.items()}

        # Trainers read the previous observation after `step`, so two buffers take turns.
        self._buffers = (new_observations(), new_observations())
        self._final = new_observations()
        self._tensors = [_tensors(buffer) for buffer in self._buffers]
        self.final_observations = _tensors(self._final)
        self._slot, self._guard = 0, DivergenceGuard(env.scene, hooks.actions, hooks.episodes.diverged)
        self.torch_hooks: list[str] = []
        self._logged: list[str] | None = None
        self._torch_graphs: dict[tuple[int, int], torch.cuda.CUDAGraph | None] = {}

    def observations(self) -> dict[str, torch.Tensor]:
        return self._tensors[self._slot].copy()

    def _begin(self) -> None:
        self._slot ^= 1
        self._hooks.sync()

    def turn_observations(self) -> None:
        """Go on in the other buffer, so that the observations last handed out stay as they are."""
        previous = self._tensors[self._slot]
        self._slot ^= 1
        _store_groups(self._tensors[self._slot], previous)

    def has_python_hooks(self) -> bool:
        return bool(self.torch_hooks or self._hooks.python_names())

    def capture_obstacle(self) -> str | None:
        """Why a step cannot be recorded into a graph around it. Ask after a first step."""
        env = self._env
        if python := [
            name for name in self._python_parts() if not (env.cfg.capture_hooks and name in self.torch_hooks)
        ]:
            return f"these run in Python: {', '.join(python)}"
        if env.cfg.divergence_dir is not None:
            return "divergence_dir takes a snapshot at each step"
        if not env.sim.dispatcher.is_capturable:
            return f"no graph can hold a step of {env.cfg.sim.physics.name}"
        return None if env.cfg.sim.capture else "sim.capture is off"

    def sync(self) -> int:
        """What `step` does on the host. Call it before each replay of such a graph, which is stale if this changes."""
        self._hooks.sync(is_replay=True)
        self._env.sim.physics_manager.raise_faults()
        self._env.sim.render(self._env.step_dt)
        return self._env.sim.dispatcher.revision

    def _python_parts(self) -> list[str]:
        callbacks = self._env.sim.physics_manager.step_callbacks()
        return self.torch_hooks + self._hooks.python_names() + [each.name for each in callbacks]

    def _log_python_parts(self) -> None:
        if (python := self._python_parts()) != self._logged and python and not self._captures_torch():
            logger.info("The step is not one graph, because these run in Python: %s", ", ".join(python))
        self._logged = python

    def step(self) -> None:
        self._begin()
        manager = self._env.sim.physics_manager
        callbacks = manager.step_callbacks()
        if callbacks or self._logged != []:
            self._log_python_parts()
        if not (self.torch_hooks or callbacks):
            self._replay(self._step, self._slot)
        elif self._captures_torch() and not callbacks and not torch.cuda.is_current_stream_capturing():
            self._step_in_torch_graph()
        else:
            self._step(self._slot)
        self._hooks.steps += 1
        manager.raise_faults()

    def _captures_torch(self) -> bool:
        return self._env.cfg.capture_hooks and self._env.device != "cpu" and self._env.sim.dispatcher.is_capturable

    def _step_in_torch_graph(self) -> None:
        revision = self._env.sim.dispatcher.revision
        key = (self._slot, revision)
        if key not in self._torch_graphs:  # a first run in Python compiles and allocates what the hooks use
            self._torch_graphs = {each: graph for each, graph in self._torch_graphs.items() if each[1] == revision}
            self._torch_graphs[key] = None
            self._step(self._slot)
            return
        if (graph := self._torch_graphs[key]) is None:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.device(self._env.device), torch.cuda.graph(graph):
                self._step(self._slot)
            self._torch_graphs[key] = graph
        graph.replay()

    def _step(self, slot: int) -> None:
        env, record, bookkeep = self._env, self._hooks.episodes, self._hooks.issue_bookkeeping
        self._replay(self._guard.issue_check_actions)
        env._pre_physics_step(self._actions_for_hook() if "_pre_physics_step" in self.torch_hooks else self.actions)
        reads_between = bool(
            self.torch_hooks or self._hooks.provides("apply_action") or env.sim.physics_manager.step_callbacks()
        )
        for left in reversed(range(env.cfg.decimation)):
            env._apply_action()
            env.scene.write_data_to_sim()
            env.sim.step()
            if not left:
                self._replay(self._guard.issue_check_state)
            env.scene.update(env.physics_dt, refresh=reads_between or not left, render=not left)
        self._replay(bookkeep, episodes.count_step)
        self._store_dones(*env._get_dones())
        self._replay(bookkeep, episodes.mark_done)
        self._store_rewards(env._get_rewards())
        store(record.success.torch, env._get_success(), "The result of _get_success")
        self._replay(self._hooks.issue_between_steps)
        self._replay(bookkeep, episodes.close_step)
        if "_get_observations" in self.torch_hooks:
            self._observe_and_reset_in_torch(slot)
        else:
            self._replay(self._issue_observations_of_all, slot)
            self._reset(record.done.torch)
            self._replay(self._issue_observations, slot, record.done)

    def _actions_for_hook(self) -> Any:
        return self.actions.clone()  # the hook may keep it

    def _store_dones(self, terminated: Any, truncated: Any) -> None:
        store(self._hooks.episodes.terminated.torch, terminated, "The first result of _get_dones")
        store(self._hooks.episodes.truncated.torch, truncated, "The second result of _get_dones")

    def _store_rewards(self, rewards: Any) -> None:
        store(self._hooks.episodes.reward.torch, rewards, "The result of _get_rewards")

    def _observe(self) -> Mapping[str, torch.Tensor]:
        return self._env._get_observations()

    def _issue_observations_of_all(self, slot: int) -> None:
        self._hooks.issue_observations(self._buffers[slot], *([self._final] if self._env.cfg.compute_final_obs else []))

    def _issue_observations(self, slot: int, envs: ProxyArray) -> None:
        self._hooks.issue_observations(self._buffers[slot], where=envs)

    def _observe_and_reset_in_torch(self, slot: int) -> None:
        env, done = self._env, self._hooks.episodes.done
        any_done = self._captures_torch() or bool(done.torch.any())
        if any_done:
            if env.cfg.compute_final_obs:
                with preserved(env, skip=("cfg",)):
                    # Kept aside, as the undo reaches `final_obs` too, through `extras`.
                    final = {group: tensor.clone() for group, tensor in self._observe().items()}
                _store_groups(self.final_observations, final)
            self._reset(done.torch)
        _store_groups(self._tensors[slot], self._observe())
        if env.cfg.compute_final_obs and not any_done:
            _store_groups(self.final_observations, self._tensors[slot])

    def _reset(self, mask: torch.Tensor) -> None:
        if "_reset_idx" not in self.torch_hooks:
            self._env._reset_mask(mask)
        elif len(env_ids := mask.nonzero()[:, 0]):
            self._env._reset_idx(env_ids)
        self._env.scene.render()

    def reset(self, mask: torch.Tensor) -> None:
        """Begin new episodes in these envs. The others keep their observations."""
        previous = self._tensors[self._slot]
        self._begin()
        current = self._tensors[self._slot]
        self._reset(mask)
        if "_get_observations" in self.torch_hooks:
            _store_groups(current, self._observe())
        else:
            self._replay(self._issue_observations, self._slot, self._env.sim.select_envs(env_mask=mask))
        for group, tensor in current.items():
            tensor.copy_(torch.where(mask.reshape(-1, *[1] * (tensor.ndim - 1)), tensor, previous[group]))


def _tensors(arrays: Mapping[str, ProxyArray]) -> dict[str, torch.Tensor]:
    return {group: array.torch for group, array in arrays.items()}


def _store_groups(targets: dict[str, torch.Tensor], groups: Mapping[str, torch.Tensor]) -> None:
    if not isinstance(groups, Mapping) or groups.keys() != targets.keys():
        got = list(groups) if isinstance(groups, Mapping) else type(groups).__name__
        raise ConfigError(
            f"_get_observations must return a dict with the keys {list(targets)}, got {got}. "
            'A "critic" group needs cfg.state_space.'
        )
    for group, target in targets.items():
        store(target, groups[group], f"The observation {group!r}")
