"""C MuJoCo on one core, with isogym's Ant, as the CPU baseline. It times physics alone: two steps for each env step.

python benchmarks/mujoco_ant.py
"""

import statistics
import time

import gymnasium as gym
import mujoco
import numpy as np
from mujoco import rollout
from scipy.spatial.transform import Rotation

from isogym.testing.reference import mujoco_spec

EPISODES, STEPS = 64, 300

with gym.make("isogym:Ant-Direct-v0", num_envs=1, device="cpu") as env:
    robot = env.scene["robot"]
    spec = mujoco_spec(robot.model)
    spec.compiler.degree = False
    spec.option.timestep, spec.option.integrator = env.physics_dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    for shape in robot.model.shapes:
        spec.bodies[shape.body + 1].add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"),
            size=np.resize(shape.size, 3),
            pos=shape.pose[:3, 3],
            quat=Rotation.from_matrix(shape.pose[:3, :3]).as_quat(scalar_first=True),
            conaffinity=0,
        )
    for joint in robot.model.joints:
        spec.joint(joint.name).range = joint.limits
        spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=[7.5, 0, 0, 0, 0, 0])
    model = spec.compile()
    model.dof_armature[6:], model.dof_damping[6:] = robot.data.joint_armature.numpy(), robot.data.joint_damping.numpy()
    start = np.concatenate([[0, 0, 0, 0.5, 1, 0, 0, 0], robot.data.default_joint_pos.numpy()[0], np.zeros(model.nv)])

data, rates = mujoco.MjData(model), []
for seed in range(5):
    actions = np.random.default_rng(seed).uniform(-1, 1, (EPISODES, STEPS, model.nu)).repeat(2, axis=1)
    began = time.perf_counter()
    rollout.rollout(model, data, start, actions)
    rates.append(EPISODES * STEPS / (time.perf_counter() - began))
print(f"C MuJoCo, Ant, one core: {statistics.median(rates):,.0f} env steps/s ({min(rates):,.0f} to {max(rates):,.0f})")
