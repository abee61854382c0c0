"""A quadcopter that has turned half way round its own Z is the same vehicle, so each sample counts for two."""

from typing import Any

import torch
from torch import Tensor

from isogym.envs import mdp
from isogym.errors import ConfigError
from isogym.sim.capture import constant

_VECTOR, _THRUST_AND_TORQUES = [-1.0, -1.0, 1.0], [1.0, -1.0, -1.0, 1.0]
_SIGNS = dict.fromkeys(("generated_commands", "base_lin_vel", "base_ang_vel", "projected_gravity"), _VECTOR)
_SIGNS |= dict.fromkeys(("rotor_accelerations", "last_action"), _THRUST_AND_TORQUES)
_ADVICE = "Set agent.algorithm.symmetry_cfg.use_data_augmentation=false."


def with_half_turns(env: Any, obs: Any = None, actions: Tensor | None = None) -> tuple[Any, Tensor | None]:
    """rsl_rl's `data_augmentation_func`. It cancels the policy's sideways bias, which would hold it off a point."""
    env = env.unwrapped
    if [type(each.cfg) for each in env.action_manager.terms.values()] != [mdp.ThrustTorqueActionCfg]:
        raise ConfigError(f"Only the half turn of a ThrustTorqueActionCfg is known. {_ADVICE}")
    if obs is not None:
        obs = type(obs)({group: _doubled(values, _signs(env, group)) for group, values in obs.items()}, [2 * len(obs)])
    return obs, None if actions is None else _doubled(actions, _THRUST_AND_TORQUES)


def _signs(env: Any, group: str) -> list[float]:
    signs: list[float] = []
    for term in env.observation_layout(group):
        if (own := _SIGNS.get(term.function)) is None or term.size % len(own):
            raise ConfigError(f"The half turn of the observation {term.name!r} is not known. {_ADVICE}")
        signs += own * (term.size // len(own) * term.history)
    return signs


def _doubled(values: Tensor, signs: list[float]) -> Tensor:
    return torch.cat([values, values * constant(signs, values.device, values.dtype)])
