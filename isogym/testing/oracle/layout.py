"""A scene written once, as MJCF, and built twice: as isogym's entities and as one model of C MuJoCo."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from isogym.assets import ArticulationCfg, ImplicitActuatorCfg, RigidObjectCfg
from isogym.model import Compliance
from isogym.usd import FileCfg, GroundPlaneCfg, RigidBodyPropertiesCfg

GRAVITY = 9.81
_SOFT = Compliance()
_SOLREF, _SOLIMP = f"{_SOFT.time_constant} {_SOFT.damping_ratio}", f"{_SOFT.impedance} {_SOFT.impedance} 0.001"
_HEAD = (
    f'<compiler angle="radian"/><default><geom friction="0.5" solref="{_SOLREF}" solimp="{_SOLIMP}"/>'
    f'<joint solreflimit="{_SOLREF}" solimplimit="{_SOLIMP}" solreffriction="1e-4 1" '
    'solimpfriction="0.9999 0.9999 0.001"/></default>'
)
"""isogym's default softness, and its rigid dry friction, in MuJoCo's terms."""
_FILE_HEAD = '<compiler angle="radian"/><default><geom friction="0.5"/></default>'
"""It states no softness, so a shape takes the scene's, as those of the tasks do."""


def numbers(values: Any) -> str:
    """A number, or an array of them, as the value of an MJCF attribute."""
    return " ".join(f"{each:.6g}" for each in np.ravel(values))


@dataclass(frozen=True)
class Part:
    """One entity. The names of its bodies, joints and meshes are unique in the scene."""

    name: str
    body: str
    """Its root `<body>`, which has the part's name."""
    assets: str = ""
    self_collision: bool = False

    @property
    def joints(self) -> list[str]:
        """The names of its hinges and sliders."""
        return re.findall(r'<joint name="([^"]+)"', self.body)

    @property
    def is_free(self) -> bool:
        """Whether its root moves."""
        return "<freejoint/>" in self.body

    def entity(self, folder: Path) -> ArticulationCfg | RigidObjectCfg:
        """Its cfg, whose file is written to `folder`. Every joint has an implicit drive, with gains of zero."""
        path = folder / f"{self.name}.xml"
        path.write_text(f"<mujoco>{_FILE_HEAD}<asset>{self.assets}</asset><worldbody>{self.body}</worldbody></mujoco>")
        if self.joints:
            drives: Any = {"all": ImplicitActuatorCfg([".*"], stiffness=0.0, damping=0.0)}
            return ArticulationCfg(spawn=FileCfg(path, self_collision=self.self_collision), actuators=drives)
        fixed = None if self.is_free else RigidBodyPropertiesCfg(kinematic_enabled=True)
        return RigidObjectCfg(spawn=FileCfg(path, rigid_props=fixed))


def solid(name: str, geoms: str, pos: Any = (0, 0, 0), assets: str = "", is_free: bool = True) -> Part:
    """One rigid body with these `<geom>`s, at `pos` (m). Unless it is free, it is kinematic."""
    return Part(name, f'<body name="{name}" pos="{numbers(pos)}">{"<freejoint/>" * is_free}{geoms}</body>', assets)


def hull(name: str, points: Any, pos: Any = (0, 0, 0), is_free: bool = True) -> Part:
    """The same for the convex hull of `[n, 3]` points."""
    mesh = f'<mesh name="{name}" vertex="{numbers(points)}"/>'
    return solid(name, f'<geom type="mesh" mesh="{name}"/>', pos, mesh, is_free)


@dataclass(frozen=True)
class Layout:
    """What an engine compiles for. Masses, frictions, gains, limits and states are each env's own."""

    parts: tuple[Part, ...]
    dt: float = 1 / 120
    has_ground: bool = True

    def entities(self, folder: Path) -> dict[str, Any]:
        """For `InteractiveSceneCfg`. Their files are written to `folder`."""
        ground = {"ground": GroundPlaneCfg()} if self.has_ground else {}
        return ground | {part.name: part.entity(folder) for part in self.parts}

    def mujoco_model(self, cone: str = "elliptic", impratio: float = 10.0) -> Any:
        """A new `MjModel`, whose solver converges. Actuator `i` is the drive of the `i`th joint that is not free."""
        option = (
            f'<option timestep="{self.dt}" gravity="0 0 {-GRAVITY}" integrator="implicitfast" cone="{cone}" '
            f'impratio="{impratio}" iterations="500" tolerance="1e-14" ls_iterations="100" ls_tolerance="1e-4" '
            'ccd_iterations="200" ccd_tolerance="1e-9"/>'
        )
        ground = '<geom name="ground" type="plane" size="0 0 1" friction="0 0 0"/>' * self.has_ground
        apart = "".join(
            f'<exclude body1="{first}" body2="{second}"/>'
            for part in self.parts
            if not part.self_collision
            for first, second in itertools.combinations(re.findall(r'<body name="([^"]+)"', part.body), 2)
        )
        drives = "".join(
            f'<general joint="{joint}" biastype="affine" forcerange="-1e9 1e9"/>'
            for part in self.parts
            for joint in part.joints
        )
        assets, bodies = ("".join(getattr(part, field) for part in self.parts) for field in ("assets", "body"))
        return mujoco.MjModel.from_xml_string(
            f"<mujoco>{_HEAD}{option}<asset>{assets}</asset><worldbody>{ground}{bodies}</worldbody>"
            f"<contact>{apart}</contact><actuator>{drives}</actuator></mujoco>"
        )


def set_drives(model: Any, stiffness: Any, damping: Any, target: Any = 0.0, effort_limit: Any = 1e9) -> None:
    """Give a layout's model the drives `clamp(stiffness (target - q) - damping v, ±effort_limit)`."""
    model.actuator_biasprm[:, 0] = np.multiply(stiffness, target)
    model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = np.negative(stiffness), np.negative(damping)
    model.actuator_forcerange[:, 0], model.actuator_forcerange[:, 1] = np.negative(effort_limit), effort_limit
