"""What a command asks for: a task, its presets and its overrides."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from isogym.configs import apply_overrides, resolve_presets, validate
from isogym.errors import ConfigError
from isogym.tasks.registry import load_agent_cfg, load_task_cfg

_OWN_TO_ONE_RUN = ("seed=", "scene.num_envs=", "sim.device=")


@dataclass(frozen=True)
class Launch:
    """Plain values only, so that a checkpoint can hold one and another process can repeat it."""

    task: str
    physics: str | None = None
    presets: tuple[str, ...] = ()
    num_envs: int | None = None
    device: str | None = None
    seed: int | None = None
    env_overrides: tuple[str, ...] = ()
    agent_overrides: tuple[str, ...] = ()

    def with_tokens(self, tokens: Iterable[str]) -> "Launch":
        """After `physics=NAME`, `presets=A,B`, `env.PATH=VALUE` and `agent.PATH=VALUE`, in any order."""
        launch = self
        env: list[str] = []
        agent: list[str] = []
        for token in tokens:
            key, _, value = token.partition("=")
            group, _, override = token.partition(".")
            if key == "physics":
                launch = launch.on(value)
            elif key == "presets":
                launch = dataclasses.replace(launch, presets=(*value.split(","), *launch.presets))
            elif group in ("env", "agent"):
                (env if group == "env" else agent).append(override)
            else:
                raise ConfigError(
                    f"Unknown argument {token!r}. Besides the flags in --help, valid choices are physics=NAME, "
                    "presets=NAME, env.PATH=VALUE and agent.PATH=VALUE."
                )
        return dataclasses.replace(
            launch, env_overrides=(*launch.env_overrides, *env), agent_overrides=(*launch.agent_overrides, *agent)
        )

    def on(self, physics: str) -> "Launch":
        """On another backend, to which the settings of the present one would mean nothing."""
        if self.physics in (None, physics):
            return dataclasses.replace(self, physics=physics)
        kept = tuple(each for each in self.env_overrides if not each.startswith("sim.physics."))
        return dataclasses.replace(self, physics=physics, env_overrides=kept)

    def again(self, num_envs: int | None, device: str | None, seed: int | None) -> "Launch":
        """The same task, with another batch."""
        kept = tuple(each for each in self.env_overrides if not each.startswith(_OWN_TO_ONE_RUN))
        return dataclasses.replace(self, num_envs=num_envs, device=device, seed=seed, env_overrides=kept)

    def env_cfg(self, play: bool = False) -> Any:
        declared = load_task_cfg(self.task)
        from isogym.envs.cfg import resolve_env_cfg  # loads torch, which a mistyped task should not wait for

        options = {name: getattr(self, name) for name in ("physics", "presets", "num_envs", "device", "seed")}
        cfg = resolve_env_cfg(declared, play=play, overrides=self.env_overrides, **options)
        validate(cfg)
        return cfg

    def agent_cfg(self, rl_library: str = "rsl_rl") -> Any:
        names = [*self.presets, *([self.physics] if self.physics else [])]
        cfg = resolve_presets(load_agent_cfg(self.task, rl_library), names)
        apply_overrides(cfg, self.agent_overrides)
        validate(cfg)
        return cfg

    def make_env(self, play: bool = False) -> Any:
        cfg = self.env_cfg(play)
        return gym.make(self.task, cfg=cfg)
