"""Catching an env that goes non-finite, before a task's code sees it."""

import itertools

import warp as wp

from isogym.assets import ArticulationState, restore_default_state
from isogym.assets.deformable_object import DeformableState
from isogym.assets.state import clear_last_step
from isogym.envs.divergence_causes import ACTIONS, NODES, STATE, first_note, note, note_commands
from isogym.scene import InteractiveScene
from isogym.sim import ProxyArray

# Past these, a reward's squares could overflow. A NaN fails the comparisons too.
MOST_ACTION, MOST_STATE = 1e12, 1e6


@wp.func(inline=True)
def _check_actions(env: int, actions: wp.array2d[float], diverged: wp.array[wp.bool], notes: wp.array[int]) -> None:
    size = float(0.0)
    for index in range(actions.shape[1]):
        size += wp.abs(actions[env, index])
    diverged[env] = not size < MOST_ACTION
    if not size < MOST_ACTION:
        note(env, notes, ACTIONS)
        for index in range(actions.shape[1]):
            actions[env, index] = 0.0


@wp.func(inline=True)
def _check_robot(
    env: int, robot: ArticulationState, diverged: wp.array[wp.bool], notes: wp.array[int], first: int
) -> None:
    pose = robot.root_pose[env]
    square = wp.length_sq(pose.p) + wp.length_sq(pose.q) + wp.length_sq(robot.root_velocity[env])
    for joint in range(robot.joint_pos.shape[1]):
        square += wp.length_sq(wp.vec2(robot.joint_pos[env, joint], robot.joint_vel[env, joint]))
    if not square < MOST_STATE * MOST_STATE:
        diverged[env] = True
        note_commands(env, robot, notes, first)
        note(env, notes, first + STATE)


@wp.func(inline=True)
def _check_nodes(env: int, soft: DeformableState, diverged: wp.array[wp.bool], notes: wp.array[int]) -> None:
    square = float(0.0)
    for node in range(soft.nodal_pos.shape[1]):
        square += wp.length_sq(soft.nodal_pos[env, node]) + wp.length_sq(soft.nodal_vel[env, node])
    if not square < MOST_STATE * MOST_STATE:
        diverged[env] = True
        note(env, notes, NODES)


@wp.func(inline=True)
def _recover(env: int, robot: ArticulationState) -> None:
    restore_default_state(env, robot)
    clear_last_step(env, robot)
    for joint in range(robot.joint_pos.shape[1]):
        if not wp.abs(robot.joint_pos_target[env, joint]) < MOST_STATE:
            robot.joint_pos_target[env, joint] = robot.default_joint_pos[env, joint]
        if not wp.abs(robot.joint_vel_target[env, joint]) + wp.abs(robot.joint_effort_target[env, joint]) < MOST_STATE:
            robot.joint_vel_target[env, joint] = 0.0
            robot.joint_effort_target[env, joint] = 0.0


class DivergenceGuard:
    """A diverged env ends its step in its default state, so rewards and observations need no checks of their own."""

    def __init__(self, scene: InteractiveScene, actions: ProxyArray, diverged: ProxyArray, notes: wp.array) -> None:
        """`notes` are those of `DivergenceCauses`."""
        self._scene, self._actions, self._diverged, self._notes = scene, actions, diverged, notes

    def issue_check_actions(self) -> None:
        self._scene.sim.dispatcher.run(_check_actions, self._actions, self._diverged, self._notes)

    def issue_check_state(self) -> None:
        scene, sim, diverged = self._scene, self._scene.sim, self._diverged
        for index, robot in enumerate(sim.articulations):
            sim.dispatcher.run(_check_robot, robot.state, diverged, self._notes, first_note(index))
        for soft in sim.deformables:
            sim.dispatcher.run(_check_nodes, soft.state, diverged, self._notes)
        for robot in sim.articulations:
            sim.dispatcher.run(_recover, robot.state, where=diverged)
            if robot.contact_partners:
                sim.dispatcher.run(_clear_pairs, robot.pair_forces, where=diverged)
        sim.mechanisms.issue_reset(diverged)
        for part in itertools.chain(sim.deformables, scene.attachments().values()):
            part.issue_reset(diverged)


@wp.func(inline=True)
def _clear_pairs(env: int, forces: wp.array3d[wp.vec3]) -> None:
    for body in range(forces.shape[1]):
        for partner in range(forces.shape[2]):
            forces[env, body, partner] = wp.vec3()
