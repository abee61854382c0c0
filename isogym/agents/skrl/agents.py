"""skrl's agents, from a task's settings."""

import dataclasses
import math
from typing import Any

from skrl.agents.torch.ppo import PPO, PPO_CFG
from skrl.agents.torch.sac import SAC, SAC_CFG
from skrl.memories.torch import RandomMemory
from skrl.multi_agents.torch.ippo import IPPO
from skrl.multi_agents.torch.mappo import MAPPO
from skrl.resources.schedulers.torch import KLAdaptiveLR

from isogym.agents.ranks import average
from isogym.agents.skrl.models import Critic, GaussianPolicy, SharedScaler, SquashedPolicy
from isogym.envs import DirectMARLEnv, DirectRLEnv
from isogym.errors import ConfigError
from isogym.tasks.skrl_cfg import SkrlCfg, SkrlPpoCfg, SkrlSacCfg

Spaces = dict[str, Any]

# isogym writes the logs and the checkpoints.
_SILENT = {"experiment": {"write_interval": 0, "checkpoint_interval": 0}}


def spaces_by_group(env: DirectRLEnv, algorithm: str) -> dict[str, Spaces]:
    """The arguments of each agent's models, by the observation group that its policy reads."""
    if isinstance(env, DirectMARLEnv) != (algorithm in ("ippo", "mappo")):
        raise ConfigError(
            f"IPPO and MAPPO train several agents, and the others one: {algorithm} does not fit this task."
        )
    groups: Any = env.single_observation_space
    if not isinstance(env, DirectMARLEnv):
        state, actions = groups.get("critic"), {"policy": env.single_action_space}
    elif algorithm == "mappo" and env.state_space is None:
        raise ConfigError("MAPPO's critics need a state. Set state_space=-1, or train with IPPO.")
    else:
        state, actions = env.state_space if algorithm == "mappo" else None, dict(env.action_spaces)
    return {
        group: {"observation_space": groups[group], "state_space": state, "action_space": space, "device": env.device}
        for group, space in actions.items()
    }


def make_agent(env: DirectRLEnv, cfg: SkrlPpoCfg | SkrlSacCfg) -> Any:
    spaces = spaces_by_group(env, cfg.algorithm)
    if isinstance(cfg, SkrlSacCfg):
        return _sac(env, cfg, spaces["policy"])
    models = {
        name: {"policy": GaussianPolicy(cfg, **each), "value": Critic(cfg, **each)} for name, each in spaces.items()
    }
    memories = {name: _memory(env, cfg.num_steps_per_env) for name in spaces}
    settings = {name: _ppo_settings(cfg, each) for name, each in spaces.items()}
    shared = _SILENT | {"rollouts": cfg.num_steps_per_env}
    if cfg.algorithm == "ppo":
        return PPO(
            models=models["policy"], memory=memories["policy"], cfg=settings["policy"] | shared, **spaces["policy"]
        )
    kinds = ("observation_space", "state_space", "action_space")
    return (MAPPO if cfg.algorithm == "mappo" else IPPO)(
        possible_agents=list(spaces),
        models=models,
        memories=memories,
        cfg={key: {name: each[key] for name, each in settings.items()} for key in next(iter(settings.values()))}
        | shared,
        device=env.device,
        **{f"{kind}s": {name: each[kind] for name, each in spaces.items()} for kind in kinds},
    )


def _memory(env: DirectRLEnv, steps: int, replacement: bool = False) -> RandomMemory:
    return RandomMemory(memory_size=steps, num_envs=env.num_envs, device=env.device, replacement=replacement)


def _settings(cfg: SkrlCfg, library_cfg: type, spaces: Spaces, **scaled: Any) -> dict[str, Any]:
    """The fields that the library has under the same names, and a scaler for each input that is not None."""
    settings = {
        field.name: getattr(cfg, field.name) for field in dataclasses.fields(library_cfg) if field.name in vars(cfg)
    }
    for kind in ("observation", "state"):
        scaled[kind] = spaces[f"{kind}_space"] if cfg.obs_normalization else None
    for kind, size in scaled.items():
        settings[f"{kind}_preprocessor"] = None if size is None else SharedScaler
        settings[f"{kind}_preprocessor_kwargs"] = {"size": size, "device": spaces["device"]}
    return settings


def _ppo_settings(cfg: SkrlPpoCfg, spaces: Spaces) -> dict[str, Any]:
    return _settings(cfg, PPO_CFG, spaces, value=1 if cfg.value_normalization else None) | {
        "learning_rate_scheduler": KLAdaptiveLR if cfg.desired_kl else None,
        "learning_rate_scheduler_kwargs": {"kl_threshold": cfg.desired_kl},
    }


class _Temperature:
    """skrl's SAC neither saves its entropy coefficient nor shares it between ranks."""

    def __init__(self, agent: SAC) -> None:
        self._agent = agent
        agent.log_entropy_coefficient.register_hook(average)

    def state_dict(self) -> dict[str, Any]:
        return {"log": self._agent.log_entropy_coefficient.detach()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._agent._entropy_coefficient = self._agent.log_entropy_coefficient.detach().copy_(state["log"]).exp()


def _sac(env: DirectRLEnv, cfg: SkrlSacCfg, spaces: Spaces) -> SAC:
    critics = ("critic_1", "critic_2", "target_critic_1", "target_critic_2")
    models: Any = {"policy": SquashedPolicy(cfg, **spaces)} | {name: Critic(cfg, True, **spaces) for name in critics}
    memory = _memory(env, math.ceil(cfg.memory_size / env.num_envs), replacement=True)
    agent = SAC(models=models, memory=memory, cfg=_settings(cfg, SAC_CFG, spaces) | _SILENT, **spaces)
    agent.checkpoint_modules["entropy_coefficient"] = _Temperature(agent)
    return agent
