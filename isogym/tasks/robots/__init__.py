"""The shipped robots. Use one with `replace(ANT_CFG, ...)`, which copies it."""

import math
from pathlib import Path

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg
from isogym.usd import FileCfg

__all__ = ["ANT_CFG", "CARTPOLE_CFG", "CART_DOUBLE_PENDULUM_CFG", "HUMANOID_CFG"]

_FOLDER = Path(__file__).parent

CARTPOLE_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "cartpole.usda"),
    init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 2.0)),
    actuators={
        "cart": ImplicitActuatorCfg(["slider_to_cart"], stiffness=0.0, damping=10.0, joint_effort_limit=400.0),
        "pole": ImplicitActuatorCfg(["cart_to_pole"], stiffness=0.0, damping=0.0, joint_effort_limit=400.0),
    },
)

CART_DOUBLE_PENDULUM_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "cart_double_pendulum.usda"),
    init_state=CARTPOLE_CFG.init_state,
    actuators=CARTPOLE_CFG.actuators
    | {"pendulum": ImplicitActuatorCfg(["pole_to_pendulum"], armature=0.05, joint_effort_limit=400.0)},
)

ANT_CFG = ArticulationCfg(
    spawn=FileCfg(_FOLDER / "ant.usda"),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.5),
        joint_pos={"(front_left|right_back)_foot": math.pi / 4, "(front_right|left_back)_foot": -math.pi / 4},
    ),
    actuators={"body": ImplicitActuatorCfg([".*"], stiffness=0.0, damping=0.1, armature=0.05, joint_effort_limit=15.0)},
)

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
