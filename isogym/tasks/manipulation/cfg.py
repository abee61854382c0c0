"""What the manipulation tasks share. The floor is the table that the arm stands on."""

from typing import Any

from isogym.assets import ArticulationCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import MJWarpSolverCfg, NewtonCfg
from isogym.configs import PresetCfg, clone
from isogym.envs import ManagerBasedRLEnvCfg, ViewerCfg, mdp
from isogym.envs.managers import CurriculumTermCfg, ObservationGroupCfg, ObservationTermCfg
from isogym.model import Compliance
from isogym.scene import InteractiveSceneCfg
from isogym.sensors import FrameTransformerCfg, OffsetCfg
from isogym.sim import SimulationCfg
from isogym.usd import GroundPlaneCfg

ROBOT, ARM = "{ENV_REGEX_NS}/robot", "panda_joint.*"
TOOL_POINT = (0.0, 0.0, 0.1034)
"""In the hand's frame."""


class ManipulationPhysicsCfg(PresetCfg):
    """Stiff friction keeps a gripped object from creeping."""

    default = FusedCfg(impratio=50.0)
    newton_mjwarp = NewtonCfg(MJWarpSolverCfg(impratio=50.0))


def arm_env_cfg(robot: ArticulationCfg, dt: float, decimation: int, seconds: float) -> ManagerBasedRLEnvCfg:
    """With the arm's action and the joints' observations, and as yet no goal."""
    observed: Any = {
        "joint_pos": ObservationTermCfg(mdp.joint_pos_rel),
        "joint_vel": ObservationTermCfg(mdp.joint_vel_rel),
    }
    return ManagerBasedRLEnvCfg(
        sim=SimulationCfg(dt, physics=ManipulationPhysicsCfg(), contact_compliance=Compliance(impedance=0.99)),
        scene=InteractiveSceneCfg(env_spacing=2.5, entities={"robot": clone(robot), "ground": GroundPlaneCfg()}),
        decimation=decimation,
        episode_length_s=seconds,
        viewer=ViewerCfg(eye=(-0.3, -2.2, 1.15), lookat=(0.35, 0.0, 0.38)),
        actions={"arm": mdp.JointPositionActionCfg(joint_names=ARM, scale=0.5)},
        observations={"policy": ObservationGroupCfg(terms=observed)},
        rewards={},
        terminations={},
        events={},
    )


def observe(cfg: ManagerBasedRLEnvCfg, **functions: Any) -> None:
    """These, and last of all the last action."""
    terms = functions | {"actions": mdp.last_action}
    cfg.observations["policy"].terms |= {name: ObservationTermCfg(function) for name, function in terms.items()}


def frames_cfg(**frames: tuple[str, tuple[float, float, float]]) -> FrameTransformerCfg:
    """The tool point, and then these: each a body's path and a point of it."""
    targets = [
        FrameTransformerCfg.FrameCfg(path, name, OffsetCfg(point))
        for name, (path, point) in ({"tool": (f"{ROBOT}/panda_hand", TOOL_POINT)} | frames).items()
    ]
    return FrameTransformerCfg(f"{ROBOT}/panda_link0", target_frames=targets)


def finger_action_cfg() -> mdp.BinaryJointPositionActionCfg:
    return mdp.BinaryJointPositionActionCfg(
        joint_names="panda_finger.*", open_command_expr=0.04, close_command_expr=0.0
    )


def raise_costs(step: int, **weights: float) -> dict[str, CurriculumTermCfg]:
    return {
        name: CurriculumTermCfg(
            mdp.modify_reward_weight, params={"term_name": name, "weight": weight, "num_steps": step}
        )
        for name, weight in weights.items()
    }
