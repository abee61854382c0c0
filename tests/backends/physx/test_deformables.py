"""Soft bodies and cloth on PhysX: the stage and the exchange without the engine, and the contract on a GPU."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
import warp as wp
from pxr import UsdGeom, UsdShade
from scipy.spatial.transform import Rotation

from isogym.assets import DeformableObject, DeformableObjectCfg, RigidObjectCfg
from isogym.backends.fused import FusedCfg
from isogym.backends.physx import OvPhysxCfg, authoring
from isogym.backends.physx.copies import isolated_copies
from isogym.backends.physx.deformables import rest_points, warn_of_softness
from isogym.backends.physx.nodes import PhysxNodes, pull_nodes, push_nodes
from isogym.errors import UnsupportedError
from isogym.scene import TerrainImporterCfg
from isogym.sim import ClonePlan, SimulationCfg, SimulationContext
from isogym.testing import DeformableContract
from isogym.testing.deformables import DENSITY, LENGTH, TRUE_SAG, TRUE_WEIGHT, block
from isogym.testing.rig import GRAVITY, NUM_ENVS
from isogym.testing.terrain import PIT_AND_HILL
from isogym.usd import MeshRectangleCfg, SphereCfg

CLOTH = DeformableObjectCfg(
    "{ENV_REGEX_NS}/cloth",
    MeshRectangleCfg((0.4, 0.2), (4, 2)),
    DeformableObjectCfg.InitialStateCfg((0.0, 0.0, 0.3)),
)


@pytest.fixture
def parsed():
    """Three envs of a block and a cloth, with their buffers. The backend's refusal comes after those."""
    with SimulationContext(SimulationCfg(device="cpu", physics=FusedCfg())) as sim:
        sim.set_clone_plan(ClonePlan.grid(3, 2.0))
        DeformableObject(block(1.0)), DeformableObject(CLOTH)
        with pytest.raises(UnsupportedError):
            sim.reset()
        yield sim


def test_each_env_gets_the_meshes_with_a_material_of_its_own(parsed):
    plan = parsed.clone_plan
    stage = isolated_copies(authoring.author_prototype(parsed.model, parsed.stage, plan.source, []), plan, parsed.model)
    volume, cloth = (stage.GetPrimAtPath(f"{plan.env_path(2)}/soft_{index}") for index in range(2))
    (source,) = volume.GetRelationship("physxDeformableBody:cookingSourceMesh").GetTargets()
    mesh = UsdGeom.Mesh.Get(stage, source)
    corners = np.array(mesh.GetPointsAttr().Get())[np.reshape(mesh.GetFaceVertexIndicesAttr().Get(), (-1, 3))]
    assert source.HasPrefix(volume.GetPath()) and volume.GetAttribute("physxDeformableBody:resolution").Get() == 4
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(0.01 * LENGTH, rel=1e-4)
    assert len(cloth.GetAttribute("omniphysics:restTriVtxIndices").Get()) == 16
    for index, prim in enumerate((volume, cloth)):
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
        assert material.GetPath() == f"{plan.env_path(2)}/soft_material_{index}"
        assert material.GetAttribute("omniphysics:density").Get() == DENSITY
    assert cloth.GetAttribute("omniphysics:restShapePoints").Get() == cloth.GetAttribute("points").Get()


def test_a_turned_block_rests_along_the_axes_and_cells_that_are_far_from_cubes_are_refused(parsed):
    path, soft = next(iter(parsed.model.deformables.items()))
    centre = soft.points.mean(0)
    turned = replace(soft, points=Rotation.random(rng=0).apply(soft.points - centre) + centre)
    assert rest_points(turned) == pytest.approx(soft.points, abs=1e-6)
    lying = replace(soft, points=Rotation.from_euler("x", np.pi / 2).apply(soft.points - centre))
    assert rest_points(lying)[:, 2].min() == pytest.approx(-0.05)
    parsed.model.deformables[path] = replace(soft, points=soft.points * [1.6, 1, 1])
    with pytest.raises(UnsupportedError, match=r"cells=\(3, 2, 4\), not \(2, 2, 4\)"):
        authoring.author_prototype(parsed.model, parsed.stage, parsed.clone_plan.source, [])


def test_a_soft_body_warns_of_the_one_setting_under_which_it_is_too_soft(parsed):
    with pytest.warns(UserWarning, match="enable_external_forces_every_iteration=True"):
        warn_of_softness(parsed.model, OvPhysxCfg())
    with warnings.catch_warnings(action="error"):
        warn_of_softness(parsed.model, OvPhysxCfg(solver_type=0))
        warn_of_softness(parsed.model, OvPhysxCfg(enable_external_forces_every_iteration=True))


def test_nodes_go_to_their_envs_row_in_the_world_and_come_back(parsed):
    soft, nodes, rows = parsed.deformables[0], PhysxNodes(), [2, 0, 1]
    soft.reset()
    start, shape = soft.data.nodal_pos_w.numpy().copy(), (3, soft.num_nodes)
    soft.write_nodal_kinematic_target_to_sim_index(targets=np.dstack([start, np.zeros(shape)]))
    parsed.set_gravity((1.0, 0.0, -GRAVITY), [1])
    nodes.row, nodes.target = wp.array(rows, int, device="cpu"), wp.zeros(shape, wp.vec4, device="cpu")
    nodes.column = wp.array(np.arange(soft.num_nodes)[::-1], int, device="cpu")
    nodes.position, nodes.velocity = (wp.zeros(shape, wp.vec3, device="cpu") for _ in range(2))
    parsed.dispatcher.run(push_nodes, soft.state, nodes, parsed.gravity, wp.vec3(0, 0, -GRAVITY), 0.5)
    assert nodes.position.numpy()[rows, ::-1] == pytest.approx(start)
    assert nodes.target.numpy()[rows, ::-1] == pytest.approx(np.dstack([start, np.zeros(shape)]), abs=1e-6)
    nodes.position.numpy()[0] += 1.0
    parsed.dispatcher.run(pull_nodes, soft.state, nodes)
    soft.issue_refresh(None)
    assert (soft.data.nodal_pos_w.numpy() - start).mean((1, 2)) == pytest.approx([0, 1, 0], abs=1e-6)
    assert soft.data.nodal_vel.numpy()[..., 0].mean(1) == pytest.approx([0, 0.5, 0])


