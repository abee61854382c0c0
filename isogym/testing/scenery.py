"""Height fields and concave meshes, in whose hollows things come to rest."""

import math
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdPhysics

from isogym.assets import RigidObjectCfg
from isogym.scene import load_scene
from isogym.testing.contacts import body_at
from isogym.testing.rig import NUM_ENVS, Contract, skipping_unsupported
from isogym.testing.terrain import BALL
from isogym.usd import CollisionPropertiesCfg, FileCfg

SLOPE = 0.5
"""Of both sides of a groove that runs along X."""

FIELD = """
<mujoco>
  <option timestep=".004"/>
  <asset><hfield name="groove" size="1 1 .5 .1" nrow="3" ncol="2" elevation="1 1 0 0 1 1"/></asset>
  <worldbody>
    <geom type="hfield" hfield="groove" pos="0 2 .3"/>
    <body name="ball" pos=".3 2.02 .45"><freejoint/><geom size=".1" condim="1" priority="1"/></body>
  </worldbody>
</mujoco>"""


def groove(folder: Path) -> RigidObjectCfg:
    stage = Usd.Stage.CreateNew(str(path := folder / "groove.usda"))
    stage.SetDefaultPrim(root := UsdGeom.Xform.Define(stage, "/groove").GetPrim())
    UsdPhysics.RigidBodyAPI.Apply(root).CreateKinematicEnabledAttr(True)
    mesh = UsdGeom.Mesh.Define(stage, "/groove/sheet")
    mesh.CreatePointsAttr([(x, y, SLOPE * abs(y)) for y in (-1, 0, 1) for x in (-1, 1)])
    mesh.CreateFaceVertexCountsAttr([4, 4])
    mesh.CreateFaceVertexIndicesAttr([0, 1, 3, 2, 2, 3, 5, 4])
    UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
    stage.Save()
    return RigidObjectCfg(spawn=FileCfg(path, collision_props=CollisionPropertiesCfg(approximation="none")))


class SceneryContract(Contract):
    """Height fields and concave meshes."""

    def test_a_ball_rests_in_the_hollow_of_a_height_field(self, tmp_path: Path) -> None:
        (path := tmp_path / "field.xml").write_text(FIELD, encoding="utf-8")
        with skipping_unsupported(), (scene := load_scene(path, NUM_ENVS, self.physics, self.device)).sim:
            for _ in range(250):
                scene.sim.step()
            expected = [2.0, 0.3 + 0.1 * math.hypot(1, SLOPE)]
            assert scene["ball"].data.root_pose.numpy()[:, 1:3] == pytest.approx(
                np.tile(expected, (NUM_ENVS, 1)), abs=2e-3
            )

    def test_a_ball_rests_in_the_hollow_of_a_concave_mesh(self, tmp_path: Path) -> None:
        with self.rig(body_at(BALL, 0.2), groove=groove(tmp_path)) as rig:
            rig.run(1.0)
            expected = [0.0, BALL.radius * math.hypot(1, SLOPE)]
            assert rig.data.root_pose.numpy()[:, 1:3] == pytest.approx(np.tile(expected, (NUM_ENVS, 1)), abs=2e-3)
