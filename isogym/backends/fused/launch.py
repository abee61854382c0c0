"""Which threads run an island's step, and the Warp function that holds its generated text."""

import functools

import warp as wp

from isogym.assets import ArticulationState
from isogym.assets.drives import Motors, any_drive, implicit_drive
from isogym.assets.rated_drives import RatedMotors, rated_drive
from isogym.backends.fused.engine.arguments import StepArguments
from isogym.backends.fused.engine.island import Island
from isogym.backends.fused.ir import Target

_DRIVES = {"implicit": (implicit_drive, Motors), "plain": (any_drive, Motors), "rated": (rated_drive, RatedMotors)}
_MOST_UNROLLED = 48
"""Frames. Past this, loops over tables keep the compile time from growing."""
_SHARED_FLOATS = 1728
"""Floats of shared memory for an env, with which an H100 holds 4,096 of them at once."""
_NEAR_SHARE = 2.0
"""What shared memory leaves is the GPU's cache, so it holds no more rows than this many times the usual."""
_LOCAL_FLOATS = 2048
"""For a GPU thread that has an env to itself. CUDA reserves them for every thread that it could run."""
_STACK_FLOATS = 1 << 16
_GANG = 8
"""The floats of an AVX register."""


def choose_target(island: Island, device: str, num_envs: int) -> Target:
    """How an island's step runs on this device: its lanes, its unrolling, and its fast memory."""
    frames, is_cuda = island.num_frames, device != "cpu"
    lanes = island.cfg.lanes or (_suitable_lanes(island, wp.get_device(device), num_envs) if is_cuda else 1)
    if lanes > 1:
        return Target(is_cuda, lanes, near_size=_SHARED_FLOATS * (1 if frames <= 48 else 7), near_share=_NEAR_SHARE)
    unrolls = frames <= _MOST_UNROLLED
    gang = _GANG if unrolls and not is_cuda else 1
    return Target(is_cuda, unrolls=unrolls, near_size=_LOCAL_FLOATS if is_cuda else _STACK_FLOATS // gang, gang=gang)


def _suitable_lanes(island: Island, gpu: wp.Device, num_envs: int) -> int:
    """Lanes shorten the wait for one env, but do more work in all. So they pay until the envs fill the GPU."""
    frames = island.num_frames
    waves = num_envs * 4 * _SHARED_FLOATS / (gpu.sm_count * gpu.max_shared_memory_per_block)
    if frames <= 12:
        return 8 if waves <= 3.5 and (island.pairs or island.ground != "none") else 1
    if frames <= 16:
        return 8 if waves <= 7 else 1
    return 32 if frames > _MOST_UNROLLED else 16 if waves <= 4.5 else 1


@functools.cache
def step_function(text: str, lanes: int, gang: int, num_joints: int, kind_of_drives: str) -> wp.Function:
    """The Warp function around a generated step. It takes the lead robot's state and motors, and `StepArguments`.

    With several `lanes` it also takes its lane. The core's drives are inlined ahead of the generated text, and each
    lane computes those of the joints that it will read.
    """
    drive_joint, motors_type = _DRIVES[kind_of_drives]
    rounds = -(-num_joints // lanes)
    drive_table = wp.types.matrix((gang * max(rounds, 1), 3), float)

    @wp.func_native(text)
    def advance(
        env: int,
        envs: int,
        lane: int,
        robot: ArticulationState,
        step: StepArguments,
        drives: drive_table,  # type: ignore[valid-type]
    ) -> None: ...

    @wp.func(inline=True)
    def physics_lane(
        env: int,
        lane: int,
        robot: ArticulationState,
        motors: motors_type,  # type: ignore[valid-type]
        step: StepArguments,
    ) -> None:
        drives, envs = drive_table(), int(1)
        if wp.static(gang > 1):
            envs = wp.min(robot.root_pose.shape[0] - env, wp.static(gang))
        for member in range(envs):
            for turn in range(wp.static(rounds)):
                joint = wp.min(lane + turn * wp.static(lanes), wp.static(num_joints - 1))
                drives[member * wp.static(rounds) + turn] = drive_joint(env + member, robot, motors, joint)
        advance(env, envs, lane, robot, step, drives)

    @wp.func(inline=True)
    def physics_step(
        env: int,
        robot: ArticulationState,
        motors: motors_type,  # type: ignore[valid-type]
        step: StepArguments,
    ) -> None:
        physics_lane(env, 0, robot, motors, step)

    return physics_lane if lanes > 1 else physics_step
