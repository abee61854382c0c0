"""Combine modes, by how far a body slides: `v² / 2 μ g`."""

from typing import Any

import numpy as np
import pytest

from isogym.assets import RigidObjectCfg
from isogym.configs import replace
from isogym.scene import TerrainImporterCfg
from isogym.testing.contacts import SLAB, body_at
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig
from isogym.testing.terrain import PIT, PIT_AND_HILL
from isogym.usd import CuboidCfg, GroundPlaneCfg, RigidBodyMaterialCfg, RigidBodyPropertiesCfg

_OWN, _OTHER, _SPEED = np.linspace(0.4, 0.8, NUM_ENVS), 0.6, 2.0
_COMBINED = {
    "average": (_OWN + _OTHER) / 2,
    "min": np.minimum(_OWN, _OTHER),
    "multiply": _OWN * _OTHER,
    "max": np.maximum(_OWN, _OTHER),
}


def _material(mode: Any) -> RigidBodyMaterialCfg:
    return RigidBodyMaterialCfg(_OTHER, friction_combine_mode=mode)


def _shown_friction(rig: Rig, floor: Any = (0.0, 0.0, 0.0)) -> np.ndarray:
    rig.data.root_pose.torch[:, :3] = rig.data.root_pose.torch.new_tensor(np.add(floor, [0.0, 0.0, 0.03]))
    rig.robot.set_frictions_index(frictions=_OWN[:, None])
    rig.run(0.2)
    rig.robot.write_root_velocity_to_sim_index(root_velocity=[_SPEED, 0, 0, 0, 0, 0])
    rig.run(1.0)
    return _SPEED**2 / (2 * GRAVITY * (rig.data.root_pose.numpy()[:, 0] - floor[0]))


class MaterialContract(Contract):
    """The combine modes of friction and restitution."""

    @pytest.mark.parametrize(
        ("own", "grounds", "mode"),
        [
            (None, "average", "average"),
            ("min", "average", "min"),
            ("min", "multiply", "multiply"),
            ("max", "min", "max"),
        ],
    )
    def test_friction_with_a_plane_combines_by_the_mode_that_has_priority(
        self, own: Any, grounds: Any, mode: str
    ) -> None:
        slab = replace(SLAB, physics_material=_material(own))
        with self.rig(body_at(slab, 0.03), ground=True, floor=GroundPlaneCfg(_material(grounds))) as rig:
            assert _shown_friction(rig) == pytest.approx(_COMBINED[mode], rel=0.04)

    def test_friction_with_a_terrain_combines(self) -> None:
        terrain = TerrainImporterCfg(terrain_generator=PIT_AND_HILL, physics_material=_material("multiply"))
        with self.rig(body_at(SLAB, 0.03), ground=True, floor=terrain) as rig:
            assert _shown_friction(rig, PIT) == pytest.approx(_COMBINED["multiply"], rel=0.04)

    def test_friction_between_bodies_combines(self) -> None:
        kinematic = RigidBodyPropertiesCfg(kinematic_enabled=True)
        table = RigidObjectCfg(
            spawn=CuboidCfg((3.0, 1.0, 0.2), rigid_props=kinematic, physics_material=_material("multiply"))
        )
        with self.rig(body_at(SLAB, 0.13), table=table) as rig:
            assert _shown_friction(rig, (0.0, 0.0, 0.1)) == pytest.approx(_COMBINED["multiply"], rel=0.04)

    def test_a_ground_that_multiplies_by_zero_cancels_restitution(self) -> None:
        floor = GroundPlaneCfg(RigidBodyMaterialCfg(restitution_combine_mode="multiply"))
        with self.rig(body_at(SLAB, 0.23), ground=True, floor=floor) as rig:
            rig.robot.set_restitutions_index(restitutions=0.9)
            rig.run(0.35)  # a bounce would be near its top
            assert rig.data.root_pose.numpy()[:, 2] == pytest.approx(0.03, abs=0.01)
