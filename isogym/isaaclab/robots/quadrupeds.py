"""Unitree's A1, Go1 and Go2, and the ANYmals."""

from typing import Any

from isogym.isaaclab import versions
from isogym.isaaclab.actuators.cfg import ActuatorNetLSTMCfg, ActuatorNetMLPCfg, DCMotorCfg
from isogym.isaaclab.robots.parts import LEGGED_BODIES, drive, robot
from isogym.isaaclab.utils.assets import ISAACLAB_NUCLEUS_DIR

__all__ = [
    "ANYDRIVE_3_LSTM_ACTUATOR_CFG",
    "ANYDRIVE_3_SIMPLE_ACTUATOR_CFG",
    "ANYMAL_B_CFG",
    "ANYMAL_C_CFG",
    "ANYMAL_D_CFG",
    "GO1_ACTUATOR_CFG",
    "UNITREE_A1_CFG",
    "UNITREE_GO1_CFG",
    "UNITREE_GO2_CFG",
]

_LEG = (".*_hip_joint", ".*_thigh_joint", ".*_calf_joint")


def _motors(effort: Any, speed: Any, **values: Any) -> Any:
    values = values or {"kind": DCMotorCfg, "stiffness": 25.0, "damping": 0.5, "friction": 0.0}
    return drive(*_LEG, actuator_effort_limit=effort, saturation_effort=effort, actuator_velocity_limit=speed, **values)


def _geared_calf(effort: float, speed: float) -> tuple[dict[str, float], dict[str, float]]:
    return dict(zip(_LEG, (23.7, 23.7, effort), strict=True)), dict(zip(_LEG, (30.1, 30.1, speed), strict=True))


def _unitree(name: str, height: float, motors: Any) -> Any:
    stance = {
        ".*L_hip_joint": 0.1,
        ".*R_hip_joint": -0.1,
        "F[L,R]_thigh_joint": 0.8,
        "R[L,R]_thigh_joint": 1.0,
        ".*_calf_joint": -1.5,
    }
    path = f"{ISAACLAB_NUCLEUS_DIR}/Robots/Unitree/{name}/{name.lower()}.usd"
    return robot(path, {"base_legs": motors}, stance, bodies=LEGGED_BODIES, height=height, soft_limits=0.9)


GO1_ACTUATOR_CFG = _motors(
    *((23.7, 30.0) if versions.is_2x() else _geared_calf(35.55, 20.06)),
    kind=ActuatorNetMLPCfg,
    network_file=f"{ISAACLAB_NUCLEUS_DIR}/ActuatorNets/Unitree/unitree_go1.pt",
    pos_scale=-1.0,
    vel_scale=1.0,
    torque_scale=1.0,
    input_order="pos_vel",
    input_idx=[0, 1, 2],
)
UNITREE_A1_CFG = _unitree("A1", 0.42, _motors(33.5, 21.0))
UNITREE_GO1_CFG = _unitree("Go1", 0.4, GO1_ACTUATOR_CFG)
UNITREE_GO2_CFG = _unitree("Go2", 0.4, _motors(*((23.5, 30.0) if versions.is_2x() else _geared_calf(45.43, 15.7))))


def _anydrive(**values: Any) -> Any:
    limits: dict[str, Any] = {"saturation_effort": 120.0, "actuator_effort_limit": 80.0, "actuator_velocity_limit": 7.5}
    return drive(".*HAA", ".*HFE", ".*KFE", **limits, **values)


def _anymal(model: str) -> Any:
    stance = {".*HAA": 0.0, ".*F_HFE": 0.4, ".*H_HFE": -0.4, ".*F_KFE": -0.8, ".*H_KFE": 0.8}
    path = f"{ISAACLAB_NUCLEUS_DIR}/Robots/ANYbotics/ANYmal-{model}/anymal_{model.lower()}.usd"
    drives = {"legs": ANYDRIVE_3_LSTM_ACTUATOR_CFG}
    return robot(path, drives, stance, bodies=LEGGED_BODIES, height=0.6, self_collision=True, soft_limits=0.95)


ANYDRIVE_3_SIMPLE_ACTUATOR_CFG = _anydrive(kind=DCMotorCfg, stiffness={".*": 40.0}, damping={".*": 5.0})
ANYDRIVE_3_LSTM_ACTUATOR_CFG = _anydrive(
    kind=ActuatorNetLSTMCfg, network_file=f"{ISAACLAB_NUCLEUS_DIR}/ActuatorNets/ANYbotics/anydrive_3_lstm_jit.pt"
)
ANYMAL_B_CFG, ANYMAL_C_CFG, ANYMAL_D_CFG = map(_anymal, "BCD")
