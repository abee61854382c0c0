"""Sensors at sites and merged links, and rays that hit more than the ground, against C MuJoCo."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.assets import RigidObjectCfg
from isogym.backends.fused import FusedCfg
from isogym.errors import ConfigError
from isogym.sensors import CameraCfg, FrameTransformerCfg, ImuCfg, LidarPatternCfg, RayCasterCfg
from isogym.testing.mechanisms import robot_from
from isogym.testing.rig import NUM_ENVS, Contract
from isogym.usd import CollisionPropertiesCfg, CuboidCfg

ROBOT, BOX = "{ENV_REGEX_NS}/robot", "{ENV_REGEX_NS}/box"
ARM = """
<mujoco>
  <default><geom contype="0" conaffinity="0"/></default>
  <worldbody>
    <body name="stand" pos="0 0 .5">
      <geom type="cylinder" size=".15 .4" pos="0 0 -.1"/>
      <body name="boom" pos="0 0 .5">
        <joint name="turn" axis="0 1 1"/><geom type="capsule" fromto="0 0 0 .4 0 0" size=".08"/>
        <body name="wrist" pos=".5 0 0">
          <joint name="tilt" axis="1 0 1"/><geom name="ball" size=".05"/>
          <body name="head" pos=".1 .05 0" euler="10 40 70">
            <geom name="lens" size=".02" pos="0 0 .1"/><site name="eye" pos=".03 0 .04" euler="30 0 -20"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>"""
FLOOR_AND_BOX = """<geom name="floor" type="plane" size="0 0 1" group="1"/>
  <body mocap="true"><geom type="box" size=".2 .3 .4" group="2"/></body></worldbody>"""
LIDAR = LidarPatternCfg(7, (-60.0, 60.0), (0.0, 360.0), 10.0)
TARGETS = {"world": (["/World"], [0, 1, 1]), "all": (["/World", ROBOT], [1, 1, 1]), "one": ([BOX], [0, 0, 1])}
"""Each with the groups of geoms that it stands for."""


class TestFramesAndRays(Contract):
    physics = FusedCfg()

    def arm(self, folder, **sensors):
        ghost = CuboidCfg(size=(0.4, 0.6, 0.8), collision_props=CollisionPropertiesCfg(collision_enabled=False))
        robot = robot_from(ARM, folder, merge_fixed_joints=True)
        return self.rig(robot, ground=True, box=RigidObjectCfg(spawn=ghost), **sensors)

    @pytest.mark.parametrize("name", ["head", "eye"])
    def test_sensors_at_a_frame_read_as_mujoco_does_there(self, name, tmp_path):
        path, rng = f"{ROBOT}/{name}", np.random.default_rng(0)
        sensors = {
            key: RayCasterCfg(path, pattern_cfg=LIDAR, max_distance=20.0, mesh_prim_paths=own)
            for key, (own, _) in TARGETS.items()
        }
        sensors["frames"] = FrameTransformerCfg(path, target_frames=[FrameTransformerCfg.FrameCfg(f"{ROBOT}/lens")])
        sensors["camera"] = CameraCfg(path, 1, 1, ["depth"])
        model = mujoco.MjModel.from_xml_string(ARM.replace("</worldbody>", FLOOR_AND_BOX))
        model.geom_group[[model.geom("ball").id, model.geom("lens").id]] = 3  # on the sensor's own body
        data, jacobian = mujoco.MjData(model), np.zeros((6, 2))
        with self.arm(tmp_path, imu=ImuCfg(path), **sensors) as rig:
            assert "head" not in rig.robot.body_names
            origins, angles, speeds = rig.scene.env_origins.cpu().numpy(), *rng.uniform(-2, 2, (2, NUM_ENVS, 2))
            places, turns = rng.uniform([1.2, -1, 0], [2, 1, 1], (NUM_ENVS, 3)), Rotation.random(NUM_ENVS, rng=rng)
            rig.scene["box"].write_root_pose_to_sim_index(root_pose=np.hstack([places + origins, turns.as_quat()]))
            rig.robot.write_joint_state_to_sim_index(position=angles, velocity=speeds)
            rig.scene["camera"].update(0.0, force_recompute=True)
            hit_groups, seen = set(), rig.scene["camera"].data
            for env in range(NUM_ENVS):
                data.qpos, data.mocap_pos = angles[env], places[env]
                data.mocap_quat = turns[env].as_quat(scalar_first=True)
                mujoco.mj_forward(model, data)
                frame = data.body(name) if name == "head" else data.site(name)
                point, axes = frame.xpos, frame.xmat.reshape(3, 3)
                mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], point, model.body("head").id)
                assert rig.data.frame_jacobian_w(name).numpy()[env] == pytest.approx(jacobian, abs=1e-5)
                spin = jacobian[3:] @ speeds[env] @ axes
                assert rig.scene["imu"].data.ang_vel_b.numpy()[env] == pytest.approx(spin, abs=1e-5)
                to_lens = (data.geom("lens").xpos - point) @ axes
                assert rig.scene["frames"].data.target_pos_source.numpy()[env, 0] == pytest.approx(to_lens, abs=1e-5)
                assert seen.pos_w.numpy()[env] - origins[env] == pytest.approx(point, abs=1e-5)
                forward = Rotation.from_quat(seen.quat_w_world.numpy()[env]).apply([1, 0, 0])
                assert forward == pytest.approx(axes[:, 2], abs=1e-5)  # ROS's convention
                for key, (_, groups) in TARGETS.items():
                    mask, geom, expected = np.uint8([*groups, 0, 0, 0]), np.zeros(1, np.int32), []
                    for ray in LIDAR.rays()[1] @ axes.T:
                        distance = mujoco.mj_ray(model, data, point, ray, mask, True, -1, geom)
                        expected.append(distance if 0 <= distance < 20 else np.inf)
                        hit_groups |= set(model.geom_group[geom[geom >= 0]])
                    sensor = rig.scene[key].data
                    assert sensor.pos_w.numpy()[env] - origins[env] == pytest.approx(point, abs=1e-5)
                    assert sensor.ray_distances.numpy()[env] == pytest.approx(expected, rel=1e-3)
            assert hit_groups == {0, 1, 2}

    @pytest.mark.parametrize(
        ("sensor", "message"),
        [
            (ImuCfg(f"{ROBOT}/(ball|lens)"), "must name one frame, and matches ball, lens"),
            (ImuCfg(f"{ROBOT}/hed"), "matches no body, site or merged link. Valid choices: .*head"),
            (RayCasterCfg(ROBOT, pattern_cfg=LIDAR, mesh_prim_paths=["/World/wall"]), "rays can hit. Valid .*box"),
        ],
    )
    def test_a_bad_path_names_the_choices(self, sensor, message, tmp_path):
        with pytest.raises(ConfigError, match=message), self.arm(tmp_path, sensor=sensor):
            pass


@pytest.mark.cuda
class TestFramesAndRaysOnCuda(TestFramesAndRays):
    device = "cuda"
