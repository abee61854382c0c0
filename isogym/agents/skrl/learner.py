"""Training with skrl, and reading its policies."""

import logging
import statistics
from typing import Any

import torch

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.learner import Learner, Report, require_samples
from isogym.agents.skrl.agents import make_agent, spaces_by_group
from isogym.agents.skrl.models import GaussianPolicy, SharedScaler, SquashedPolicy
from isogym.agents.skrl.wrapper import SkrlVecEnvWrapper
from isogym.envs import DirectMARLEnv, DirectRLEnv
from isogym.tasks.skrl_cfg import SkrlPpoCfg, SkrlSacCfg


class LibraryLearner(Learner):
    def __init__(
        self, env: DirectRLEnv, cfg: SkrlPpoCfg | SkrlSacCfg, source: Checkpoint | None = None, resume: bool = False
    ) -> None:
        if isinstance(cfg, SkrlPpoCfg):
            require_samples(2 * cfg.mini_batches, env.num_envs * cfg.num_steps_per_env)  # a variance needs two
        logging.getLogger("skrl").setLevel(logging.WARNING)
        self.description = f"skrl's {cfg.algorithm.upper()}"
        self._env, self._steps, self._timestep = SkrlVecEnvWrapper(env, cfg.clip_actions), cfg.num_steps_per_env, 0
        self._has_agents = isinstance(env, DirectMARLEnv)
        self.agent = self._env.attach(make_agent(env, cfg))
        self.agent.init()
        self.agent.enable_training_mode(True)
        self._env.reset()
        if source is not None:
            with source.fitting(env):
                self._load(source.state, resume)

    def _load(self, state: dict[str, Any], resume: bool) -> None:
        modules = self.agent.checkpoint_modules
        for own, saved in (
            [(modules[each], state[each]) for each in modules] if self._has_agents else [(modules, state)]
        ):
            for name, module in own.items():
                if resume or not name.endswith("optimizer"):
                    module.load_state_dict(saved[name])

    def learn(self, iterations: int, report: Report) -> None:
        for _ in range(iterations):
            for _ in range(self._steps):
                self._interact()
            tracked = self.agent.tracking_data
            scalars = {tag.replace(" / ", "/"): statistics.fmean(values) for tag, values in tracked.items()}
            tracked.clear()
            report(scalars)

    def _interact(self) -> None:
        """One step of skrl's own trainers, which cannot stop at an iteration's end and go on from it."""
        agent, clock = self.agent, {"timestep": self._timestep, "timesteps": 0}
        agent.pre_interaction(**clock)
        with torch.no_grad():
            before = {"observations": self._env.reset()[0], "states": self._env.state()}
            actions, _ = agent.act(**before, **clock)
            _, rewards, terminated, truncated, infos = self._env.step(actions)
            agent.record_transition(
                **before,
                actions=actions,
                rewards=rewards,
                terminated=terminated,
                truncated=truncated,
                infos=infos,
                **clock,
            )
        agent.post_interaction(**clock)
        self._timestep += 1

    def state(self) -> dict[str, Any]:
        return _states(self.agent.checkpoint_modules)

    @staticmethod
    def actors(checkpoint: Checkpoint, env: DirectRLEnv) -> dict[str, Actor]:
        settings, actors = checkpoint.infos["agent"], {}
        cfg = (SkrlSacCfg if settings["algorithm"] == "sac" else SkrlPpoCfg)(**settings)
        for group, spaces in spaces_by_group(env, cfg.algorithm).items():
            saved = checkpoint.state[group] if isinstance(env, DirectMARLEnv) else checkpoint.state
            spaces["device"] = "cpu"
            policy = SquashedPolicy(cfg, **spaces) if isinstance(cfg, SkrlSacCfg) else GaussianPolicy(cfg, **spaces)
            policy.load_state_dict(saved["policy"])
            scaler = (
                SharedScaler(spaces["observation_space"], device="cpu")
                if cfg.obs_normalization
                else torch.nn.Identity()
            )
            scaler.load_state_dict(saved.get("observation_preprocessor", {}))
            actors[group] = Actor(scaler, policy.mean_head(), cfg.clip_actions)
        return actors


def _states(modules: dict[str, Any]) -> dict[str, Any]:
    return {name: _states(each) if isinstance(each, dict) else each.state_dict() for name, each in modules.items()}
