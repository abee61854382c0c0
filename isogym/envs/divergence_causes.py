"""Naming the likely cause of an env's first divergence.

Recovery erases the evidence, so the diverged env first notes it where the host can see it. A healthy one notes nothing.
"""

import dataclasses
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import warp as wp

from isogym.assets import ArticulationState
from isogym.errors import ConfigError
from isogym.model.weights import weigh
from isogym.sim import SimulationContext
from isogym.sim.cloner import name_in_env
from isogym.sim.faults import Faults

ANY, ACTIONS, NODES, ROBOTS = range(4)
"""Places among the notes. Each holds the index of an env plus one, or zero. Each robot has the next three."""
STATE, TARGETS, WRENCHES = range(3)

_MOST_POSITION, _MOST_SPEED, _MOST_EFFORT = 1e3, 1e4, 1e6
_MOST_ACCELERATION = 1e3
"""Of an external wrench, for each kg."""
_MOST_MASS_RATIO, _LEAST_RADIUS_OF_GYRATION = 1e4, 1e-4
_PARAMETERS = (
    *("body_mass", "body_inertia", "body_com_pos_b", "gravity", "shape_friction", "joint_stiffness", "joint_damping"),
    *("joint_armature", "joint_friction", "default_root_pose", "default_joint_pos"),
)


@wp.func(inline=True)
def note(env: int, notes: wp.array[int], place: int) -> None:
    notes[place] = env + 1
    notes[ANY] = env + 1


@wp.func(inline=True)
def note_commands(env: int, robot: ArticulationState, notes: wp.array[int], first: int) -> None:
    """A NaN fails the comparisons too."""
    for joint in range(robot.joint_pos.shape[1]):
        is_sane = wp.abs(robot.joint_pos_target[env, joint]) < _MOST_POSITION
        is_sane = is_sane and wp.abs(robot.joint_vel_target[env, joint]) < _MOST_SPEED
        if not (is_sane and wp.abs(robot.joint_effort_target[env, joint]) < _MOST_EFFORT):
            notes[first + TARGETS] = env + 1
    for body in range(robot.external_wrench_b.shape[1]):
        size = wp.length(robot.external_wrench_b[env, body]) + wp.length(robot.external_wrench_w[env, body])
        if not size <= _MOST_ACCELERATION * wp.abs(robot.body_mass[env, body]) and size != 0.0:
            notes[first + WRENCHES] = env + 1


def first_note(robot: int) -> int:
    return ROBOTS + 3 * robot


class DivergenceCauses:
    """Logs one warning for an env object."""

    def __init__(self, sim: SimulationContext) -> None:
        self._sim, self._has_warned = sim, False
        self._faults = Faults([""] * first_note(len(sim.articulations)), sim.device)
        self.notes = self._faults.counts

    def warn_once(self) -> None:
        """It waits for the device only when it warns, which on a GPU may be some steps late."""
        if self._has_warned or not self._faults.count(ANY):
            return
        if self._sim.device != "cpu":
            if torch.cuda.is_current_stream_capturing():
                return
            torch.cuda.synchronize(self._sim.device)
        self._has_warned = True
        logging.getLogger("isogym").warning(
            "Env %d diverged, and was reset. Likely cause: %s info['divergences'] counts any more, and "
            "env.divergence_dir saves the steps that lead to them.",
            self._faults.count(ANY) - 1,
            " Or: ".join(self._causes()),
        )

    def _causes(self) -> list[str]:
        noted, causes = self._faults.count, list[str]()
        if noted(ACTIONS):
            return ["its actions were not finite, or were huge. Check the policy, and the observations that it reads."]
        robots = [(each, first_note(index)) for index, each in enumerate(self._sim.articulations)]
        robots = [(each, first) for each, first in robots if noted(first + STATE)]
        for robot, first in robots:
            name = name_in_env(robot.prim_path)
            causes += _parameter_causes(robot, noted(first + STATE) - 1)
            if noted(first + TARGETS):
                causes.append(f"{name}'s joint targets were not finite, or were huge. Check the actions' scale.")
            if noted(first + WRENCHES):
                causes.append(f"an external wrench on {name} was not finite, or was huge for its link's mass.")
        if noted(NODES):
            substeps = "soft_substeps" if hasattr(self._sim.physics_manager.cfg, "soft_substeps") else "num_substeps"
            causes.append(f"a deformable is too stiff for its step. Raise sim.physics.{substeps}.")
        return causes or [
            *(cause for robot, _ in robots for cause in _tumbling(robot)),
            "it moved too fast for the step. Lower sim.dt, or raise sim.physics.num_substeps.",
            "a state that was not finite, or was huge, was written to it.",
        ]


