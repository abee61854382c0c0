"""The settings of Newton's inverse kinematics, which `NewtonInverseKinematicsAction` runs."""

from isogym.isaaclab.utils.configclass import MISSING, configclass


@configclass
class NewtonIKObjectiveCfg:
    """One part of what the solver minimises."""


@configclass
class NewtonIKPoseObjectiveCfg(NewtonIKObjectiveCfg):
    """A frame on a body follows a part of the action, which is in the root's frame."""

    body_name: str = MISSING
    name: str | None = None
    """By default, the body's. The action's `clip` calls its values `name/x`, `name/roll`, `name/qw` and so on."""
    body_offset_pos: tuple[float, float, float] = (0.0, 0.0, 0.0)
    body_offset_rot: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    command_type: str = "pose"
    """Or "position", which holds the present rotation."""
    use_relative_mode: bool = True
    """The action is a step from the present pose, with a rotation vector. Otherwise its rotation is xyzw."""
    scale: float | tuple[float, ...] = 1.0
    position_weight: float = 1.0
    rotation_weight: float = 1.0


@configclass
class NewtonIKJointLimitObjectiveCfg(NewtonIKObjectiveCfg):
    """Penalises passing the limits in the robot's file."""

    weight: float = 0.1


@configclass
class NewtonIKSolverCfg:
    """Under the names of `newton.ik.IKSolver`'s arguments."""

    optimizer: str = "lm"
    jacobian_mode: str = "analytic"
    sampler: str = "none"
    n_seeds: int = 1
    noise_std: float = 0.1
    rng_seed: int = 12345
    iterations: int = 24
    step_size: float = 1.0
    lambda_initial: float = 0.1
