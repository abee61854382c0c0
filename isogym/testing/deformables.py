"""Soft bodies, against closed forms."""

import numpy as np
import pytest

from isogym.assets import DeformableObjectCfg, RigidObjectCfg
from isogym.errors import LifecycleError
from isogym.sensors import CameraCfg, GridPatternCfg, RayCasterCfg
from isogym.testing.contacts import MASS, SLAB
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.usd import DeformableBodyMaterialCfg, MeshCuboidCfg, SphereCfg

LENGTH, DENSITY = 0.2, 500.0


def block(height: float) -> DeformableObjectCfg:
    """An upright soft block, 0.1 m square and `LENGTH` long, whose middle is at this height, m."""
    material = DeformableBodyMaterialCfg(poissons_ratio=0.0, density=DENSITY)
    spawn = MeshCuboidCfg((0.1, 0.1, LENGTH), (2, 2, 4), material)
    return DeformableObjectCfg(spawn=spawn, init_state=DeformableObjectCfg.InitialStateCfg((0.0, 0.0, height)))


class DeformableContract(Contract):
    """A soft block's stiffness, pinning, resets and weight."""

    def test_a_hanging_block_sags_by_its_stiffness_and_a_camera_and_a_ray_see_it(self) -> None:
        below = CameraCfg("{ENV_REGEX_NS}/camera", 9, 9, ["depth"], CameraCfg.OffsetCfg((0.0, 0.0, 0.5)))
        ray = GridPatternCfg(resolution=1.0, size=(0.0, 0.0), direction=(0.0, 0.0, 1.0))
        probe = RayCasterCfg("{ENV_REGEX_NS}/robot", pattern_cfg=ray, mesh_prim_paths=["{ENV_REGEX_NS}/block"])
        post = RigidObjectCfg(spawn=SphereCfg(0.01, fix_base=True))
        with self.rig(post, dt=0.01, block=block(1.0), camera=below, probe=probe) as rig:
            scene, soft, moduli = rig.scene, rig.scene["block"], np.geomspace(2e4, 1e5, NUM_ENVS)
            start = soft.data.nodal_pos_w.numpy().copy()
            soft.set_youngs_modulus_index(modulus=moduli)
            soft.write_nodal_kinematic_target_to_sim_index(targets=np.dstack([start, start[..., 2] < 1.09]))
            for _ in range(150):
                rig.sim.step()
            scene.update(rig.dt)
            sag = (start - soft.data.nodal_pos_w.numpy())[:, start[0, :, 2] < 0.91, 2].mean(1)
            assert sag == pytest.approx(DENSITY * GRAVITY * LENGTH**2 / (2 * moduli), rel=0.02)
            assert scene["camera"].data.output["depth"].numpy()[:, 4, 4, 0] == pytest.approx(0.4 - sag, abs=5e-4)
            assert scene["probe"].data.ray_distances.numpy()[:, 0] == pytest.approx(0.9 - sag, abs=5e-4)
            soft.reset([1])
            assert (soft.data.nodal_pos_w.numpy() == start).all((1, 2)).tolist() == [0, 1, 0, 0, 0, 0, 0, 0]
            for _ in range(20):
                rig.sim.step()
            assert soft.data.nodal_vel_w.numpy()[:2, :, 2].mean(1) == pytest.approx([0, -0.2 * GRAVITY], abs=0.05)
            assert soft.root_view is not None
        with pytest.raises(LifecycleError, match="closed"):
            _ = soft.root_view

    def test_a_blocks_weight_reaches_the_body_that_it_stands_on(self) -> None:
        slab = RigidObjectCfg(spawn=SLAB, init_state=RigidObjectCfg.InitialStateCfg((0, 0, 0.03)), scales=(1.0, 0.9))
        with self.rig(slab, ground=True, block=block(0.06 + LENGTH / 2 + 0.002)) as rig:
            rig.run(1.5)
            weight = (MASS + DENSITY * 0.01 * LENGTH) * GRAVITY
            assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(weight, rel=0.02)
            lowest = rig.scene["block"].data.nodal_pos.numpy()[..., 2].min(1)
            assert lowest == pytest.approx([0.061, 0.055] * 4, abs=1e-3)
