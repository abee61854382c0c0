"""What the robots' cfgs share, and the field names that differ between 2.x and 3.0."""

from typing import Any

from isogym.isaaclab import versions
from isogym.isaaclab.actuators.cfg import ImplicitActuatorCfg
from isogym.isaaclab.assets.cfg import ArticulationCfg
from isogym.isaaclab.sim import schemas
from isogym.isaaclab.sim.spawner_cfg import UsdFileCfg

_LIMITS_IN_2X = {
    "joint_effort_limit": "effort_limit_sim",
    "joint_velocity_limit": "velocity_limit_sim",
    "actuator_effort_limit": "effort_limit",
    "actuator_velocity_limit": "velocity_limit",
}

LEGGED_BODIES = {
    "retain_accelerations": False,
    "linear_damping": 0.0,
    "angular_damping": 0.0,
    "max_linear_velocity": 1000.0,
    "max_angular_velocity": 1000.0,
    "max_depenetration_velocity": 1.0,
}


def drive(*joints: str, kind: Any = ImplicitActuatorCfg, **values: Any) -> Any:
    """An actuator's cfg, from 3.0's field names."""
    names = _LIMITS_IN_2X if versions.is_2x() else {}
    return kind(joint_names_expr=list(joints), **{names.get(name, name): value for name, value in values.items()})


def robot(
    usd_path: str,
    drives: dict[str, Any],
    joint_pos: dict[str, float],
    *,
    bodies: dict[str, Any],
    height: float = 0.0,
    self_collision: bool | None = False,
    iterations: tuple[int, int] = (4, 0),
    soft_limits: float = 1.0,
    **fields: Any,
) -> Any:
    """`iterations` are PhysX's, for positions and velocities. A `self_collision` of None keeps the file's settings."""
    solver: dict[str, Any] = {
        "enabled_self_collisions": self_collision,
        "solver_position_iteration_count": iterations[0],
        "solver_velocity_iteration_count": iterations[1],
    }
    spawn = UsdFileCfg(usd_path=usd_path, activate_contact_sensors=bodies is LEGGED_BODIES)
    body_cfg = schemas.RigidBodyPropertiesCfg if versions.is_2x() else schemas.PhysxRigidBodyCfg
    spawn.rigid_props = body_cfg(disable_gravity=False, **bodies)
    if self_collision is not None and versions.is_2x():
        spawn.articulation_props = schemas.ArticulationRootPropertiesCfg(**solver)
    elif self_collision is not None:
        newton = schemas.NewtonArticulationCfg(self_collision_enabled=self_collision)
        spawn.articulation_props = [schemas.PhysxArticulationCfg(**solver), newton]
    state = ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, height), joint_pos=joint_pos)
    return ArticulationCfg(
        spawn=spawn, init_state=state, actuators=drives, soft_joint_pos_limit_factor=soft_limits, **fields
    )


def from_file(cfg: Any, usd_path: str) -> Any:
    """The same robot, read from another file."""
    return cfg.replace(spawn=cfg.spawn.replace(usd_path=usd_path))
