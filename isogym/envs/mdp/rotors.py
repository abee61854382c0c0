"""The terms of rotors."""

import abc
import dataclasses
from typing import Any

import numpy as np
import warp as wp

from isogym.assets import Rotors, RotorsState
from isogym.configs import configclass
from isogym.configs.checks import require_vector
from isogym.envs.layout import ActionLayout, custom_action
from isogym.envs.managers.actions import ActionTerm, ActionTermCfg
from isogym.envs.managers.observations import measured_in
from isogym.envs.mdp.forms import Form, prepared
from isogym.errors import ConfigError
from isogym.math.device import RandomStream, uniform
from isogym.sim import ProxyArray
from isogym.sim.arrays import table

__all__ = ["RotorSpeedActionCfg", "ThrustTorqueActionCfg", "randomize_rotors", "rotor_accelerations"]


@measured_in("base")
@wp.func(inline=True)
def rotor_accelerations(env: int, rotors: RotorsState) -> wp.vec4:
    """The accelerations that the rotors' present speeds would give the robot with its nominal masses.

    They are along the body's Z, m/s², and then about its X, Y and Z, rad/s². The rotors are the entity "rotors".
    """
    total = wp.vec4()
    for rotor in range(rotors.effects.shape[0]):
        total += rotors.effects[rotor] * (rotors.speed[env, rotor] * rotors.speed[env, rotor])
    return total


@wp.func(inline=True)
def _draw_rotors(
    env: int,
    rotors: RotorsState,
    rng: RandomStream,
    nominal_rotor: wp.vec2,
    thrust_range: wp.vec2,
    time_constant_range: wp.vec2,
) -> None:
    for rotor in range(rotors.speed.shape[1]):
        rotors.thrust_coefficient[env, rotor] = nominal_rotor[0] * wp.max(uniform(env, rng, thrust_range), 0.0)
        rotors.time_constant[env, rotor] = nominal_rotor[1] * wp.max(uniform(env, rng, time_constant_range), 0.0)


@prepared
def randomize_rotors(
    env: Any,
    thrust_range: tuple[float, float] = (1.0, 1.0),
    time_constant_range: tuple[float, float] = (1.0, 1.0),
    rotors_name: str = "rotors",
) -> Form:
    """Draws factors on each rotor's nominal thrust coefficient and time constant."""
    rotors = _rotors_of(env.scene, "rotors_name", rotors_name)
    return _draw_rotors, {"rotors": rotors, "nominal_rotor": (rotors.cfg.thrust_coefficient, rotors.cfg.time_constant)}


def _rotors_of(scene: Any, field: str, name: str) -> Rotors:
    if name not in scene.rotor_sets:
        raise ConfigError(f"{field} must name an entity from a RotorsCfg, and {name!r} is none.")
    return scene.rotor_sets[name]


@configclass
class RotorSpeedActionCfg(ActionTermCfg):
    """One action for each rotor of the entity `asset_name`: its target is `max_speed * (offset + scale * action)`."""

    class_type = f"{__name__}:RotorSpeedAction"
    asset_name = "rotors"
    scale: float = 0.5
    """The share of `max_speed` that an action of 1 adds."""
    offset: float = 0.5
    """The share of `max_speed` that a zero action gives."""
    starts_spinning: bool = dataclasses.field(default=True, kw_only=True)
    """Whether an episode begins with the rotors at the speeds of a zero action, or else at rest."""


@configclass
class ThrustTorqueActionCfg(ActionTermCfg):
    """Four actions for any number of rotors: the thrust, and the torques about the body's X, Y and Z.

    A fixed matrix shares them out as squared speeds, which the rotors' range then clips. Nothing is fed back. A zero
    action holds the nominal robot's weight.
    """

    class_type = f"{__name__}:ThrustTorqueAction"
    asset_name = "rotors"
    """The scene's `RotorsCfg` entity."""
    scale: tuple[float, float, float, float] = (10.0, 60.0, 60.0, 30.0)
    """What an action of 1 adds to the nominal robot's acceleration: m/s², and then rad/s²."""
    starts_spinning: bool = dataclasses.field(default=True, kw_only=True)
    """Whether an episode begins with the rotors at the speeds of a zero action, or else at rest."""

    def check(self) -> None:
        super().check()
        require_vector(4, scale=self.scale)


@wp.func(inline=True)
def _set_speeds(
    env: int, actions: wp.array2d[float], first: int, clip: wp.array[float], line: wp.array[float], rotors: RotorsState
) -> None:
    """`line` is the offset and the scale."""
    for rotor in range(rotors.speed.shape[1]):
        action = wp.clamp(actions[env, first + rotor], clip[0], clip[1])
        rotors.target_speed[env, rotor] = rotors.max_speed * (line[0] + line[1] * action)


