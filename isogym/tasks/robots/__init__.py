"""The shipped robots. Use one with `replace(ANT_CFG, ...)`, which copies it."""

import math
from pathlib import Path

from isogym.assets import ArticulationCfg, DCMotorCfg, ImplicitActuatorCfg, RotorsCfg
from isogym.usd import FileCfg, RigidBodyMaterialCfg, RigidBodyPropertiesCfg

__all__ = [
    "ALLEGRO_CFG",
    "ANT_CFG",
    "CABINET_CFG",
    "CARTPOLE_CFG",
    "CART_DOUBLE_PENDULUM_CFG",
    "CRAZYFLIE_CFG",
    "CRAZYFLIE_ROTORS_CFG",
    "FRANKA_CFG",
    "FRANKA_SUCTION_CFG",
    "G1_CFG",
    "GO1_CFG",
    "HUMANOID_CFG",
]

_FOLDER = Path(__file__).parent

CARTPOLE_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "cartpole.usda"),
    init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 2.0)),
    actuators={
        "cart": ImplicitActuatorCfg(["slider_to_cart"], stiffness=0.0, damping=10.0, joint_effort_limit=400.0),
        "pole": ImplicitActuatorCfg(["cart_to_pole"], stiffness=0.0, damping=0.0, joint_effort_limit=400.0),
    },
)
"""A cart on a rail, with a pole on a free hinge."""

CART_DOUBLE_PENDULUM_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "cart_double_pendulum.usda"),
    init_state=CARTPOLE_CFG.init_state,
    actuators=CARTPOLE_CFG.actuators
    | {"pendulum": ImplicitActuatorCfg(["pole_to_pendulum"], armature=0.05, joint_effort_limit=400.0)},
)
"""The cartpole, with a second pole at the tip of the first."""

ANT_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "ant.usda"),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.5),
        joint_pos={"(front_left|right_back)_foot": math.pi / 4, "(front_right|left_back)_foot": -math.pi / 4},
    ),
    actuators={"body": ImplicitActuatorCfg([".*"], stiffness=0.0, damping=0.1, armature=0.05, joint_effort_limit=15.0)},
)
"""A ball on four legs, with 8 joints that take torques."""

HUMANOID_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "humanoid.usda"),
    init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 1.34)),
    actuators={
        "body": ImplicitActuatorCfg(
            [".*"],
            stiffness={
                "abdomen_[zy]|.*_hip_y": 20.0,
                "abdomen_x|.*_hip_[xz]|.*_shoulder.": 10.0,
                ".*_knee": 5.0,
                ".*_elbow|.*_ankle_.": 2.0,
            },
            damping={"abdomen_.|.*_hip_.|.*_shoulder.": 5.0, ".*_elbow|.*_ankle_.": 1.0, ".*_knee": 0.1},
            armature=0.01,
            joint_effort_limit=150.0,
        )
    },
)
"""A figure of capsules, with 21 joints that take torques."""

GO1_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "go1.usda"),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.4),
        joint_pos={
            ".L_hip_joint": 0.1,
            ".R_hip_joint": -0.1,
            "F._thigh_joint": 0.8,
            "R._thigh_joint": 1.0,
            ".*_calf_joint": -1.5,
        },
    ),
    actuators={"legs": DCMotorCfg([".*"], stiffness=25.0, damping=0.5)},
    soft_joint_pos_limit_factor=0.9,
)
"""Unitree's Go1 quadruped, with 12 DC motors that follow position targets."""

G1_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "g1.usda"),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.8),
        joint_pos={
            ".*_hip_pitch_joint": -0.2,
            ".*_knee_joint": 0.42,
            ".*_ankle_pitch_joint": -0.23,
            ".*_elbow_joint": 0.87,
            ".*_shoulder_pitch_joint": 0.35,
            "left_shoulder_roll_joint": 0.16,
            "right_shoulder_roll_joint": -0.16,
        },
    ),
    actuators={
        "hips": ImplicitActuatorCfg([".*_hip_(yaw|roll)_joint"], stiffness=150.0, damping=5.0),
        "legs": ImplicitActuatorCfg([".*_(hip_pitch|knee)_joint", "waist_.*"], stiffness=200.0, damping=5.0),
        "feet": ImplicitActuatorCfg([".*_ankle_.*"], stiffness=20.0, damping=2.0),
        "arms": ImplicitActuatorCfg([".*_(shoulder|elbow|wrist)_.*"], stiffness=40.0, damping=2.0),
    },
    soft_joint_pos_limit_factor=0.9,
)
"""Unitree's G1 humanoid, with 29 joints that follow position targets."""

