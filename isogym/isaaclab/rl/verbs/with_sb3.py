"""Training and playing with Stable-Baselines3's PPO."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

from isogym.isaaclab.rl.sb3 import Sb3VecEnvWrapper, process_sb3_cfg
from isogym.isaaclab.rl.verbs.runs import find_checkpoint
from isogym.isaaclab.rl.verbs.session import Session

_STEPS_BETWEEN_CHECKPOINTS = 1000


def _statistics_of(checkpoint: Path) -> Path:
    return checkpoint.with_name(checkpoint.stem.replace("model", "model_vecnormalize", 1) + ".pkl")


class Trainer:
    library, takes_one_agent, run_name = "sb3", True, ""

    def __init__(self, session: Session, play: bool) -> None:
        self._session, flags = session, session.flags
        self.agent = flags.agent or "sb3_cfg_entry_point"
        session.load(self.agent, play)
        self._cfg = cfg = session.agent_cfg
        self.seed = cfg["seed"] = cfg["seed"] if flags.seed is None else flags.seed
        if iterations := getattr(flags, "max_iterations", None):
            cfg["n_timesteps"] = iterations * cfg["n_steps"] * session.env_cfg.scene.num_envs
        self.root = Path("logs", "sb3", flags.experiment_name or session.spec.id)

    def checkpoint(self) -> Path:
        return find_checkpoint(self._session.flags.checkpoint, self.root, self._session.spec.id, r"model.*\.zip")

    def _wrapped(self, env: Any, source: Path | None) -> Any:
        cfg, env = self._cfg, Sb3VecEnvWrapper(env)
        if not cfg.get("normalize_input"):
            return env
        if source:
            return VecNormalize.load(str(_statistics_of(source)), env)
        bounds = {"clip_obs": cfg.get("clip_obs", 100.0), "clip_reward": float("inf")}
        return VecNormalize(env, norm_reward=cfg.get("normalize_value", False), gamma=cfg["gamma"], **bounds)

    def train(self, env: Any, folder: Path, source: Path | None) -> None:
        settings = process_sb3_cfg(copy.deepcopy(self._cfg), env.unwrapped.num_envs)
        settings |= {"device": env.unwrapped.device, "verbose": 1, "tensorboard_log": str(folder)}
        steps, env = int(settings.pop("n_timesteps")), self._wrapped(env, source)
        for name in ("normalize_input", "normalize_value", "clip_obs"):
            settings.pop(name, None)
        agent = PPO(env=env, **settings)
        if source:
            agent.set_parameters(str(source), device=agent.device)
        agent.learn(steps, CheckpointCallback(_STEPS_BETWEEN_CHECKPOINTS, str(folder), "model", save_vecnormalize=True))
        agent.save(last := folder / "model.zip")
        if isinstance(env, VecNormalize):
            env.save(str(_statistics_of(last)))

    def player(self, env: Any, path: Path, exports: Path | None = None) -> Callable[[], None]:
        """Resets the env. Each call of the result takes one step."""
        agent, env = PPO.load(path, device=env.unwrapped.device), self._wrapped(env, path)
        if isinstance(env, VecNormalize):
            env.training = False
        observations = env.reset()

        def step() -> None:
            nonlocal observations
            observations, *_ = env.step(agent.predict(observations, deterministic=True)[0])

        return step
