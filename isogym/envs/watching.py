"""What an env shows to visualizers, and lets them do."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from isogym.envs.episodes import Episodes
from isogym.envs.managers.binder import BoundEnv
from isogym.rendering import Subject
from isogym.sensors import ContactSensor
from isogym.sim.arrays import as_tensor

logger = logging.getLogger("isogym")

_WEIGHT_FIELD = re.compile(r"(^|_)(rew|reward|weight|cost|penalty)(_|$)")
"""A direct task has no terms' cfgs, so its weights are known by their names."""
_VELOCITY_AXES, _UNSTATED_RANGE = ("lin_vel_x", "lin_vel_y", "ang_vel_z"), (-2.0, 2.0)


class EnvSubject(Subject):
    """A command term can be steered if it has `hold_velocity`, and scrubbed if it has `clip_seconds` and `seek`."""

    def __init__(self, env: BoundEnv, episodes: Episodes) -> None:
        self._env, self._episodes = env, episodes
        commands = getattr(env, "command_manager", None)
        terms = list(commands.terms.values()) if commands else []
        self._velocity: Any = next((term for term in terms if hasattr(term, "hold_velocity")), None)
        self._motion: Any = next((term for term in terms if hasattr(term, "clip_seconds")), None)

    def seconds(self) -> float:
        return int(self._episodes.total_steps.torch[0]) * self._env.step_dt

    def _weights(self) -> dict[str, tuple[object, str, str]]:
        """By label: the cfg and the field that hold each, and its path on the command line."""
        if rewards := getattr(self._env, "reward_manager", None):
            return {
                name: (rewards.get_term_cfg(name), "weight", f"rewards.{name}.weight") for name in rewards.active_terms
            }
        cfg = self._env.binder.env.cfg
        numbers = [name for name, value in vars(cfg).items() if isinstance(value, float)]
        return {name: (cfg, name, name) for name in numbers if _WEIGHT_FIELD.search(name)}

    def reward_weights(self) -> dict[str, float]:
        return {name: float(getattr(cfg, field)) for name, (cfg, field, _) in self._weights().items()}

    def set_reward_weight(self, name: str, weight: float) -> None:
        cfg, field, path = self._weights()[name]
        setattr(cfg, field, weight)
        logger.warning("A viewer set env.%s=%r. The run's saved config does not have it.", path, weight)

    def reward_terms(self, env: int) -> dict[str, float]:
        episodes = self._episodes
        values = episodes.terms.torch[env] if episodes.term_names else episodes.reward.torch[env : env + 1]
        return dict(zip(episodes.term_names or ["reward"], (values / self._env.step_dt).tolist(), strict=True))

    def contact_forces(self, env: int) -> dict[int, np.ndarray]:
        """Those that the scene's contact sensors read."""
        forces, paths = dict[int, np.ndarray](), self._env.sim.model.body_paths()
        for sensor in self._env.scene.sensors.values():
            if isinstance(sensor, ContactSensor):
                rows = [paths.index(sensor.asset.model.bodies[body].path) for body in sensor.body_ids]
                forces |= dict(zip(rows, sensor.data.net_forces_w.torch[env].cpu().numpy(), strict=True))
        return forces

    def velocity_command(self, env: int) -> Sequence[float] | None:
        return self._velocity and as_tensor(self._velocity.command)[env].tolist()

    def velocity_ranges(self) -> Sequence[tuple[float, float]]:
        if self._velocity is None:
            return ()
        ranges = getattr(self._velocity.cfg, "ranges", None)
        return [tuple(map(float, getattr(ranges, axis, _UNSTATED_RANGE))) for axis in _VELOCITY_AXES]  # type: ignore[misc]

    def hold_velocity_command(self, env: int, command: Sequence[float] | None) -> None:
        self._velocity.hold_velocity(env, command)

    def clips(self) -> Sequence[tuple[str, float]]:
        return list(zip(self._motion.clip_names, self._motion.clip_seconds(), strict=True)) if self._motion else ()

    def clip_moment(self, env: int) -> tuple[int, float] | None:
        if self._motion is None:
            return None
        clip, seconds = as_tensor(self._motion.command)[env].tolist()
        return int(clip), seconds

    def seek(self, env: int, clip: int, seconds: float) -> None:
        self._motion.seek(env, clip, seconds)
        self._episodes.length.torch[env] = 0  # so that the time limit does not cut it short

    def end_episode(self, env: int) -> None:
        """As a time-out, which a trainer takes like any other."""
        self._episodes.length.torch[env] = self._env.max_episode_length - 1
