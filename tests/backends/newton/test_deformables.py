"""Soft bodies and cloth, against closed forms."""

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from examples import drape_cloth
from isogym.assets import DeformableObject
from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg, NewtonVbdCfg
from isogym.errors import UnsupportedError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.testing import DeformableContract
from isogym.testing.deformables import block
from isogym.usd import GroundPlaneCfg

pytest.importorskip("newton")


@pytest.mark.parametrize("physics", [FusedCfg(), NewtonCfg()])
def test_the_other_backends_point_to_newton_vbd(physics):
    with SimulationContext(SimulationCfg(device="cpu", physics=physics)) as sim:
        DeformableObject(block(1))
        with pytest.raises(UnsupportedError, match="deformable objects, .* these have: newton_vbd"):
            sim.reset()


def test_a_collision_filter_on_a_deformable_warns():
    entities, paths = {"block": block(1), "ground": GroundPlaneCfg()}, ("{ENV_REGEX_NS}/block", "/World/ground")
    with SimulationContext(SimulationCfg(device="cpu")), pytest.warns(UserWarning, match="do not act on .*/block"):
        InteractiveScene(InteractiveSceneCfg(1, entities=entities, collision_filters=[paths]))


@pytest.mark.slow
class TestOnCpu(DeformableContract):
    physics = NewtonVbdCfg()

    def test_the_factory_makes_newtons_class_whose_view_is_of_its_particles(self):
        with SimulationContext(SimulationCfg(0.01, self.device, physics=self.physics)) as sim:
            first, second = (DeformableObject(block(z).replace(prim_path=f"{{ENV_REGEX_NS}}/at_{z}")) for z in (1, 2))
            assert isinstance(first, DeformableObject) and type(first).__module__.startswith("isogym.backends.newton")
            sim.reset()
            sim.step()
            particles = sim.physics_manager.soft_solver.state.particle_q
            assert first.root_view.position.ptr == particles.ptr
            assert np.array_equal(second.root_view.position.numpy(), second.data.nodal_pos.numpy())


@pytest.mark.cuda
class TestOnCuda(TestOnCpu):
    device = "cuda"


@pytest.mark.slow
def test_a_cloth_drapes_over_a_ball_and_is_recorded(tmp_path):
    nodes = drape_cloth.main(tmp_path / "drape.usdc")
    assert np.linalg.norm(nodes - [0, 0, 0.3], axis=1).min() == pytest.approx(0.201, abs=2e-3)
    assert nodes[:, 2].max() == pytest.approx(0.501, abs=5e-3) and nodes[0, 2] < 0.2
    stage = Usd.Stage.Open(str(tmp_path / "drape.usdc"))
    (cloth,) = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    assert np.array(cloth.GetPointsAttr().Get(stage.GetEndTimeCode())) == pytest.approx(nodes, abs=1e-6)
