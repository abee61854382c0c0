"""The Ant's and the Humanoid's numbers, which are those of Isaac Lab 3.0."""

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg
from isogym.backends.physx import OvPhysxCfg
from isogym.configs import MISSING, PresetCfg, configclass
from isogym.envs import DirectRLEnvCfg
from isogym.scene import InteractiveSceneCfg
from isogym.sensors import JointWrenchSensorCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import ANT_CFG, HUMANOID_CFG
from isogym.usd import GroundPlaneCfg


@configclass
class LocomotionSceneCfg(InteractiveSceneCfg):
    robot: ArticulationCfg = MISSING
    ground: GroundPlaneCfg = GroundPlaneCfg()
    feet: JointWrenchSensorCfg = JointWrenchSensorCfg(prim_path="{ENV_REGEX_NS}/robot/.*_foot")


@configclass
class LocomotionEnvCfg(DirectRLEnvCfg):
    """Run toward a distant target on joint torques, without falling."""

    decimation = 2
    episode_length_s = 16.0

    joint_gears: dict[str, float] = MISSING
    """A joint's torque is `action_scale * gear * action`, with the action clipped to ±1. Read when the env is made."""
    action_scale: float = MISSING
    target_pos: tuple[float, float, float] = (1000.0, 0.0, 0.0)
    """The point to run toward, in the env's frame, m."""
    termination_height: float = MISSING
    """The episode ends when the root is lower than this, m."""
    initial_joint_pos_range: tuple[float, float] = (-0.2, 0.2)
    """A reset adds a draw from this to each joint's default, rad."""
    initial_joint_vel_range: tuple[float, float] = (-0.1, 0.1)
    """And one from this to its default velocity, rad/s."""

    # Scales of observations.
    angular_velocity_scale: float = MISSING
    dof_vel_scale: float = MISSING
    contact_force_scale: float = MISSING

    # Rewards and costs a second, besides one for each metre gained.
    alive_reward_scale: float = MISSING
    up_weight: float = 0.1
    heading_weight: float = 0.5
    actions_cost_scale: float = MISSING
    energy_cost_scale: float = MISSING
    joint_pos_limits_cost_scale: float = MISSING
    joint_pos_limits_threshold: float = MISSING
    """A joint costs from this share of the way from the middle of its range to a limit."""
    death_cost: float = MISSING
    """Added once, on a fall."""


class AntPhysicsCfg(PresetCfg):
    default = FusedCfg()
    newton_mjwarp = NewtonCfg()
    ovphysx = OvPhysxCfg()


@configclass
class AntEnvCfg(LocomotionEnvCfg):
    sim = SimulationCfg(dt=1 / 120, physics=AntPhysicsCfg())
    scene = LocomotionSceneCfg(robot=ANT_CFG)
    action_space = 8
    observation_space = 60

    joint_gears = {".*": 15.0}
    action_scale = 0.5
    termination_height = 0.31

    angular_velocity_scale = 1.0
    dof_vel_scale = 0.2
    contact_force_scale = 0.1

    alive_reward_scale = 0.5
    actions_cost_scale = 0.005
    energy_cost_scale = 0.05
    joint_pos_limits_cost_scale = 0.1
    joint_pos_limits_threshold = 0.99
    death_cost = -2.0


class HumanoidPhysicsCfg(PresetCfg):
    default = FusedCfg(num_substeps=2)
    newton_mjwarp = NewtonCfg(num_substeps=2)
    ovphysx = OvPhysxCfg()


@configclass
class HumanoidEnvCfg(LocomotionEnvCfg):
    sim = SimulationCfg(dt=1 / 120, physics=HumanoidPhysicsCfg())
    scene = LocomotionSceneCfg(robot=HUMANOID_CFG)
    action_space = 21
    observation_space = 87

    joint_gears = {
        "abdomen_.|.*_shoulder.": 67.5,
        ".*_hip_[xz]|.*_elbow": 45.0,
        ".*_hip_y": 135.0,
        ".*_knee": 90.0,
        ".*_ankle_.": 22.5,
    }
    action_scale = 1.0
    termination_height = 0.8

    angular_velocity_scale = 0.25
    dof_vel_scale = 0.1
    contact_force_scale = 0.01

    alive_reward_scale = 2.0
    actions_cost_scale = 0.01
    energy_cost_scale = 0.005
    joint_pos_limits_cost_scale = 0.25
    joint_pos_limits_threshold = 0.98
    death_cost = -1.0
