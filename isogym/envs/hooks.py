"""The stages of a task's hooks: a block for each one that it overrides in torch, and else the default's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch

from isogym.envs.buffers import Groups, ObservationBuffers
from isogym.envs.managers.context import ObservingBlock
from isogym.envs.managers.warp_hooks import WarpHooks
from isogym.envs.stages import Stage
from isogym.errors import unknown_name
from isogym.sim import ProxyArray
from isogym.sim.arrays import store
from isogym.sim.capture import TorchBlock

HOOKS = (
    "_pre_physics_step",
    "_apply_action",
    "_get_dones",
    "_get_rewards",
    "_get_success",
    "_reset_idx",
    "_reset_mask",
    "_get_observations",
)
F = TypeVar("F", bound=Callable[..., Any])
_DEFAULTS: set[Callable[..., Any]] = set()


def default_hook(method: F) -> F:
    """Marks a hook that only runs the env's own stages, so that a step issues those in its place."""
    _DEFAULTS.add(method)
    return method


def is_default_hook(method: object) -> bool:
    return getattr(method, "__func__", None) in _DEFAULTS


class HookStages:
    """`overridden` names the torch hooks. Each is looked up on the env at every call."""

    def __init__(self, env: Any, hooks: WarpHooks, buffers: ObservationBuffers, overridden: Sequence[str]) -> None:
        self._env, self._hooks, self._episodes, self.overridden = env, hooks, hooks.episodes, list(overridden)
        self._actions = hooks.actions.torch.view(env.action_shape)
        self._blocks: dict[str, TorchBlock] = {}
        self._observers: list[ObservingBlock] = []
        self._buffers = buffers
        if "_get_observations" in overridden or hooks.observation_noise:
            self._staged = buffers.new()
            self._prepare_observers()
        parts = self._action_parts(self._actions)
        for name, noise in hooks.action_noise.items():
            if name not in parts:
                raise unknown_name("agent in action_noise_model", name, parts)
            noise(torch.zeros_like(parts[name]))  # a model may size its state at its first call

    def _prepare_observers(self) -> None:
        hooks, tensors = self._hooks, self._staged.tensors
        if "_get_observations" in self.overridden:
            owners = hooks.users_objects().values()
            self._observers.append(
                ObservingBlock(hooks.context, "_get_observations", self._store_observations, tensors.values(), owners)
            )
        for name, noise in hooks.observation_noise.items():
            if name not in tensors:
                raise unknown_name("observation in observation_noise_model", name, tensors)
            corrupt = noise.in_place(tensors[name])
            self._observers.append(ObservingBlock(hooks.context, noise.path, corrupt, [tensors[name]], [noise.model]))

    def _block(self, name: str, function: Callable[..., object], is_early: bool = False) -> TorchBlock:
        if name not in self._blocks:
            self._blocks[name] = self._hooks.context.block(name, function, is_early=is_early)
        return self._blocks[name]

    def _either(
        self, hook: str, part: str, function: Callable[[], object], reads: tuple[str, ...], writes: tuple[str, ...]
    ) -> list[Stage]:
        if hook not in self.overridden:
            return self._hooks.stages_of(part)
        return [Stage.of(self._block(hook, function, is_early=part in ("actions", "apply")), reads, writes)]

    def actions(self) -> list[Stage]:
        parts = self._action_parts(self._actions)
        noises = [
            Stage.of(self._block(noise.path, noise.in_place(parts[name]), is_early=True), ("actions",), ("actions",))
            for name, noise in self._hooks.action_noise.items()
        ]
        return noises + self._either("_pre_physics_step", "actions", self._take_actions, ("actions",), ("targets",))

    def apply(self) -> list[Stage]:
        return self._either("_apply_action", "apply", lambda: self._env._apply_action(), ("state",), ("targets",))

    def dones(self) -> list[Stage]:
        def call() -> None:
            self._store_dones(*self._env._get_dones())

        return self._either("_get_dones", "dones", call, ("state", "length"), ("terminated", "truncated"))

    def rewards(self) -> list[Stage]:
        def call() -> None:
            self._store_rewards(self._env._get_rewards())

        return self._either("_get_rewards", "rewards", call, ("state", "actions", "terminated"), ("reward",))

    def success(self) -> list[Stage]:
        def call() -> None:
            store(self._episodes.success.torch, self._env._get_success(), "The result of _get_success")

        return self._either("_get_success", "success", call, ("state", "terminated"), ("success",))

    def reset(self, envs: ProxyArray) -> list[Stage]:
        env, uses = self._env, (("done",), ("state", "length"))
        if "_reset_idx" in self.overridden:
            return [Stage.of(self._block("_reset_idx", lambda env_ids: env._reset_idx(env_ids)), *uses, where=envs)]
        if "_reset_mask" in self.overridden:
            return [Stage.of(self._hooks.context.block("_reset_mask", lambda: env._reset_mask(envs.torch)), *uses)]
        return self._hooks.reset_stages(envs)

    @property
    def observes_in_torch(self) -> bool:
        """Then observing twice in a step might advance something twice."""
        return bool(self._observers) or self._hooks.observes_in_torch()

    def observations(
        self, targets: Callable[[], Sequence[Groups]], where: ProxyArray | None = None, is_dry: bool = False
    ) -> list[Stage]:
        """`targets()` is asked when they are recorded. A dry pass leaves no trace in the task's state."""
        if not self._observers:
            return self._hooks.observation_stages(lambda: [each.arrays for each in targets()], where, is_dry)
        stages = []
        if "_get_observations" not in self.overridden:
            stages += self._hooks.observation_stages(lambda: [self._staged.arrays], where, is_dry)
        stages += [observer.stage(where, is_dry) for observer in self._observers]

        def issue_copies() -> None:
            for target in targets():
                self._staged.issue_copy(target, where)

        name = "final_obs" if is_dry else "observations"
        return [*stages, Stage(f"store {name}", issue_copies, (name,), (name,))]

    # How values pass to and from the hooks. An env with several agents exchanges dicts.

    def _action_parts(self, actions: torch.Tensor) -> Mapping[str, torch.Tensor]:
        return {"policy": actions}

    def _take_actions(self) -> None:
        self._env._pre_physics_step(self._actions.clone())  # the hook may keep it

    def _store_dones(self, terminated: Any, truncated: Any) -> None:
        store(self._episodes.terminated.torch, terminated, "The first result of _get_dones")
        store(self._episodes.truncated.torch, truncated, "The second result of _get_dones")

    def _store_rewards(self, rewards: Any) -> None:
        store(self._episodes.reward.torch, rewards, "The result of _get_rewards")

    def _store_observations(self) -> None:
        self._staged.store(self._env._get_observations())
