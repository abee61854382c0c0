"""A gripper grasps, a hand closes and an arm reaches, from unedited files, on one backend and in C MuJoCo.

python benchmarks/mechanisms.py FOLDER  # which holds MuJoCo Menagerie and Gymnasium-Robotics
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import tyro
from tabulate import tabulate

from isogym.scene import load_scene
from isogym.testing.oracle.twins import Twin, converged_model

Script = Callable[[Any, Any, float], None]
"""Sets the controls, the mocap poses and gravity, at a time."""


def grasp(model: Any, data: Any, time: float) -> None:
    """The cube hangs on a string, so gravity then turns upward, where only the fingers can hold it."""
    data.ctrl[:], model.opt.gravity[2] = 255 * min(time, 1.0), -9.81 if time < 2.0 else 9.81


def close(model: Any, data: Any, time: float) -> None:
    """Each joint that bends a finger goes to 80% of its range."""
    names = (model.actuator(index).name for index in range(model.nu))
    bends = [name[-4:-2] in ("FF", "MF", "RF", "LF") and name[-1] in "12" for name in names]
    data.ctrl[:] = 0.8 * model.actuator_ctrlrange[:, 1] * bends * min(time, 1.0)


def reach(model: Any, data: Any, time: float) -> None:
    """The gripper is welded to a mocap body, which moves by 37 cm."""
    data.mocap_pos[0] = model.body("robot0:mocap").pos + np.array([-0.3, 0.2, 0.1]) * min(time, 1.0)


TASKS: dict[str, tuple[Script, str]] = {
    "robotiq_2f85_v4/scene.xml": (grasp, "object"),
    "hand/reach.xml": (close, "robot0:ffdistal"),
    "fetch/reach.xml": (reach, "robot0:gripper_link"),
}


def compare(
    path: Path, script: Script, watched: str, seconds: float, physics: str = "fused", device: str = "cpu"
) -> list[str]:
    model, scene = converged_model(path), load_scene(path, 1, physics, device)
    theirs, ours = mujoco.MjData(model), mujoco.MjData(model)
    mujoco.mj_kinematics(model, theirs)
    start, farthest = theirs.body(watched).xpos.copy(), 0.0
    with scene.sim:
        twin = Twin(scene, model)
        twin.write([theirs])
        for step in range(round(seconds / model.opt.timestep)):
            script(model, theirs, step * model.opt.timestep)
            twin.write_commands([theirs])
            scene.sim.set_gravity(model.opt.gravity)
            scene.sim.step()
            mujoco.mj_step(model, theirs)
            ours.qpos = twin.state()[0][0]
            for data in (ours, theirs):
                mujoco.mj_kinematics(model, data)
            farthest = max(farthest, np.linalg.norm(ours.body(watched).xpos - theirs.body(watched).xpos))
    moves = [data.body(watched).xpos - start for data in (ours, theirs)]
    hinges = model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE]
    lengths = *map(np.linalg.norm, moves), np.linalg.norm(moves[0] - moves[1]), farthest
    angles = (np.abs(each[hinges]).max() for each in (theirs.qpos - model.qpos0, ours.qpos - theirs.qpos))
    return [watched, *(f"{1e3 * each:.4g} mm" for each in lengths), *(f"{1e3 * each:.4g} mrad" for each in angles)]


def main(folder: tyro.conf.Positional[Path], seconds: float = 3.0, physics: str = "fused", device: str = "cpu") -> None:
    """Run each file that the folder holds."""
    rows = [
        [name, *compare(path, *task, seconds, physics, device)]
        for name, task in TASKS.items()
        for path in sorted(folder.rglob(name))[:1]
    ]
    columns = "file", "body", "moves", "in MuJoCo", "apart at the end", "at most", "largest turn", "joints apart"
    print(tabulate(rows, columns))


if __name__ == "__main__":
    tyro.cli(main)
