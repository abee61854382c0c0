"""What the velocity tasks share, for any legged robot."""

import math

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg
from isogym.backends.physx import OvPhysxCfg
from isogym.configs import PresetCfg, clone, configclass
from isogym.envs import ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import (
    CurriculumTermCfg,
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from isogym.scene import (
    BoxesTerrainCfg,
    InteractiveSceneCfg,
    NoiseTerrainCfg,
    SlopeTerrainCfg,
    StairsTerrainCfg,
    TerrainGeneratorCfg,
    TerrainImporterCfg,
)
from isogym.sensors import ContactSensorCfg, GridPatternCfg, OffsetCfg, RayCasterCfg
from isogym.sim import SimulationCfg
from isogym.usd import CollisionPropertiesCfg

__all__ = ["VelocityEnvCfg", "add_rough_ground", "add_self_collision", "rough_terrain", "velocity_env_cfg"]

Range = tuple[float, float]
_ROBOT = "{ENV_REGEX_NS}/robot"


class VelocityPhysicsCfg(PresetCfg):
    default = FusedCfg()
    newton_mjwarp = NewtonCfg()
    ovphysx = OvPhysxCfg()


@configclass
class VelocityEnvCfg(ManagerBasedRLEnvCfg):
    """A task in which a legged robot follows a commanded planar velocity. `velocity_env_cfg` fills one in.

    Its `sim` steps at 200 Hz, and with a `decimation` of 4 the policy acts at 50 Hz. `episode_length_s` is 20.
    """

    sim = SimulationCfg(dt=0.005, physics=VelocityPhysicsCfg())
    decimation = 4
    episode_length_s = 20.0

    def play_mode(self) -> None:
        """No noise, and envs spread over every level. Pushes stay on."""
        self.observations["policy"].enable_corruption = False
        self.scene.entities["terrain"].max_init_terrain_level = None
        self.curriculum = {}


def _noisy(function: object, noise: float, **options: object) -> ObservationTermCfg:
    return ObservationTermCfg(function, UniformNoiseCfg(-noise, noise), **options)  # type: ignore[arg-type]


def velocity_env_cfg(robot: ArticulationCfg, base: str, feet: str, action_scale: float) -> VelocityEnvCfg:
    """A whole walking task for a robot on flat ground, to edit further.

    `base` names the body that must not touch the ground, and `feet` is a regex for those that should. An action of 1
    moves a joint's target by `action_scale` from its default, in radians.
    """
    on_base = SceneEntityCfg("robot", body_names=base)
    scene = {
        "robot": clone(robot),
        "terrain": TerrainImporterCfg(),
        "contact_forces": ContactSensorCfg(f"{_ROBOT}/({base}|{feet})", history_length=4, track_air_time=True),
    }
    command = mdp.UniformVelocityCommandCfg(
        resampling_time_range=(10.0, 10.0),
        ranges=mdp.UniformVelocityCommandCfg.Ranges(
            lin_vel_x=(-1.0, 1.0), lin_vel_y=(-1.0, 1.0), ang_vel_z=(-1.0, 1.0)
        ),
        heading_command=True,
        heading_control_stiffness=0.5,
        rel_standing_envs=0.02,
    )
    observations: dict[str, ObservationTermCfg | None] = {
        "base_lin_vel": _noisy(mdp.base_lin_vel, 0.1),
        "base_ang_vel": _noisy(mdp.base_ang_vel, 0.2),
        "projected_gravity": _noisy(mdp.projected_gravity, 0.05),
        "velocity_commands": ObservationTermCfg(mdp.generated_commands),
        "joint_pos": _noisy(mdp.joint_pos_rel, 0.01),
        "joint_vel": _noisy(mdp.joint_vel_rel, 1.5),
        "actions": ObservationTermCfg(mdp.last_action),
    }
    start = {
        "pose_range": {"x": (-0.5, 0.5), "y": (-0.5, 0.5), "yaw": (-math.pi, math.pi)},
        "velocity_range": dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), (-0.5, 0.5)),
    }
    mass = {"asset_cfg": on_base, "mass_distribution_params": (0.8, 1.25), "distribution": "log_uniform"}
    push = {"velocity_range": {"x": (-0.5, 0.5), "y": (-0.5, 0.5)}}
    return VelocityEnvCfg(
        scene=InteractiveSceneCfg(env_spacing=2.5, entities=scene),
        commands={"base_velocity": command},
        actions={"joint_pos": mdp.JointPositionActionCfg(scale=action_scale)},
        observations={"policy": ObservationGroupCfg(enable_corruption=True, terms=observations)},
        events={
            "friction": EventTermCfg(
                mdp.randomize_rigid_body_material, "startup", params={"dynamic_friction_range": (0.6, 0.8)}
            ),
            "base_mass": EventTermCfg(mdp.randomize_rigid_body_mass, "startup", params=mass),
            "reset_base": EventTermCfg(mdp.reset_root_state_uniform, "reset", params=start),
            "push_robot": EventTermCfg(mdp.push_by_setting_velocity, "interval", (10.0, 15.0), params=push),
        },
        rewards={
            "track_lin_vel_xy": RewardTermCfg(mdp.track_lin_vel_xy_exp, 1.5, params={"std": 0.5}),
            "track_ang_vel_z": RewardTermCfg(mdp.track_ang_vel_z_exp, 0.75, params={"std": 0.5}),
            "lin_vel_z": RewardTermCfg(mdp.lin_vel_z_l2, -2.0),
            "ang_vel_xy": RewardTermCfg(mdp.ang_vel_xy_l2, -0.05),
            "flat_orientation": RewardTermCfg(mdp.flat_orientation_l2, -2.5),
            "joint_torques": RewardTermCfg(mdp.joint_torques_l2, -2e-4),
            "joint_acc": RewardTermCfg(mdp.joint_acc_l2, -2.5e-7),
            "action_rate": RewardTermCfg(mdp.action_rate_l2, -0.005),
            "feet_air_time": RewardTermCfg(
                mdp.feet_air_time,
                0.25,
                params={"sensor_cfg": SceneEntityCfg("contact_forces", body_names=feet), "threshold": 0.5},
            ),
        },
        terminations={
            "time_out": TerminationTermCfg(mdp.time_out, time_out=True),
            "base_contact": TerminationTermCfg(
                mdp.illegal_contact, params={"sensor_cfg": SceneEntityCfg("contact_forces", body_names=base)}
            ),
        },
        curriculum={},
        success=TermCfg(mdp.tracked_command, params={"max_errors": (0.5, 0.4)}),
    )


