"""Soft bodies, against closed forms."""

import contextlib
from collections.abc import Iterator

import numpy as np
import pytest

from isogym.assets import DeformableObjectCfg, RigidObjectCfg
from isogym.errors import LifecycleError
from isogym.sensors import CameraCfg, GridPatternCfg, RayCasterCfg
from isogym.testing.contacts import MASS, SLAB
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract, Rig
from isogym.usd import DeformableBodyMaterialCfg, MeshCuboidCfg, SphereCfg

LENGTH, DENSITY = 0.2, 500.0
MODULI = np.geomspace(2e4, 1e5, NUM_ENVS)
"""Of the hanging block in each env, Pa."""
TRUE_SAG = DENSITY * GRAVITY * LENGTH**2 / (2 * MODULI)
TRUE_WEIGHT = (MASS + DENSITY * 0.01 * LENGTH) * GRAVITY
"""Of a block and its slab, N."""


def block(height: float) -> DeformableObjectCfg:
    """An upright soft block, 0.1 m square and `LENGTH` long, whose middle is at this height, m."""
    material = DeformableBodyMaterialCfg(poissons_ratio=0.0, density=DENSITY)
    spawn = MeshCuboidCfg((0.1, 0.1, LENGTH), (2, 2, 4), material)
    return DeformableObjectCfg(spawn=spawn, init_state=DeformableObjectCfg.InitialStateCfg((0.0, 0.0, height)))


class DeformableContract(Contract):
    """A soft block's stiffness, pinning, resets and weight."""

    @contextlib.contextmanager
    def hanging_block(self) -> Iterator[tuple[Rig, np.ndarray, np.ndarray]]:
        """A block that is pinned at its top, and has come to rest. With its nodes' start, and each env's sag, m."""
        below = CameraCfg("{ENV_REGEX_NS}/camera", 9, 9, ["depth"], CameraCfg.OffsetCfg((0.0, 0.0, 0.5)))
        ray = GridPatternCfg(resolution=1.0, size=(0.0, 0.0), direction=(0.0, 0.0, 1.0))
        probe = RayCasterCfg("{ENV_REGEX_NS}/robot", pattern_cfg=ray, mesh_prim_paths=["{ENV_REGEX_NS}/block"])
        post = RigidObjectCfg(spawn=SphereCfg(0.01, fix_base=True))
        with self.rig(post, dt=0.01, block=block(1.0), camera=below, probe=probe) as rig:
            soft = rig.scene["block"]
            start = soft.data.nodal_pos_w.numpy().copy()
            soft.set_youngs_modulus_index(modulus=MODULI)
            soft.write_nodal_kinematic_target_to_sim_index(targets=np.dstack([start, start[..., 2] < 1.09]))
            for _ in range(150):
                rig.sim.step()
            rig.scene.update(rig.dt)
            yield rig, start, (start - soft.data.nodal_pos_w.numpy())[:, start[0, :, 2] < 0.91, 2].mean(1)

    @contextlib.contextmanager
    def block_on_a_slab(self) -> Iterator[tuple[Rig, np.ndarray]]:
        """When both have come to rest on the ground. With the ground's force on the slab in each env, N."""
        slab = RigidObjectCfg(spawn=SLAB, init_state=RigidObjectCfg.InitialStateCfg((0, 0, 0.03)), scales=(1.0, 0.9))
        with self.rig(slab, ground=True, block=block(0.06 + LENGTH / 2 + 0.002)) as rig:
            rig.run(1.5)
            yield rig, rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2]

    def test_a_hanging_block_sags_by_its_stiffness_and_a_camera_and_a_ray_see_it(self) -> None:
        with self.hanging_block() as (rig, _, sag):
            assert sag == pytest.approx(TRUE_SAG, rel=0.02)
            assert rig.scene["camera"].data.output["depth"].numpy()[:, 4, 4, 0] == pytest.approx(0.4 - sag, abs=5e-4)
            assert rig.scene["probe"].data.ray_distances.numpy()[:, 0] == pytest.approx(0.9 - sag, abs=5e-4)

    def test_a_reset_restores_and_unpins_one_envs_block(self) -> None:
        with self.hanging_block() as (rig, start, _):
            soft = rig.scene["block"]
            soft.reset([1])
            assert (soft.data.nodal_pos_w.numpy() == start).all((1, 2)).tolist() == [0, 1, 0, 0, 0, 0, 0, 0]
            for _ in range(20):
                rig.sim.step()
            assert soft.data.nodal_vel_w.numpy()[:2, :, 2].mean(1) == pytest.approx([0, -0.2 * GRAVITY], abs=0.05)
            assert soft.root_view is not None
        with pytest.raises(LifecycleError, match="closed"):
            _ = soft.root_view

    def test_a_blocks_weight_reaches_the_body_that_it_stands_on(self) -> None:
        with self.block_on_a_slab() as (rig, force):
            assert force == pytest.approx(TRUE_WEIGHT, rel=0.02)
            lowest = rig.scene["block"].data.nodal_pos.numpy()[..., 2].min(1)
            assert lowest == pytest.approx([0.061, 0.055] * 4, abs=1e-3)
