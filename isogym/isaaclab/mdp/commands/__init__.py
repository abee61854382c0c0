"""Isaac Lab's command terms, as torch classes that a task may subclass."""

from isogym.isaaclab.mdp.commands.base import NullCommand, NullCommandCfg
from isogym.isaaclab.mdp.commands.poses import (
    TerrainBasedPose2dCommand,
    TerrainBasedPose2dCommandCfg,
    UniformPose2dCommand,
    UniformPose2dCommandCfg,
    UniformPoseCommand,
    UniformPoseCommandCfg,
)
from isogym.isaaclab.mdp.commands.velocity import (
    NormalVelocityCommand,
    NormalVelocityCommandCfg,
    UniformVelocityCommand,
    UniformVelocityCommandCfg,
)

__all__ = [
    "NormalVelocityCommand",
    "NormalVelocityCommandCfg",
    "NullCommand",
    "NullCommandCfg",
    "TerrainBasedPose2dCommand",
    "TerrainBasedPose2dCommandCfg",
    "UniformPose2dCommand",
    "UniformPose2dCommandCfg",
    "UniformPoseCommand",
    "UniformPoseCommandCfg",
    "UniformVelocityCommand",
    "UniformVelocityCommandCfg",
]
