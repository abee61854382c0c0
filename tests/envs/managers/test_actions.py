"""Action terms and pose commands, on an arm that C MuJoCo also reads."""

import mujoco
import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg, MechanismState
from isogym.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import ObservationGroupCfg, ObservationTermCfg, RewardTermCfg
from isogym.errors import ConfigError
from isogym.scene import InteractiveSceneCfg, file_cfgs
from isogym.sim import SimulationCfg
from isogym.usd import FileCfg

AXES = ["0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"]
LINKS = "".join(
    f'<body name="link{index}" pos="0 0 .2"><joint name="j{index}" axis="{axis}" range="-2.5 2"/><geom size=".03"/>'
    for index, axis in enumerate(AXES)
)
ARM = f"""<mujoco><compiler angle="radian"/><worldbody>
  <body name="stand"><geom size=".05"/>{LINKS}{"</body>" * len(AXES)}</body>
</worldbody></mujoco>"""
HOME, COUNT = np.array([0.1, 0.5, 1.0, 0.2, 0.8, 0.0]), 8


def arm_env(folder, actions, is_limp=False, **commands):
    (folder / "arm.xml").write_text(ARM)
    start = ArticulationCfg.InitialStateCfg(
        pos=(1.0, 2.0, 3.0), rot=(0.0, 0.6, 0.0, 0.8), joint_pos={f"j{index}": each for index, each in enumerate(HOME)}
    )
    drives = {"all": ImplicitActuatorCfg([".*"], stiffness=400.0, damping=20.0, armature=0.05)}
    if is_limp:
        drives["all"].stiffness = drives["all"].damping = 0.0
    cfg = ManagerBasedRLEnvCfg(
        sim=SimulationCfg(dt=0.01, gravity=(0.0, 0.0, -9.81 * is_limp)),
        decimation=2,
        episode_length_s=10.0,
        scene=InteractiveSceneCfg(
            entities={"arm": ArticulationCfg(spawn=FileCfg(folder / "arm.xml"), init_state=start, actuators=drives)}
        ),
        actions=actions,
        observations={"policy": ObservationGroupCfg(terms={"joints": ObservationTermCfg(mdp.joint_pos)})},
        rewards={},
        commands=commands,
    )
    return ManagerBasedRLEnv(cfg, num_envs=COUNT, device="cpu", seed=0)


def hand_poses(joint_positions):
    model = mujoco.MjModel.from_xml_string(ARM)
    data, poses = mujoco.MjData(model), []
    for data.qpos in np.asarray(joint_positions):
        mujoco.mj_kinematics(model, data)
        poses.append([*data.xpos[-1], *np.roll(data.xquat[-1], -1)])
    return np.array(poses)


def angles_between(first, second):
    return (Rotation.from_quat(first[:, 3:]).inv() * Rotation.from_quat(second[:, 3:])).magnitude()


def test_each_joint_action_sets_its_target(tmp_path):
    actions = {
        "effort": mdp.JointEffortActionCfg("arm", "j0", scale=3.0, offset=1.0, clip=(-0.5, 0.5)),
        "position": mdp.JointPositionActionCfg("arm", ["j1", "j0"], preserve_order=True, scale={"j1": 0.5}),
        "velocity": mdp.JointVelocityActionCfg("arm", "j2", scale=2.0),
        "eased": mdp.EMAJointPositionToLimitsActionCfg("arm", "j3", alpha=0.25),
        "gripper": mdp.BinaryJointPositionActionCfg("arm", "j4", open_command_expr=0.3, close_command_expr=-0.2),
        "relative": mdp.RelativeJointPositionActionCfg("arm", "j5", scale=0.1),
    }
    with arm_env(tmp_path, actions) as env:
        env.reset()
        data, a = env.scene["arm"].data, np.random.default_rng(0).uniform(-1, 1, (7, COUNT))
        env.step(a.T)
        eased = 0.75 * HOME[3] + 0.25 * (-0.25 + 2.25 * a[4])
        expected = [HOME[0] + a[2], HOME[1] + 0.5 * a[1], eased, np.where(a[5] < 0, -0.2, 0.3)]
        assert data.joint_pos_target.numpy().T[[0, 1, 3, 4]] == pytest.approx(np.array(expected), abs=1e-6)
        assert data.joint_effort_target.numpy()[:, 0] == pytest.approx(1 + 3 * a[0].clip(-0.5, 0.5), abs=1e-6)
        assert data.joint_vel_target.numpy()[:, 2] == pytest.approx(2 * a[3])
        for _ in range(25):
            env.step(a.T)
        assert data.joint_vel.numpy()[:, 5] == pytest.approx(400 * 0.1 * a[6] / 20, abs=0.01)


