"""What a command asks for: a task, its presets and its overrides."""

import dataclasses
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from isogym.configs import apply_overrides, resolve_presets, to_dict, validate
from isogym.configs.drift import lasting_differences, overrides_toward
from isogym.errors import ConfigError
from isogym.tasks.registry import choose_agent, load_agent_cfg, load_task_cfg, recipe_chooser, recipes_of

_OWN_TO_ONE_RUN = {"seed": "seed=", "num_envs": "scene.num_envs=", "device": "sim.device="}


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
    rl_library: str | None = None
    algorithm: str | None = None
    renderer: str | None = None
    recipe: str | None = None
    """None is the classic one."""

    def is_of(self, task: str) -> bool:
        return task.rpartition(":")[2] == self.task.rpartition(":")[2]

    def changed(self, **choices: Any) -> "Launch":
        """With those that are not None, which replace any earlier override of the same setting."""
        given = {name: value for name, value in choices.items() if value is not None}
        stale = tuple(path for name, path in _OWN_TO_ONE_RUN.items() if name in given)
        kept = tuple(each for each in self.env_overrides if not each.startswith(stale))
        return dataclasses.replace(self, env_overrides=kept, **given)

    def with_agent(self) -> "Launch":
        """With the library and the algorithm spelled out."""
        rl_library, algorithm = choose_agent(self.task, self.rl_library, self.algorithm)
        return dataclasses.replace(self, rl_library=rl_library, algorithm=algorithm)

    def tuned_for(self, device: str) -> "Launch":
        """With the task's recipe for that device and that recipe's number of envs, unless they were chosen."""
        name, recipes = "cpu" if device == "cpu" else "gpu", recipes_of(self.task, self.rl_library, self.algorithm)
        if self.recipe is None and (choose := recipe_chooser(self.task)):
            name = choose(self.env_cfg(), name)
        launch = self.changed(recipe=name) if self.recipe is None and name in recipes else self
        return dataclasses.replace(launch, num_envs=launch.agent_cfg().num_envs) if self.num_envs is None else launch

    def naming_physics(self) -> "Launch":
        """With the task's default backend spelled out, unless that name would select other presets."""
        named = self.on(self.physics or self.env_cfg().sim.physics.name)
        before, after = (to_dict([each.env_cfg(), each.agent_cfg()]) for each in (self, named))
        return named if before == after else self

    def pinned(self, env: dict[str, Any], agent: dict[str, Any] | None = None) -> "Launch":
        """With overrides that bring back the cfgs which a run recorded, where the task's own have changed since."""
        tokens = [f"env.{each}" for each in overrides_toward(env, self.env_cfg())]
        tokens += [f"agent.{each}" for each in overrides_toward(agent, self.agent_cfg())] if agent else []
        if tokens:
            logging.getLogger("isogym").warning("Keeping the run's own values, not the task's: %s", " ".join(tokens))
        launch = self.with_tokens(tokens)
        if lost := [f"env.{each}" for each in lasting_differences(env, launch.env_cfg())]:
            logging.getLogger("isogym").warning(
                "The task has changed since the run, in ways that no override can undo: %s.", ", ".join(lost)
            )
        return launch

    def with_tokens(self, tokens: Iterable[str]) -> "Launch":
        """After `physics=`, `renderer=`, `presets=A,B`, `env.PATH=VALUE` and `agent.PATH=VALUE`, in any order."""
        launch = self
        env: list[str] = []
        agent: list[str] = []
        for token in tokens:
            key, _, value = token.partition("=")
            group, _, override = token.partition(".")
            if key == "physics":
                launch = launch.on(value)
            elif key == "renderer":
                launch = dataclasses.replace(launch, renderer=value)
            elif key == "presets":
                launch = dataclasses.replace(launch, presets=(*value.split(","), *launch.presets))
            elif group in ("env", "agent"):
                (env if group == "env" else agent).append(override)
            else:
                raise ConfigError(
                    f"Unknown argument {token!r}. Besides the flags in --help, valid choices are physics=NAME, "
                    "renderer=NAME, presets=NAME, env.PATH=VALUE and agent.PATH=VALUE."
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
        kept = tuple(each for each in self.env_overrides if not each.startswith(tuple(_OWN_TO_ONE_RUN.values())))
        return dataclasses.replace(self, num_envs=num_envs, device=device, seed=seed, env_overrides=kept)

    def env_cfg(self, play: bool = False) -> Any:
        declared = load_task_cfg(self.task)
        from isogym.envs.cfg import resolve_env_cfg  # loads torch, which a mistyped task should not wait for

        names = ("physics", "renderer", "presets", "num_envs", "device", "seed")
        options = {name: getattr(self, name) for name in names}
        cfg = resolve_env_cfg(declared, play=play, overrides=self.env_overrides, **options)
        validate(cfg)
        return cfg

    def agent_cfg(self) -> Any:
        names = [*self.presets, *([self.physics] if self.physics else [])]
        cfg = resolve_presets(load_agent_cfg(self.task, self.rl_library, self.algorithm, self.recipe), names)
        apply_overrides(cfg, self.agent_overrides)
        validate(cfg)
        return cfg

    def make_env(self, play: bool = False, render_mode: str | None = None, visualizers: Iterable[Any] = ()) -> Any:
        cfg = self.env_cfg(play)
        cfg.sim.visualizer_cfgs = [*cfg.sim.visualizer_cfgs, *visualizers]
        return gym.make(self.task, cfg=cfg, render_mode=render_mode)
