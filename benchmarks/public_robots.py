"""Check robot files against Newton's own importers, and one contact-free step against C MuJoCo.

pip install newton-usd-schemas  # for USD files
python benchmarks/public_robots.py FILE... --physics fused newton_mjwarp
"""

from pathlib import Path
from typing import Any

import mujoco
import newton
import numpy as np
import tyro
from scipy.spatial.transform import Rotation
from tabulate import tabulate

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.sim import physics_cfg
from isogym.testing.reference import Twin, mujoco_spec, scramble
from isogym.testing.rig import NUM_ENVS, Contract, Rig
from isogym.usd import FileCfg


def read_with_newton(file: Path, is_fixed: bool) -> Any:
    builder = newton.ModelBuilder()
    builder.balance_inertia = False
    if file.suffix == ".urdf":
        builder.add_urdf(str(file), floating=not is_fixed, hide_visuals=True)
    elif file.suffix == ".xml":
        builder.add_mjcf(str(file), parse_visuals=False)
    else:
        builder.add_usd(str(file))
    return builder


def reader_errors(rig: Rig, file: Path) -> list[float]:
    """In mass and inertia, relative to the largest; in limits; and in link poses at the first env's joint positions."""
    ours, builder = rig.robot.model, read_with_newton(file, rig.robot.is_fixed_base)
    labels = [label.rpartition("/")[2] for label in builder.body_label]
    bodies = [(body, labels.index(body.name)) for body in ours.bodies if body.mass]
    masses = np.array([(body.mass, builder.body_mass[row]) for body, row in bodies])
    inertias = np.array([(body.inertia, np.reshape(builder.body_inertia[row], (3, 3))) for body, row in bodies])
    model, limits = builder.finalize("cpu"), []
    state, position = model.state(), model.joint_q.numpy()
    for index, body in enumerate(ours.bodies):
        own = [each for each, joint in enumerate(ours.joints) if joint.body == index]
        for offset, each in enumerate(own):
            joint = builder.joint_child.index(labels.index(body.name))
            dof = builder.joint_qd_start[joint] + offset
            position[builder.joint_q_start[joint] + offset] = rig.data.joint_pos.numpy()[0, each]
            theirs = builder.joint_limit_lower[dof], builder.joint_limit_upper[dof]
            limits.append(np.ptp(np.clip([ours.joints[each].limits, theirs], -100, 100), axis=0))
    model.joint_q.assign(position)
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    rows = [row for _, row in bodies]
    own_poses = rig.data.body_link_pose_w.numpy()[0, [rig.robot.body_names.index(labels[row]) for row in rows]]
    poses = [from_the_first(each) for each in (own_poses, state.body_q.numpy()[rows])]
    relative = [np.ptp(each, axis=1).max() / each.max() for each in (masses, inertias)]
    return [*relative, np.max(limits), np.ptp(poses, axis=0).max()]


def from_the_first(poses: np.ndarray) -> np.ndarray:
    back = Rotation.from_quat(poses[0, 3:]).inv()
    turns = (back * Rotation.from_quat(poses[:, 3:])).as_matrix().reshape(-1, 9)
    return np.hstack([back.apply(poses[:, :3] - poses[0, :3]), turns])


def reference_spec(rig: Rig, file: Path) -> Any:
    """MuJoCo's own reading of an MJCF. Of the other formats it gets isogym's, which `reader_errors` checks."""
    if file.suffix != ".xml":
        return mujoco_spec(rig.robot.model)
    spec = mujoco.MjSpec.from_file(str(file))
    for each in (*spec.actuators, *spec.keys, *spec.sensors):
        spec.delete(each)
    return spec


def main(files: tyro.conf.Positional[list[Path]], physics: tuple[str, ...] = ("fused",)) -> None:
    rows = []
    for file in files:
        # Mimic joints and dry friction are constraints, which have tests of their own.
        drives = {"all": ImplicitActuatorCfg([".*"], friction=0.0, joint_velocity_limit=1e6)}
        robot = ArticulationCfg(spawn=FileCfg(file, ["mimic_joints"], self_collision=False), actuators=drives)
        steps = []
        for name in physics:
            with type("Engine", (Contract,), {"physics": physics_cfg(name)})().rig(robot) as rig:
                scramble(rig, seed=0)
                read, spec = [rig.robot.num_joints, *reader_errors(rig, file)], reference_spec(rig, file)
                twins = [Twin(spec, rig, env) for env in range(NUM_ENVS)]
                rig.step()
                steps.append(max(twin.step_error() for twin in twins))
        rows.append([file.name, *read, *steps])
    print(tabulate(rows, ["File", "Joints", "Mass", "Inertia", "Limits", "Poses", *physics], "github", floatfmt=".0e"))


if __name__ == "__main__":
    tyro.cli(main)
