"""Where an asset comes from and how it starts."""

import dataclasses

from isogym.assets.actuators import ActuatorBaseCfg
from isogym.configs import configclass
from isogym.configs.checks import require_vector
from isogym.errors import ConfigError
from isogym.usd import SpawnerCfg


@configclass
class AssetBaseCfg:
    """A prim with no state, such as the ground or a light."""

    @configclass
    class InitialStateCfg:
        """Where the prim is put."""

        pos: tuple[float, float, float] | None = None
        """Its position in the env's frame, m. None keeps the file's."""
        rot: tuple[float, float, float, float] | None = None
        """Its orientation, xyzw. None keeps the file's."""

        def check(self) -> None:
            require_vector(3, pos=self.pos)
            require_vector(4, rot=self.rot)
            if self.rot is not None and not any(self.rot):
                raise ConfigError("rot is all zero; no rotation is (0, 0, 0, 1).")

    prim_path: str | None = None
    """Its path on the stage, where `{ENV_REGEX_NS}` stands for each env's prim.

    In a scene, None makes a path from the entity's name.
    """
    spawn: SpawnerCfg | None = None
    """The file or shape to spawn there. None takes a prim that is already on the stage."""
    init_state: InitialStateCfg = InitialStateCfg()
    """How it starts. A robot or an object returns to this at each reset."""


@configclass
class ArticulationCfg(AssetBaseCfg):
    """A robot: its file, its default state and its actuators."""

    @configclass
    class InitialStateCfg(AssetBaseCfg.InitialStateCfg):
        """The default state. `pos` and `rot` are those of the root link."""

        lin_vel: tuple[float, float, float] = (0.0, 0.0, 0.0)
        """The velocity of the root's centre of mass, in world axes, m/s."""
        ang_vel: tuple[float, float, float] = (0.0, 0.0, 0.0)
        """The root's angular velocity, in world axes, rad/s."""
        joint_pos: dict[str, float] = {}
        """Positions by joint regex, m or rad. The rest start as in the file, and a mimic joint follows its leader."""
        joint_vel: dict[str, float] = {}
        """Velocities by joint regex, m/s or rad/s. The rest start at zero."""

        def check(self) -> None:
            super().check()
            require_vector(3, lin_vel=self.lin_vel, ang_vel=self.ang_vel)

    init_state: InitialStateCfg = InitialStateCfg()
    actuators: dict[str, ActuatorBaseCfg] = {}
    """Groups of joints with their drives, under names of your choice. A joint in no group keeps the file's drive."""
    soft_joint_pos_limit_factor: float = 1.0
    """The share of each joint's range that `data.soft_joint_pos_limits` spans."""
    joint_order: str | list[str] = dataclasses.field(default="depth_first", kw_only=True)
    """How the joints are numbered: "depth_first" as in the file, "breadth_first", or a list of all their names."""
    body_order: str | list[str] = dataclasses.field(default="depth_first", kw_only=True)
    """How the bodies are numbered, in the same forms. A parent must come before its children."""
