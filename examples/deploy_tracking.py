"""Track a clip in C MuJoCo from an exported policy, as a real robot's controller would. It imports no isogym.

isogym train --task Tracking-G1-v0
isogym export --checkpoint RUN
python examples/deploy_tracking.py RUN/exported/policy.onnx unitree_g1/g1.xml --clip walk
"""

import argparse
import json
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import onnxruntime
from scipy.spatial.transform import Rotation

MOST_HEIGHT_ERROR = 0.25
"""Metres, at the anchor, an ankle or a wrist: where training ends an episode."""


def load_model(mjcf: str, robot: dict[str, Any], dt: float) -> Any:
    """The maker's robot on a floor, with the export's PD drives in place of the file's actuators."""
    spec = mujoco.MjSpec.from_file(mjcf)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    spec.option.timestep, spec.option.integrator = dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for each in (*spec.keys, *spec.sensors, *spec.actuators):
        spec.delete(each)
    for index, name in enumerate(robot["joint_names"]):
        spec.joint(name).armature, most = robot["joint_armature"][index], robot["joint_effort_limit"][index]
        drive = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-most, most])
        drive.set_to_position(kp=robot["joint_stiffness"][index], kv=robot["joint_damping"][index])
    return spec.compile()


class Tracker:
    """From sensors and a frame of the clip to joint targets."""

    def __init__(self, policy: str, mjcf: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would spin between the steps
        self.session = onnxruntime.InferenceSession(policy, options)
        self.metadata = json.loads(self.session.get_modelmeta().custom_metadata_map["isogym"])
        (robot,), (self.drive,) = self.metadata["robots"].values(), self.metadata["actions"]
        if self.drive["target"] != "reference_position":
            raise SystemExit("This is no tracking policy: its actions are not about a clip's pose.")
        command = self.metadata["commands"][self.drive["parameters"]["command"]]
        self.motion = dict(np.load(Path(policy).with_name(command["file"])))
        self.model = load_model(mjcf, robot, self.metadata["physics_dt"])
        self.data, self.joints = mujoco.MjData(self.model), robot["joint_names"]
        self.links, self.period = self.motion["body_names"].tolist(), self.metadata["control_period"]
        self.positions = [self.model.joint(name).qposadr[0] for name in self.joints]
        self.dofs = [self.model.joint(name).dofadr[0] for name in self.joints]
        self.start(0, 0.0)

    def start(self, clip: int, seconds: float) -> None:
        """Put the robot in the clip's state. A real one is eased into the first frame, and the clip moved to it."""
        first, end = self.motion["first_frames"][clip : clip + 2]
        self.frame, self.last = min(first + round(seconds / self.period), end - 1), end - 1
        (*place, x, y, z, w), velocity = self.later("body_pose")[0], self.later("root_velocity")
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:7], self.data.qpos[self.positions] = [*place, w, x, y, z], self.later("joint_pos")
        self.data.qvel[:6] = *velocity[:3], *Rotation.from_quat([x, y, z, w]).inv().apply(velocity[3:])
        self.data.qvel[self.dofs], self.action = self.later("joint_vel"), np.zeros(self.drive["size"])

    def later(self, table: str, ahead: float = 0.0) -> np.ndarray:
        return self.motion[table][min(self.frame + round(ahead / self.period), self.last)]

    def sense(self) -> dict[str, np.ndarray]:
        """By the name of the function that gave each value in training. MuJoCo has the root's spin in its own axes."""
        qpos, qvel, root = self.data.qpos, self.data.qvel, self.later("body_pose")[0]
        to_base = Rotation.from_quat(qpos[3:7], scalar_first=True).inv()
        to_heading = Rotation.from_quat([0, 0, qpos[6], qpos[3]]).inv()
        to_reference, offsets = Rotation.from_quat(root[3:]).inv(), self.offsets(self.links)
        velocity, spin = to_reference.apply(self.later("root_velocity").reshape(2, 3))
        return {
            "root_pos_error": to_base.apply(qpos[:3] - root[:3]),
            "root_lin_vel_error": to_base.apply(qvel[:3]) - velocity,
            "root_rot_error": (to_reference * to_base.inv()).as_rotvec(),
            "root_ang_vel_error": qvel[3:6] - spin,
            "projected_gravity": to_base.apply([0, 0, -1]),
            "joint_pos_error": qpos[self.positions] - self.later("joint_pos"),
            "joint_vel_error": qvel[self.dofs] - self.later("joint_vel"),
            "body_pos_error": to_heading.apply(offsets[0] - offsets),
            "last_action": self.action,
            "reference_joint_pos": self.later("joint_pos"),
            "reference_joint_vel": self.later("joint_vel"),
            "reference_root_velocity": np.array([velocity, spin]),
        }

    def preview(self, function: str, ahead: float) -> np.ndarray:
        """The same for the terms that look ahead in the clip."""
        if function == "reference_joint_change":
            return self.later("joint_pos", ahead) - self.later("joint_pos")
        root, coming = self.later("body_pose")[0], self.later("body_pose", ahead)
        to_heading = Rotation.from_quat([0, 0, *root[5:]]).inv()
        return {
            "reference_body_pos": to_heading.apply(coming[:, :3] - [*root[:2], 0]),
            "reference_root_axes": (to_heading * Rotation.from_quat(coming[0, 3:])).apply([[1, 0, 0], [0, 0, 1]]),
        }[function]

    def observe(self) -> np.ndarray:
        parts, sensed = [], self.sense()
        for part in self.metadata["observations"]:
            function, names = part["function"], self.joints if part["frame"] == "joint" else self.links
            value = sensed[function] if function in sensed else self.preview(function, **part["parameters"])
            value = value[[names.index(name) for name in part["names"]]] if part["names"] else value
            parts.append(part["scale"] * np.clip(value.ravel() - part["offset"], *part["clip"] or (None, None)))
        return np.concatenate(parts, dtype=np.float32)

    def act(self) -> None:
        self.action = self.session.run(["actions"], {"obs": self.observe()[None]})[0][0]
        driven, drive = [self.joints.index(name) for name in self.drive["names"]], self.drive
        value = drive["offset"] + drive["scale"] * np.clip(self.action, *drive["clip"] or (None, None))
        self.data.ctrl[driven] = self.later("joint_pos", drive["parameters"]["ahead"])[driven] + value

    def offsets(self, links: list[str]) -> np.ndarray:
        """From these links to the clip's, once that is moved to the anchor's heading and place on the floor."""
        mujoco.mj_kinematics(self.model, self.data)
        name, poses = str(self.motion["anchor"]), self.later("body_pose")
        anchor, wanted = self.data.body(name), poses[self.links.index(name)]
        between = Rotation.from_quat(anchor.xquat, scalar_first=True) * Rotation.from_quat(wanted[3:]).inv()
        x, y, _ = between.apply([1, 0, 0])
        turned = Rotation.from_euler("z", np.arctan2(y, x)).apply(poses[:, :3] - wanted[:3])
        moved = turned + np.r_[anchor.xpos[:2], wanted[2]]
        return np.array([moved[self.links.index(link)] - self.data.body(link).xpos for link in links])

    def track(self, seconds: float = np.inf) -> tuple[bool, float]:
        """Whether it lasts that long, or to the clip's end, and the tracked links' mean distance from the clip's, m."""
        tracked, errors = self.motion["tracked"].tolist(), []
        watched = [name == self.motion["anchor"] or "ankle" in name or "wrist" in name for name in tracked]
        while self.frame < self.last and len(errors) * self.period < seconds:
            self.act()
            mujoco.mj_step(self.model, self.data, round(self.period / self.metadata["physics_dt"]))
            self.frame += 1
            errors.append(np.linalg.norm(offsets := self.offsets(tracked), axis=1).mean())
            if np.abs(offsets[watched, 2]).max() > MOST_HEIGHT_ERROR:
                return False, float(np.mean(errors))
        return True, float(np.mean(errors or 0.0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("policy")
    parser.add_argument("mjcf")
    parser.add_argument("--clip", help="By default, the first.")
    parser.add_argument("--start", type=float, default=0.0, help="Seconds into the clip.")
    parser.add_argument("--seconds", type=float, default=np.inf)
    given = parser.parse_args()
    tracker = Tracker(given.policy, given.mjcf)
    if given.clip not in (None, *(clips := tracker.motion["clip_names"].tolist())):
        parser.error(f"The export's clips are {', '.join(clips)}.")
    tracker.start(clips.index(given.clip or clips[0]), max(given.start, 0.0))
    has_lasted, error = tracker.track(given.seconds)
    outcome = "Tracked it for" if has_lasted else "Lost it after"
    print(f"{outcome} {tracker.data.time:.1f} s, with a mean relative body error of {100 * error:.1f} cm.")
    raise SystemExit(not has_lasted)
