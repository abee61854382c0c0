"""The task, for any arm with a gripper. Its sizes, gains, resets, noise and rewards follow Isaac Lab's Factory."""

from typing import Any

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg, RigidObjectCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg
from isogym.configs import clone, preset, replace
from isogym.envs import ManagerBasedRLEnvCfg, ViewerCfg, mdp
from isogym.envs.managers import (
    EventTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    SceneEntityCfg,
    TermCfg,
)
from isogym.model import Compliance
from isogym.scene import InteractiveSceneCfg
from isogym.sensors import OffsetCfg
from isogym.sim import SimulationCfg
from isogym.tasks.insertion import terms
from isogym.tasks.insertion.control import HoleEstimateCommandCfg, UprightToolActionCfg
from isogym.tasks.insertion.parts import PegCfg, SocketCfg
from isogym.tasks.robots import FRANKA_CFG
from isogym.usd import CollisionPropertiesCfg, MassPropertiesCfg, RigidBodyMaterialCfg, RigidBodyPropertiesCfg

__all__ = ["franka_env_cfg", "insertion_env_cfg"]

Vec3 = tuple[float, float, float]
_FRICTION, _HELD_LENGTH = 0.75, 0.0176
_ENV = "{ENV_REGEX_NS}"
_PEG_MASS, _BALLAST_MASS, _BALLAST_INERTIA = 0.019, 0.19, 1.5e-3
_SOFTNESS = 0.001
"""A contact's (1 - impedance) / impedance, with the peg's true mass."""


def _simulation(sweeps: int, softness: float) -> SimulationCfg:
    """A peg sinks in by what it travels in one engine step, so the steps are short."""
    fused = FusedCfg(num_substeps=2, iterations=sweeps, conjugate_sweeps=True)
    return SimulationCfg(
        1 / 120,
        physics=preset(fused, newton_mjwarp=NewtonCfg(num_substeps=2)),
        physics_material=RigidBodyMaterialCfg(_FRICTION),
        contact_compliance=Compliance(time_constant=0.008, impedance=1 / (1 + softness)),
    )


def _add_ballast(cfg: ManagerBasedRLEnvCfg) -> None:
    """Mass scaling, which Newton and the preset `light_peg` do without.

    A sweep hands a push on to the arm only by the peg's share of their inertia. With too few sweeps the peg slips in
    the grip, tilts and wedges. Ballast, still small beside the arm's inertia, lets a few dozen converge. A contact
    gives way by its softness over the peg's mass, so the softness grows with it.
    """

    def choice(ballasted: Any, light: Any) -> Any:
        return preset(ballasted, light_peg=light, newton_mjwarp=light)

    sim, peg = _simulation(40, _SOFTNESS * _BALLAST_MASS / _PEG_MASS), cfg.scene.entities["peg"]
    heavy = replace(peg.spawn, mass_props=MassPropertiesCfg(mass=_BALLAST_MASS), inertia=_BALLAST_INERTIA)
    peg.spawn, cfg.sim.physics = choice(heavy, peg.spawn), choice(sim.physics, cfg.sim.physics)
    cfg.sim.contact_compliance = choice(sim.contact_compliance, cfg.sim.contact_compliance)


def _scene(arm: ArticulationCfg, peg: PegCfg, socket: SocketCfg, place: Vec3) -> InteractiveSceneCfg:
    peg, socket = clone(peg), clone(socket)
    peg.mass_props = peg.mass_props or MassPropertiesCfg(mass=_PEG_MASS)
    peg.rigid_props = peg.rigid_props or RigidBodyPropertiesCfg(disable_gravity=True)
    socket.rigid_props = socket.rigid_props or RigidBodyPropertiesCfg(kinematic_enabled=True)
    entities = {
        "robot": clone(arm),
        "peg": RigidObjectCfg(spawn=peg),
        "socket": RigidObjectCfg(spawn=socket, init_state=RigidObjectCfg.InitialStateCfg(pos=place)),
    }
    apart = [(f"{_ENV}/peg/shaft", f"{_ENV}/robot"), (f"{_ENV}/peg/grip", f"{_ENV}/socket")]
    return InteractiveSceneCfg(env_spacing=2.0, entities=entities, collision_filters=apart)


def _events(fingers: str, closed: float, peg: PegCfg, socket: SocketCfg) -> dict[str, EventTermCfg]:
    def at_reset(function: Any, **params: Any) -> EventTermCfg:
        return EventTermCfg(function, "reset", params=params)

    above, beyond = socket.depth + peg.length - 0.003, peg.length - _HELD_LENGTH
    places = dict.fromkeys("xyz", (-0.05, 0.05)) | {"yaw": (-3.1416, 3.1416)}
    hands = {"x": (-0.02, 0.02), "y": (-0.02, 0.02), "z": (above - 0.01, above + 0.01), "yaw": (-0.785, 0.785)}
    grips = {"x": (-0.003, 0.003), "z": (beyond - 0.003, beyond + 0.003)}
    return {
        "socket": at_reset(
            mdp.reset_root_state_uniform, asset_cfg=SceneEntityCfg("socket"), pose_range=places, velocity_range={}
        ),
        "hand": at_reset(terms.reset_tool_over_socket, pose_range=hands),
        "peg": at_reset(terms.reset_peg_in_tool, pose_range=grips),
        "squeeze": at_reset(terms.set_joint_target, asset_cfg=SceneEntityCfg("robot", fingers), position=closed),
    }