@pytest.mark.parametrize("kind", ["position", "pose"])
def test_inverse_kinematics_reaches_a_goal(kind, tmp_path):
    action = mdp.DifferentialInverseKinematicsActionCfg(
        "arm", body_name="link5", controller=mdp.DifferentialIKControllerCfg(kind)
    )
    goals = hand_poses(HOME + np.random.default_rng(0).uniform(-0.4, 0.4, (COUNT, 6)))
    with arm_env(tmp_path, {"reach": action}) as env:
        env.reset()
        for _ in range(50):
            observations, *_ = env.step(goals[:, : env.action_shape[1]])
        reached = hand_poses(observations["policy"])
    assert reached[:, :3] == pytest.approx(goals[:, :3], abs=1e-4)
    assert (angles_between(reached, goals).max() < 1e-3) == (kind == "pose")


def test_relative_moves_and_pose_commands_are_in_the_roots_frame(tmp_path):
    controller = mdp.DifferentialIKControllerCfg("pose", use_relative_mode=True)
    action = mdp.DifferentialInverseKinematicsActionCfg("arm", body_name="link5", scale=0.01, controller=controller)
    ranges = mdp.UniformPoseCommandCfg.Ranges((0.3, 0.5), (-0.1, 0.1), (0.6, 0.7), pitch=(1.0, 1.0), yaw=(0.5, 0.5))
    command = mdp.UniformPoseCommandCfg("arm", (0.3, 0.3), "link5", ranges)
    with arm_env(tmp_path, {"reach": action}, goal=command) as env:
        start, moves = hand_poses(env.reset()[0]["policy"]), np.eye(6)[np.arange(COUNT) % 6]
        goals = env.command_manager.get_command("goal").numpy().copy()
        for _ in range(14):
            now = hand_poses(env.step(moves)[0]["policy"])
        turn = (Rotation.from_quat(now[:, 3:]) * Rotation.from_quat(start[:, 3:]).inv()).as_rotvec()
        moved = np.hstack([now[:, :3] - start[:, :3], turn])
        assert ((moved * moves).sum(1) / np.linalg.norm(moved, axis=1)).min() > 0.9
        assert (np.abs(goals[:, :3] - [0.4, 0, 0.65]) <= [0.1, 0.1, 0.05]).all()
        assert goals[0, 3:] == pytest.approx(Rotation.from_euler("xyz", [0, 1, 0.5]).as_quat(), abs=1e-6)
        errors = np.stack([np.linalg.norm(now[:, :3] - goals[:, :3], axis=1), angles_between(now, goals)], 1)
        assert env.command_manager.get_term("goal").errors.numpy() == pytest.approx(errors, abs=1e-5)
        env.step(moves)
        assert (env.command_manager.get_command("goal").numpy()[:, 0] != goals[:, 0]).all()


def operational_space(**settings):
    control = mdp.OperationalSpaceControllerCfg(**settings)
    return mdp.OperationalSpaceControllerActionCfg("arm", body_name="link5", controller_cfg=control)


def test_operational_space_control_reaches_a_goal_against_gravity(tmp_path):
    goals = hand_poses(HOME + np.random.default_rng(0).uniform(-0.3, 0.3, (COUNT, 6)))
    with arm_env(tmp_path, {"reach": operational_space(target_types=["pose_abs"])}, is_limp=True) as env:
        env.reset()
        for _ in range(80):
            observations, *_ = env.step(goals)
        reached = hand_poses(observations["policy"])
    assert reached[:, :3] == pytest.approx(goals[:, :3], abs=1e-4) and angles_between(reached, goals).max() < 1e-3


