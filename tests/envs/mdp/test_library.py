"""The library's terms on a tumbling hopper, against C MuJoCo's kinematics, SciPy and closed forms."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import (
    CurriculumTermCfg,
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TerminationTermCfg,
)
from isogym.envs.mdp.curricula import read_address, write_address
from isogym.envs.mdp.images import FrameHistory
from isogym.errors import ConfigError
from isogym.scene import InteractiveSceneCfg, TerrainImporterCfg
from isogym.sensors import CameraCfg, ContactSensorCfg, GridPatternCfg, ImuCfg, JointWrenchSensorCfg, RayCasterCfg
from isogym.sim import SimulationCfg
from isogym.usd import FileCfg

URDF, COUNT = Path(__file__).with_name("hopper.urdf"), 128
LIMITS = np.array([[-1, 1.4], [-1.5, 0.5], [-0.8, 0.8]])
SOFT = LIMITS.mean(1, keepdims=True) + 0.5 * (LIMITS - LIMITS.mean(1, keepdims=True))
FOOT, LEG = SceneEntityCfg("robot", body_names="foot"), SceneEntityCfg("contacts", body_names=["thigh", "foot"])
ANYHOW = {"pose_range": {"x": (-1, 1)}, "velocity_range": {"x": (-1, 1), "yaw": (-3, 3)}}


def hopper_cfg():
    robot = ArticulationCfg(
        spawn=FileCfg(URDF),
        init_state=ArticulationCfg.InitialStateCfg(pos=(0, 0, 0.5), joint_pos={"hip": 0.2, "knee": -0.4}),
        actuators={"all": ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=8.0, damping=0.2)},
        soft_joint_pos_limit_factor=0.5,
    )
    entities = {
        "terrain": TerrainImporterCfg(),
        "robot": robot,
        "contacts": ContactSensorCfg(prim_path="{ENV_REGEX_NS}/robot/.*", history_length=3),
        "wrenches": JointWrenchSensorCfg(prim_path="{ENV_REGEX_NS}/robot/.*"),
        "imu": ImuCfg(prim_path="{ENV_REGEX_NS}/robot/foot"),
        "camera": CameraCfg(prim_path="{ENV_REGEX_NS}/robot/base", width=4, height=3, data_types=["rgb", "depth"]),
        "scan": RayCasterCfg(
            prim_path="{ENV_REGEX_NS}/robot/base", pattern_cfg=GridPatternCfg(resolution=0.2, size=(0.4, 0.4))
        ),
    }
    ranges = mdp.UniformPoseCommandCfg.Ranges(*[(-0.4, 0.4)] * 3, *[(-3, 3)] * 3)
    return ManagerBasedRLEnvCfg(
        sim=SimulationCfg(dt=0.005),
        decimation=4,
        episode_length_s=2.0,
        scene=InteractiveSceneCfg(num_envs=COUNT, entities=entities),
        actions={"joints": mdp.JointPositionActionCfg(joint_names=".*")},
        commands={"pose": mdp.UniformPoseCommandCfg(body_name="foot", resampling_time_range=(9, 9), ranges=ranges)},
        observations={"policy": ObservationGroupCfg(terms={"pose": ObservationTermCfg(mdp.body_pose_w)})},
        events={
            "root": EventTermCfg(mdp.reset_root_state_with_random_orientation, "reset", params=ANYHOW),
            "shove": EventTermCfg(
                mdp.apply_external_force_torque, "reset", params={"force_range": (0, 0), "torque_range": (0, 0)}
            ),
        },
        rewards={"ended": RewardTermCfg(mdp.is_terminated_term, 50.0, params={"term_keys": "low.*"})},
        terminations={
            "low": TerminationTermCfg(mdp.root_height_w_below_minimum, params={"minimum_height": -1.0}),
            "lower": TerminationTermCfg(mdp.root_height_w_below_minimum, params={"minimum_height": -1.0}),
        },
        curriculum={
            "later": CurriculumTermCfg(
                mdp.modify_env_param,
                params={
                    "address": "cfg.commands.pose.resampling_time_range[1]",
                    "modify_fn": lambda env, step, value: 11 if step > 5 else None,
                },
            )
        },
    )


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def shared(request):
    with ManagerBasedRLEnv(hopper_cfg(), device=request.param, seed=0) as env:
        yield env


@pytest.fixture
def env(shared):
    shared.reset(seed=0)
    return shared


@pytest.fixture
def tumbled(env):
    for step in range(18):
        env.step(np.random.default_rng(step // 3).uniform(-1.5, 1.5, (COUNT, 3)))
    return env


def read(holder, field):
    return getattr(holder.data, field).torch.cpu().numpy().astype(float)


def call(env, term, **params):
    return env.call_term(term, **params).cpu().numpy()


def close(actual, expected, atol=2e-5):
    np.testing.assert_allclose(actual, expected, atol=atol, rtol=2e-5)


def links_in_root(robot):
    """Of each body in each env, by MuJoCo: `[N, B, 3]`, and a list of rotations by body."""
    model = mujoco.MjModel.from_xml_path(str(URDF))
    data, positions, quats = mujoco.MjData(model), [], []
    for joints in read(robot, "joint_pos"):
        data.qpos[:] = joints
        mujoco.mj_kinematics(model, data)
        positions.append(data.xpos.copy()), quats.append(data.xquat.copy())
    return np.array(positions), [Rotation.from_quat(each, scalar_first=True) for each in np.swapaxes(quats, 0, 1)]


def test_poses_and_pose_errors_follow_mujocos_kinematics(tumbled):
    env, robot = tumbled, tumbled.scene["robot"]
    root, (positions, turns) = read(robot, "root_pose"), links_in_root(robot)
    base, origins = Rotation.from_quat(root[:, 3:]), env.sim.spawn_origins.torch.cpu().numpy()
    close(call(env, mdp.root_pos_w), root[:, :3] - origins)
    close(call(env, mdp.root_quat_w, make_quat_unique=True), base.as_quat(canonical=True))
    close(np.hstack([call(env, mdp.root_lin_vel_w), call(env, mdp.root_ang_vel_w)]), read(robot, "root_velocity"))
    poses = call(env, mdp.body_pose_w).reshape(COUNT, 4, 7)
    for body, turn in enumerate(turns):
        close(poses[:, body, :3], root[:, :3] - origins + base.apply(positions[:, body]))
        close(Rotation.from_quat(poses[:, body, 3:]).as_matrix(), (base * turn).as_matrix())
    foot, imu = base * turns[2], SceneEntityCfg("imu")
    close(call(env, mdp.body_projected_gravity_b, asset_cfg=FOOT), foot.inv().apply([0, 0, -1]))
    close(call(env, mdp.imu_projected_gravity, sensor_cfg=imu), foot.inv().apply([0, 0, -1]))
    close(Rotation.from_quat(call(env, mdp.imu_orientation, sensor_cfg=imu)).as_matrix(), foot.as_matrix())

    goal = env.command_manager.get_command("pose").cpu().numpy()
    distance = np.linalg.norm(positions[:, 2] - goal[:, :3], axis=1)
    close(call(env, mdp.position_command_error, asset_cfg=FOOT), distance)
    close(call(env, mdp.position_command_error_tanh, asset_cfg=FOOT, std=0.3), 1 - np.tanh(distance / 0.3))
    angle = (turns[2].inv() * Rotation.from_quat(goal[:, 3:])).magnitude()
    close(call(env, mdp.orientation_command_error, asset_cfg=FOOT), angle)


def test_joint_terms_follow_their_formulas(tumbled):
    env, robot = tumbled, tumbled.scene["robot"]
    position, speed = read(robot, "joint_pos"), np.abs(read(robot, "joint_vel"))
    cut = np.abs(read(robot, "computed_effort") - read(robot, "applied_effort"))
    close(call(env, mdp.joint_pos_limit_normalized), (position - SOFT.mean(1)) / (np.diff(SOFT)[:, 0] / 2))
    close(call(env, mdp.joint_vel_l1), speed)
    close(call(env, mdp.joint_pos_target_l2, target=0.3), (position - 0.3) ** 2)
    close(call(env, mdp.joint_vel_limits, soft_ratio=0.25), np.clip(speed - 3, 0, 1))
    close(call(env, mdp.applied_torque_limits), cut)
    flags = {
        mdp.joint_pos_out_of_limit: ({}, (position < SOFT[:, 0]) | (position > SOFT[:, 1])),
        mdp.joint_vel_out_of_manual_limit: ({"max_velocity": 5.0}, speed > 5),
        mdp.joint_effort_out_of_limit: ({}, ~np.isclose(read(robot, "computed_effort"), read(robot, "applied_effort"))),
    }
    for term, (params, expected) in flags.items():
        assert (call(env, term, **params) == expected).all() and 0 < expected.mean() < 1, term.key
    robot.write_joint_velocity_to_sim_index(velocity=torch.tensor([11.0, -13.0, 0.0]))
    assert (call(env, mdp.joint_vel_out_of_limit) == [False, True, False]).all()


def test_sensor_and_time_terms_follow_their_formulas(tumbled):
    env, height = tumbled, read(tumbled.scene["robot"], "root_pose")[:, 2]
    strongest = np.linalg.norm(read(env.scene["contacts"], "net_normal_forces_w_history"), axis=-1).max(1)[:, 1:3]
    assert 0.1 < (strongest > 5).any(1).mean() < 0.9
    close(call(env, mdp.contact_forces, sensor_cfg=LEG, threshold=5.0), np.maximum(strongest - 5, 0), atol=1e-3)
    close(call(env, mdp.desired_contacts, sensor_cfg=LEG, threshold=5.0), (strongest <= 5).all(1))
    wrenches = np.concatenate([read(env.scene["wrenches"], each) for each in ("force", "torque")], axis=-1)
    close(call(env, mdp.body_incoming_wrench, sensor_cfg=SceneEntityCfg("wrenches", body_names="foot")), wrenches[:, 2])
    close(call(env, mdp.root_height_w_l2, target_height=0.4), (height - 0.4) ** 2)
    hits = env.scene["scan"].data.ray_hits_w.torch
    hits[..., 2] = torch.tensor([0.1, 0.2, 0.6, *[torch.inf] * 6])
    above = call(env, mdp.base_height_above_scan_l2, sensor_cfg=SceneEntityCfg("scan"), target_height=0.4)
    close(above, (height - 0.3 - 0.4) ** 2)
    close(call(env, mdp.current_time_s), 0.36), close(call(env, mdp.remaining_time_s), 1.64)


def test_terminations_are_counted_by_name_and_a_schedule_edits_a_tuple(tumbled):
    env, terms = tumbled, tumbled.cfg.terminations
    assert env.cfg.commands["pose"].resampling_time_range == (9, 11)
    terms["low"].params["minimum_height"] = 9.0
    close(env.step(np.zeros((COUNT, 3)))[1].cpu(), 1.0)
    terms["lower"].params["minimum_height"] = 9.0
    close(env.step(np.zeros((COUNT, 3)))[1].cpu(), 2.0)
    close(call(env, mdp.terminated_penalty), 50.0)
    terms["low"].params["minimum_height"] = terms["lower"].params["minimum_height"] = -1.0


def test_random_orientations_cover_all_rotations_evenly(env):
    angles = []
    for _ in range(8):
        env.call_term(mdp.reset_root_state_with_random_orientation, **ANYHOW)
        angles += list(Rotation.from_quat(read(env.scene["robot"], "root_pose")[:, 3:]).magnitude())
    assert stats.kstest(angles, lambda angle: (angle - np.sin(angle)) / np.pi).pvalue > 0.01


def test_joints_are_drawn_within_their_own_ranges(env):
    robot, ranges = env.scene["robot"], {"position_range": {"hip": (0.1, None)}, "velocity_range": {"wag": (-0.5, 1)}}
    mdp.reset_joints_within_limits_range(env, **ranges)
    assert stats.kstest(read(robot, "joint_pos")[:, 0], stats.uniform(0.1, 0.7).cdf).pvalue > 0.01
    close(read(robot, "joint_pos")[:, 1:], np.tile([-0.4, 0], (COUNT, 1)))
    mdp.reset_joints_within_limits_range(env, **ranges, operation="scale")
    assert stats.kstest(read(robot, "joint_vel")[:, 2], stats.uniform(6, 6).cdf).pvalue > 0.01
    with pytest.raises(ConfigError, match="operation 'add'"):
        mdp.reset_joints_within_limits_range(env, **ranges, operation="add")


def test_drawn_gravity_and_forces_accelerate_the_chosen_envs(env):
    """In the air, the mean acceleration by mass is gravity plus the force over the whole mass."""
    robot, half = env.scene["robot"], torch.arange(0, COUNT, 2, device=env.device)
    mass = read(robot, "body_mass")[..., None]
    robot.write_root_pose_to_sim_index(root_pose=torch.tensor([0, 0, 9, 0, 0, 0, 1.0]))
    robot.write_root_velocity_to_sim_index(root_velocity=0.0)
    bounds = ((-1, 0, 0), (1, 0, 4))
    mdp.randomize_physics_scene_gravity(env, half, gravity_distribution_params=bounds, operation="add")
    base = SceneEntityCfg("robot", body_names="base")
    mdp.apply_external_force_torque(env, half, force_range=(3, 3), torque_range=(0, 0), asset_cfg=base)
    gravity = env.sim.gravity.torch.cpu().numpy().copy()
    env.step(np.zeros((COUNT, 3)))
    env.sim.set_gravity(env.sim.cfg.gravity)
    assert stats.kstest(gravity[::2, 2], stats.uniform(-9.81, 4).cdf).pvalue > 0.01 and (gravity[1::2, 0] == 0).all()
    pushed = np.resize([1.0, 0.0], COUNT)[:, None]
    close((mass * read(robot, "body_lin_vel_w")).sum(1) / 3 / 0.02, gravity + pushed, atol=0.02)


def test_inertia_is_drawn_around_the_nominal(env):
    robot = env.scene["robot"]
    before = read(robot, "body_inertia")
    for _ in range(2):
        env.call_term(mdp.randomize_rigid_body_inertia, asset_cfg=FOOT, inertia_distribution_params=(0.001, 0.003))
    added = read(robot, "body_inertia") - before
    robot.set_inertias_index(inertias=torch.tensor(before))
    close(added, np.einsum("n,b,e->nbe", added[:, 2, 0], [0, 0, 1, 0], np.eye(3).ravel()), atol=1e-8)
    assert stats.kstest(added[:, 2, 0], stats.uniform(0.001, 0.002).cdf).pvalue > 0.01


def test_images_are_centred_and_stacked(env):
    output, params = env.scene["camera"].data.output, {"frame_stack": 2, "channel_first": True}
    term, colors = mdp.image(ObservationTermCfg(mdp.image, params=params), env), []
    for _ in range(2):
        env.step(np.zeros((COUNT, 3)))
        colors.append(output["rgb"].torch.cpu().numpy().transpose(0, 3, 1, 2) / 255)
        stacked = term(env, **params).cpu()
    close(stacked, np.concatenate([each - each.mean((2, 3), keepdims=True) for each in colors], axis=1))
    depth = output["depth"].torch
    assert depth.isinf().any() and stacked.any()
    assert mdp.image(ObservationTermCfg(mdp.image), env)(env, data_type="depth").equal(depth.where(depth < 1e9, 0))


def test_a_history_of_frames_restarts_only_where_it_is_reset():
    history, frames = FrameHistory(2, "cpu", 3), [torch.full((2, 1, 1, 1), float(step)) for step in range(4)]
    assert [history.push(each) for each in frames[:3]][1].flatten(1).tolist() == [[0, 0, 1]] * 2
    history.reset(torch.tensor([1]))
    assert history.push(frames[3]).flatten(1).tolist() == [[1, 2, 3], [3, 3, 3]]


def test_an_address_names_its_wrong_part():
    root = {"a": [{"range": (1, (2, 3))}]}
    write_address(root, "a[0].range[1][0]", 7)
    assert read_address(root, "a[0].range") == (1, (7, 3))
    with pytest.raises(ConfigError, match="Did you mean 'range'"):
        read_address(root, "a[0].rnge")
