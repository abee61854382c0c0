"""Each shape's own friction, softness, margin and priority, against closed forms."""

from typing import Any, NamedTuple

import numpy as np
import pytest

from isogym.assets import RigidObjectCfg
from isogym.model import Compliance, Feature
from isogym.scene import TerrainImporterCfg
from isogym.testing.rig import GRAVITY, Contract
from isogym.testing.terrain import PIT, PIT_AND_HILL
from isogym.usd import CollisionPropertiesCfg, GroundPlaneCfg, RigidBodyMaterialCfg, SphereCfg

_RADIUS, _SECONDS = 0.1, 0.5
_SOFT = Compliance(time_constant=0.1, impedance=0.5, deep_impedance=0.8)
_ROUGH = RigidBodyMaterialCfg(1.0, friction_combine_mode="average")


def _ball(material: Any = None, motion: Any = (0, 0, 0), spin: Any = (0, 0, 0), **collision: Any) -> RigidObjectCfg:
    spawn = SphereCfg(_RADIUS, physics_material=material, collision_props=CollisionPropertiesCfg(**collision))
    height = _RADIUS + collision.get("contact_margin", 0.0)
    return RigidObjectCfg(
        spawn=spawn, init_state=RigidObjectCfg.InitialStateCfg(pos=(0, 0, height), lin_vel=motion, ang_vel=spin)
    )


class Case(NamedTuple):
    """A ball that shows one feature of a surface."""

    feature: Feature
    ball: RigidObjectCfg
    measure: str
    """What is read after `_SECONDS`: its "height", its "speed" along X or its "spin" about Z."""
    expected: object
    needs_priority: bool = False


# A solid ball's inertia is 0.4 m r², and a contact at rest sinks by g (1 - impedance) time_constant².
BALLS = {
    "torsion": Case(
        "torsional friction",
        _ball(RigidBodyMaterialCfg(torsional_friction=0.002), spin=(0, 0, 5)),
        "spin",
        pytest.approx(5 - 0.002 * GRAVITY / (0.4 * _RADIUS**2) * _SECONDS, abs=0.1),
    ),
    "rolling": Case(
        "rolling friction",
        _ball(RigidBodyMaterialCfg(rolling_friction=0.01), (1, 0, 0), (0, 1 / _RADIUS, 0)),
        "speed",
        pytest.approx(1 - 0.01 * GRAVITY / (1.4 * _RADIUS) * _SECONDS, abs=0.03),
    ),
    "frictionless": Case(
        "frictionless contacts",
        _ball(motion=(1, 0, 0), frictionless=True, priority=1),
        "speed",
        pytest.approx(1, abs=1e-3),
        needs_priority=True,
    ),
    "overruled": Case(
        "frictionless contacts", _ball(motion=(1, 0, 0), frictionless=True), "speed", pytest.approx(5 / 7, abs=0.01)
    ),
    "priority": Case(
        "contact priorities",
        _ball(RigidBodyMaterialCfg(0.03), (1, 0, 0), priority=1),
        "speed",
        pytest.approx(1 - 0.03 * GRAVITY * _SECONDS, abs=0.01),
    ),
    "margin": Case(
        "contact margins",
        _ball(contact_margin=0.02),
        "height",
        pytest.approx(_RADIUS + 0.02 - GRAVITY * 0.05 * 0.02**2, abs=1e-4),
    ),
    "softness": Case(
        "compliance by shape",
        _ball(RigidBodyMaterialCfg(compliance=_SOFT), priority=1),
        "height",
        pytest.approx(_RADIUS - GRAVITY * 0.2 * 0.1**2, abs=1e-3),
        needs_priority=True,
    ),
}


class SurfaceContract(Contract):
    """A collider's own torsional and rolling friction, softness, margin and priority."""

    def test_each_ball_has_its_own_surface(self) -> None:
        """They share a scene where the backend can, so that it compiles once."""
        declared = self.physics.features
        cases = {
            name: case
            for name, case in BALLS.items()
            if case.feature in declared and ("contact priorities" in declared or not case.needs_priority)
        }
        if not cases:
            pytest.skip(f"{self.physics.name} has none of these features.")
        can_share = {"contact between articulations", "combine modes"} <= declared
        floor = GroundPlaneCfg(_ROUGH if can_share else RigidBodyMaterialCfg(1.0))
        found = {}
        for names in [list(cases)] if can_share else [[name] for name in cases]:
            balls: dict[str, Any] = {name: cases[name].ball for name in names[1:]}
            with self.rig(cases[names[0]].ball, ground=True, floor=floor, **balls) as rig:
                data = dict(zip(names, [rig.data, *(rig.scene[name].data for name in balls)], strict=True))
                for lane, each in enumerate(data.values()):
                    each.root_pose.torch[:, 1] = lane
                rig.run(_SECONDS)
                for name, each in data.items():
                    (speed, *_, spin), height = each.root_velocity.numpy()[-1], each.root_pose.numpy()[-1, 2]
                    found[name] = {"height": height, "speed": speed, "spin": spin}[cases[name].measure]
        assert found == {name: case.expected for name, case in cases.items()}

    def test_margins_add_on_a_terrain(self) -> None:
        if "contact margins" not in self.physics.features:
            pytest.skip(f"{self.physics.name} lacks contact margins.")
        floor = TerrainImporterCfg(
            terrain_generator=PIT_AND_HILL, collision_props=CollisionPropertiesCfg(contact_margin=0.01)
        )
        with self.rig(_ball(contact_margin=0.02), ground=True, floor=floor) as rig:
            rig.data.root_pose.torch[:, :3] = rig.data.root_pose.torch.new_tensor(np.add(PIT, [0.0, 0.0, 0.15]))
            rig.run(1.0)
            assert rig.data.root_pose.numpy()[:, 2] - PIT[2] == pytest.approx(_RADIUS + 0.03, abs=5e-4)