def add_self_collision(cfg: VelocityEnvCfg, feet: str, fallen_height: float) -> VelocityEnvCfg:
    """Lets the robot's links touch each other, in place, and returns `cfg`. `feet` is a regex of links or colliders.

    Contacts between links are frictionless unless one is a foot. Every contact with the ground has friction.

    The base's contact sensor would now take a brush of a limb for a fall. So an episode ends when the base tilts by
    70°, or is nearer to the ground than `fallen_height`, m.
    """
    spawn = cfg.scene.entities["robot"].spawn
    spawn.self_collision = True
    spawn.collision_props = {
        ".*": CollisionPropertiesCfg(frictionless=True),
        feet: CollisionPropertiesCfg(frictionless=False),
    }
    cfg.terminations.pop("base_contact", None)
    cfg.terminations |= {
        "fell_over": TerminationTermCfg(mdp.bad_orientation, params={"limit_angle": math.radians(70)}),
        "fell_down": TerminationTermCfg(mdp.root_clearance_below_minimum, params={"minimum_height": fallen_height}),
    }
    return cfg


def rough_terrain(
    stairs: Range = (0.05, 0.23), boxes: Range = (0.05, 0.2), noise: Range = (0.02, 0.1)
) -> TerrainGeneratorCfg:
    """A terrain of stairs, boxes, noise and slopes. Each range is of heights, m.

    Those of `stairs` and `boxes` go from the easiest level to the hardest. That of `noise` holds on every level.
    """
    return TerrainGeneratorCfg(
        {
            "stairs_down": StairsTerrainCfg(0.2, step_height_range=stairs),
            "stairs_up": StairsTerrainCfg(0.2, step_height_range=stairs, inverted=True),
            "boxes": BoxesTerrainCfg(0.2, grid_height_range=boxes),
            "noise": NoiseTerrainCfg(0.2, noise_range=noise),
            "slope_down": SlopeTerrainCfg(0.1),
            "slope_up": SlopeTerrainCfg(0.1, inverted=True),
        }
    )


def add_rough_ground(cfg: VelocityEnvCfg, terrain: TerrainGeneratorCfg, scanned_from: str) -> None:
    """Puts the task on a terrain, in place, with a curriculum over its levels.

    The policy also observes a scan of 187 heights around the body that `scanned_from` names.
    """
    cfg.scene.entities["terrain"] = TerrainImporterCfg(terrain_generator=terrain, max_init_terrain_level=5)
    cfg.scene.entities["height_scanner"] = RayCasterCfg(
        f"{_ROBOT}/{scanned_from}",
        OffsetCfg(pos=(0.0, 0.0, 20.0)),
        GridPatternCfg(0.1, (1.6, 1.0)),
        ray_alignment="yaw",
    )
    scan = _noisy(mdp.height_scan, 0.1, clip=(-1.0, 1.0), params={"sensor_cfg": SceneEntityCfg("height_scanner")})
    cfg.observations["policy"].terms["height_scan"] = scan
    cfg.curriculum["terrain_levels"] = CurriculumTermCfg(mdp.terrain_levels_vel)