@pytest.mark.parametrize("decouples", [True, False])
def test_operational_space_efforts_are_khatibs_on_mujocos_dynamics(decouples, tmp_path):
    """Three axes follow a spring that the action sets, one pushes, and the rest of the arm keeps its posture."""
    moved, pushed, rng = np.array([1, 1, 0, 0, 1, 0]), np.array([0, 0, 1, 0, 0, 0]), np.random.default_rng(0)
    action = operational_space(
        target_types=["wrench_abs", "pose_rel"],
        motion_control_axes_task=tuple(moved),
        contact_wrench_control_axes_task=tuple(pushed),
        inertial_dynamics_decoupling=decouples,
        impedance_mode="variable",
        motion_stiffness_limits_task=(0.0, 30.0),
        nullspace_control="position",
        singularity_damping=1e-7,
    ).replace(position_scale=0.1, stiffness_scale=50.0)
    positions, speeds = HOME + rng.uniform(-0.3, 0.3, (COUNT, 6)), rng.uniform(-1, 1, (COUNT, 6))
    actions = np.hstack([rng.uniform(-1, 1, (COUNT, 12)), rng.uniform(0, 1, (COUNT, 12))])
    with arm_env(tmp_path, {"press": action}, is_limp=True) as env:
        cfg = env.cfg.replace(decimation=1)
    with ManagerBasedRLEnv(cfg) as env:
        env.reset()
        env.scene["arm"].write_joint_state_to_sim_index(position=positions, velocity=speeds)
        env.step(actions)
        efforts = env.scene["arm"].data.joint_effort_target.numpy().copy()
    model = mujoco.MjModel.from_xml_string(ARM)
    model.dof_armature, model.opt.gravity = 0.05, Rotation.from_quat([0, 0.6, 0, 0.8]).inv().apply([0, 0, -9.81])
    data, jacobian, mass = mujoco.MjData(model), np.zeros((6, 6)), np.zeros((6, 6))
    for data.qpos, speed, (push, error, spring, ratio), ours in zip(
        positions, speeds, actions.reshape(COUNT, 4, 6), efforts, strict=True
    ):
        mujoco.mj_forward(model, data)
        mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], model.nbody - 1)
        for row, unit in zip(mass, np.eye(6), strict=True):
            mujoco.mj_mulM(model, data, row, unit)
        spring, rows = np.minimum(50 * spring, 30), jacobian[moved == 1]
        pull = (spring * error * np.repeat([0.1, 1], 3) - 2 * ratio * spring**0.5 * (jacobian @ speed))[moved == 1]
        inertia = np.linalg.inv(rows @ np.linalg.solve(mass, rows.T))
        posture = 10 * (HOME - data.qpos) - 2 * 10**0.5 * speed
        wrench = (inertia @ pull if decouples else pull) - inertia @ rows @ posture
        expected = rows.T @ wrench + jacobian.T @ (pushed * push) + mass @ posture + data.qfrc_bias
        assert ours == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target_types": ["pose"]}, "pose_abs"),
        ({"target_types": ["pose_abs", "pose_rel"]}, "one of each"),
        ({"target_types": ["wrench_abs"]}, "contact_wrench_control_axes_task names axes"),
        ({"motion_control_axes_task": (1, 1, 1)}, "must be 6"),
        ({"motion_stiffness_task": -1.0}, "zero or more"),
    ],
)
def test_a_bad_operational_space_controller_names_its_cause(settings, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        arm_env(tmp_path, {"reach": operational_space(**settings)})


SERVOS = """<mujoco><option gravity="0 0 0" timestep=".01" integrator="implicitfast"/><worldbody>
  <body name="slide"><joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
    <geom size=".1" mass="1"/></body></worldbody>
  <actuator><position name="y" joint="y" kp="400" kv="40" ctrlrange="1 3"/><motor name="idle" joint="x"/>
    <position name="x" joint="x" kp="400" kv="40" ctrlrange="-.5 0"/></actuator></mujoco>"""


@wp.func
def first_control(env: int, mechanisms: MechanismState) -> float:
    return mechanisms.ctrl[env, 0]


def test_a_control_action_drives_a_files_own_actuators_across_their_ranges(tmp_path):
    (tmp_path / "servos.xml").write_text(SERVOS)
    sim, scene = file_cfgs(tmp_path / "servos.xml", COUNT, device="cpu")
    servos = mdp.ControlActionCfg(
        actuator_names=["x", "y"], preserve_order=True, scale={"y": 0.5}, rescale_to_limits=True
    )
    terms = {"joints": ObservationTermCfg(mdp.joint_pos), "ctrl": ObservationTermCfg(first_control)}
    cfg = ManagerBasedRLEnvCfg(
        sim=sim, scene=scene, decimation=5, episode_length_s=9.0, actions={"servos": servos}, rewards={}
    )
    cfg.observations = {"policy": ObservationGroupCfg(terms=terms)}
    x, y = actions = np.random.default_rng(0).uniform(-1, 1, (2, COUNT))
    with ManagerBasedRLEnv(cfg) as env:
        env.reset()
        for _ in range(20):
            observations, *_ = env.step(actions.T)
        assert (
            pytest.approx(np.array([(x - 1) / 4, 2 + y / 2, 2 + y / 2]), abs=1e-3) == observations["policy"].numpy().T
        )
        assert [(each.names, each.scale, each.offset) for each in env.action_layout()] == [
            (["x", "y"], [0.25, 0.5], [-0.25, 2])
        ]
    servos.actuator_names = ".*"
    with pytest.raises(ConfigError, match="needs a control range, and idle has none"):
        ManagerBasedRLEnv(cfg.replace(actions={"servos": servos}))


def test_a_torch_reward_sees_this_action_and_the_one_before(tmp_path):
    def change(env):
        return (env.action_manager.action - env.action_manager.prev_action)[:, 0]

    with arm_env(tmp_path, {"arm": mdp.JointPositionActionCfg("arm")}) as env:
        cfg = env.cfg.replace(rewards={"change": RewardTermCfg(change, 1 / env.step_dt)})
    with ManagerBasedRLEnv(cfg) as env:
        env.reset()
        rewards = [env.step(np.full((COUNT, 6), each))[1][0].item() for each in (0.25, 1.0, 0.5)]
    assert rewards == pytest.approx([0.25, 0.75, -0.5])
