"""Each shape's own friction, softness, margin and priority, against closed forms."""

from typing import Any

import numpy as np
import pytest

from isogym.assets import RigidObjectCfg
from isogym.model import Compliance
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


# Each has a ball, which of its height, speed along x and spin about z is read, and the value after `_SECONDS`.
# A solid ball's inertia is 0.4 m r², and a contact at rest sinks by g (1 - impedance) time_constant².
_CASES: dict[str, tuple[RigidObjectCfg, str, Any]] = {
    "torsion": (
        _ball(RigidBodyMaterialCfg(torsional_friction=0.002), spin=(0, 0, 5)),
        "spin",
        pytest.approx(5 - 0.002 * GRAVITY / (0.4 * _RADIUS**2) * _SECONDS, abs=0.1),
    ),
    "rolling": (
        _ball(RigidBodyMaterialCfg(rolling_friction=0.01), (1, 0, 0), (0, 1 / _RADIUS, 0)),
        "speed",
        pytest.approx(1 - 0.01 * GRAVITY / (1.4 * _RADIUS) * _SECONDS, abs=0.03),
    ),
    "frictionless": (_ball(motion=(1, 0, 0), frictionless=True, priority=1), "speed", pytest.approx(1, abs=1e-3)),
    "overruled": (_ball(motion=(1, 0, 0), frictionless=True), "speed", pytest.approx(5 / 7, abs=0.01)),
    "priority": (
        _ball(RigidBodyMaterialCfg(0.03), (1, 0, 0), priority=1),
        "speed",
        pytest.approx(1 - 0.03 * GRAVITY * _SECONDS, abs=0.01),
    ),
    "margin": (
        _ball(contact_margin=0.02),
        "height",
        pytest.approx(_RADIUS + 0.02 - GRAVITY * 0.05 * 0.02**2, abs=1e-4),
    ),
    "softness": (
        _ball(RigidBodyMaterialCfg(compliance=_SOFT), priority=1),
        "height",
        pytest.approx(_RADIUS - GRAVITY * 0.2 * 0.1**2, abs=1e-3),
    ),
}


class SurfaceContract(Contract):
    def test_each_ball_has_its_own_surface(self) -> None:
        """They share a scene where the backend can, so that it compiles once."""
        can_share = {"contact between articulations", "combine modes"} <= self.physics.features
        floor = GroundPlaneCfg(_ROUGH if can_share else RigidBodyMaterialCfg(1.0))
        found = {}
        for names in [list(_CASES)] if can_share else [[name] for name in _CASES]:
            balls: dict[str, Any] = {name: _CASES[name][0] for name in names[1:]}
            with self.rig(_CASES[names[0]][0], ground=True, floor=floor, **balls) as rig:
                if missing := rig.sim.model.features().keys() - self.physics.features:
                    pytest.skip(f"{self.physics.name} lacks {', '.join(sorted(missing))}.")
                data = dict(zip(names, [rig.data, *(rig.scene[name].data for name in balls)], strict=True))
                for lane, each in enumerate(data.values()):
                    each.root_pose.torch[:, 1] = lane
                rig.run(_SECONDS)
                for name, each in data.items():
                    (speed, *_, spin), height = each.root_velocity.numpy()[-1], each.root_pose.numpy()[-1, 2]
                    found[name] = {"height": height, "speed": speed, "spin": spin}[_CASES[name][1]]
        assert found == {name: expected for name, (*_, expected) in _CASES.items()}

    def test_margins_add_on_a_terrain(self) -> None:
        floor = TerrainImporterCfg(
            terrain_generator=PIT_AND_HILL, collision_props=CollisionPropertiesCfg(contact_margin=0.01)
        )
        with self.rig(_ball(contact_margin=0.02), ground=True, floor=floor) as rig:
            rig.data.root_pose.torch[:, :3] = rig.data.root_pose.torch.new_tensor(np.add(PIT, [0.0, 0.0, 0.15]))
            rig.run(1.0)
            assert rig.data.root_pose.numpy()[:, 2] - PIT[2] == pytest.approx(_RADIUS + 0.03, abs=5e-4)