@pytest.mark.cuda
class TestOnCuda(DeformableContract):
    physics, device = OvPhysxCfg(enable_external_forces_every_iteration=True), "cuda"

    @pytest.mark.xfail(strict=True, reason="PhysX adds 0.04 mm, which is 4% of the stiffest block's sag")
    def test_a_hanging_block_sags_by_its_stiffness_and_a_camera_and_a_ray_see_it(self):
        super().test_a_hanging_block_sags_by_its_stiffness_and_a_camera_and_a_ray_see_it()

    @pytest.mark.xfail(strict=True, reason="PhysX reports the force 5% off")
    def test_a_blocks_weight_reaches_the_body_that_it_stands_on(self):
        super().test_a_blocks_weight_reaches_the_body_that_it_stands_on()

    def test_the_sag_and_the_weight_are_as_near_as_the_manual_says(self):
        with self.hanging_block() as (rig, _, sag):
            assert sag == pytest.approx(TRUE_SAG, rel=0.045)
            assert rig.scene["camera"].data.output["depth"].numpy()[:, 4, 4, 0] == pytest.approx(0.4 - sag, abs=5e-4)
        with self.block_on_a_slab() as (_, force):
            assert force == pytest.approx(TRUE_WEIGHT, rel=0.055)

    @pytest.mark.xfail(strict=True, raises=UnsupportedError, reason="a node that PhysX has pinned stays so")
    def test_a_reset_restores_and_unpins_one_envs_block(self):
        super().test_a_reset_restores_and_unpins_one_envs_block()

    def test_a_block_that_is_reset_steps_again_once_it_has_its_pins_back_and_no_write_is_lost(self):
        with self.hanging_block() as (rig, start, sag):
            soft = rig.scene["block"]
            soft.reset([1])
            rig.robot.write_root_pose_to_sim_index(root_pose=[[0.5, 0, 0, 0, 0, 0, 1]], env_ids=[1])
            moved = rig.robot.data.root_pose.numpy().copy()
            for _ in range(2):
                with pytest.raises(UnsupportedError, match="cannot free a node"):
                    rig.sim.step()
            assert (soft.data.nodal_pos_w.numpy()[1] == start[1]).all()
            soft.write_nodal_kinematic_target_to_sim_index(targets=np.dstack([start, start[..., 2] < 1.09]))
            for _ in range(150):
                rig.sim.step()
            again = (start - soft.data.nodal_pos_w.numpy())[:, start[0, :, 2] < 0.91, 2].mean(1)
            assert again == pytest.approx(sag, rel=0.01)
            assert rig.robot.data.root_pose.numpy() == pytest.approx(moved, abs=1e-5)

    def test_a_block_on_its_side_lands_on_terrain_and_a_reset_drops_one_envs_again(self):
        lying = block(0.1)
        lying.init_state.rot = (0.5**0.5, 0.0, 0.0, 0.5**0.5)
        far = RigidObjectCfg(spawn=SphereCfg(0.01, fix_base=True), init_state=RigidObjectCfg.InitialStateCfg((0, 0, 9)))
        with self.rig(far, terrain=TerrainImporterCfg(terrain_generator=PIT_AND_HILL), block=lying) as rig:
            soft = rig.scene["block"]
            rig.run(1.0)
            heights = soft.data.nodal_pos.numpy()[..., 2] - rig.sim.spawn_origins.numpy()[:, 2:]
            assert heights.min(1) == pytest.approx(0.0, abs=3e-3) and heights.max(1) == pytest.approx(0.1, abs=3e-3)
            soft.reset([1])
            rig.run(0.05)
            assert soft.data.nodal_vel_w.numpy()[:2, :, 2].mean(1) == pytest.approx([0, -0.05 * GRAVITY], abs=0.02)

    def test_a_cloth_falls_by_its_envs_gravity_lands_and_cannot_be_pinned(self):
        far = RigidObjectCfg.InitialStateCfg((1.0, 0.0, 1.0))
        with self.rig(
            RigidObjectCfg(spawn=SphereCfg(0.01, fix_base=True), init_state=far), ground=True, cloth=CLOTH
        ) as rig:
            cloth, gravity = rig.scene["cloth"], np.linspace(5, 10, NUM_ENVS)
            rig.sim.set_gravity(np.outer(gravity, [0, 0, -1]))
            rig.run(0.1)
            assert cloth.data.nodal_vel_w.numpy()[..., 2].mean(1) == pytest.approx(-0.1 * gravity, rel=0.02)
            rig.run(1.0)
            assert cloth.data.nodal_pos.numpy()[..., 2] == pytest.approx(0.001, abs=1e-3)
            cloth.write_nodal_kinematic_target_to_sim_index(targets=0.0)
            for _ in range(2):
                with pytest.raises(UnsupportedError, match="cannot pin"):
                    rig.step()