def insertion_env_cfg(
    arm: ArticulationCfg,
    *,
    joints: str,
    hand: str,
    tool: OffsetCfg,
    fingers: str,
    closed: float = 0.0,
    place: Vec3 = (0.6, 0.0, 0.05),
    peg: PegCfg | None = None,
    socket: SocketCfg | None = None,
) -> ManagerBasedRLEnvCfg:
    """`joints` and `fingers` are regexes of joints, and `place` is the middle of where the socket stands.

    `tool` lies between the fingertips, in the frame of the link `hand`. Its Z axis points out, and the pads close along
    its Y axis. The arm's drives have no gains and its links no gravity. The fingers start where they touch the peg, and
    their drives then pull toward the position `closed`.

    A `peg` that states its mass or inertia is simulated as it is, with 1,000 sweeps. Any other gets ballast on `fused`.
    """
    peg, socket = peg or PegCfg(), socket or SocketCfg()
    controller = mdp.OperationalSpaceControllerCfg(
        inertial_dynamics_decoupling=False,
        gravity_compensation=False,
        motion_stiffness_task=(100.0, 100.0, 100.0, 30.0, 30.0, 30.0),
        nullspace_control="position",
    )
    action = UprightToolActionCfg(
        joint_names=joints,
        body_name=hand,
        body_offset=tool,
        controller_cfg=controller,
        position_scale=0.02,
        orientation_scale=0.097,
    )
    known: dict[str, Any] = {"tool": ObservationTermCfg(terms.tool_state, history_length=4)}
    cfg = ManagerBasedRLEnvCfg(
        sim=_simulation(1000, _SOFTNESS),
        scene=_scene(arm, peg, socket, place),
        decimation=8,
        episode_length_s=10.0,
        viewer=ViewerCfg(asset_name="socket", eye=(0.36, -0.2, 0.16), lookat=(0.0, 0.0, 0.06)),
        actions={"arm": action},
        commands={"hole": HoleEstimateCommandCfg("socket", height=socket.depth)},
        observations={
            "policy": ObservationGroupCfg(terms=known),
            "critic": ObservationGroupCfg(terms=clone(known) | {"peg": ObservationTermCfg(terms.peg_state)}),
        },
        events=_events(fingers, closed, peg, socket),
        rewards={
            "approach": RewardTermCfg(terms.keypoint_nearness, 1.0, params={"a": 5.0, "b": 4.0}),
            "alignment": RewardTermCfg(terms.keypoint_nearness, 1.0, params={"a": 50.0, "b": 2.0}),
            "fit": RewardTermCfg(terms.keypoint_nearness, 1.0, params={"a": 100.0, "b": 0.0}),
            "engaged": RewardTermCfg(terms.is_inserted, 1.0, params={"height": 0.9 * socket.depth}),
            "inserted": RewardTermCfg(terms.is_inserted, 1.0, params={"height": 0.04 * socket.depth}),
        },
        success=TermCfg(terms.is_inserted, params={"height": 0.04 * socket.depth}),
    )
    if peg.mass_props is None and peg.inertia is None:
        _add_ballast(cfg)
    return cfg


def franka_env_cfg() -> ManagerBasedRLEnvCfg:
    """The task of inserting a peg, with the shipped Franka arm, which starts with the peg in its fingers."""
    arm = clone(FRANKA_CFG)
    out_of_reach = {"panda_link.*": CollisionPropertiesCfg(collision_enabled=False)}
    arm.spawn = replace(arm.spawn, physics_material=RigidBodyMaterialCfg(_FRICTION), collision_props=out_of_reach)
    arm.actuators["arm"].stiffness = arm.actuators["arm"].damping = 0.0
    arm.actuators["fingers"] = ImplicitActuatorCfg(
        ["panda_finger.*"], 7500.0, 173.0, armature=0.5, joint_effort_limit=40.0
    )
    pose = (0.0, 0.45, 0.0, -2.0, 0.0, 2.45, 0.785)
    arm.init_state.joint_pos = {f"panda_joint{number}": angle for number, angle in enumerate(pose, start=1)}
    arm.init_state.joint_pos["panda_finger.*"] = PegCfg().diameter / 2
    return insertion_env_cfg(
        arm, joints="panda_joint.*", hand="panda_hand", tool=OffsetCfg((0.0, 0.0, 0.1124)), fingers="panda_finger.*"
    )
