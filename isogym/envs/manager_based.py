"""An env that is composed of terms."""

from typing import Any, ClassVar

import gymnasium as gym
import torch

from isogym.configs import MISSING, configclass
from isogym.envs.cfg import BaseEnvCfg, as_box
from isogym.envs.direct import DirectRLEnv
from isogym.envs.episodes import Episodes
from isogym.envs.layout import ActionLayout, ObservationLayout
from isogym.envs.managers.cfg import TermCfg
from isogym.envs.managers.hooks import TermHooks
from isogym.errors import ConfigError


@configclass
class ManagerBasedRLEnvCfg(BaseEnvCfg):
    """Each of these holds terms by name: as a dict, or as a configclass. One that is None is left out."""

    _not_applied: ClassVar[dict[str, str]] = {
        name: advice for name, advice in BaseEnvCfg._not_applied.items() if name != "events"
    }

    observations: Any = MISSING
    """`ObservationGroupCfg`s: "policy", and any others, such as "critic"."""
    actions: Any = MISSING
    rewards: Any = MISSING
    terminations: Any = None
    commands: Any = None
    events: Any = None
    """At a reset, robots first take their default state. The events then run in order."""
    curriculum: Any = None
    success: TermCfg | None = None
    """Whether an episode that ends now succeeded. By default, one that reaches its time limit does."""


def _manager(name: str) -> Any:
    return property(lambda env: getattr(env._term_hooks, name))


class ManagerBasedRLEnv(DirectRLEnv):
    """Warp terms compile into the step's kernels. A torch term runs in Python, between graphs."""

    action_manager = _manager("action_manager")
    command_manager = _manager("commands")
    curriculum_manager = _manager("curriculum")
    event_manager = _manager("events")
    observation_manager = _manager("observations")
    reward_manager = _manager("rewards")
    termination_manager = _manager("terminations")

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, gym.spaces.Box]]:
        if not isinstance(self.cfg, ManagerBasedRLEnvCfg):
            raise ConfigError(f"A ManagerBasedRLEnv needs a ManagerBasedRLEnvCfg, got {type(self.cfg).__name__}.")
        self._term_hooks = hooks = TermHooks(self)
        self.actions = hooks.actions.torch
        hooks.bind_terms()
        groups = {group: as_box(size, group) for group, size in hooks.observations.group_obs_dim.items()}
        return as_box(hooks.action_manager.total_action_dim, "actions"), groups

    def _make_hooks(self) -> TermHooks:
        return self._term_hooks

    @property
    def episodes(self) -> Episodes:
        return self._term_hooks.episodes

    def observation_layout(self, group: str) -> list[ObservationLayout]:
        return self.observation_manager.layout(group)

    def action_layout(self) -> list[ActionLayout]:
        return [term.layout(name) for name, term in self.action_manager.terms.items()]

    def curriculum_state(self) -> dict[str, Any]:
        """With each env's level on the terrain."""
        state = super().curriculum_state()
        if terrain := self._term_hooks.lookup("terrain"):
            state["terrain_levels"] = terrain.terrain_levels.cpu().clone()
        return state

    def load_curriculum_state(self, state: Any) -> None:
        super().load_curriculum_state(state)
        if "terrain_levels" in state and (terrain := self._term_hooks.lookup("terrain")):
            terrain.set_levels(state["terrain_levels"][torch.arange(self.num_envs) % len(state["terrain_levels"])])
