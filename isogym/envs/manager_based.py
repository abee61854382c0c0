"""An env that is composed of terms."""

from typing import Any

import gymnasium as gym
import torch

from isogym.configs import MISSING, configclass
from isogym.configs.base import by_keyword
from isogym.envs.buffers import unbounded
from isogym.envs.cfg import BaseEnvCfg
from isogym.envs.direct import DirectRLEnv
from isogym.envs.layout import ActionLayout, ObservationLayout
from isogym.envs.managers.actions import ActionManager
from isogym.envs.managers.cfg import TermCfg
from isogym.envs.managers.commands import CommandManager
from isogym.envs.managers.events import CurriculumManager
from isogym.envs.managers.hooks import TermHooks
from isogym.envs.managers.observations import ObservationManager
from isogym.envs.managers.outcomes import RewardManager, TerminationManager
from isogym.errors import ConfigError


@configclass
class ManagerBasedRLEnvCfg(BaseEnvCfg):
    """A task as a set of terms.

    Each field from `observations` to `curriculum` holds terms by name, in a dict or as the fields of a configclass. A
    term that is None is left out.
    """

    observations: Any = MISSING
    """`ObservationGroupCfg`s: "policy", and any others, such as "critic"."""
    actions: Any = MISSING
    """`ActionTermCfg`s, which take the action's columns in this order."""
    rewards: Any = MISSING
    """`RewardTermCfg`s, which are summed."""
    terminations: Any = None
    """`TerminationTermCfg`s. The time limit needs none."""
    commands: Any = None
    """`CommandTermCfg`s: the goals that are drawn for the policy to follow."""
    events: Any = None
    """`EventTermCfg`s. Those of one mode run in this order."""
    curriculum: Any = None
    """`CurriculumTermCfg`s, which change the difficulty as training goes on."""
    success: TermCfg | None = None
    """Whether an episode that ends now succeeded. By default, one that reaches its time limit does."""
    reset_to_default: bool = by_keyword(True)
    """Whether robots take their default state ahead of the reset events. If False, only those write the state."""


class ManagerBasedRLEnv(DirectRLEnv):
    """An env whose task is the terms in its cfg. They may be written in Warp or in torch."""

    cfg: ManagerBasedRLEnvCfg

    @property
    def action_manager(self) -> ActionManager:
        """The action terms, and this step's and the last step's actions."""
        return self._term_hooks.action_manager

    @property
    def command_manager(self) -> CommandManager:
        """The command terms, and each env's present goals."""
        return self._term_hooks.commands

    @property
    def curriculum_manager(self) -> CurriculumManager:
        """The curriculum terms."""
        return self._term_hooks.curriculum

    @property
    def observation_manager(self) -> ObservationManager:
        """The observation groups, with their terms and shapes."""
        return self._term_hooks.observations

    @property
    def reward_manager(self) -> RewardManager:
        """The reward terms, and each one's share of the reward."""
        return self._term_hooks.rewards

    @property
    def termination_manager(self) -> TerminationManager:
        """The termination terms, and which of them ended each episode."""
        return self._term_hooks.terminations

    def _make_spaces(self) -> tuple[gym.spaces.Box, dict[str, Any]]:
        if not isinstance(self.cfg, ManagerBasedRLEnvCfg):
            raise ConfigError(f"A ManagerBasedRLEnv needs a ManagerBasedRLEnvCfg, got {type(self.cfg).__name__}.")
        self._term_hooks = hooks = TermHooks(self, self.cfg.reset_to_default)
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
