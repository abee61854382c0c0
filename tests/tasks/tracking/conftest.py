import mujoco
import numpy as np
import pytest

from isogym.tasks.robots import G1_CFG
from isogym.tasks.tracking.clips import Skeleton
from isogym.tasks.tracking.g1 import CLIP_JOINTS
from isogym.testing.reference import mujoco_spec
from isogym.usd.inspection import load_robot


@pytest.fixture(scope="session")
def skeleton():
    return Skeleton(load_robot(G1_CFG.spawn)[1], CLIP_JOINTS)


@pytest.fixture(scope="session")
def in_mujoco(skeleton):
    """Each link's position, wxyz quaternion, velocity and spin, from the root's pose and twist and the joints'."""
    model = mujoco_spec(skeleton.model).compile()
    data = mujoco.MjData(model)

    def links(root_pose, joint_pos, root_velocity=(0,) * 6, joint_vel=0):
        data.qpos = [*root_pose[:3], root_pose[6], *root_pose[3:6], *joint_pos]
        mujoco.mj_kinematics(model, data)
        data.qvel[:6], data.qvel[6:] = [*root_velocity[:3], *root_velocity[3:] @ data.xmat[1].reshape(3, 3)], joint_vel
        mujoco.mj_forward(model, data)
        twists = np.zeros((model.nbody - 1, 6))
        for body, twist in enumerate(twists, start=1):
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, twist, 0)
        return data.xpos[1:].copy(), data.xquat[1:].copy(), twists[:, 3:], twists[:, :3]

    return links