def _parameter_causes(robot: Any, env: int) -> Iterator[str]:
    name = name_in_env(robot.prim_path)
    values = {field: getattr(robot.data, field).torch[env].cpu().numpy().astype(float) for field in _PARAMETERS}
    faulty = [field for field, each in values.items() if not np.isfinite(each).all()]
    faulty += [field for field in ("body_mass", "joint_stiffness", "joint_damping") if (values[field] < 0).any()]
    if faulty:
        yield f"{name}'s {faulty[0]} is negative or not finite. Check what writes or randomises it."
        return
    masses, inertias = values["body_mass"], values["body_inertia"].reshape(-1, 3, 3)
    bodies = [
        dataclasses.replace(body, mass=mass, com=centre, inertia=inertia)
        for body, mass, centre, inertia in zip(
            robot.model.bodies, masses, values["body_com_pos_b"], inertias, strict=True
        )
    ]
    try:
        felt = weigh(dataclasses.replace(robot.model, bodies=bodies), values["joint_armature"].tolist()).joints
    except ConfigError as error:
        yield str(error)
        return
    yield from _stiff_joints(robot, felt + values["joint_armature"], values["joint_stiffness"], values["joint_damping"])
    still = robot.model.still_bodies()
    moving = [index for index, mass in enumerate(masses) if mass > 0 and index not in still]
    for index in moving:
        is_light = masses[index] * _MOST_MASS_RATIO < masses[moving].max()
        is_thin = np.linalg.eigvalsh(inertias[index])[0] < masses[index] * _LEAST_RADIUS_OF_GYRATION**2
        # A link that is welded to its parent moves with it, and an armature stands in for inertia.
        joints = [number for number, joint in enumerate(robot.model.joints) if joint.body == index]
        if (is_light or is_thin) and (index == 0 or not values["joint_armature"][joints].all()):
            lacks = "mass beside the heaviest link's" if is_light else "inertia for its mass"
            yield f"{name}'s {robot.body_names[index]} has very little {lacks}. Give it more, or its joint an armature."
            return


def _stiff_joints(robot: Any, inertias: np.ndarray, stiffness: np.ndarray, damping: np.ndarray) -> Iterator[str]:
    """A step that holds a spring's and a damper's effort is stable while `k dt² + 2 d dt < 4 inertia`."""
    sim, name = robot.sim, name_in_env(robot.prim_path)
    dt = sim.cfg.dt / getattr(sim.cfg.physics, "num_substeps", 1)
    is_explicit = ~robot.data.motors.is_implicit.numpy() if robot.num_joints else np.zeros(0, bool)
    springs = np.array([joint.spring_stiffness for joint in robot.model.joints])
    for needed, what, remedy in (
        (is_explicit * (stiffness * dt + 2 * damping) * dt / 4, "explicit gains are", "use an ImplicitActuatorCfg"),
        (springs * dt**2 / 4, "spring is", "soften it"),
    ):
        if (needed > inertias).any():
            joint = int(np.argmax(needed / inertias))
            yield (
                f"the {what} too stiff at {name}'s {robot.joint_names[joint]}: a step of {dt:.3g} s needs an inertia "
                f"of {needed[joint]:.3g}, and it has {inertias[joint]:.3g}. Add armature, lower dt, or {remedy}."
            )


def _tumbling(robot: Any) -> Iterator[str]:
    physics = robot.sim.cfg.physics
    if robot.num_joints and not robot.is_fixed_base and getattr(physics, "integrator", None) == "implicitfast":
        name = name_in_env(robot.prim_path)
        yield f"{name} gained energy as it tumbled or its limbs whirled. Set sim.physics.integrator=midpoint."
