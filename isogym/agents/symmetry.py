"""The mirror images of a task's observations and actions, from its robot's symmetry and its terms."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from isogym.assets.mirror import Mirror, joint_mirror
from isogym.envs import ActionLayout, ManagerBasedRLEnv, ObservationLayout
from isogym.envs.layout import nominal_values
from isogym.envs.mdp.commands import UniformVelocityCommand
from isogym.errors import ConfigError
from isogym.sim.capture import constant

_VECTOR, _SPIN = Mirror.of_signs(1, -1, 1), Mirror.of_signs(-1, 1, -1)
_OF_THE_ROOT = {
    "base_lin_vel": _VECTOR,
    "projected_gravity": _VECTOR,
    "base_ang_vel": _SPIN,
    "base_pos_z": Mirror.of_signs(1),
}
_OF_JOINTS = ("joint_pos", "joint_pos_rel", "joint_vel", "joint_vel_rel", "joint_effort")
_VELOCITY_COMMAND = Mirror.of_signs(1, -1, -1)
_ADVICE = "Give agent.algorithm.symmetry_cfg a data_augmentation_func, or turn symmetry off."


class TaskMirror:
    """`actions`, and `observations` by group. A term's function may declare its own as an attribute, `mirror`.

    One that is called for each joint or link may declare that of one result, `mirror_of_each`.
    """

    def __init__(self, env: Any) -> None:
        if not isinstance(env, ManagerBasedRLEnv) or len(env.scene.articulations) != 1:
            raise ConfigError(
                "This task declares no symmetry, and one is derived only for one robot in a task of terms."
            )
        (robot,) = env.scene.articulations.values()
        self._names, self._joints = robot.joint_names, joint_mirror(robot)
        links = [robot.body_names[joint.body] for joint in robot.model.joints]
        self._link_partners = {robot.body_names[0]: robot.body_names[0]}
        self._link_partners |= {link: links[other] for link, other in zip(links, self._joints.order, strict=True)}
        _require_symmetric(self._joints, nominal_values(robot, "default_joint_pos"), "The default pose")
        self.actions = Mirror.joined([self._of_action(each) for each in env.action_layout()])
        self.observations = {
            group: Mirror.joined([self._of_observation(env, group, each) for each in env.observation_layout(group)])
            for group in env.observation_manager.active_terms
        }

    def _of_joints(self, names: Sequence[str], what: str) -> Mirror:
        ids = [self._names.index(name) for name in names]
        partners = [self._names[self._joints.order[index]] for index in ids]
        if missing := set(partners) - set(names):
            raise ConfigError(f"{what} leaves out {min(missing)}, the mirror image of one of its joints.")
        return Mirror([list(names).index(name) for name in partners], [self._joints.signs[index] for index in ids])

    def _of_links(self, names: Sequence[str], what: str) -> Mirror:
        """A link's partner hangs on its joint's, and the root is its own."""
        partners = [self._link_partners.get(name) for name in names]
        if lone := [name for name, partner in zip(names, partners, strict=True) if partner not in names]:
            raise ConfigError(f"{what} has {lone[0]}, and no mirror image of it.")
        return Mirror([list(names).index(str(name)) for name in partners], [1] * len(names))

    def _of_action(self, layout: ActionLayout) -> Mirror:
        what = f"The action {layout.name!r}"
        if layout.target not in ("position", "relative_position", "reference_position", "velocity", "effort"):
            raise ConfigError(f"{what} is not one joint target for each value.")
        mirror = self._of_joints(layout.names, what)
        _require_symmetric(Mirror(mirror.order, [1] * layout.size), layout.scale, f"{what}'s scale")
        _require_symmetric(mirror, layout.offset, f"{what}'s offset")
        return mirror

    def _of_observation(self, env: ManagerBasedRLEnv, group: str, layout: ObservationLayout) -> Mirror:
        what, cfg = f"The observation {layout.name!r}", env.observation_manager.get_term_cfg(group, layout.name)
        if isinstance(declared := getattr(cfg.func, "mirror", None), Mirror):
            mirror = declared
        elif isinstance(each := getattr(cfg.func, "mirror_of_each", None), Mirror):
            swap = (self._of_joints if layout.frame == "joint" else self._of_links)(layout.names, what)
            order = [len(each.order) * element + index for element in swap.order for index in each.order]
            mirror = Mirror(order, np.outer(swap.signs, each.signs).ravel().tolist())
        elif layout.function in _OF_THE_ROOT:
            mirror = _OF_THE_ROOT[layout.function]
        elif layout.function in _OF_JOINTS:
            mirror = self._of_joints(layout.names, what)
        elif layout.function == "last_action":
            mirror = self.actions
        elif layout.function == "height_scan":
            mirror = _of_rays(env.scene[cfg.params["sensor_cfg"].name], what)
        elif layout.function == "generated_commands" and isinstance(
            env.command_manager.get_term(cfg.params.get("command_name")), UniformVelocityCommand
        ):
            mirror = _VELOCITY_COMMAND
        else:
            raise ConfigError(f"{what} has no known mirror image. Set a `Mirror` as its function's attribute `mirror`.")
        if sorted(mirror.order) != list(range(layout.size)):
            raise ConfigError(f"{what} has {layout.size} values, and its mirror must name each once.")
        _require_symmetric(Mirror(mirror.order, [1] * layout.size), layout.scale, f"{what}'s scale")
        return Mirror.joined([mirror] * layout.history)


def _of_rays(sensor: Any, what: str) -> Mirror:
    rays = np.hstack([sensor.state.starts.numpy(), sensor.state.directions.numpy()])
    distances = np.abs(rays[:, None] - rays * [1, -1, 1, 1, -1, 1]).max(2)
    if distances.min(1).max() > 1e-3:
        raise ConfigError(f"{what} has rays on one side that it lacks on the other.")
    return Mirror(distances.argmin(1).tolist(), [1] * len(rays))


def _require_symmetric(mirror: Mirror, values: Any, what: str) -> None:
    values = np.broadcast_to(values, len(mirror.order))
    if not np.allclose(mirror(values), values, atol=1e-4):
        raise ConfigError(f"{what} differs between left and right.")


_derived: weakref.WeakKeyDictionary[Any, TaskMirror] = weakref.WeakKeyDictionary()


def with_mirror_images(env: Any, obs: Any = None, actions: Tensor | None = None) -> tuple[Any, Tensor | None]:
    """rsl_rl's `data_augmentation_func`: a batch of observations and one of actions, each then its mirror image."""
    if env.unwrapped not in _derived:
        try:
            _derived[env.unwrapped] = TaskMirror(env.unwrapped)
        except ConfigError as error:
            raise ConfigError(f"{error} {_ADVICE}") from None
    mirrors = _derived[env.unwrapped]
    if obs is not None:
        obs = type(obs)(
            {group: _doubled(values, mirrors.observations[group]) for group, values in obs.items()}, [2 * len(obs)]
        )
    return obs, None if actions is None else _doubled(actions, mirrors.actions)


def _doubled(values: Tensor, mirror: Mirror) -> Tensor:
    order, signs = constant(mirror.order, values.device), constant(mirror.signs, values.device, values.dtype)
    return torch.cat([values, values[:, order] * signs])
