"""The tracking task, for any floating robot. Its ends, noise and randomisation are BeyondMimic's, as mjlab has them."""

from typing import Any

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg
from isogym.configs import PresetCfg, clone, configclass
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import (
    CurriculumTermCfg,
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from isogym.envs.managers.commands import NEVER
from isogym.envs.mdp.joint_actions import PerJoint
from isogym.rendering import ViewerCfg
from isogym.scene import InteractiveSceneCfg, TerrainImporterCfg
from isogym.sensors import ContactSensorCfg
from isogym.sim import SimulationCfg
from isogym.tasks.tracking import observations, outcomes, starts
from isogym.tasks.tracking.actions import ReferenceJointPositionActionCfg
from isogym.tasks.tracking.command import MotionCommandCfg
from isogym.usd import CollisionPropertiesCfg

__all__ = ["TrackingEnvCfg", "tracking_env_cfg"]

_PREVIEWS = {"now": 0.0, "soon": 0.12, "next": 0.3, "later": 0.6}
"""The seconds ahead at which the policy sees the clip's root and feet."""


class TrackingPhysicsCfg(PresetCfg):
    default = FusedCfg()
    newton_mjwarp = NewtonCfg()


@configclass
class TrackingEnvCfg(ManagerBasedRLEnvCfg):
    """A task in which a robot follows motion clips, with physics at 200 Hz and the policy at 50 Hz."""

    sim = SimulationCfg(dt=0.005, physics=TrackingPhysicsCfg())
    decimation = 4
    episode_length_s = 10.0
    reset_to_default = False
    viewer = ViewerCfg(eye=(3.2, 1.9, 0.7), lookat=(0.0, 0.0, -0.1))

    def play_mode(self) -> None:
        """Whole episodes from anywhere in the clips, without pushes. Noise and all other randomisation stay on."""
        self.events["start"].params["whole_episodes"] = True
        self.events["retry"].params["share"] = 0.0
        self.events["push_robot"].interval_range_s = NEVER


def _on(links: str | list[str], **params: object) -> dict[str, object]:
    return {"asset_cfg": SceneEntityCfg("robot", body_names=links), **params}


def _within(**sizes: float) -> dict[str, tuple[float, float]]:
    return {axis: (-size, size) for axis, size in sizes.items()}


def _observations(root: str, feet: str, hands: str, tracked: list[str]) -> dict[str, ObservationGroupCfg]:
    def sensed(function: object, noise: float, **options: object) -> ObservationTermCfg:
        return ObservationTermCfg(function, UniformNoiseCfg(-noise, noise), **options)  # type: ignore[arg-type]

    terms: dict[str, ObservationTermCfg | None] = {
        "root_pos_error": sensed(observations.root_pos_error, 0.25, clip=(-0.75, 0.75)),
        "root_lin_vel_error": sensed(observations.root_lin_vel_error, 0.5),
        "root_rot_error": sensed(observations.root_rot_error, 0.05),
        "root_ang_vel_error": sensed(observations.root_ang_vel_error, 0.2),
        "projected_gravity": sensed(mdp.projected_gravity, 0.05),
        "joint_pos_error": sensed(observations.joint_pos_error, 0.01),
        "joint_vel_error": sensed(observations.joint_vel_error, 0.5),
        "actions": ObservationTermCfg(mdp.last_action),
        "joint_pos": ObservationTermCfg(observations.reference_joint_pos),
        "joint_vel": ObservationTermCfg(observations.reference_joint_vel),
        "joint_change": ObservationTermCfg(observations.reference_joint_change, params={"ahead": 0.16}),
        "root_velocity": ObservationTermCfg(observations.reference_root_velocity),
    }
    for name, ahead in _PREVIEWS.items():
        terms[f"links_{name}"] = ObservationTermCfg(
            observations.reference_body_pos, params=_on([root, feet], ahead=ahead)
        )
        terms[f"axes_{name}"] = ObservationTermCfg(observations.reference_root_axes, params={"ahead": ahead})
    exact = {name: ObservationTermCfg(term.func, params=clone(term.params)) for name, term in terms.items() if term}
    terms["limb_pos_error"] = sensed(observations.body_pos_error, 0.02, params=_on([feet, hands]))
    offsets = ObservationTermCfg(observations.body_offset, params=_on(tracked))
    return {
        "policy": ObservationGroupCfg(enable_corruption=True, terms=terms),
        "critic": ObservationGroupCfg(terms={**exact, "body_offset": offsets}),
    }


def tracking_env_cfg(
    robot: ArticulationCfg, *, root: str, anchor: str, feet: str, hands: str, tracked: list[str], action_scale: PerJoint
) -> TrackingEnvCfg:
    """With self-collision, and the clips left to `commands["motion"].clips`. Links are given as regexes.

    `tracked` are those whose errors are rewarded. All but `feet` and `hands` pay for touching anything.
    """
    robot = clone(robot)
    spawn: Any = robot.spawn
    spawn.self_collision = True
    spawn.collision_props = {
        ".*": CollisionPropertiesCfg(frictionless=True),
        feet: CollisionPropertiesCfg(frictionless=False),
    }
    touches = ContactSensorCfg(f"{{ENV_REGEX_NS}}/robot/(?!{feet}$|{hands}$)[^/]*")
    kick = _within(x=0.5, y=0.5, z=0.2, roll=0.52, pitch=0.52, yaw=0.78)
    pose = {"pose_range": _within(x=0.05, y=0.05, z=0.01, roll=0.1, pitch=0.1, yaw=0.2), "joint_range": (-0.1, 0.1)}
    centre = _on(anchor, com_range=_within(x=0.025, y=0.05, z=0.05))
    return TrackingEnvCfg(
        scene=InteractiveSceneCfg(
            env_spacing=2.5, entities={"robot": robot, "terrain": TerrainImporterCfg(), "contact_forces": touches}
        ),
        commands={"motion": MotionCommandCfg(anchor=anchor, body_names=list(tracked))},
        actions={"joint_pos": ReferenceJointPositionActionCfg(scale=action_scale, ahead=0.08)},
        observations=_observations(root, feet, hands, tracked),
        events={
            "friction": EventTermCfg(
                mdp.randomize_rigid_body_material, "startup", params=_on(feet, dynamic_friction_range=(0.3, 1.2))
            ),
            "anchor_com": EventTermCfg(mdp.randomize_rigid_body_com, "startup", params=centre),
            "encoder_bias": EventTermCfg(
                starts.randomize_encoder_bias, "startup", params={"bias_range": (-0.01, 0.01)}
            ),
            "forget": EventTermCfg(starts.forget_failures, "startup"),
            "start": EventTermCfg(
                starts.start_anywhere, "reset", params={"whole_episodes": False, "within": (0.0, 1.0)}
            ),
            "retry": EventTermCfg(
                starts.retry_failure, "reset", params={"share": 0.8, "before": (0.5, 2.0), "after": 1.5}
            ),
            "pose": EventTermCfg(starts.take_reference_pose, "reset", params=pose | {"velocity_range": dict(kick)}),
            "push_robot": EventTermCfg(
                mdp.push_by_setting_velocity, "interval", (1.0, 3.0), params={"velocity_range": kick}
            ),
        },
        rewards={
            "anchor_pos": RewardTermCfg(outcomes.track_anchor_pos, 0.5, params={"std": 0.3}),
            "anchor_rot": RewardTermCfg(outcomes.track_anchor_rot, 0.5, params={"std": 0.4}),
            "body_pos": RewardTermCfg(outcomes.track_body_pos, 1.0, params=_on(tracked, std=0.3)),
            "body_rot": RewardTermCfg(outcomes.track_body_rot, 1.0, params=_on(tracked, std=0.4)),
            "body_lin_vel": RewardTermCfg(outcomes.track_body_lin_vel, 1.0, params=_on(tracked, std=1.0)),
            "body_ang_vel": RewardTermCfg(outcomes.track_body_ang_vel, 1.0, params=_on(tracked, std=3.14)),
            "action_rate": RewardTermCfg(mdp.action_rate_l2, -0.015),
            "joint_limits": RewardTermCfg(mdp.joint_pos_limits, -10.0),
            "contacts": RewardTermCfg(
                mdp.undesired_contacts, -0.1, params={"sensor_cfg": SceneEntityCfg("contact_forces")}
            ),
        },
        terminations={
            "time_out": TerminationTermCfg(mdp.time_out, time_out=True),
            "clip_over": TerminationTermCfg(outcomes.clip_over, time_out=True),
            "anchor_height": TerminationTermCfg(outcomes.height_error, params=_on(anchor, threshold=0.25)),
            "anchor_tilt": TerminationTermCfg(outcomes.anchor_tilt_error, params={"threshold": 0.8}),
            "limb_height": TerminationTermCfg(outcomes.height_error, params=_on([feet, hands], threshold=0.25)),
        },
        curriculum={"failures": CurriculumTermCfg(starts.remember_failure)},
    )
