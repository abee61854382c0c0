"""Soft bodies and cloth, against closed forms."""

import contextlib

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from examples import drape_cloth
from isogym.assets import DeformableObjectCfg, RigidObjectCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg, NewtonVbdCfg
from isogym.errors import UnsupportedError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import CameraCfg, GridPatternCfg, RayCasterCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.testing.contacts import MASS, SLAB
from isogym.testing.rig import GRAVITY, NUM_ENVS, Contract
from isogym.usd import DeformableBodyMaterialCfg, MeshCuboidCfg, SphereCfg

pytest.importorskip("newton")

LENGTH, DENSITY = 0.2, 500.0


def block(height):
    material = DeformableBodyMaterialCfg(poissons_ratio=0.0, density=DENSITY)
    spawn = MeshCuboidCfg((0.1, 0.1, LENGTH), (2, 2, 4), material)
    return DeformableObjectCfg(spawn=spawn, init_state=DeformableObjectCfg.InitialStateCfg((0.0, 0.0, height)))


@contextlib.contextmanager
def scene_of(physics, device="cpu", **entities):
    with SimulationContext(SimulationCfg(0.01, device, physics=physics)) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(NUM_ENVS, entities=entities))
        sim.reset()
        yield scene


@pytest.mark.parametrize("physics", [FusedCfg(), NewtonCfg()])
def test_the_other_backends_point_to_newton_vbd(physics):
    with (
        pytest.raises(UnsupportedError, match="deformable objects, .* these have: newton_vbd"),
        scene_of(physics, block=block(1)),
    ):
        pass


@pytest.mark.slow
def test_a_hanging_block_sags_by_its_stiffness_and_a_camera_and_a_ray_see_it(device):
    below = CameraCfg("{ENV_REGEX_NS}/camera", 9, 9, ["depth"], CameraCfg.OffsetCfg((0.0, 0.0, 0.5)))
    ray = GridPatternCfg(resolution=1.0, size=(0.0, 0.0), direction=(0.0, 0.0, 1.0))
    others = {
        "post": RigidObjectCfg(spawn=SphereCfg(0.01, fix_base=True)),
        "probe": RayCasterCfg("{ENV_REGEX_NS}/post", pattern_cfg=ray, mesh_prim_paths=["{ENV_REGEX_NS}/block"]),
    }
    with scene_of(NewtonVbdCfg(), device, block=block(1.0), camera=below, **others) as scene:
        soft, moduli = scene["block"], np.geomspace(2e4, 1e5, NUM_ENVS)
        start = soft.data.nodal_pos_w.numpy().copy()
        soft.set_youngs_modulus_index(modulus=moduli)
        soft.write_nodal_kinematic_target_to_sim_index(targets=np.dstack([start, start[..., 2] < 1.09]))
        for _ in range(150):
            scene.sim.step()
        scene.update(0.01)
        sag = (start - soft.data.nodal_pos_w.numpy())[:, start[0, :, 2] < 0.91, 2].mean(1)
        assert sag == pytest.approx(DENSITY * GRAVITY * LENGTH**2 / (2 * moduli), rel=0.02)
        assert scene["camera"].data.output["depth"].numpy()[:, 4, 4, 0] == pytest.approx(0.4 - sag, abs=5e-4)
        assert scene["probe"].data.ray_distances.numpy()[:, 0] == pytest.approx(0.9 - sag, abs=5e-4)
        soft.reset([1])
        assert (soft.data.nodal_pos_w.numpy() == start).all((1, 2)).tolist() == [0, 1, 0, 0, 0, 0, 0, 0]
        for _ in range(20):
            scene.sim.step()
        assert soft.data.nodal_vel_w.numpy()[:2, :, 2].mean(1) == pytest.approx([0, -0.2 * GRAVITY], abs=0.05)


@pytest.mark.slow
def test_a_blocks_weight_reaches_the_body_that_it_stands_on(device):
    engine = type("Engine", (Contract,), {"physics": NewtonVbdCfg(), "device": device})()
    slab = RigidObjectCfg(spawn=SLAB, init_state=RigidObjectCfg.InitialStateCfg((0, 0, 0.03)), scales=(1.0, 0.9))
    with engine.rig(slab, ground=True, block=block(0.06 + LENGTH / 2 + 0.002)) as rig:
        rig.run(1.5)
        weight = (MASS + DENSITY * 0.01 * LENGTH) * GRAVITY
        assert rig.scene["contact"].data.net_forces_w.numpy()[:, 0, 2] == pytest.approx(weight, rel=0.02)
        assert rig.scene["block"].data.nodal_pos.numpy()[..., 2].min(1) == pytest.approx([0.061, 0.055] * 4, abs=1e-3)


@pytest.mark.slow
def test_a_cloth_drapes_over_a_ball_and_is_recorded(tmp_path):
    nodes = drape_cloth.main(tmp_path / "drape.usdc")
    assert np.linalg.norm(nodes - [0, 0, 0.3], axis=1).min() == pytest.approx(0.201, abs=2e-3)
    assert nodes[:, 2].max() == pytest.approx(0.501, abs=5e-3) and nodes[0, 2] < 0.2
    stage = Usd.Stage.Open(str(tmp_path / "drape.usdc"))
    (cloth,) = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    assert np.array(cloth.GetPointsAttr().Get(stage.GetEndTimeCode())) == pytest.approx(nodes, abs=1e-6)
