"""What an env shows to visualizers, and lets them do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isogym.envs.episodes import Episodes
from isogym.envs.protocol import Env
from isogym.rendering import Subject
from isogym.sensors import ContactSensor
from isogym.sim.arrays import as_tensor


class EnvSubject(Subject):
    def __init__(self, env: Env, episodes: Episodes) -> None:
        self._env, self._episodes = env, episodes
        commands = getattr(env, "command_manager", None)
        terms = map(commands.get_term, commands.active_terms) if commands else ()
        self._velocity: Any = next((term for term in terms if hasattr(term, "hold_velocity")), None)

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

    def hold_velocity_command(self, env: int, command: Sequence[float] | None) -> None:
        self._velocity.hold_velocity(env, command)

    def end_episode(self, env: int) -> None:
        """As a time-out, which a trainer takes like any other."""
        self._episodes.length.torch[env] = self._env.max_episode_length - 1
