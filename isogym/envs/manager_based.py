"""An env that is composed of terms."""

from typing import Any

import gymnasium as gym
import torch

from isogym.configs import MISSING, configclass
from isogym.envs.buffers import unbounded
from isogym.envs.cfg import BaseEnvCfg
from isogym.envs.direct import DirectRLEnv
from isogym.envs.fields import by_keyword
from isogym.envs.layout import ActionLayout, ObservationLayout
from isogym.envs.managers.cfg import TermCfg
from isogym.envs.managers.hooks import TermHooks
from isogym.errors import ConfigError


@configclass
class ManagerBasedRLEnvCfg(BaseEnvCfg):
    """Each of these holds terms by name: as a dict, or as a configclass. One that is None is left out."""

    observations: Any = MISSING
    """`ObservationGroupCfg`s: "policy", and any others, such as "critic"."""
    actions: Any = MISSING
    rewards: Any = MISSING
    terminations: Any = None
    commands: Any = None
    events: Any = None
    """Those of one mode run in order."""
    curriculum: Any = None
    success: TermCfg | None = None
    """Whether an episode that ends now succeeded. By default, one that reaches its time limit does."""
    reset_to_default: bool = by_keyword(True)
    """Whether robots take their default state ahead of the reset events. If False, only those write the state."""


def _manager(name: str) -> Any:
    return property(lambda env: getattr(env._term_hooks, name))


class ManagerBasedRLEnv(DirectRLEnv):
    """Warp terms compile into the step's kernels. Each torch term is a stage of its own."""

    action_manager = _manager("action_manager")
    command_manager = _manager("commands")
    curriculum_manager = _manager("curriculum")
    observation_manager = _manager("observations")
    reward_manager = _manager("rewards")
    termination_manager = _manager("terminations")

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, Any]]:
        if not isinstance(self.cfg, ManagerBasedRLEnvCfg):
            raise ConfigError(f"A ManagerBasedRLEnv needs a ManagerBasedRLEnvCfg, got {type(self.cfg).__name__}.")
        self._term_hooks = hooks = TermHooks(self)
        self._load_managers()
        self.actions = hooks.actions.torch
        hooks.bind_terms()
        return unbounded((hooks.action_manager.total_action_dim,)), hooks.observations.spaces

    def _load_managers(self) -> None:
        """Each manager is built when it is first read, so an override may choose their order."""
        if not self.action_manager.total_action_dim:
            raise ConfigError("actions needs a term, such as JointPositionActionCfg.")
        self.actions = self.action_manager.action
        self._term_hooks.bind_terms()
        if "policy" not in self.observation_manager.spaces:
            raise ConfigError('observations needs a group called "policy".')

    def _make_hooks(self) -> TermHooks:
        return self._term_hooks

    @property
    def _hooks(self) -> TermHooks:
        return self._term_hooks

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
