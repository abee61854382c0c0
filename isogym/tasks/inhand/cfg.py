"""The task, for any hand that is fixed with its palm up."""

from typing import Any

from isogym.assets import ArticulationCfg, RigidObjectCfg
from isogym.configs import clone, replace
from isogym.envs import ManagerBasedRLEnvCfg, ViewerCfg, mdp
from isogym.envs.managers import (
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from isogym.model import Compliance
from isogym.scene import InteractiveSceneCfg
from isogym.sim import SimulationCfg
from isogym.tasks.inhand import terms
from isogym.tasks.inhand.cube import PaintedCuboidCfg
from isogym.tasks.inhand.goals import ReorientationCommandCfg
from isogym.tasks.robots import ALLEGRO_CFG
from isogym.usd import CollisionPropertiesCfg, MassPropertiesCfg, RigidBodyMaterialCfg, RigidBodyPropertiesCfg

__all__ = ["allegro_env_cfg", "reorientation_env_cfg"]

Vec3 = tuple[float, float, float]
GOALS_TO_SUCCEED = 10
_CONTACTS = Compliance(time_constant=0.01, impedance=0.9, deep_impedance=0.99, width=0.0007)
"""Stiff under a pressing finger. Were they so at first touch too, a cube at rest would tremble."""


def _scene(hand: ArticulationCfg, home: Vec3, side: float) -> InteractiveSceneCfg:
    cube = PaintedCuboidCfg(
        (side, side, side), mass_props=MassPropertiesCfg(mass=0.108), physics_material=RigidBodyMaterialCfg(0.3)
    )
    marker = replace(
        cube,
        rigid_props=RigidBodyPropertiesCfg(kinematic_enabled=True),
        collision_props=CollisionPropertiesCfg(collision_enabled=False),
    )
    at = RigidObjectCfg.InitialStateCfg
    entities = {
        "robot": clone(hand),
        "cube": RigidObjectCfg(spawn=cube, init_state=at(pos=home), scales=(1.0, 0.95, 1.05, 0.975, 1.025)),
        "marker": RigidObjectCfg(spawn=marker, init_state=at(pos=(home[0], home[1] + 0.19, home[2] + 0.02))),
    }
    return InteractiveSceneCfg(env_spacing=0.75, entities=entities)


def _observations(fingertips: str) -> dict[str, ObservationGroupCfg]:
    def shared(noise: float, **sighting: float) -> dict[str, Any]:
        return {
            "joint_pos": ObservationTermCfg(mdp.joint_pos_rel, noise=UniformNoiseCfg(-noise, noise)),
            "joint_vel": ObservationTermCfg(mdp.joint_vel, noise=UniformNoiseCfg(-20 * noise, 20 * noise)),
            "target_error": ObservationTermCfg(terms.target_error, noise=UniformNoiseCfg(-noise, noise)),
            "cube": ObservationTermCfg(terms.cube_sighting, params=sighting),
            "actions": ObservationTermCfg(mdp.last_action, clip=(-1.0, 1.0)),
        }

    on_tips = {"asset_cfg": SceneEntityCfg("robot", body_names=fingertips)}
    hidden = {
        "fingertips": ObservationTermCfg(terms.link_from_cube, params=on_tips),
        "cube_velocity": ObservationTermCfg(mdp.root_lin_vel_w, params={"asset_cfg": SceneEntityCfg("cube")}),
        "cube_spin": ObservationTermCfg(mdp.root_ang_vel_w, params={"asset_cfg": SceneEntityCfg("cube")}),
    }
    measured = shared(0.05, position_std=0.0115, rotation_std=0.2)
    measured["cube"].history_length = 3
    return {
        "policy": ObservationGroupCfg(enable_corruption=True, terms=measured),
        "critic": ObservationGroupCfg(terms=shared(0.0) | hidden),
    }


def _events(fingertips: str, side: float) -> dict[str, EventTermCfg]:
    def at_start(function: Any, name: str = "robot", bodies: str | None = None, **params: Any) -> EventTermCfg:
        return EventTermCfg(function, "startup", params={"asset_cfg": SceneEntityCfg(name, None, bodies), **params})

    clear = 0.5 * side  # lifts its corners off the palm, however it is turned
    place = {"x": (-0.01, 0.01), "y": (-0.01, 0.01), "z": (clear, clear + 0.01)}
    drop = {"asset_cfg": SceneEntityCfg("cube"), "pose_range": place, "velocity_range": {}}
    return {
        "tip_friction": at_start(mdp.randomize_rigid_body_material, bodies=fingertips, static_friction_range=(0.5, 1)),
        "link_mass": at_start(mdp.randomize_rigid_body_mass, mass_distribution_params=(0.9, 1.1)),
        "gains": at_start(
            mdp.randomize_actuator_gains,
            stiffness_distribution_params=(0.8, 1.2),
            damping_distribution_params=(0.8, 1.2),
        ),
        "joint_friction": at_start(mdp.randomize_joint_parameters, friction_distribution_params=(0.5, 2.0)),
        "joint_zeros": at_start(terms.randomize_joint_zeros, offset_range=(-0.05, 0.05)),
        "cube_friction": at_start(mdp.randomize_rigid_body_material, "cube", static_friction_range=(0.2, 0.4)),
        "cube_mass": at_start(mdp.randomize_rigid_body_mass, "cube", mass_distribution_params=(0.8, 1.2)),
        "cube_com": at_start(mdp.randomize_rigid_body_com, "cube", com_range=dict.fromkeys("xyz", (-0.005, 0.005))),
        "reset_joints": EventTermCfg(
            mdp.reset_joints_by_offset, "reset", params={"position_range": (-0.1, 0.1), "velocity_range": (0.0, 0.0)}
        ),
        "reset_cube": EventTermCfg(mdp.reset_root_state_with_random_orientation, "reset", params=drop),
    }


def reorientation_env_cfg(
    hand: ArticulationCfg, *, fingertips: str, home: Vec3, side: float = 0.065
) -> ManagerBasedRLEnvCfg:
    """`fingertips` is a regex of links. `home` is the centre of the cube as it lies on the hand, in the env's frame.

    The cube's `side` is in metres. Every joint needs limits and a position drive.
    """
    return ManagerBasedRLEnvCfg(
        sim=SimulationCfg(0.005, contact_compliance=_CONTACTS),
        scene=_scene(hand, home, side),
        decimation=10,
        episode_length_s=50.0,
        viewer=ViewerCfg(asset_name="marker", eye=(0.3, -0.22, 0.5), lookat=(0.0, -0.12, -0.02)),
        actions={"fingers": mdp.EMAJointPositionToLimitsActionCfg(alpha=0.3)},
        commands={"goal": ReorientationCommandCfg("cube", marker_name="marker")},
        observations=_observations(fingertips),
        events=_events(fingertips, side),
        rewards={
            "turning": RewardTermCfg(terms.angle_gained, 1.0),
            "closing_in": RewardTermCfg(terms.nearness_gained, 2.0, params={"std": 0.4}),
            "goal": RewardTermCfg(terms.goal_reached, 3.0),
            "drop": RewardTermCfg(mdp.terminated_penalty, -4.0),
            "straying": RewardTermCfg(terms.distance_from_home_l2, -50.0),
            "action": RewardTermCfg(mdp.action_l2, -0.003),
            "action_rate": RewardTermCfg(mdp.action_rate_l2, -0.003),
        },
        terminations={"dropped": TerminationTermCfg(terms.is_dropped, params={"distance": 0.12})},
        success=TermCfg(terms.has_met_goals, params={"count": GOALS_TO_SUCCEED}),
    )


def allegro_env_cfg() -> ManagerBasedRLEnvCfg:
    """The task of turning a cube, with the shipped Allegro hand."""
    return reorientation_env_cfg(ALLEGRO_CFG, fingertips=".*_link_3", home=(0.028, 0.0, 0.537))
