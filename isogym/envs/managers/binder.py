"""How an env's terms are found and called. A subclass lets them follow other conventions than the env's own."""

from collections.abc import Callable
from typing import Any, Protocol

from isogym.envs.managers.cfg import ManagerTermBase, SceneEntityCfg
from isogym.envs.protocol import Env

_THE_ENVS_OWN = (
    "cfg",
    "extras",
    "metadata",
    "closed",
    "num_envs",
    "action_shape",
    "physics_dt",
    "step_dt",
    "_np_random_seed",
    "max_episode_length",
    "max_episode_length_s",
    "num_agents",
    "max_num_agents",
    "binder",
)


class TermBinder:
    """An env's `_make_binder` gives one."""

    own_attributes: tuple[str, ...] = ()
    """Those of `env` that are no part of a task's state, and that snapshots and dry runs leave alone."""
    applies_startup = True
    """If False, start-up events are left to the binder's owner."""
    repeats_startup = True
    """Whether start-up events run again when the env is seeded."""
    long_lengths = False
    """Whether `episodes.long_length` gives the episodes' lengths as int64."""
    refuses_late_edits = False
    """Whether each step checks that no cfg has changed in a way that its code cannot follow."""

    def __init__(self, core_env: Env, term_env: Any = None) -> None:
        self.core_env = core_env
        self.env: Any = core_env if term_env is None else term_env
        """What torch terms get as `env`."""

    def cfgs(self, field: str) -> Any:
        """The terms under a field such as "rewards". They are read at every step, and never copied."""
        return getattr(self.core_env.cfg, field, None)

    def is_entity(self, value: object) -> bool:
        """Whether a parameter selects from the scene."""
        return isinstance(value, SceneEntityCfg)

    def resolve_entity(self, entity: Any) -> Any:
        """The form that a torch term gets."""
        return entity.resolved(self.core_env.scene)

    def select_entity(self, entity: Any) -> SceneEntityCfg:
        """The form that a Warp term is bound with."""
        return entity

    def instantiate(self, kind: type, cfg: Any) -> Any:
        """A class term, or a torch action or command."""
        return kind(cfg, self.env)

    def reset_of(self, term: object) -> Callable[[Any], object] | None:
        """What to call with the ids of the envs that reset, if anything."""
        if isinstance(term, ManagerTermBase) and getattr(term.reset, "__func__", None) is not ManagerTermBase.reset:
            return term.reset
        return None

    def skipped(self) -> tuple[str, ...]:
        """The names of all the attributes of an env that are not the task's."""
        return *_THE_ENVS_OWN, *self.own_attributes


class BoundEnv(Env, Protocol):
    """An env whose binder has been made."""

    @property
    def binder(self) -> TermBinder: ...
