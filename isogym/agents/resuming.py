"""Settings that a checkpoint holds too, and that loading it would overwrite.

A learning rate lives on in an optimiser's state, so a new one is written there. A setting such as `init_std` only gives
a weight its first value, so a change to it is reported and dropped.
"""

import dataclasses
import logging
from typing import Any

from isogym.agents.checkpoints import Checkpoint
from isogym.configs import to_dict
from isogym.configs.base import walk
from isogym.tasks.launch import Launch

_RATES = {
    "optimizer_state_dict": "algorithm.learning_rate",
    **{f"{role}_optimizer_state_dict": f"algorithm.{role}_learning_rate" for role in ("actor", "critic", "alpha")},
    **dict.fromkeys(("optimizer", "policy_optimizer", "critic_optimizer", "entropy_optimizer"), "learning_rate"),
}
"""The setting behind each optimiser in a checkpoint: rsl_rl's PPO and distillation, its SAC, and skrl's agents."""
_IN_THE_WEIGHTS = ("init_std", "init_gain", "action_bound", "algorithm.init_alpha", "initial_entropy_value")


def _by_path(settings: dict[str, Any]) -> dict[str, Any]:
    return dict(walk(settings))


def with_new_rates(source: Checkpoint, cfg: object) -> Checkpoint:
    """The checkpoint, with `cfg`'s learning rate in each optimiser whose setting has changed or is now fixed.

    An adaptive rate whose setting is unchanged goes on from where it was.
    """
    before, now = _by_path(source.infos["agent"]), _by_path(to_dict(cfg))
    is_fixed = now.get("algorithm.schedule") == "fixed" or now.get("desired_kl", 1) in (None, 0)

    def updated(name: str, state: Any) -> Any:
        if not isinstance(state, dict):
            return state
        if "param_groups" not in state:  # several agents each have a dict of their own
            return {key: updated(key, each) for key, each in state.items()} if "optimizer" in state else state
        path = _RATES.get(name)
        if path not in now or (not is_fixed and now[path] == before.get(path)):
            return state
        return state | {"param_groups": [group | {"lr": now[path]} for group in state["param_groups"]]}

    return dataclasses.replace(source, state={name: updated(name, each) for name, each in source.state.items()})


def without_overruled(launch: Launch, source: Checkpoint) -> Launch:
    """The launch, less any override that the weights of `source` would undo. Each is logged as a warning."""
    if launch.with_agent().algorithm != source.launch.algorithm:  # a teacher gives a student no weights
        return launch
    before, now = _by_path(source.infos["agent"]), _by_path(to_dict(launch.agent_cfg()))
    given = {each.partition("=")[0] for each in launch.agent_overrides}
    for path in _IN_THE_WEIGHTS:
        if path in given and path in before and now[path] != before[path]:
            logging.getLogger("isogym").warning(
                "agent.%s=%r has no effect, because it only shapes a new policy, and this one comes from %s.",
                path,
                now[path],
                source.path,
            )
            kept = tuple(each for each in launch.agent_overrides if not each.startswith(f"{path}="))
            launch = dataclasses.replace(launch, agent_overrides=(*kept, f"{path}={before[path]!r}"))
    return launch
