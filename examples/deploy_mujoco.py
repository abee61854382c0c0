"""Walk a legged robot in C MuJoCo from an exported policy, as a real robot's controller would. It imports no isogym.

isogym train --task Velocity-Flat-Go1-v0
isogym export --checkpoint RUN
python examples/deploy_mujoco.py RUN/exported/policy.onnx unitree_go1/go1.xml --command 0.8 0 0
"""

import argparse
import json
from typing import Any

import mujoco
import numpy as np
import onnxruntime


def load_model(mjcf: str, robot: dict[str, Any], dt: float) -> Any:
    """The maker's robot, from its MJCF or URDF, on a floor. The controller below replaces the file's actuators."""
    spec = mujoco.MjSpec.from_file(mjcf)
    if not (base := spec.worldbody.first_body()).joints:  # MuJoCo fixes a URDF's first link to the world
        base.add_freejoint()
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    spec.option.timestep, spec.option.integrator = dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION
    for name, armature in zip(robot["joint_names"], robot["joint_armature"], strict=True):
        spec.joint(name).armature = armature  # the rotors' inertia, which many files leave out
    return spec.compile()


class Controller:
    """From sensors to joint targets at the policy's rate, and from those to torques at the motors'."""

    def __init__(self, policy: str, mjcf: str) -> None:
        self.session = onnxruntime.InferenceSession(policy)
        self.metadata = json.loads(self.session.get_modelmeta().custom_metadata_map["isogym"])
        (robot,), (self.drive,) = self.metadata["robots"].values(), self.metadata["actions"]
        if self.drive["target"] != "position" or "target_clip" in self.drive.get("parameters", ()):
            raise SystemExit(f"This controller takes plain position targets, and {self.drive['name']} has others.")
        self.model = load_model(mjcf, robot, self.metadata["physics_dt"])
        self.data, self.names = mujoco.MjData(self.model), robot["joint_names"]
        self.joints = {key: np.array(row, float) for key, row in robot.items() if key != "joint_names"}
        self.positions = [self.model.joint(name).qposadr[0] for name in self.names]
        self.dofs = [self.model.joint(name).dofadr[0] for name in self.names]
        x, y, z, *xyz, w = robot["default_root_pose"]
        self.data.qpos[:7], self.data.qpos[self.positions] = [x, y, z, w, *xyz], robot["default_joint_pos"]
        self.action, self.targets = np.zeros(self.drive["size"]), np.array(robot["default_joint_pos"])
        mujoco.mj_forward(self.model, self.data)

    def sense(self, command: np.ndarray) -> dict[str, np.ndarray]:
        """By the name of the function that gave each value in training."""
        to_base, twist = self.data.xmat[1].reshape(3, 3).T, np.zeros(6)
        mujoco.mj_objectVelocity(self.model, self.data, mujoco.mjtObj.mjOBJ_BODY, 1, twist, 0)
        return {
            "base_lin_vel": to_base @ twist[3:],
            "base_ang_vel": to_base @ twist[:3],
            "projected_gravity": to_base @ [0, 0, -1],
            "generated_commands": command,
            "joint_pos_rel": self.data.qpos[self.positions] - self.joints["default_joint_pos"],
            "joint_vel_rel": self.data.qvel[self.dofs],
            "last_action": self.action,
        }

    def act(self, sensed: dict[str, np.ndarray]) -> None:
        parts = []
        for part in self.metadata["observations"]:
            value = sensed[part["function"]]
            value = value[[self.names.index(name) for name in part["names"]]] if part["names"] else value
            parts.append(part["scale"] * _clip(value - part["offset"], part["clip"]))
        self.action = self.session.run(["actions"], {"obs": np.concatenate(parts, dtype=np.float32)[None]})[0][0]
        driven = [self.names.index(name) for name in self.drive["names"]]
        self.targets[driven] = self.drive["offset"] + self.drive["scale"] * _clip(self.action, self.drive["clip"])

    def torques(self) -> np.ndarray:
        """A PD law on a DC motor."""
        joints, position, speed = self.joints, self.data.qpos[self.positions], self.data.qvel[self.dofs]
        wanted = joints["joint_stiffness"] * (self.targets - position) - joints["joint_damping"] * speed
        stall, share = joints["joint_saturation_effort"], speed / joints["joint_velocity_limit"]
        available = np.clip(wanted, stall * (-1 - share), stall * (1 - share))
        return np.clip(available, -joints["joint_effort_limit"], joints["joint_effort_limit"])

    def walk(self, command: np.ndarray, seconds: float) -> float:
        """The mean distance between the commanded and the measured planar velocity, m/s."""
        period, errors = self.metadata["control_period"], []
        for _ in range(round(seconds / period)):
            self.act(sensed := self.sense(command))
            if sensed["projected_gravity"][2] > -0.5:
                raise SystemExit(f"The robot fell after {self.data.time:.1f} s.")
            errors.append(np.linalg.norm(sensed["base_lin_vel"][:2] - command[:2]))
            for _ in range(round(period / self.metadata["physics_dt"])):
                self.data.qfrc_applied[self.dofs] = self.torques()
                mujoco.mj_step(self.model, self.data)
            mujoco.mj_forward(self.model, self.data)
        return float(np.mean(errors))


def _clip(values: np.ndarray, bounds: list[float | None] | None) -> np.ndarray:
    return np.clip(values, *bounds) if bounds else values


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("policy")
    parser.add_argument("mjcf", metavar="robot", help="An MJCF or URDF file.")
    parser.add_argument("--command", nargs=3, type=float, default=[0.8, 0.0, 0.0], metavar=("VX", "VY", "WZ"))
    parser.add_argument("--seconds", type=float, default=20.0)
    given = parser.parse_args()
    error = Controller(given.policy, given.mjcf).walk(np.array(given.command), given.seconds)
    print(f"Walked for {given.seconds:g} s, with a mean velocity error of {error:.3f} m/s.")