_BY_ARM_JOINT = [f"panda_joint{number}" for number in range(1, 8)]

FRANKA_SUCTION_CFG = ArticulationCfg(
    # The arm's own controller cancels gravity.
    spawn=FileCfg(_FOLDER / "franka_suction.usda", rigid_props=RigidBodyPropertiesCfg(disable_gravity=True)),
    init_state=ArticulationCfg.InitialStateCfg(
        joint_pos=dict(zip(_BY_ARM_JOINT, (0.0, -0.569, 0.0, -2.81, 0.0, 3.037, 0.741), strict=True))
    ),
    actuators={
        "arm": ImplicitActuatorCfg(
            _BY_ARM_JOINT,
            stiffness={"panda_joint[1-4]": 400.0, "panda_joint[5-7]": 120.0},
            damping=dict(zip(_BY_ARM_JOINT, (40.0, 60.0, 35.0, 60.0, 15.0, 15.0, 12.0), strict=True)),
            armature=0.1,
            joint_velocity_limit={"panda_joint[1-4]": 2.175, "panda_joint[5-7]": 2.61},
        )
    },
)
"""The Panda arm, with a suction cup in place of its fingers."""

FRANKA_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "franka.usda", rigid_props=RigidBodyPropertiesCfg(disable_gravity=True)),
    init_state=ArticulationCfg.InitialStateCfg(
        joint_pos=FRANKA_SUCTION_CFG.init_state.joint_pos | {"panda_finger.*": 0.04}
    ),
    actuators=FRANKA_SUCTION_CFG.actuators
    | {"fingers": ImplicitActuatorCfg(["panda_finger.*"], 2000.0, 100.0, armature=0.5, joint_effort_limit=200.0)},
)
"""Franka Robotics' Panda arm, with 7 joints and two fingers that follow position targets."""

CRAZYFLIE_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "crazyflie.usda"), init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 1.5))
)
"""Bitcraze's Crazyflie 2 quadcopter, as one body. `CRAZYFLIE_ROTORS_CFG` makes it fly."""

# The figures of gym-pybullet-drones' cf2x.urdf, which are by rpm, and the lag of rl-tools' Crazyflie.
CRAZYFLIE_ROTORS_CFG = RotorsCfg(
    "{ENV_REGEX_NS}/robot",
    positions=[(0.028, -0.028, 0.0), (-0.028, -0.028, 0.0), (-0.028, 0.028, 0.0), (0.028, 0.028, 0.0)],
    directions=[1, -1, 1, -1],
    thrust_coefficient=3.16e-10 * (60 / math.tau) ** 2,
    max_speed=2274.0,  # at which the four lift 2.25 times its weight
    torque_ratio=7.94e-12 / 3.16e-10,
    time_constant=0.15,
    drag_coefficients=(9.1785e-7, 10.311e-7),
)
"""The Crazyflie's four rotors, for an entity called `robot`."""

ALLEGRO_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "allegro.usda", self_collision=True, physics_material=RigidBodyMaterialCfg(0.2)),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.5),
        rot=(0.84339, 0.0, 0.5373, 0.0),  # palm up, and sloping by 25° toward the fingers, which lie along X
        joint_pos={"thumb_joint_0": 0.5, "thumb_joint_[1-3]|(?!thumb).*_joint_1": 0.3, "(?!thumb).*_joint_[23]": 0.5},
    ),
    actuators={"fingers": ImplicitActuatorCfg([".*"], 3.0, 0.1, armature=0.001, friction=0.01, joint_effort_limit=0.5)},
)
"""Wonik Robotics' right Allegro Hand, fixed with its palm up, with 16 joints that follow position targets."""

CABINET_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "cabinet.usda"),
    init_state=ArticulationCfg.InitialStateCfg(pos=(0.9, 0.0, 0.4)),
    actuators={"drawer": ImplicitActuatorCfg([".*"], stiffness=10.0, damping=1.0)},
)
"""A fixed cabinet with a drawer."""