@wp.func(inline=True)
def _mix(
    env: int,
    actions: wp.array2d[float],
    first: int,
    clip: wp.array[float],
    scale: wp.array[float],
    gravity: float,
    mixer: wp.array[wp.vec4],
    rotors: RotorsState,
) -> None:
    wanted = wp.vec4(gravity, 0.0, 0.0, 0.0)
    for axis in range(4):
        wanted[axis] += scale[axis] * wp.clamp(actions[env, first + axis], clip[0], clip[1])
    for rotor in range(mixer.shape[0]):
        rotors.target_speed[env, rotor] = wp.sqrt(wp.max(wp.dot(mixer[rotor], wanted), 0.0))


@wp.func(inline=True)
def _spin_up(env: int, speeds: wp.array[float], rotors: RotorsState) -> None:
    for rotor in range(speeds.shape[0]):
        rotors.speed[env, rotor] = wp.clamp(speeds[rotor], 0.0, rotors.max_speed)


class _RotorAction(ActionTerm):
    needs_asset = False

    def __init__(self, cfg: Any, hooks: Any, *arguments: Any) -> None:
        super().__init__(cfg, hooks, *arguments)
        self.asset = _rotors_of(hooks.env.scene, "asset_name", cfg.asset_name)
        count = self.asset.num_rotors
        self._prepare()
        self._first_speeds = self.live.view(
            f"{self.path}.starts_spinning", count, lambda: self._idle_speeds() if self.cfg.starts_spinning else 0.0
        )

    @abc.abstractmethod
    def _prepare(self) -> None: ...

    @abc.abstractmethod
    def _idle_speeds(self) -> float | list[float]:
        """Those of a zero action."""

    def issue_reset(self, envs: ProxyArray) -> None:
        self.run(_spin_up, self._first_speeds, self.asset.state, where=envs)


class RotorSpeedAction(_RotorAction):
    def _prepare(self) -> None:
        self.size = self.asset.num_rotors
        self._line = self.live.view(f"{self.path}'s offset and scale", 2, lambda: (self.cfg.offset, self.cfg.scale))

    def _idle_speeds(self) -> float:
        return self.cfg.offset * self.asset.cfg.max_speed

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_set_speeds, actions, self.first, self.clip, self._line, self.asset.state)

    def layout(self, name: str) -> ActionLayout:
        return custom_action(name, self.size, self, max_speed=self.asset.cfg.max_speed)


class ThrustTorqueAction(_RotorAction):
    size = 4

    def _prepare(self) -> None:
        effects, self._gravity = self.asset.effects, float(np.linalg.norm(self.sim.cfg.gravity))
        if np.linalg.matrix_rank(effects) < 4:
            raise ConfigError(
                "These rotors cannot set the thrust and the three torques apart. Check their positions, directions and "
                "torque_ratio, or use a RotorSpeedActionCfg."
            )
        self._mixer = np.linalg.pinv(effects.T).copy()
        squares, most = self._gravity * self._mixer[:, 0], self.asset.cfg.max_speed
        if squares.min() < -1e-9 * most**2 or squares.max() > most**2:
            speeds = ", ".join(f"{each:.0f}" for each in np.sign(squares) * np.sqrt(np.abs(squares)))
            raise ConfigError(
                f"The rotors cannot hold the robot level against its weight: that takes {speeds} rad/s, and their "
                f"range is 0 to {most:.0f}. Give the RotorsCfg the figures of this robot's own."
            )
        self._hover_speeds = np.sqrt(squares.clip(0)).tolist()
        self._table = table(self._mixer, wp.vec4, self.sim.device)
        self._scale = self.live.view(f"{self.path}.scale", 4, lambda: self.cfg.scale)

    def _idle_speeds(self) -> list[float]:
        return self._hover_speeds

    def issue_process(self, actions: ProxyArray) -> None:
        self.run(_mix, actions, self.first, self.clip, self._scale, self._gravity, self._table, self.asset.state)

    def layout(self, name: str) -> ActionLayout:
        rotors = {"effects": self.asset.effects.tolist(), "time_constant": self.asset.cfg.time_constant}
        mixing = {"mixer": self._mixer.tolist(), "gravity": self._gravity, "max_speed": self.asset.cfg.max_speed}
        return custom_action(name, self.size, self, **mixing, **rotors)
