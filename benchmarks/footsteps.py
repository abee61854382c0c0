"""How often a walking policy's feet land, and how high they rise, under a steady forward command.

    python benchmarks/footsteps.py RUN

A stride is a stretch of at least two env steps without contact. Its rise is the foot's highest point over its take-off.
"""

import itertools
from pathlib import Path

import numpy as np
import torch
import tyro

from isogym.agents.checkpoints import Checkpoint
from isogym.agents.filming import acting
from isogym.agents.policy import load_policy

SETTLING_S, MEASURED_S = 1.5, 4.0


def rises(heights: np.ndarray, is_up: np.ndarray) -> list[float]:
    """Of each whole stride of one foot, m. Both arrays have a value for each step."""
    changes = np.flatnonzero(np.diff(is_up))[int(is_up[0]) :]
    strides = zip(changes[::2], changes[1::2], strict=False)
    return [heights[first : last + 1].max() - heights[first] for first, last in strides if last - first >= 2]


def main(
    run: tyro.conf.Positional[Path], feet: str = ".*_(foot|ankle_roll_link)", speed: float = 0.8, num_envs: int = 64
) -> None:
    """`feet` is a regex for their names, and `speed` is in m/s."""
    checkpoint = Checkpoint.load(run)
    with checkpoint.launch_of(None).again(num_envs, None, 0).make_env(play=True) as env:
        robot, sensor = env.scene["robot"], env.scene["contact_forces"]
        sensed, names = sensor.find_bodies(feet)
        bodies, command = (
            robot.find_bodies(names, preserve_order=True)[0],
            env.command_manager.get_term("base_velocity"),
        )
        settling, measured = (round(seconds / env.step_dt) for seconds in (SETTLING_S, MEASURED_S))
        heights, is_up, has_ended = [], [], np.zeros(num_envs, bool)
        for _ in itertools.islice(acting(env, load_policy(checkpoint, env)), settling + measured):
            command.command.torch[:] = torch.tensor([speed, 0.0, 0.0])
            command.timer.time_left.torch[:] = command.heading.torch[:] = torch.inf
            heights.append(robot.data.body_link_pose_w.numpy()[:, bodies, 2])
            is_up.append(sensor.data.current_air_time.numpy()[:, sensed] > 0)
            has_ended |= env.episodes.done.numpy()
    by_foot = (np.array(each)[settling:, ~has_ended].reshape(measured, -1).T for each in (heights, is_up))
    strides = list(map(rises, *by_foot))
    print(f"Each foot lands {np.mean(list(map(len, strides))) / MEASURED_S:.1f} times a second,", end=" ")
    print(f"and rises by a median of {100 * np.median(np.concatenate(strides)):.1f} cm.")


if __name__ == "__main__":
    tyro.cli(main, use_underscores=True)
