"""The sensors that the core computes for every backend."""

import math

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import RigidTransform, Rotation

from isogym.backends.fused import FusedCfg
from isogym.errors import ConfigError
from isogym.scene import TerrainImporterCfg
from isogym.sensors import (
    ContactSensorCfg,
    FrameTransformerCfg,
    GridPatternCfg,
    ImuCfg,
    JointWrenchSensorCfg,
    LidarPatternCfg,
    OffsetCfg,
    RayCasterCfg,
)
from isogym.sim.arrays import as_tensor
from isogym.tasks.robots import ANT_CFG
from isogym.tasks.velocity.cfg import rough_terrain
from isogym.testing.contacts import SLAB, body_at
from isogym.testing.reference import Twin, mujoco_spec, scramble
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.testing.terrain import BALL, PIT, PIT_AND_HILL, RISE, place
from isogym.usd.terrain import terrain_mesh

ROBOT, FOOT = "{ENV_REGEX_NS}/robot", "front_left_foot"
OFFSET = OffsetCfg((0.1, -0.2, 0.05), tuple(Rotation.from_euler("xyz", [0.3, -0.8, 2.0]).as_quat()))


class TestSensors(Contract):
    physics = FusedCfg()

    def twins_with_a_site(self, rig):
        spec = mujoco_spec(rig.robot.model)
        spec.body(FOOT).add_site(name="site", pos=OFFSET.pos, quat=np.roll(OFFSET.rot, 1))
        for kind in (mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER):
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="site")
        return [Twin(spec, rig, env) for env in range(NUM_ENVS)]

    def test_an_imu_on_a_limb_reads_as_mujocos_gyro_and_accelerometer(self):
        with self.rig(ANT_CFG, dt=1e-4, imu=ImuCfg(f"{ROBOT}/{FOOT}", OFFSET)) as rig:
            scramble(rig, seed=0)
            gyro, accelerometer = np.split(
                np.array([each.data.sensordata for each in self.twins_with_a_site(rig)]), 2, 1
            )
            imu = rig.scene["imu"].data
            assert imu.ang_vel_b.numpy() == pytest.approx(gyro, abs=1e-4)
            rig.step()
            assert np.abs(imu.lin_acc_b.numpy() - accelerometer).max() < 0.01 * np.abs(accelerometer).max()

    def test_an_imu_reads_g_at_rest_and_nothing_in_flight_even_after_a_push(self):
        with self.rig(body_at(SLAB, 0.03), ground=True, imu=ImuCfg(ROBOT)) as rig:
            acceleration = rig.scene["imu"].data.lin_acc_b
            rig.run(0.5)
            assert acceleration.numpy() == pytest.approx(np.tile([0, 0, GRAVITY], (NUM_ENVS, 1)), abs=0.01)
            rig.robot.write_root_velocity_to_sim_index(root_velocity=[0, 0, 3.0, 0, 0, 0])
            rig.step()
            assert acceleration.numpy() == pytest.approx(0, abs=0.01)

    def test_a_frame_transformer_gives_mujocos_poses(self):
        targets = [
            FrameTransformerCfg.FrameCfg(f"{ROBOT}/.*_back_foot"),
            FrameTransformerCfg.FrameCfg(f"{ROBOT}/{FOOT}", "tip", OFFSET),
        ]
        with self.rig(ANT_CFG, frames=FrameTransformerCfg(f"{ROBOT}/{FOOT}", OFFSET, targets)) as rig:
            scramble(rig, seed=0)
            frames = rig.scene["frames"].data
            assert frames.target_frame_names == ["left_back_foot", "right_back_foot", "tip"]
            for env, twin in enumerate(self.twins_with_a_site(rig)):
                site, body = twin.data.site("site"), twin.data.body("right_back_foot")
                source, target = (
                    RigidTransform.from_components(each.xpos, Rotation.from_matrix(each.xmat.reshape(3, 3)))
                    for each in (site, body)
                )
                relative, origin = source.inv() * target, rig.scene.env_origins[env].cpu().numpy()
                assert frames.source_pos_w.numpy()[env] == pytest.approx(site.xpos + origin, abs=1e-5)
                assert frames.target_pos_w.numpy()[env, 1] == pytest.approx(body.xpos + origin, abs=1e-5)
                expected = np.array([relative.translation, [0, 0, 0]])
                assert frames.target_pos_source.numpy()[env, 1:] == pytest.approx(expected, abs=1e-5)
                assert relative.rotation.approx_equal(
                    Rotation.from_quat(frames.target_quat_source.numpy()[env, 1]), 1e-5
                )

    def test_a_height_scan_follows_the_yaw_alone(self):
        scan = RayCasterCfg(ROBOT, OffsetCfg((0, 0, 20.0)), GridPatternCfg(0.3, (1.2, 0.0)), "yaw")
        with self.rig(body_at(BALL, 1), terrain=TerrainImporterCfg(terrain_generator=PIT_AND_HILL), scan=scan) as rig:
            turns = Rotation.from_euler("xyz", [[0.4, 0.3, yaw] for yaw in np.arange(NUM_ENVS) * math.pi / 2])
            place(rig, np.tile(PIT + np.array([2.25, 0, 1]), (NUM_ENVS, 1)), turns)
            steps = (rig.scene["scan"].data.ray_hits_w.numpy()[:3, :, 2] - PIT[2]) / RISE
            assert steps == pytest.approx(np.array([[0, 1, 2, 3, 4], [2] * 5, [4, 3, 2, 1, 0]]), abs=1e-5)

    def test_drifts_are_drawn_at_each_reset_and_move_the_body_the_rays_and_the_hits(self):
        drifts = {"drift_range": (-0.1, 0.2), "ray_cast_drift_range": {"x": (0.3, 0.5), "z": (-0.02, -0.01)}}
        scan = RayCasterCfg(ROBOT, OffsetCfg((0, 0, 20.0)), GridPatternCfg(0.3, (0.0, 0.0)), "yaw", **drifts)
        with self.rig(body_at(SLAB, 0.03), ground=True, scan=scan) as rig:
            sensor, origins = rig.scene["scan"], rig.scene.env_origins.cpu().numpy()
            place(rig, np.tile([0, 0, 1.0], (NUM_ENVS, 1)), Rotation.from_euler("z", [[math.pi / 2]] * NUM_ENVS))
            drift, of_rays = sensor.drift.numpy().copy(), sensor.ray_cast_drift.numpy()
            assert -0.1 <= drift.min() < 0 < 0.1 < drift.max() <= 0.2 and len(np.unique(drift)) == drift.size
            assert ((of_rays >= [0.3, 0, -0.02]) & (of_rays <= [0.5, 0, -0.01])).all()
            assert sensor.data.pos_w.numpy() - origins == pytest.approx(drift + np.array([0, 0, 1]), abs=1e-5)
            expected = np.stack([drift[:, 0], drift[:, 1] + of_rays[:, 0], of_rays[:, 2]], 1)
            assert sensor.data.ray_hits_w.numpy()[:, 0] - origins == pytest.approx(expected, abs=1e-5)
            rig.scene.reset(env_ids=[1])
            assert np.flatnonzero((sensor.drift.numpy() != drift).any(1)).tolist() == [1]

    def test_a_sensor_with_a_period_holds_what_one_without_read_then(self):
        sensors = {
            "imu": (ImuCfg(ROBOT, OFFSET), ("quat_w", "ang_vel_b", "lin_acc_b")),
            "scan": (RayCasterCfg(ROBOT, pattern_cfg=GridPatternCfg(0.3, (0.3, 0.0))), ("pos_w", "ray_hits_w")),
            "frames": (FrameTransformerCfg(ROBOT, OFFSET, [FrameTransformerCfg.FrameCfg(ROBOT)]), ("source_pos_w",)),
            "touch": (ContactSensorCfg(ROBOT, track_air_time=True), ("net_forces_w",)),
            "mount": (JointWrenchSensorCfg(ROBOT), ("force",)),
        }
        entities = {name: cfg for name, (cfg, _) in sensors.items()}
        entities |= {f"slow_{name}": cfg.replace(update_period=3 / 240) for name, cfg in entities.items()}
        with self.rig(ANT_CFG, ground=True, **entities) as rig:

            def read(prefix):
                pairs = [(name, field) for name, (_, fields) in sensors.items() for field in fields]
                return np.hstack(
                    [
                        getattr(rig.scene[prefix + name].data, field).numpy().reshape(NUM_ENVS, -1)
                        for name, field in pairs
                    ]
                )

            held, ages = read(""), np.zeros(NUM_ENVS, int)
            for step in range(80):
                if step == 40:
                    rig.scene.reset(env_ids=[2])
                    rig.sim.forward()
                    held[2], ages[2] = read("")[2], 0
                if step == 49:  # another env's saved arrays bring its clock and its readings
                    for array in rig.scene.saved_arrays().values():
                        as_tensor(array)[2] = as_tensor(array)[1].clone()
                    rig.scene.restored(rig.sim.select_envs())
                    held[2], ages[2] = held[1], ages[1]
                assert np.array_equal(read("slow_"), held)
                rig.step()
                ages = (ages + 1) % 3
                held[ages == 0] = read("")[ages == 0]
            assert rig.scene["touch"].data.net_forces_w.numpy().any()
            assert rig.scene["slow_touch"].data.current_air_time.numpy()[0, 0] == pytest.approx(78 / 240)

    def test_a_contact_sensor_tracks_its_bodies_poses_lift_offs_and_past_friction(self):
        touch = ContactSensorCfg(ROBOT, 2, True, track_pose=True, track_friction_history=True)
        with self.rig(body_at(SLAB, 0.03), ground=True, touch=touch) as rig:
            sensor, data = rig.scene["touch"], rig.scene["touch"].data
            rig.robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[2.0, 0, 0])
            rig.run(0.5)
            assert data.net_forces_w_history.numpy()[..., 0] == pytest.approx(-2, rel=0.02)
            rig.robot.write_root_velocity_to_sim_index(root_velocity=[[0, 0, 3.0, 0, 0, 1]], env_ids=[3])
            rig.step()
            assert np.flatnonzero(sensor.compute_first_air(rig.dt).numpy()).tolist() == [3]
            assert data.net_forces_w_history.numpy()[3, :, 0, 0] == pytest.approx([0, -2], abs=0.04)
            rig.step()
            assert not sensor.compute_first_air(rig.dt).numpy().any()
            poses = np.concatenate([data.pos_w.numpy(), data.quat_w.numpy()], -1)
            assert poses == pytest.approx(rig.data.body_pose_w.numpy(), abs=1e-6)

    def test_a_lidar_hits_what_trimesh_finds_on_the_mesh_that_other_engines_get(self):
        terrain = TerrainImporterCfg(
            terrain_generator=rough_terrain().replace(num_rows=1, num_cols=10, size=(6.0, 6.0))
        )
        lidar = RayCasterCfg(ROBOT, OFFSET, LidarPatternCfg(4, (-60.0, 10.0), (0.0, 360.0), 15.0), max_distance=9.0)
        with self.rig(body_at(BALL, 1), terrain=terrain, lidar=lidar) as rig:
            rng = np.random.default_rng(0)
            positions = np.stack([rng.uniform(-2, 2, NUM_ENVS), np.linspace(-27, 27, NUM_ENVS), [1.5] * NUM_ENVS], 1)
            place(rig, positions, turns := Rotation.random(NUM_ENVS, rng=rng))
            mesh = trimesh.Trimesh(*terrain_mesh(rig.sim.model.ground.terrain), process=False)
            measured = rig.scene["lidar"].data.ray_distances.numpy()
        assert measured.shape == (NUM_ENVS, 4 * 24) and 0.2 < np.isfinite(measured).mean() < 0.8
        rays = Rotation.from_quat(OFFSET.rot).apply(lidar.pattern_cfg.rays()[1])
        for position, turn, ours in zip(positions, turns, measured, strict=True):
            starts, expected = np.tile(position + turn.apply(OFFSET.pos), (len(rays), 1)), np.full(len(rays), np.inf)
            hits, ids, _ = mesh.ray.intersects_location(starts, turn.apply(rays), multiple_hits=False)
            expected[ids] = np.linalg.norm(hits - starts[ids], axis=1)
            assert ours == pytest.approx(np.where(expected < 9, expected, np.inf), abs=1e-3)

    @pytest.mark.parametrize(
        ("sensor", "message"),
        [
            (ImuCfg(f"{ROBOT}/.*_foot"), "must name one body, and matches front_left_foot"),
            (ImuCfg(f"{ROBOT}/head"), "Valid choices: .*torso"),
            (RayCasterCfg(ROBOT, pattern_cfg=GridPatternCfg(0.1, (1.0, 1.0))), "needs a ground"),
            (RayCasterCfg(ROBOT, pattern_cfg=GridPatternCfg(1e-6, (1.0, 1.0))), "the limit is 131,072"),
            (ImuCfg(ROBOT, update_period=-1.0), "update_period must be zero or more"),
            (RayCasterCfg(ROBOT, pattern_cfg=GridPatternCfg(1, (1, 1)), ray_cast_drift_range={"w": (0, 1)}), "x, y, z"),
            (FrameTransformerCfg(ROBOT, target_frames=[]), "target_frames is empty"),
        ],
    )
    def test_a_bad_sensor_names_its_cause(self, sensor, message):
        with pytest.raises(ConfigError, match=message), self.rig(ANT_CFG, sensor=sensor):
            pass


@pytest.mark.cuda
class TestSensorsOnCuda(TestSensors):
    device = "cuda"
